"""Uniformly random orders of a patch, many at a time."""

import functools
import itertools
import math

import numpy as np
from numpy.typing import NDArray

_LARGEST_TABLE = 8  # 8! orders fit in the processor's cache; 9! do not
_LARGEST_FOR_32_BITS = 64  # leaves 26 random bits a key, more than a float32 has


@functools.cache
def _all_orders(length: int) -> NDArray[np.uint8]:
    return np.array(list(itertools.permutations(range(length))), dtype=np.uint8)


def element_orders(rng: np.random.Generator, count: int, length: int) -> NDArray[np.integer]:
    """`count` independent orders of `length` elements, as a (count, length) array."""
    if length <= _LARGEST_TABLE:
        return _all_orders(length).take(rng.integers(math.factorial(length), size=count), axis=0)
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


def row_column_orders(rng: np.random.Generator, count: int, height: int, width: int) -> NDArray[np.integer]:
    """Eq. 3 read literally: orders of a patch that permute its rows and its columns."""
    rows = element_orders(rng, count, height).astype(np.int32)
    columns = element_orders(rng, count, width)
    return (rows[:, :, None] * width + columns[:, None, :]).reshape(count, height * width)
