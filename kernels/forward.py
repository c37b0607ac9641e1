"""One network's forward pass, and its derivative with respect to the inputs."""

import numpy as np

from . import Array
from .jit import inline, launches, parallel
from .simd import filled, fma, lanes, maximum, vectors
from .tiles import as_rows, load_tile, scratch, store_tile
from .units import DIAGONAL, FULL, activation

_WIDTH = lanes(np.float64)


def outputs(rows: Array, units: Array, norm: int, linear: Array) -> Array:
    """(rows, outputs). `linear` is (inputs + 1, outputs): the linear term, then the intercept."""
    rows, out = as_rows(rows), np.empty((len(rows), linear.shape[1]))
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
def _weigh(answers: Array, weights: Array, sums: Array) -> None:
    """Add to each output's vector in `sums` the answers times `weights` (answers, outputs)."""
    last = len(sums) - 1
    for s in range(0, len(sums), 2):  # Two outputs share each load.
        t = min(s + 1, last)
        first, second = sums[s], sums[t]
        for i in range(len(answers)):
            first = fma(answers[i], weights[i, s], first)
            second = fma(answers[i], weights[i, t], second)
        sums[s], sums[t] = first, second


@parallel
def _outputs(
    start: int, stop: int, rows: Array, units: Array, norm: int, linear: Array, out: Array
) -> None:
    n, m = rows.shape[1], out.shape[1]
    inputs, results = scratch(n, units), scratch(m, units)
    x, sums, answers = vectors(inputs), vectors(results), vectors(scratch(len(units), units))
    for tile in range(start, stop):
        load_tile(rows, tile, inputs)
        for unit in range(len(units)):
            answers[unit] = activation(x, units[unit], norm)
        for s in range(m):
            sums[s] = filled(x, linear[n, s])
        _weigh(x, linear, sums)
        _weigh(answers, units[:, units.shape[1] - m :], sums)
        store_tile(results, tile, out)


@parallel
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
def _half_slope(x: Array, unit: Array, norm: int, slope: Array) -> None:
    """CᵀC (x − c): half the derivative of the unit's quadratic form."""
    n = len(x)
    if norm != FULL:
        for j in range(n):
            slope[j] = (x[j] - unit[j]) * (unit[n + j] ** 2 if norm == DIAGONAL else 1)
        return
    for j in range(n):
        slope[j] = filled(x, 0)
    row = unit[n:]
    for i in range(n):
        projected = filled(x, 0)
        for j in range(i, n):
            projected = fma(x[j] - unit[j], row[j - i], projected)
        for j in range(i, n):
            slope[j] = fma(projected, row[j - i], slope[j])
        row = row[n - i :]


@parallel
def _derivatives(
    start: int, stop: int, rows: Array, units: Array, norm: int, linear: Array, out: Array
) -> None:
    _, m, n = out.shape
    inputs, results = scratch(n, units), scratch(m * n, units)
    x, sums, slope = vectors(inputs), vectors(results), vectors(scratch(n, units))
    for tile in range(start, stop):
        load_tile(rows, tile, inputs)
        for s in range(m):
            for j in range(n):
                sums[s * n + j] = filled(x, linear[j, s])
        for unit in units:
            width, weights = unit[-m - 1], unit[-m:]
            fall = activation(x, unit, norm) * (-2 / width**2)
            _half_slope(x, unit, norm, slope)
            for s in range(m):
                for j in range(n):
                    sums[s * n + j] = fma(fall * weights[s], slope[j], sums[s * n + j])
        store_tile(results, tile, out.reshape(len(out), -1))
