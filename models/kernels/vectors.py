"""The innermost work of Winograd's algorithm as LLVM's vectors, which Numba would not form by itself.

Each factory makes a function for use inside Numba's. That takes three tuples: of contiguous arrays, of a
flat index into each, and of further integers. It checks no bounds.
"""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

LANES = 16  # floats in a vector: a cache line, which LLVM cuts to the processor's registers
ROWS = 4  # vectors of a product that are summed at once; they fit into AVX2's registers

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_ZEROS = _VECTOR([-0.0] * LANES)  # adding -0.0 changes nothing, so LLVM leaves it out
_INDEX = ir.IntType(64)
_AHEAD = 2048  # floats. The processor does not foresee the tiles, and would wait a fifth of the time


def tile_transformer(matrix: NDArray[Any], to_maps: bool) -> Any:
    """Make `transform((maps, offsets, points, scratch), starts, (pitch,))`: `matrix @ tile @ matrix.T`.

    It goes from a tile of the maps to the points, or back. Each entry of a tile is a vector of channels.
    `offsets` has each pixel's offset, which is negative outside the maps. The points lie `pitch` apart.
    `scratch` holds `matrix.size + 1` vectors, and starts as zeros.
    """
    outputs, inputs = matrix.shape

    def emit(code: Any, maps: Any, offsets: Any, points: Any, scratch: Any, pitch: Any) -> None:
        def pixel(number: int) -> Any:
            offset = code.load(code.gep(offsets, [_INDEX(number)]))
            _prefetch(code, code.gep(maps, [code.add(offset, _INDEX(_AHEAD))]))
            outside = _vector(code, scratch, 0)  # zeros if we read the maps, and a bin if we write them
            return code.select(code.icmp_signed("<", offset, _INDEX(0)), outside, _vector(code, maps, offset))

        def point(number: int) -> Any:
            return _vector(code, points, code.mul(pitch, _INDEX(number)))

        def halfway(number: int) -> Any:
            return _vector(code, scratch, (1 + number) * LANES)

        def times_matrix(sources: list[Any], targets: list[Any]) -> None:
            values = [code.load(source, align=4) for source in sources]
            for row, target in zip(matrix, targets, strict=True):
                total = _ZEROS
                for factor, value in zip(row, values, strict=True):
                    if factor:
                        total = _multiply_add(code, value, _VECTOR([float(factor)] * LANES), total)
                code.store(total, target, align=4)

        source, target = (point, pixel) if to_maps else (pixel, point)
        for row in range(inputs):
            sources = [source(row * inputs + j) for j in range(inputs)]
            times_matrix(sources, [halfway(row * outputs + j) for j in range(outputs)])
        for column in range(outputs):
            sources = [halfway(i * outputs + column) for i in range(inputs)]
            times_matrix(sources, [target(i * outputs + column) for i in range(outputs)])

    return _function(emit)


def block_multiplier(row_step: int, inner_step: int, add: bool) -> Any:
    """Make `multiply((left, right, product), starts, (blocks, block_step))`, for `ROWS` vectors of a product.

    They start at zero unless `add`, and then:

        for row, block, i in np.ndindex(ROWS, blocks, LANES):
            factor = left[row * row_step + block * block_step + i * inner_step]
            product_vectors[row] += factor * right_vectors[block * LANES + i]
    """

    def emit(code: Any, left: Any, right: Any, product: Any, blocks: Any, block_step: Any) -> None:
        targets = [_vector(code, product, row * LANES) for row in range(ROWS)]
        sums = [cgutils.alloca_once_value(code, code.load(t, align=4) if add else _ZEROS) for t in targets]
        with cgutils.for_range(code, blocks) as block:
            factors = code.gep(left, [code.mul(block.index, block_step)])
            vectors = code.gep(right, [code.mul(block.index, _INDEX(LANES * LANES))])
            for i in range(LANES):
                values = code.load(_vector(code, vectors, i * LANES), align=4)
                for row, total in enumerate(sums):
                    factor = code.load(code.gep(factors, [_INDEX(row * row_step + i * inner_step)]))
                    code.store(
                        _multiply_add(code, values, repeated(code, factor, LANES), code.load(total)), total
                    )
        for total, target in zip(sums, targets, strict=True):
            code.store(code.load(total), target, align=4)

    return _function(emit)


def repeated(code: Any, value: Any, lanes: int) -> Any:
    first = code.insert_element(ir.VectorType(value.type, lanes)(None), value, _INDEX(0))
    return code.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), lanes)(None))


def _vector(code: Any, floats: Any, offset: Any) -> Any:
    return code.bitcast(
        code.gep(floats, [_INDEX(offset) if isinstance(offset, int) else offset]), _VECTOR.as_pointer()
    )


def _multiply_add(code: Any, one: Any, other: Any, total: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
    return code.call(
        cgutils.get_or_insert_function(code.module, kind, f"llvm.fmuladd.v{LANES}f32"), [one, other, total]
    )


def _prefetch(code: Any, address: Any) -> None:
    """Into the second-level cache. An address beyond the array does no harm."""
    integer = ir.IntType(32)
    kind = ir.FunctionType(ir.VoidType(), [address.type, integer, integer, integer])
    for_reading, locality, is_data = integer(0), integer(2), integer(1)
    code.call(
        cgutils.get_or_insert_function(code.module, kind, "llvm.prefetch.p0"),
        [address, for_reading, locality, is_data],
    )


def _function(emit: Callable[..., None]) -> Any:
    """`emit` gets a pointer for each array and its index, and then the integers."""

    def generate(context: Any, code: Any, signature: Any, arguments: Any) -> None:
        arrays, starts, integers = (cgutils.unpack_tuple(code, each) for each in arguments)
        pointers = (
            code.gep(context.make_array(kind)(context, code, array).data, [start])
            for kind, array, start in zip(signature.args[0], arrays, starts, strict=True)
        )
        emit(code, *pointers, *integers)

    def typed(_: Any, arrays: Any, starts: Any, integers: Any) -> Any:
        return numba.void(
            arrays, *(numba.types.UniTuple(numba.int64, len(each)) for each in (starts, integers))
        ), generate

    return intrinsic(typed)
