"""State that a `state_dict` leaves out, such as the counter of a layer that grows stronger with time."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only

from goodnoise.experiments.training.method import Method

Attributes = dict[str, dict[str, Any]]  # by the module's name, then by their own

_OF_EVERY_MODULE = {*vars(nn.Module()), "use_own_kernels"}


def plain_attributes(method: Method) -> Attributes:
    """The numbers, texts and tensors that the method's modules hold, also in lists, tuples and dicts."""
    seeds = {id(seed) for seed in method.streams.seeds.values()}  # these follow from the step
    return {
        path: {
            name: tree_map_only(Tensor, Tensor.detach, value)
            for name, value in vars(module).items()
            if name not in _OF_EVERY_MODULE and id(value) not in seeds and _is_plain(value)
        }
        for path, module in method.named_modules()
        if module is not method
    }


def restore_attributes(method: Method, saved: Attributes) -> None:
    """Only those that training has changed, since the others may share memory with a weight or a buffer."""
    for path, fresh in plain_attributes(method).items():
        for name, value in saved.get(path, {}).items():
            if name not in fresh or not _equal(value, fresh[name]):
                on_device = tree_map_only(Tensor, lambda each: each.to(method.streams.device), value)
                setattr(method.get_submodule(path), name, on_device)


def _is_plain(value: Any) -> bool:
    if type(value) is dict:
        return _is_plain(list(value.items()))
    if type(value) in (list, tuple):
        return all(map(_is_plain, value))
    return value is None or type(value) in (bool, int, float, str, Tensor)


def _equal(first: Any, second: Any) -> bool:
    if type(first) is not type(second):
        return False
    if isinstance(first, dict):
        return _equal(list(first.items()), list(second.items()))
    if isinstance(first, list | tuple):
        return len(first) == len(second) and all(map(_equal, first, second))
    return torch.equal(first, second.cpu()) if isinstance(first, Tensor) else bool(first == second)
