"""What one block gives for a tile of samples: a codeword's distance, or a unit's activation.

A codeword is its n coordinates. A unit is, in order: its centre (n), its factor C (0 values for
the Euclidean norm, n for the diagonal, and the upper triangle by rows for the full), its width,
and its output weights. `x` is a tile: one vector for each input.

The unit is that of Neruda and Kudová, "Hybrid Learning of RBF Networks", 2002.
"""

import numpy as np

from . import Array
from .jit import inline
from .simd import HAS_MANY_REGISTERS, Vector, exp_neg, filled, fma

EUCLIDEAN, DIAGONAL, FULL = range(3)


@inline
def squared_distance(x: Array, centre: Array) -> Vector:
    """‖x − c‖², by direct differences, which do not cancel as the dot-product form does."""
    distance = filled(x, 0)
    for j in range(len(x)):
        gap = x[j] - centre[j]
        distance = fma(gap, gap, distance)
    return distance


@inline
def squared_distances(x: Array, first: Array, second: Array) -> tuple[Vector, Vector]:
    """To two centres. Alone, each sum would wait for its last term, and each load feed one."""
    one = other = filled(x, 0)
    for j in range(len(x)):
        gap, other_gap = x[j] - first[j], x[j] - second[j]
        one, other = fma(gap, gap, one), fma(other_gap, other_gap, other)
    return one, other


@inline
def _diagonal_form(x: Array, centre: Array, factor: Array) -> Vector:
    form = filled(x, 0)
    for j in range(len(x)):
        scaled = (x[j] - centre[j]) * factor[j]
        form = fma(scaled, scaled, form)
    return form


@inline
def _add_row_pair(pair: int, form: Vector, x: Array, centre: Array, factor: Array) -> Vector:
    """Add the squares of two rows of C (x − c). Taking two lets each load feed two products."""
    n, i = len(x), 2 * pair
    start = i * n - i * (i + 1) // 2  # Both rows are sliced so that column j is at j.
    upper_row, lower_row = factor[start:], factor[start + n - i - 1 :]
    upper, lower = (x[i] - centre[i]) * upper_row[i], filled(x, 0)
    for j in range(i + 1, n):
        gap = x[j] - centre[j]
        upper = fma(gap, upper_row[j], upper)
        lower = fma(gap, lower_row[j], lower)
    return fma(upper, upper, fma(lower, lower, form))


@inline
def _add_four_rows(i: int, form: Vector, x: Array, centre: Array, factor: Array) -> Vector:
    """Two row pairs at once, from row i. They round alike, and keep more products in flight."""
    n = len(x)
    row_a = factor[i * n - i * (i + 1) // 2 :]
    row_b = row_a[n - i - 1 :]
    row_c = row_b[n - i - 2 :]
    row_d = row_c[n - i - 3 :]
    first, second, third = x[i] - centre[i], x[i + 1] - centre[i + 1], x[i + 2] - centre[i + 2]
    a = fma(third, row_a[i + 2], fma(second, row_a[i + 1], first * row_a[i]))
    b = fma(third, row_b[i + 2], second * row_b[i + 1])
    c, d = third * row_c[i + 2], filled(x, 0)
    for j in range(i + 3, n):
        gap = x[j] - centre[j]
        a, b = fma(gap, row_a[j], a), fma(gap, row_b[j], b)
        c, d = fma(gap, row_c[j], c), fma(gap, row_d[j], d)
    return fma(c, c, fma(d, d, fma(a, a, fma(b, b, form))))


@inline
def _full_form(x: Array, centre: Array, factor: Array) -> Vector:
    form = filled(x, 0)
    for pair in range((len(x) + 1) // 2):
        form = _add_row_pair(pair, form, x, centre, factor)
    return form


@inline
def quick_full_form(x: Array, unit: Array) -> tuple[Vector, float]:
    """`quadratic_form` for the full norm. It takes longer to compile, but gives the same sooner."""
    n, centre, factor = len(x), unit, unit[len(x) :]
    form, n_fours = filled(x, 0), n // 4 if HAS_MANY_REGISTERS else 0
    for four in range(n_fours):
        form = _add_four_rows(4 * four, form, x, centre, factor)
    for pair in range(2 * n_fours, (n + 1) // 2):
        form = _add_row_pair(pair, form, x, centre, factor)
    return form, unit[n * (n + 3) // 2]


@inline
def quadratic_form(x: Array, unit: Array, norm: int) -> tuple[Vector, float]:
    """‖C (x − c)‖², and the gene that follows the factor."""
    n = len(x)
    if norm == EUCLIDEAN:
        return squared_distance(x, unit), unit[n]
    if norm == DIAGONAL:
        return _diagonal_form(x, unit, unit[n:]), unit[2 * n]
    return _full_form(x, unit, unit[n:]), unit[n * (n + 3) // 2]


@inline
def gaussian(form: Vector, width: float) -> Vector:
    return exp_neg(form * (np.float32(1) / (width * width)))


@inline
def activation(x: Array, unit: Array, norm: int) -> Vector:
    """exp(−‖C (x − c)‖² / b²)."""
    form, width = quadratic_form(x, unit, norm)
    return gaussian(form, width)
