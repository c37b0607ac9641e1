"""One network's forward pass, and its derivative with respect to the inputs.

Rows are transposed a tile at a time, so that each unit is evaluated on a vector of rows, and no
matrix of all rows by all units is ever held.
"""

import numpy as np

from . import Array
from .jit import inline, launches, parallel_from
from .simd import filled, fma, lanes, maximum, vectors
from .threads import limit_threads
from .tiles import as_rows, load_tile, scratch, store_tile
from .units import DIAGONAL, FULL, activation

_WIDTH = lanes(np.float64)
# Less repays neither waking the threads nor compiling for them. The work is in multiply-adds.
_LEAST_PARALLEL_ROWS, _LEAST_PARALLEL_WORK = 256, 2**23


def outputs(rows: Array, units: Array, norm: int, linear: Array) -> Array:
    """(rows, outputs). `linear` is (inputs + 1, outputs): the linear term, then the intercept."""
    rows, out = as_rows(rows), np.empty((len(rows), linear.shape[1]))
    is_brief = len(rows) * (units.size + linear.size) < _LEAST_PARALLEL_WORK
    with limit_threads(1 if is_brief and len(rows) > _WIDTH else None):
        for part in launches(len(rows), 4 * units.size):
            _outputs(-(-len(out[part]) // _WIDTH), rows[part], units, norm, linear, out[part])
    return out


def strongest_activations(rows: Array, units: Array, norm: int) -> Array:
    """Each row's largest activation."""
    rows, out = as_rows(rows), np.empty(len(rows))
    for part in launches(len(rows), 4 * units.size):
        _strongest(-(-len(out[part]) // _WIDTH), rows[part], units, norm, out[part])
    return out


def input_derivatives(rows: Array, units: Array, norm: int, linear: Array) -> Array:
    """∂ output / ∂ input, (rows, outputs, inputs)."""
    rows, out = as_rows(rows), np.empty((len(rows), linear.shape[1], rows.shape[1]))
    for part in launches(len(rows), 8 * (units.size + len(units) * linear.size)):
        _derivatives(-(-len(out[part]) // _WIDTH), rows[part], units, norm, linear, out[part])
    return out


@inline
def _weigh(activations: Array, weights: Array, sums: Array) -> None:
    """Add the activations times `weights` (activations, outputs) to `sums` (outputs,)."""
    last = len(sums) - 1
    for s in range(0, len(sums), 2):  # Two outputs share each load.
        t = min(s + 1, last)
        first, second = sums[s], sums[t]
        for i in range(len(activations)):
            first = fma(activations[i], weights[i, s], first)
            second = fma(activations[i], weights[i, t], second)
        sums[s], sums[t] = first, second


@parallel_from(_LEAST_PARALLEL_ROWS // _WIDTH)
def _outputs(
    start: int, stop: int, rows: Array, units: Array, norm: int, linear: Array, out: Array
) -> None:
    n, m = rows.shape[1], out.shape[1]
    inputs, results = scratch(n, units), scratch(m, units)
    x, sums, activations = vectors(inputs), vectors(results), vectors(scratch(len(units), units))
    for tile in range(start, stop):
        load_tile(rows, tile, inputs)
        for unit in range(len(units)):
            activations[unit] = activation(x, units[unit], norm)
        for s in range(m):
            sums[s] = filled(x, linear[n, s])
        _weigh(x, linear, sums)
        _weigh(activations, units[:, units.shape[1] - m :], sums)
        store_tile(results, tile, out)


@parallel_from(_LEAST_PARALLEL_ROWS // _WIDTH)
def _strongest(start: int, stop: int, rows: Array, units: Array, norm: int, out: Array) -> None:
    inputs, result = scratch(rows.shape[1], units), scratch(1, units)
    x = vectors(inputs)
    for tile in range(start, stop):
        load_tile(rows, tile, inputs)
        strongest = filled(x, 0)
        for unit in range(len(units)):
            strongest = maximum(activation(x, units[unit], norm), strongest)
        vectors(result)[0] = strongest
        store_tile(result, tile, out.reshape(-1, 1))


@inline
def _half_form_gradient(x: Array, unit: Array, norm: int, gradient: Array) -> None:
    """CᵀC (x − c): half the derivative of the unit's quadratic form."""
    n = len(x)
    if norm != FULL:
        for j in range(n):
            gradient[j] = (x[j] - unit[j]) * (unit[n + j] ** 2 if norm == DIAGONAL else 1)
        return
    for j in range(n):
        gradient[j] = filled(x, 0)
    row = unit[n:]
    for i in range(n):
        projected = filled(x, 0)
        for j in range(i, n):
            projected = fma(x[j] - unit[j], row[j - i], projected)
        for j in range(i, n):
            gradient[j] = fma(projected, row[j - i], gradient[j])
        row = row[n - i :]


@parallel_from(_LEAST_PARALLEL_ROWS // _WIDTH)
def _derivatives(
    start: int, stop: int, rows: Array, units: Array, norm: int, linear: Array, out: Array
) -> None:
    _, m, n = out.shape
    inputs, results = scratch(n, units), scratch(m * n, units)
    x, sums, gradient = vectors(inputs), vectors(results), vectors(scratch(n, units))
    for tile in range(start, stop):
        load_tile(rows, tile, inputs)
        for s in range(m):
            for j in range(n):
                sums[s * n + j] = filled(x, linear[j, s])
        for unit in units:
            width, weights = unit[-m - 1], unit[-m:]
            factor = activation(x, unit, norm) * (-2 / width**2)
            _half_form_gradient(x, unit, norm, gradient)
            for s in range(m):
                for j in range(n):
                    sums[s * n + j] = fma(factor * weights[s], gradient[j], sums[s * n + j])
        store_tile(results, tile, out.reshape(len(out), -1))
