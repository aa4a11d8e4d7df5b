"""Uniformly random orders of a patch, many at a time."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Shuffler = Callable[[np.random.Generator, int], NDArray[np.int64]]

_LARGEST_TABLE = 9  # its 9! orders take 3 MB
_LARGEST_TABLE_OF_VALUES = 6
_LARGEST_FOR_32_BITS = 64  # leaves 26 random bits a key, more than a float32 has


@functools.cache
def _all_orders(length: int) -> NDArray[np.uint8]:
    if length == 1:
        return np.zeros((1, 1), np.uint8)
    rest = _all_orders(length - 1)
    return np.vstack([np.insert(rest + (rest >= first), 0, first, axis=1) for first in range(length)])


def shuffler(patch: NDArray[np.int64], rows_and_columns: bool) -> Shuffler:
    """A function that gives `count` rows, each with the values of `patch` in an order of its own."""
    if rows_and_columns:  # Eq. 3, read literally
        return functools.partial(_rows_and_columns, patch)
    if patch.size <= _LARGEST_TABLE_OF_VALUES:
        return functools.partial(_rows_of, patch.take(_all_orders(patch.size)))
    return lambda rng, count: patch.take(_orders(rng, count, patch.size))


def _rows_and_columns(patch: NDArray[np.int64], rng: np.random.Generator, count: int) -> NDArray[np.int64]:
    rows, columns = (_orders(rng, count, length) for length in patch.shape)
    return np.reshape(patch[rows[:, :, None], columns[:, None, :]], (count, -1))


def _rows_of(table: NDArray[Any], rng: np.random.Generator, count: int) -> NDArray[Any]:
    return table.take(rng.integers(len(table), size=count), axis=0)


def _orders(rng: np.random.Generator, count: int, length: int) -> NDArray[np.integer]:
    if length <= _LARGEST_TABLE:
        return _rows_of(_all_orders(length), rng, count)
    # A key is random bits above the element's position, so sorting keys (which NumPy does in SIMD
    # registers) gives the order without an argsort.
    dtype = np.dtype(np.int32 if length <= _LARGEST_FOR_32_BITS else np.int64)
    words = rng.bit_generator.random_raw(math.ceil(count * length * dtype.itemsize / 8))
    keys: NDArray[np.integer] = words.view(dtype)[: count * length].reshape(count, length)
    position_bits = (1 << (length - 1).bit_length()) - 1
    keys &= ~position_bits
    keys |= np.arange(length, dtype=dtype)
    keys.sort(axis=1)
    keys &= position_bits
    return keys
