"""Products of many small matrices inside Numba's functions. On 16 columns, a BLAS is a third slower.

Each row of an array holds one matrix, in blocks of `LANES` columns. Its rows are `padded`, so the entry
(row, column) lies at `(column // LANES * padded(rows) + row) * LANES + column % LANES`.
"""

from typing import Any

import numba
from numpy.typing import NDArray

from goodnoise.models.kernels.vectors import LANES, ROWS, block_multiplier

Array = NDArray[Any]

_block = block_multiplier(row_step=LANES, inner_step=1, add=False)
_transposed_block = block_multiplier(row_step=1, inner_step=LANES, add=True)


@numba.njit()
def padded(rows: int) -> int:
    return -(-rows // LANES) * LANES


@numba.njit()
def multiply(left: Array, right: Array, product: Array, rows: int, inner: int, columns: int) -> None:
    """`product = left @ right`."""
    arrays, rows = (left, right, product), padded(rows)
    for matrix in range(len(left)):
        for column in range(0, columns, LANES):
            in_right = matrix * right.shape[1] + column * inner
            for row in range(0, rows, ROWS):
                in_left = matrix * left.shape[1] + row * LANES
                in_product = matrix * product.shape[1] + column * rows + row * LANES
                _block(arrays, (in_left, in_right, in_product), (inner // LANES, rows * LANES))


@numba.njit()
def add_transposed_product(
    left: Array, right: Array, product: Array, rows: int, inner: int, columns: int
) -> None:
    """`product += left.T @ right`. Their padding must be zeros."""
    arrays, inner = (left, right, product), padded(inner)
    for matrix in range(len(left)):
        for column in range(0, columns, LANES):
            in_right = matrix * right.shape[1] + column * inner
            for row in range(0, rows, ROWS):
                in_left = matrix * left.shape[1] + row // LANES * LANES * inner + row % LANES
                in_product = matrix * product.shape[1] + column * rows + row * LANES
                _transposed_block(arrays, (in_left, in_right, in_product), (inner // LANES, LANES * LANES))
