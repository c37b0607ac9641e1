"""Shifting, scaling and transposing rows into a tile of float32, by shuffles within registers."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from . import Array
from .jit import inline
from .simd import VECTOR_BYTES, operation

_SIDE = VECTOR_BYTES // 16  # The float32 values in one register.


@inline
def load_scaled(rows: Array, centre: Array, scale: float, out: Array) -> None:
    """Up to a tile of rows, as (inputs, lanes). The last row is repeated to fill the lanes."""
    n, n_whole = len(centre), len(rows) & -_SIDE
    for first in range(0, n_whole, _SIDE):
        if n >= _SIDE:
            for column in range(0, n, _SIDE):  # The last square may overlap the one before it.
                _transpose_square(rows, first, min(column, n - _SIDE), centre, scale, out)
            continue
        some = rows[first:]
        for j in range(n):
            line = out[j, first:]
            for lane in range(_SIDE):
                line[lane] = (some[lane, j] - centre[j]) * scale
    for lane in range(n_whole, out.shape[1]):
        for j in range(n):
            out[j, lane] = (rows[min(lane, len(rows) - 1), j] - centre[j]) * scale


@operation
def _transpose_square(
    _: Any, rows: Any, row: Any, column: Any, centre: Any, scale: Any, out: Any
) -> Any:
    """out[column + j, row + i] = (rows[row + i, column + j] − centre[column + j]) · scale."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def pointer(argument: int, *indices: Any) -> Any:
            kind = signature.args[argument]
            array = context.make_array(kind)(context, builder, values[argument])
            item = cgutils.get_item_pointer(context, builder, kind, array, indices)
            vector = ir.VectorType(context.get_value_type(kind.dtype), _SIDE)
            return builder.bitcast(item, vector.as_pointer())

        def after(argument: int, step: int) -> Any:
            return builder.add(values[argument], values[argument].type(step))

        offsets = builder.load(pointer(3, values[2]), align=1)
        factors = offsets.type(ir.Undefined)
        factor = context.cast(builder, values[4], scale, rows.dtype)
        for lane in range(_SIDE):
            factors = builder.insert_element(factors, factor, cgutils.int32_t(lane))
        lines = []
        for i in range(_SIDE):
            line = builder.load(pointer(0, after(1, i), values[2]), align=1)
            line = builder.fmul(builder.fsub(line, offsets), factors)
            lines.append(builder.fptrunc(line, ir.VectorType(ir.FloatType(), _SIDE)))
        for j, line in enumerate(_transposed(builder, lines)):
            builder.store(line, pointer(5, after(2, j), values[1]), align=1)

    return types.none(rows, types.intp, types.intp, centre, scale, out), lower


def _transposed(builder: Any, lines: list[Any]) -> list[Any]:
    """Interleaving the two halves of the lines, log₂ n times over, transposes them."""
    half, picks = _SIDE // 2, ir.VectorType(cgutils.int32_t, _SIDE)
    masks = [
        picks([start + lane // 2 + lane % 2 * _SIDE for lane in range(_SIDE)])
        for start in (0, half)
    ]
    for _ in range(half.bit_length()):
        pairs = zip(lines[:half], lines[half:], strict=True)
        lines = [builder.shuffle_vector(*pair, mask) for pair in pairs for mask in masks]
    return lines
