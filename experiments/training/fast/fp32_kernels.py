"""Our kernels in place of PyTorch's 3x3 convolution and batch norm, for any model in fp32 on a CPU.

They take over the calls, not the modules, so a model's classes, hooks and weights stay as they are.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

# Below these, a call costs more than it saves.
_LEAST_WORK = 2**20  # multiplications for each of a filter's taps
_LEAST_ELEMENTS = 2**16  # of a batch norm's input


def gains_from_kernels(model: nn.Module) -> bool:
    return any(isinstance(module, nn.Conv2d) and module.kernel_size == (3, 3) for module in model.modules())


class Fp32Kernels(TorchFunctionMode):
    def __torch_function__(
        self, function: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        kwargs = kwargs or {}
        ours = _SUBSTITUTES.get(function)
        result = ours(*args, **kwargs) if ours else None
        return function(*args, **kwargs) if result is None else result


# These have the signatures of PyTorch's functions, and return None for a call that they leave to PyTorch,
# as they do any wrong one.


def _conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Tensor | None:
    plain = all(each in (1, (1, 1), [1, 1]) for each in (stride, dilation, groups))
    if not (plain and padding in (1, (1, 1), [1, 1], "same") and _kernels_can_take(input, weight)):
        return None
    if weight.shape[1:] != (input.shape[1], 3, 3) or not (bias is None or _one_each(len(weight), bias)):
        return None
    from goodnoise.models.kernels import vectors, winograd  # Numba takes a second to start

    if input.numel() * len(weight) < _LEAST_WORK or any(size % vectors.LANES for size in weight.shape[:2]):
        return None
    result: Tensor = winograd.Convolution.apply(input, weight)
    return result if bias is None else result.add_(bias[:, None, None])


def _batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor | None:
    if not (training and eps > 0 and input.numel() >= _LEAST_ELEMENTS and _kernels_can_take(input)):
        return None
    channels, vectors = input.shape[1], (running_mean, running_var, weight, bias)
    if input.numel() == channels or not _one_each(channels, *vectors):
        return None
    from goodnoise.models.kernels.batch_norm import BatchNorm

    result: Tensor = BatchNorm.apply(input, *vectors, float(momentum), eps)
    return result


def _kernels_can_take(maps: Tensor, *others: Tensor) -> bool:
    return (
        all(each.is_cpu and each.dtype == torch.float32 for each in (maps, *others))
        and maps.is_contiguous(memory_format=torch.channels_last)
        and maps.stride(1) == 1  # maps of one channel pass for both layouts
        and not torch.is_autocast_enabled("cpu")
        and not _saved_tensors_are_hooked()
    )


def _one_each(channels: int, *vectors: Tensor | None) -> bool:
    return all(
        each is not None and (each.shape, each.dtype) == ((channels,), torch.float32) for each in vectors
    )


def _saved_tensors_are_hooked() -> bool:
    """As under activation checkpointing, whose second pass would be PyTorch's and save other tensors."""
    try:
        with torch.autograd.graph.disable_saved_tensors_hooks("they are hooked"):
            return False
    except RuntimeError:
        return True


_SUBSTITUTES: dict[Callable[..., Any], Callable[..., Tensor | None]] = {
    torch.conv2d: _conv2d,
    nn.functional.batch_norm: _batch_norm,
}
