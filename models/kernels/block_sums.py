"""A sum of scaled blocks of floats, kept in vector registers, for use inside Numba's functions.

Numba leaves such short loops unvectorised, and they then take several times as long.
"""

import itertools
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from goodnoise.models.kernels.vectors import repeated

_SUMS_AT_ONCE = 7  # they fit into AVX2's registers


def block_adder(rows: int, length: int, target_pitch: int, source_pitch: int) -> Any:
    """Make `add(target, at, source, starts, scales, first, count)`, which checks no bounds:

        for k in range(first, first + count):
            for row in range(rows):
                target[at + row * target_pitch :][:length] += (
                    scales[k] * source[starts[k] + row * source_pitch :][:length]
                )

    Arrays are contiguous and read as flat. `starts` is int64, and the others are float32. `length` is at most
    16, or a multiple of it.
    """
    width = min(length, 16)
    vector = ir.VectorType(ir.FloatType(), width)
    pieces = list(itertools.product(range(rows), range(0, length, width)))
    groups = [pieces[i : i + _SUMS_AT_ONCE] for i in range(0, len(pieces), _SUMS_AT_ONCE)]

    def emit(context: Any, code: Any, signature: Any, arguments: Any) -> None:
        target, at, source, starts, scales, first, count = (
            context.make_array(kind)(context, code, value).data
            if isinstance(kind, numba.types.Array)
            else value
            for kind, value in zip(signature.args, arguments, strict=True)
        )

        def address(array: Any, start: Any, offset: int) -> Any:
            return code.bitcast(code.gep(array, [code.add(start, start.type(offset))]), vector.as_pointer())

        def add(to: Any, value: Any) -> None:
            code.store(code.fadd(code.load(to, align=4), value, flags=["contract"]), to, align=4)

        for group in groups:
            sums = {piece: cgutils.alloca_once_value(code, vector(None)) for piece in group}
            with cgutils.for_range(code, code.add(first, count), start=first) as loop:
                start, scale = (code.load(code.gep(array, [loop.index])) for array in (starts, scales))
                scale = repeated(code, scale, width)
                for (row, column), total in sums.items():
                    values = code.load(address(source, start, row * source_pitch + column), align=4)
                    add(total, code.fmul(values, scale, flags=["contract"]))
            for (row, column), total in sums.items():
                add(address(target, at, row * target_pitch + column), code.load(total))

    def typed(
        _: Any, target: Any, at: Any, source: Any, starts: Any, scales: Any, first: Any, count: Any
    ) -> Any:
        return numba.void(target, numba.int64, source, starts, scales, numba.int64, numba.int64), emit

    return intrinsic(typed)
