"""CPU kernels for `ConvPool`. PyTorch's are vectorised over the channels, and a LeNet has too few of them.

Numba compiles each for its layer's sizes. Arrays are channels-last: N x H x W x C.
"""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from goodnoise.models.kernels.block_sums import block_adder

Array = NDArray[Any]
Kernel = Callable[..., None]


def pool(maps: Tensor) -> tuple[Tensor, Tensor]:
    """The maximum of each 2x2 window, and where it was: 0 to 3, row by row. One of equal maxima wins."""
    count, channels, height, width = maps.shape
    bits = maps.permute(0, 2, 3, 1).contiguous().view(torch.int16 if maps.itemsize == 2 else torch.int32)
    pooled = bits.new_empty(count, height // 2, width // 2, channels)
    winners = torch.empty_like(pooled, dtype=torch.uint8)
    _pool_kernel(channels, 32 - 8 * maps.itemsize)(bits.flatten(2).numpy(), pooled.numpy(), winners.numpy())
    # Autograd forbids changing a view in place, as a ReLU may.
    return pooled.view(maps.dtype).permute(0, 3, 1, 2).detach(), winners


def gradients(
    gradient: Tensor, x: Tensor, weight: Tensor, winners: Tensor, of_input: bool
) -> tuple[Tensor | None, Tensor, Tensor]:
    """Of the input, the weight and the bias, in float32, from that of the pooled maps."""
    count, channels, height, width = x.shape
    filters, _, side, _ = weight.shape
    # A filter's row meets `length` neighbouring floats. It is padded with zeros to whole vectors, which
    # reach that much past the end of the input.
    length = side * channels
    padding = -length % (16 if length > 8 else 8)
    to_weight, to_input = _gradient_kernels(channels, height, width, side, length + padding)
    rows = torch.nn.functional.pad(weight.permute(0, 2, 3, 1).reshape(-1, length).float(), (0, padding))
    pull = gradient.permute(0, 2, 3, 1).float().contiguous()

    def as_input(memory: Tensor) -> Tensor:
        return memory[: x.numel()].view(count, height, width, channels).permute(0, 3, 1, 2)

    d_rows, d_bias = torch.zeros_like(rows), rows.new_zeros(filters)
    pixels = rows.new_empty(x.numel() + padding)
    as_input(pixels).copy_(x)
    pixels[x.numel() :] = 0
    to_weight(pull.numpy(), winners.numpy(), pixels.numpy(), d_rows.numpy(), d_bias.numpy())
    d_weight = d_rows[:, :length].reshape(filters, side, side, channels).permute(0, 3, 1, 2)
    if not of_input:
        return None, d_weight, d_bias
    to_input(pull.numpy(), winners.numpy(), rows.numpy(), pixels.zero_().numpy())
    return as_input(pixels), d_weight, d_bias


@functools.cache
def _pool_kernel(channels: int, missing_bits: int) -> Kernel:
    @numba.njit(inline="always")
    def beats(one: int, other: int) -> Any:  # NumPy has no bfloat16, which is a float32's upper half
        value = np.int32(one << missing_bits).view(np.float32)
        return (value > np.int32(other << missing_bits).view(np.float32)) | np.isnan(value)

    @numba.njit(nogil=True)
    def kernel(maps: Array, pooled: Array, winners: Array) -> None:
        # Whole rows are compared, first with the next row and then with themselves one pixel on. Half of
        # the second result is dropped, but these loops are long enough to be vectorised.
        length = maps.shape[2]
        upright, best = np.empty(length, maps.dtype), np.empty(length, maps.dtype)
        lower, place = np.empty(length, np.uint8), np.empty(length, np.uint8)
        for n, i in np.ndindex(pooled.shape[:2]):
            for k in range(length):
                top, bottom = maps[n, 2 * i, k], maps[n, 2 * i + 1, k]
                won = beats(bottom, top)
                upright[k], lower[k] = bottom if won else top, 2 * won
            for k in range(length - channels):
                left, right, places = upright[k], upright[k + channels], (lower[k], lower[k + channels] + 1)
                won = beats(right, left)
                best[k], place[k] = (right, places[1]) if won else (left, places[0])
            for j in range(pooled.shape[2]):
                for c in range(channels):
                    pooled[n, i, j, c] = best[2 * j * channels + c]
                for c in range(channels):
                    winners[n, i, j, c] = place[2 * j * channels + c]

    return kernel


@functools.cache
def _gradient_kernels(
    channels: int, height: int, width: int, side: int, length: int
) -> tuple[Kernel, Kernel]:
    """Each gradient is a weighted sum of blocks: of the input for a filter, of the filters for the input."""
    add_to_filter = block_adder(side, length, length, width * channels)
    add_to_input = block_adder(side, length, width * channels, length)

    @numba.njit(inline="always")
    def corner(n: int, i: int, j: int, place: int) -> int:
        return ((n * height + 2 * i + place // 2) * width + 2 * j + place % 2) * channels

    @numba.njit(nogil=True)
    def to_weight(pull: Array, winners: Array, x: Array, d_rows: Array, d_bias: Array) -> None:
        starts, scales = np.empty(pull[0].size, np.int64), np.empty(pull[0].size, np.float32)
        for n, f in np.ndindex(len(pull), pull.shape[3]):
            count, total = 0, np.float32(0)
            for i in range(pull.shape[1]):
                for j in range(pull.shape[2]):
                    scale = pull[n, i, j, f]
                    starts[count], scales[count] = corner(n, i, j, winners[n, i, j, f]), scale
                    count += scale != 0  # a ReLU leaves many zeros
                    total += scale
            add_to_filter(d_rows, f * side * length, x, starts, scales, 0, count)
            d_bias[f] += total

    @numba.njit(nogil=True)
    def to_input(pull: Array, winners: Array, rows: Array, d_x: Array) -> None:
        filters = pull.shape[3]
        starts, scales = np.empty((4, filters), np.int64), np.empty((4, filters), np.float32)
        counts = np.zeros(4, np.int64)
        for n, i, j in np.ndindex(pull.shape[:3]):
            for f in range(filters):
                scale, place = pull[n, i, j, f], winners[n, i, j, f]
                count = counts[place]
                starts[place, count], scales[place, count] = f * side * length, scale
                counts[place] = count + (scale != 0)
            for place in range(4):
                at = corner(n, i, j, place)
                add_to_input(d_x, at, rows, starts, scales, place * filters, counts[place])
                counts[place] = 0

    return to_weight, to_input
