"""A convolution and the 2x2 max pool after it, as one stage of a LeNet."""

from typing import Any

import torch
from torch import Tensor, nn


class ConvPool(nn.Conv2d):
    """They are one module so that a regularizer comes after both: the pool would undo a 2x2 shuffle."""

    def __init__(self, in_channels: int, out_channels: int, kernel_size: int) -> None:
        super().__init__(in_channels, out_channels, kernel_size)

    def forward(self, x: Tensor) -> Tensor:
        x = super().forward(x)
        # PyTorch's kernel is vectorised over the channels, and a LeNet has too few of them.
        eager_on_cpu = x.is_cpu and not torch.compiler.is_compiling()
        even = x.shape[2] % 2 == x.shape[3] % 2 == 0
        if eager_on_cpu and even and x.is_contiguous(memory_format=torch.channels_last):
            pooled: Tensor = _RowsThenColumns.apply(x)
            return pooled
        return nn.functional.max_pool2d(x, 2)


class _RowsThenColumns(torch.autograd.Function):
    """2x2 max pooling of channels-last maps, in operations on long vectors. One of equal maxima wins."""

    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        count, channels, height, width = ctx.shape = x.shape
        top, bottom = x.permute(0, 2, 3, 1).view(-1, 2, width * channels).unbind(1)
        rows = torch.maximum(top, bottom)
        left, right = rows.view(-1, 2, channels).transpose(0, 1).contiguous()
        if ctx.needs_input_grad[0]:  # as floats, since multiplying by booleans is not vectorised
            ctx.save_for_backward(
                torch.ge(top, bottom, out=torch.empty_like(rows)),
                torch.ge(left, right, out=torch.empty_like(left)),
            )
        return torch.maximum(left, right).view(count, height // 2, width // 2, channels).permute(0, 3, 1, 2)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        top_won, left_won = ctx.saved_tensors
        count, channels, height, width = ctx.shape
        gradient = gradient.permute(0, 2, 3, 1).reshape(-1, channels)
        left = gradient * left_won
        rows = torch.stack([left, gradient - left], 1).view(-1, width * channels)
        both = rows.new_empty(len(rows), 2, width * channels)
        torch.sub(rows, torch.mul(rows, top_won, out=both[:, 0]), out=both[:, 1])
        return both.view(count, height, width, channels).permute(0, 3, 1, 2)
