"""Algorithm 1 in place: Fisher and Yates's swaps, compiled by Numba.

Every draw is a hash of the seed and a position, so the backward pass makes the same swaps in reverse.
"""

import functools
import gc
import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numba
import numpy as np
import torch
from filelock import FileLock
from numpy.typing import NDArray
from torch import Tensor

Pair = tuple[int, int]
Grid = tuple[Pair, Pair, Pair, Pair]  # a map's size and strides, the patch, and the block that shares a draw
Integers = NDArray[Any]


def shuffle_(
    batch: Tensor,
    seed: Tensor,
    passes: Sequence[tuple[Pair, Pair]],
    epsilon: float,
    per_channel: bool,
    inverse: bool,
) -> bool:
    """Shuffle an N x C x H x W batch whose elements share no memory, or undo that. Was any map chosen?

    A pass is a patch, and the block of elements that share a draw.
    """
    (count, channels, rows, columns), strides = batch.shape, batch.stride()
    reachable = batch.is_cpu and not batch.is_complex()
    _load_kernels(batch.dtype if reachable else torch.int32)
    starts, keys = _chosen_maps(int(seed), count, channels, strides[:2], float(epsilon), per_channel)
    if not len(starts):
        return False
    span = 1 + sum((length - 1) * stride for length, stride in zip(batch.shape, strides, strict=True))
    memory = batch.as_strided((span,), (1,))
    for patch, alike in passes:
        grid = (rows, columns), (strides[2], strides[3]), patch, alike
        if reachable:
            _swap(memory.numpy(), starts, keys, grid, inverse)
        else:
            _move_by_index(memory, starts, keys, grid, inverse)
    return True


@functools.cache
def _load_kernels(dtype: torch.dtype) -> None:
    """From Numba's disk cache. It needs a lock, or processes that write at once mix up its entries."""
    kernels = (_chosen_maps, _swap)
    # With nowhere to write, each process compiles them.
    with _without_garbage_collection(), suppress(RuntimeError, OSError):
        for kernel in kernels:
            kernel.enable_caching()
        with FileLock(Path(str(_swap.stats.cache_path), "cpu_swaps.lock")):
            try:
                one_map = _chosen_maps(0, 1, 1, (1, 1), 1.0, True)
                _swap(torch.zeros(1, dtype=dtype, device="cpu").numpy(), *one_map, ((1, 1),) * 4, False)
            except (EOFError, pickle.UnpicklingError):  # cut short by a power cut
                for kernel in kernels:
                    kernel.recompile()


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Numba's start makes so many objects that the collector would walk all of PyTorch's as well."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _move_by_index(memory: Tensor, starts: Integers, keys: Integers, grid: Grid, inverse: bool) -> None:
    """For memory that no kernel can reach: shuffle the elements' numbers, and let PyTorch follow them."""
    size, strides, patch, alike = grid
    offsets = np.add.outer(np.arange(size[0]) * strides[0], np.arange(size[1]) * strides[1]).ravel()
    orders = np.tile(np.arange(len(offsets), dtype=np.int32), (len(starts), 1))
    dense = size, (size[1], 1), patch, alike
    _swap(orders.ravel(), np.arange(len(starts)) * len(offsets), keys, dense, inverse)
    first, within, order = (torch.from_numpy(each).to(memory.device) for each in (starts, offsets, orders))
    memory[first[:, None] + within] = memory[first[:, None] + within[order]]


@numba.njit(inline="always")
def _hash(key: np.uint64, counter: int) -> np.uint64:
    """Output number `counter` of SplitMix64 (Steele et al., 2014), seeded with `key`."""
    z = key + (np.uint64(counter) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    z = (z ^ z >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    z = (z ^ z >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return z ^ z >> np.uint64(31)


@numba.njit()
def _chosen_maps(
    seed: int, count: int, channels: int, strides: tuple[int, ...], epsilon: float, per_channel: bool
) -> tuple[Integers, Integers]:
    """Where in memory each map starts whose switch r is on, and the key of its orders."""
    starts, keys, chosen = np.empty(count * channels, np.int64), np.empty(count * channels, np.uint64), 0
    for n in range(count):
        for c in range(channels):
            key = _hash(np.uint64(seed), n * channels + c if per_channel else n)
            starts[chosen], keys[chosen] = n * strides[0] + c * strides[1], key
            chosen += bool((key >> np.uint64(11)) < epsilon * 2**53)
    return starts[:chosen], keys[:chosen]


@numba.njit()
def _swaps(grid: Grid) -> tuple[Integers, Integers, Integers, Integers]:
    """In every patch, each element but the first swaps with itself or an earlier one.

    Returns the elements' offsets in memory, listed patch by patch. Then, for each swap: its element's place
    in that list, how many places its partner may have, and the number of the draw that decides.
    """
    size, strides, patch, alike = grid
    length, listed, count = size[0] * size[1], 0, 0
    offsets, own = np.empty(length, np.uint64), np.empty(length, np.uint64)
    choices, draws = np.empty(length, np.uint64), np.empty(length, np.uint64)
    for top in range(0, size[0], patch[0]):
        for left in range(0, size[1], patch[1]):
            first = listed
            for y in range(top, min(top + patch[0], size[0])):
                for x in range(left, min(left + patch[1], size[1])):
                    offsets[listed] = y * strides[0] + x * strides[1]
                    own[count], choices[count] = listed, listed - first + 1
                    draws[count] = (y - y % alike[0]) * size[1] + x - x % alike[1]
                    count += listed > first
                    listed += 1
    return offsets, own[:count], choices[:count], draws[:count]


@numba.njit(nogil=True)
def _swap(memory: Integers, starts: Integers, keys: Integers, grid: Grid, inverse: bool) -> None:
    offsets, own, choices, draws = _swaps(grid)
    partners, half = np.empty(len(own), np.uint64), np.uint64(32)
    for m in range(len(starts)):
        start, key = np.uint64(starts[m]), keys[m]
        for s in range(len(own)):  # in a loop of its own, the drawing is vectorised
            partners[s] = own[s] - ((_hash(key, draws[s]) >> half) * choices[s] >> half)
        for step in range(len(own)):
            turn = np.uint64(len(own) - 1 - step if inverse else step)  # unsigned indices are never wrapped
            i, j = start + offsets[own[turn]], start + offsets[partners[turn]]
            memory[i], memory[j] = memory[j], memory[i]
