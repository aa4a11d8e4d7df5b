"""A 3x3 convolution with stride 1 and padding 1, in a quarter to a third of the multiplications.

This is Winograd's algorithm as Lavin and Gray give it (https://arxiv.org/abs/1509.09308): transform the
filters and the input's tiles to a few points, multiply at each point, and transform the products back.
For a tile d and a filter g, the output's tile is Aᵀ[(G g Gᵀ) ⊙ (Bᵀ d B)]A. That is linear in g, so the
filter's gradient is Gᵀ[(A dy Aᵀ) ⊙ (Bᵀ d B)]G. The input's is a convolution of dy with the flipped filters.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple, Self

import numba
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from goodnoise.models.kernels.maps import empty_maps, on_threads, pixels, refuse_second_derivatives
from goodnoise.models.kernels.products import add_transposed_product, multiply, padded
from goodnoise.models.kernels.vectors import LANES, tile_transformer

Array = NDArray[Any]
Kernel = Callable[..., None]

# By the side of an output's tile, where the polynomials are evaluated, besides infinity. The usual
# (0, 1, -1, 2, -2) would round several times worse.
_POINTS = {3: (0, 1, -1, 2), 4: (0, 2 / 3, -2 / 3, 3 / 2, -3 / 2)}
_TILES_AT_ONCE = 64  # so that they stay in the cache


class Convolution(torch.autograd.Function):
    """Of float32 tensors on a CPU, with a multiple of `LANES` channels on both sides."""

    @staticmethod
    def forward(ctx: Any, x: Tensor, weight: Tensor) -> Tensor:
        ctx.save_for_backward(x, weight)
        return _convolve(x, weight.transpose(0, 1), flip=False)

    @staticmethod
    def backward(ctx: Any, d_y: Tensor) -> tuple[Tensor | None, Tensor | None]:
        refuse_second_derivatives()
        (x, weight), (for_x, for_weight) = ctx.saved_tensors, ctx.needs_input_grad
        d_x = _convolve(d_y, weight, flip=True) if for_x else None
        return d_x, _filter_gradient(x, d_y) if for_weight else None


def _convolve(x: Tensor, filters: Tensor, flip: bool) -> Tensor:
    """`filters` has the channels of `x` first, unlike PyTorch's. `flip` turns each by half a circle."""
    y, tiling = empty_maps(len(x), filters.shape[1], *x.shape[2:]), _Tiling.of(*x.shape[2:], flip)
    on_threads(functools.partial(tiling.run, tiling.convolve, filters=pixels(filters)), pixels(x), pixels(y))
    return y


def _filter_gradient(x: Tensor, d_y: Tensor) -> Tensor:
    tiling = _Tiling.of(*x.shape[2:], False)

    def of_part(x: Array, d_y: Array) -> Tensor:
        d_weight = empty_maps(d_y.shape[3], x.shape[3], 3, 3)
        tiling.run(tiling.filter_gradient, x, d_y, pixels(d_weight))
        return d_weight

    return functools.reduce(Tensor.add_, on_threads(of_part, pixels(x), pixels(d_y)))


class _Operand(NamedTuple):
    maps: Array  # filters count as maps of 3x3 pixels
    offsets: Array  # of each tile's pixels in an image; negative outside
    matrices: Array  # at each point, the transformed tiles by the channels


class _Tiling:
    """Maps of one size, cut into the tiles that need the fewest multiplications."""

    def __init__(self, height: int, width: int, flip: bool) -> None:
        side = min(
            _POINTS, key=lambda side: math.ceil(height / side) * math.ceil(width / side) * (side + 2) ** 2
        )
        taps = _places(3, 3, 3, border=0)
        self.places = (
            _places(height, width, side, border=1),
            _places(height, width, side, border=0),
            taps[:, ::-1] if flip else taps,
        )
        self.points = (side + 2) ** 2
        self.convolve, self.filter_gradient = _kernels(side)

    @classmethod
    @functools.cache
    def of(cls, height: int, width: int, flip: bool) -> Self:
        return cls(height, width, flip)

    def run(self, kernel: Kernel, x: Array, y: Array, filters: Array) -> None:
        sizes = _TILES_AT_ONCE * x.shape[3], _TILES_AT_ONCE * y.shape[3], x.shape[3] * y.shape[3]
        # One more vector, or the points would compete for the same places in the cache. PyTorch's memory
        # starts at a cache line, and NumPy's need not.
        matrices = (torch.empty(self.points, size + LANES, dtype=torch.float32).numpy() for size in sizes)
        offsets = (places * maps.shape[3] for places, maps in zip(self.places, (x, y, filters), strict=True))
        kernel(*map(_Operand, (x, y, filters), offsets, matrices))


