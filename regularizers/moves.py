"""Which elements a shuffle moves, as a pure function of its seed, and the moving itself."""

import functools
import itertools
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from goodnoise.regularizers.permutations import element_orders, row_column_orders

# Moving needs only an element's width, and the integer kernels exist on every device.
_INTEGER_OF_WIDTH = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}


class Moves(NamedTuple):
    """Offsets into a dense batch's memory: the element at `source[i]` goes to `target[i]`."""

    source: Tensor
    target: Tensor


class _Grid(NamedTuple):
    """A map's elements, listed patch by patch, with patches of one size together."""

    regions: list[tuple[int, int, int]]  # how many patches, their height, their width
    first: NDArray[np.int32]  # for each listed element, where its patch starts in the list
    offsets: Tensor  # for each listed element, its offset in memory from the map's corner


def _bands(length: int, patch: int) -> list[tuple[int, int, int]]:
    """The whole patches along one side, then the ragged one, as (start, count, size)."""
    whole, rest = divmod(length, patch)
    return [band for band in [(0, whole, patch), (whole * patch, 1, rest)] if band[1] and band[2]]


@functools.lru_cache(maxsize=64)
def _grid(
    size: tuple[int, ...], patch: tuple[int, int], strides: tuple[int, ...], device: torch.device
) -> _Grid:
    memory = np.add.outer(np.arange(size[0]) * strides[0], np.arange(size[1]) * strides[1])
    regions, offsets, within = [], [], []
    for (top, rows, height), (left, columns, width) in itertools.product(*map(_bands, size, patch)):
        block = memory[top : top + rows * height, left : left + columns * width]
        regions.append((rows * columns, height, width))
        offsets.append(block.reshape(rows, height, columns, width).swapaxes(1, 2).ravel())
        within.append(np.tile(np.arange(height * width), rows * columns))
    first = (np.arange(memory.size) - np.concatenate(within)).astype(np.int32)
    return _Grid(regions, first, torch.from_numpy(np.concatenate(offsets)).to(device))


def draw_moves(
    batch: Tensor,
    seed: int,
    patch: tuple[int, int],
    epsilon: float,
    per_channel: bool,
    rows_and_columns: bool,
) -> Moves | None:
    """Algorithm 1's switches r and mappings Z for a dense N x C x H x W batch; None if no switch is on."""
    rng = np.random.default_rng(seed % 2**64)
    images, channels = batch.shape[:2]
    corners = np.add.outer(np.arange(images) * batch.stride(0), np.arange(channels) * batch.stride(1))
    corners = corners.reshape(-1, 1 if per_channel else channels, 1)  # a row for each switch
    corners = corners[rng.random(len(corners)) < epsilon]
    chosen = len(corners)
    if not chosen:
        return None

    grid = _grid(batch.shape[2:], patch, batch.stride()[2:], batch.device)
    orders = [
        row_column_orders(rng, chosen * patches, height, width)
        if rows_and_columns
        else element_orders(rng, chosen * patches, height * width)
        for patches, height, width in grid.regions
    ]
    listed = np.concatenate([order.reshape(chosen, -1) for order in orders], axis=1, dtype=np.int32)
    listed += grid.first

    origin = torch.from_numpy(corners).to(batch.device)
    shuffled = grid.offsets.index_select(0, torch.from_numpy(listed.ravel()).to(batch.device))
    return Moves((origin + shuffled.view(chosen, 1, -1)).view(-1), (origin + grid.offsets).view(-1))


def move_(batch: Tensor, source: Tensor, target: Tensor) -> None:
    """Apply moves to a dense batch in place. Swapping `source` and `target` undoes them."""
    memory = batch.as_strided((batch.numel(),), (1,)).view(_INTEGER_OF_WIDTH.get(batch.itemsize, batch.dtype))
    memory.scatter_(0, target, memory.index_select(0, source))
