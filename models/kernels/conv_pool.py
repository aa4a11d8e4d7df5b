"""A LeNet's convolution and 2x2 max pool, for uncompiled code on a CPU."""

from typing import Any

import torch
from torch import Tensor, nn

_MOST_THREADS = 2  # our kernels use one, and PyTorch's catch up from here
_SMALLEST_BATCH = 32  # smaller ones come from trial runs, which would not repay the kernels' compiling


def applies_to(x: Tensor) -> bool:
    return x.is_cpu and x.dim() == 4 and not torch.compiler.is_compiling()


def conv_pool(x: Tensor, weight: Tensor, bias: Tensor, training: bool) -> Tensor:
    if training and _suits_kernels(x):
        pooled: Tensor = _WinnersOnly.apply(x, weight, bias)
        return pooled
    x = nn.functional.conv2d(x, weight, bias)
    if torch.is_grad_enabled():
        return nn.functional.max_pool2d(x, 2)
    x = torch.maximum(x[:, :, :-1:2], x[:, :, 1::2])  # PyTorch's pool is slow on few channels
    return torch.maximum(x[..., :-1:2], x[..., 1::2])


def _suits_kernels(x: Tensor) -> bool:
    dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else x.dtype
    return (
        len(x) >= _SMALLEST_BATCH
        and torch.get_num_threads() <= _MOST_THREADS
        and {dtype, x.dtype} <= {torch.float32, torch.bfloat16}
    )


class _WinnersOnly(torch.autograd.Function):
    """Only the winner of a window has a gradient, so three quarters of the backward pass can be left out."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        from goodnoise.models.kernels.pooling import pool  # Numba takes a second to start

        pooled, winners = pool(_convolved(x, weight, bias))
        ctx.save_for_backward(x, weight, winners)
        return pooled

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, Tensor]:
        from goodnoise.models.kernels.pooling import gradients

        x, weight, winners = ctx.saved_tensors
        return gradients(gradient, x, weight, winners, ctx.needs_input_grad[0])


def _convolved(x: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    """An image's few channels fill oneDNN's vectors badly, so two neighbouring pixels are taken as one."""
    if x.shape[1] > 3 or x.shape[3] % 2 or not weight.shape[3] % 2:
        return nn.functional.conv2d(x, weight, bias)
    both = torch.cat([nn.functional.pad(weight, (0, 1)), nn.functional.pad(weight, (1, 0))])
    pairs, both = (_with_channels(each, 2 * x.shape[1]) for each in (x, both))
    return _with_channels(nn.functional.conv2d(pairs, both, bias.repeat(2)), len(bias))


def _with_channels(x: Tensor, channels: int) -> Tensor:
    """The same channels-last memory, cut into pixels of another length."""
    return x.permute(0, 2, 3, 1).reshape(len(x), x.shape[2], -1, channels).permute(0, 3, 1, 2)