def _places(height: int, width: int, side: int, border: int) -> Array:
    """For each tile of an image with its border, the numbers of its pixels, or -1 for those outside."""
    within = np.arange(-border, side + border)
    rows = np.arange(0, height, side)[:, None, None, None] + within[:, None]
    columns = np.arange(0, width, side)[:, None, None] + within
    inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    return np.where(inside, rows * width + columns, -1).reshape(-1, len(within) ** 2)


@functools.cache
def _kernels(side: int) -> tuple[Kernel, Kernel]:
    def evaluation(terms: int) -> Array:
        return np.vstack([np.vander(_POINTS[side], terms, increasing=True), np.eye(terms)[-1]])

    interpolation = np.linalg.inv(evaluation(side + 2)).T.round(12)
    # Rows that start with 1 save a multiplication, and the filters' rows make up for it.
    scales = np.array([[row[row != 0][0]] for row in interpolation])
    b_transposed, g, a = interpolation / scales, evaluation(3) * scales, evaluation(side)
    read_inputs, read_filters, read_outputs = (_mover(each, to_maps=False) for each in (b_transposed, g, a))
    write_filters, write_outputs = (_mover(each.T, to_maps=True) for each in (g, a))

    @numba.njit(nogil=True)
    def convolve(x: _Operand, y: _Operand, filters: _Operand) -> None:
        channels, tiles = len(filters.maps), len(x.maps) * len(x.offsets)
        read_filters(filters, 0, channels)
        for first in range(0, tiles, _TILES_AT_ONCE):
            count = min(_TILES_AT_ONCE, tiles - first)
            read_inputs(x, first, count)
            multiply(x.matrices, filters.matrices, y.matrices, count, channels, y.maps.shape[3])
            write_outputs(y, first, count)

    @numba.njit(nogil=True)
    def filter_gradient(x: _Operand, d_y: _Operand, d_filters: _Operand) -> None:
        outputs, tiles = len(d_filters.maps), len(x.maps) * len(x.offsets)
        d_filters.matrices.fill(0)
        for first in range(0, tiles, _TILES_AT_ONCE):
            count = min(_TILES_AT_ONCE, tiles - first)
            read_inputs(x, first, count)
            read_outputs(d_y, first, count)
            add_transposed_product(
                d_y.matrices, x.matrices, d_filters.matrices, outputs, count, x.maps.shape[3]
            )
        write_filters(d_filters, 0, outputs)

    return convolve, filter_gradient


def _mover(matrix: Array, to_maps: bool) -> Any:
    """Make the function that transforms `count` tiles from `first` on: to the matrices' rows, or back."""
    transform, scratch_size = tile_transformer(matrix, to_maps), (matrix.size + 1) * LANES

    @numba.njit()
    def move(operand: _Operand, first: int, count: int) -> None:
        maps, offsets, matrices = operand
        arrays, rows = (maps, offsets, matrices, np.zeros(scratch_size, np.float32)), padded(count)
        _, height, width, channels = maps.shape
        if rows > count and not to_maps:
            matrices.fill(0)
        for row in range(count):
            image, tile = divmod(first + row, len(offsets))
            in_offsets = tile * offsets.shape[1]
            for channel in range(0, channels, LANES):
                in_maps, in_matrix = image * height * width * channels + channel, channel * rows + row * LANES
                transform(arrays, (in_maps, in_offsets, in_matrix, 0), (matrices.shape[1],))

    return move
