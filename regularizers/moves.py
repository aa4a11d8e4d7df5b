"""Which elements a shuffle moves, as a pure function of its seed, and the moving itself."""

import functools
import itertools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from goodnoise.regularizers.permutations import Shuffler, shuffler

# Moving needs only an element's width, and the integer kernels exist on every device.
_INTEGER_OF_WIDTH = {1: torch.uint8, 2: torch.int16, 4: torch.int32, 8: torch.int64}
_ELEMENTS_AT_ONCE = 2**15  # their offsets stay in the processor's cache


class Moves(NamedTuple):
    """Offsets into a dense batch's memory: the element at `source[i]` goes to `target[i]`."""

    source: Tensor
    target: Tensor


class _Region(NamedTuple):
    """The part of a map whose patches have one size. Its elements are listed patch by patch."""

    patches: int
    shuffled: Shuffler  # of the elements' offsets in memory from their patch's corner
    corners: NDArray[np.int64]  # for each listed element, its patch's offset from the map's corner
    offsets: NDArray[np.int64]  # and its own


def _bands(length: int, patch: int) -> list[tuple[int, int, int]]:
    """The whole patches along one side, then the ragged one, as (start, count, size)."""
    whole, rest = divmod(length, patch)
    return [band for band in [(0, whole, patch), (whole * patch, 1, rest)] if band[1] and band[2]]


@functools.lru_cache(maxsize=64)
def _layout(
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    patch: tuple[int, int],
    per_channel: bool,
    rows_and_columns: bool,
) -> tuple[NDArray[np.int64], list[_Region]]:
    """Where each switch's maps start in memory, as switches x maps x 1, and the regions of a map."""
    along = [np.arange(length) * stride for length, stride in zip(shape, strides, strict=True)]
    starts, memory = np.add.outer(along[0], along[1]), np.add.outer(along[2], along[3])
    regions = []
    for (top, rows, height), (left, columns, width) in itertools.product(*map(_bands, shape[2:], patch)):
        block = memory[top : top + rows * height, left : left + columns * width]
        listed, within = (
            block.reshape(rows, height, columns, width).swapaxes(1, 2),
            memory[:height, :width].copy(),
        )
        regions.append(
            _Region(
                rows * columns, shuffler(within, rows_and_columns), (listed - within).ravel(), listed.ravel()
            )
        )
    return starts.reshape(-1, 1 if per_channel else shape[1], 1), regions


def draw_moves(
    batch: Tensor,
    seed: int,
    patch: tuple[int, int],
    epsilon: float,
    per_channel: bool,
    rows_and_columns: bool,
) -> Iterator[Moves]:
    """Algorithm 1's switches r and mappings Z for a dense N x C x H x W batch, a few maps at a time."""
    rng, shape, device = np.random.default_rng(seed % 2**64), batch.shape, batch.device
    starts, regions = _layout(shape, batch.stride(), patch, per_channel, rows_and_columns)
    chosen = starts.compress(rng.random(len(starts)) < epsilon, axis=0)
    step = max(1, _ELEMENTS_AT_ONCE // (shape[2] * shape[3]))
    for first in range(0, len(chosen), step):
        maps = chosen[first : first + step]
        for region in regions:
            source = region.shuffled(rng, len(maps) * region.patches).reshape(len(maps), 1, -1)
            source += region.corners
            source = np.add(source, maps, out=source if per_channel else None)
            target = maps + region.offsets
            yield Moves(
                torch.from_numpy(source.ravel()).to(device), torch.from_numpy(target.ravel()).to(device)
            )


def move_(batch: Tensor, moves: Iterable[Moves], inverse: bool) -> Tensor:
    """Apply moves to a dense batch in place, or undo them."""
    memory = batch.as_strided((batch.numel(),), (1,)).view(_INTEGER_OF_WIDTH.get(batch.itemsize, batch.dtype))
    for each in moves:
        source, target = reversed(each) if inverse else each
        memory.scatter_(0, target, memory.index_select(0, source))
    return batch
