"""The derivative of each unit's activation by each gene of its shape, sample by sample.

Second-order training needs this whole Jacobian, where `gradient` needs only its sum. Shapes and the
design are as they are there.
"""

from . import Array
from .jit import inline, serial
from .simd import Vector, filled, fma, vectors
from .units import DIAGONAL, FULL


@inline
def _round_derivatives(x: Array, shape: Array, doubled: Vector, out: Array) -> None:
    n, distance = len(x), filled(x, 0)
    for j in range(n):
        gap = x[j] - shape[j]
        out[j] = doubled * gap * (shape[n] * shape[n])
        distance = fma(gap, gap, distance)
    out[n] = doubled * distance * -shape[n]


@inline
def _diagonal_derivatives(x: Array, shape: Array, doubled: Vector, out: Array) -> None:
    n = len(x)
    for j in range(n):
        gap, factor = x[j] - shape[j], shape[n + j]
        out[j] = doubled * gap * (factor * factor)
        out[n + j] = doubled * gap * gap * -factor


@inline
def _full_derivatives(x: Array, shape: Array, doubled: Vector, out: Array) -> None:
    n = len(x)
    for j in range(n):
        out[j] = filled(x, 0)
    row = n  # Row i of the factor has its column j at row + j.
    for i in range(n):
        projected = filled(x, 0)
        for j in range(i, n):
            projected = fma(x[j] - shape[j], shape[row + j], projected)
        projected *= doubled
        for j in range(i, n):
            out[j] = fma(projected, shape[row + j], out[j])
            out[row + j] = projected * (shape[j] - x[j])
        row += n - i - 1


@serial
def fill_shape_derivatives(x: Array, shapes: Array, norm: int, design: Array, out: Array) -> None:
    """Fill `out` (units, free genes, samples). A weighted design gives weighted derivatives."""
    n_tiles, _, width = x.shape
    activations = vectors(design.reshape(len(design), n_tiles, width))
    derivatives = vectors(out.reshape(len(out), out.shape[1], n_tiles, width))
    for unit in range(len(shapes)):
        _unit_derivatives(vectors(x), shapes[unit], norm, activations[unit], derivatives[unit])


@inline
def _unit_derivatives(x: Array, shape: Array, norm: int, activations: Array, out: Array) -> None:
    for tile in range(len(x)):
        if norm == FULL:
            _full_derivatives(x[tile], shape, 2 * activations[tile], out[:, tile])
        elif norm == DIAGONAL:
            _diagonal_derivatives(x[tile], shape, 2 * activations[tile], out[:, tile])
        else:
            _round_derivatives(x[tile], shape, 2 * activations[tile], out[:, tile])
