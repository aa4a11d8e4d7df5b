"""Batch norm in training, as two passes over channels-last maps each way.

PyTorch's works pixel by pixel, which is slow on few channels. Here a row holds several pixels.
"""

import functools
import math
from typing import Any

import numba
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from goodnoise.models.kernels.maps import empty_maps, on_threads, pixels, refuse_second_derivatives

Array = NDArray[Any]

_ROW = 256  # floats


class BatchNorm(torch.autograd.Function):
    """Of float32 tensors on a CPU. Sums are taken in float64."""

    @staticmethod
    @np.errstate(all="ignore")  # a diverging run says so itself
    def forward(
        ctx: Any,
        x: Tensor,
        running_mean: Tensor,
        running_var: Tensor,
        weight: Tensor,
        bias: Tensor,
        momentum: float,
        eps: float,
    ) -> Tensor:
        maps, count = pixels(x), x.numel() // len(weight)
        mean, mean_square = _sums(maps, maps) / count
        variance = np.maximum(mean_square - mean**2, 0)
        for running, latest in [(running_mean, mean), (running_var, variance * count / (count - 1))]:
            running.numpy()[:] += momentum * (latest - running.numpy())
        ctx.mean, ctx.deviation = mean, np.sqrt(variance + eps)
        ctx.save_for_backward(x, weight)
        scale = weight.detach().numpy() / ctx.deviation
        shift = bias.detach().numpy() - scale * mean
        return _combination(maps, maps, scale, np.zeros_like(scale), shift)  # scale * x + shift

    @staticmethod
    @np.errstate(all="ignore")
    def backward(ctx: Any, d_y: Tensor) -> tuple[Tensor | None, ...]:
        """With z = (x - mean) / deviation, d_x = scale * (d_y - mean(d_y) - z * mean(d_y * z))."""
        refuse_second_derivatives()
        x, weight = ctx.saved_tensors
        maps, d_maps, count = pixels(x), pixels(d_y), x.numel() // len(weight)
        d_bias, sum_with_x = _sums(d_maps, maps)
        d_weight = (sum_with_x - ctx.mean * d_bias) / ctx.deviation  # the sum of d_y * z
        scale = weight.detach().numpy() / ctx.deviation
        x_factor = -scale * d_weight / (ctx.deviation * count)
        d_x = _combination(d_maps, maps, scale, x_factor, -x_factor * ctx.mean - scale * d_bias / count)
        return d_x, None, None, *(torch.from_numpy(each).float() for each in (d_weight, d_bias)), None, None


def _sums(one: Array, other: Array) -> Array:
    """For each channel, of `one` and of `one * other`."""
    sums: Array = np.sum(on_threads(_sums_of_part, one, other), axis=0)
    return sums


def _combination(one: Array, other: Array, *factors: Array) -> Tensor:
    """`a * one + b * other + c`, with an a, b and c for each channel."""
    count, height, width, channels = one.shape
    result, table = empty_maps(count, channels, height, width), np.array(factors, np.float32)
    on_threads(functools.partial(_combine, factors=table), one, other, pixels(result))
    return result


@numba.njit()
def _rows(maps: Array) -> Array:
    """Of equally many whole pixels, and at most `_ROW` floats unless one pixel has more."""
    channels = maps.shape[3]
    return maps.reshape(-1, channels * math.gcd(maps.size // channels, max(1, _ROW // channels)))


@numba.njit(nogil=True)
def _sums_of_part(one: Array, other: Array) -> Array:
    channels, ones, others = one.shape[3], _rows(one), _rows(other)
    plain, products, sums = np.zeros(ones.shape[1]), np.zeros(ones.shape[1]), np.zeros((2, channels))
    for row in range(len(ones)):
        for i in range(ones.shape[1]):
            value = np.float64(ones[row, i])
            plain[i] += value
            products[i] += value * others[row, i]
    for i in range(ones.shape[1]):
        sums[0, i % channels] += plain[i]
        sums[1, i % channels] += products[i]
    return sums


@numba.njit(nogil=True)
def _combine(one: Array, other: Array, result: Array, factors: Array) -> None:
    ones, others, results = _rows(one), _rows(other), _rows(result)
    wide = np.empty((3, ones.shape[1]), np.float32)
    for k in range(3):
        for i in range(ones.shape[1]):
            wide[k, i] = factors[k, i % one.shape[3]]
    for row in range(len(ones)):
        for i in range(ones.shape[1]):
            results[row, i] = wide[0, i] * ones[row, i] + wide[1, i] * others[row, i] + wide[2, i]
