"""State that a `state_dict` leaves out, such as the counter of a layer that grows stronger with time."""

from collections import deque
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from goodnoise.experiments.training.method import Method

# A value's kind, and its content in the types that a checkpoint can be read back with safely.
Saved = tuple[str, Any]
Attributes = dict[str, dict[str, Saved]]  # by the module's name, then by their own

_OF_EVERY_MODULE = {*vars(nn.Module()), "use_own_kernels"}


def plain_attributes(method: Method) -> Attributes:
    """The numbers, texts and arrays that the method's modules hold, also in lists, tuples and dicts."""
    seeds = {id(seed) for seed in method.streams.seeds.values()}  # these follow from the step
    attributes: Attributes = {}
    for path, module in method.named_modules():
        for name, value in vars(module).items():
            if module is not method and name not in _OF_EVERY_MODULE and id(value) not in seeds:
                with suppress(TypeError):  # it holds something else
                    attributes.setdefault(path, {})[name] = _saved(value)
    return attributes


def restore_attributes(method: Method, attributes: Attributes) -> None:
    fresh = plain_attributes(method)
    for path, module in method.named_modules():
        for name, saved in attributes.get(path, {}).items():
            # One that training has not changed may share its memory with a weight or a buffer.
            if not _equal(saved, fresh.get(path, {}).get(name)):
                setattr(module, name, _restored(saved, getattr(module, name, None), method.streams.device))


def _saved(value: Any) -> Saved:
    if isinstance(value, np.ndarray | np.generic):
        return "array" if isinstance(value, np.ndarray) else "scalar", torch.from_numpy(np.array(value))
    if isinstance(value, dict):
        return "dict", [(_saved(key), _saved(each)) for key, each in value.items()]
    if isinstance(value, list | deque) or type(value) is tuple:
        return "tuple" if type(value) is tuple else "list", [_saved(each) for each in value]
    if type(value) is Tensor:
        return "tensor", value.detach()
    if value is None or type(value) in (bool, int, float, str):
        return "plain", value
    raise TypeError(type(value))


def _restored(saved: Saved, current: Any, device: torch.device) -> Any:
    """A list or a dict is refilled, so that it keeps its class and whoever else holds it."""
    kind, content = saved
    if kind == "dict":
        current = current if isinstance(current, dict) else {}
        entries = [(_restored(key, None, device), each) for key, each in content]
        values = {key: _restored(each, current.get(key), device) for key, each in entries}
        current.clear()
        current.update(values)
        return current
    if kind in ("list", "tuple"):
        items = [_restored(each, None, device) for each in content]
        current = current if isinstance(current, list | deque) else []
        current.clear()
        current.extend(items)
        return current if kind == "list" else tuple(items)
    if kind in ("array", "scalar"):
        return content.numpy() if kind == "array" else content.numpy()[()]
    return content.to(device) if kind == "tensor" else content


def _equal(first: Any, second: Any) -> bool:
    if type(first) is not type(second):
        return False
    if isinstance(first, list | tuple):
        return len(first) == len(second) and all(map(_equal, first, second))
    return torch.equal(first, second.cpu()) if isinstance(first, Tensor) else bool(first == second)
