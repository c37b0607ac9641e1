"""The covariance of rows under a sum of Gaussian kernels, and its derivatives.

A group is a row of n precisions θⱼ and an amplitude a. It adds a · exp(−Σⱼ θⱼ (xⱼ − x'ⱼ)²) to the
covariance of x and x'. A precision of 0 marks an input that the group ignores, which costs nothing.
Matrices are square, padded to whole tiles, and only their lower triangles count.

Rasmussen and Williams, "Gaussian Processes for Machine Learning", 2006, section 5.4.
"""

import numpy as np

from . import Array
from .jit import inline, serial
from .simd import Vector, exp_neg, filled, fma, total, vectors, where_less
from .tiles import scratch


@inline
def _list_inputs(group: Array, inputs: Array) -> int:
    count = 0
    for j in range(len(group) - 1):
        if group[j] > 0:
            inputs[count] = j
            count += 1
    return count


@inline
def _covariance(x: Array, row: Array, group: Array, inputs: Array, terms: Array) -> Vector:
    """Of a tile with a row. `terms` gets each input's part of the exponent."""
    exponent = filled(x, 0)
    for k in range(len(inputs)):
        gap = x[inputs[k]] - row[inputs[k]]
        terms[k] = gap * gap * group[inputs[k]]
        exponent += terms[k]
    return exp_neg(exponent) * group[-1]


@serial
def add_covariances(x: Array, rows: Array, groups: Array, matrix: Array) -> None:
    """Add each group's covariances to `matrix`. `x` is the tiled `rows`."""
    n_tiles, n, width = x.shape
    out = vectors(matrix.reshape(len(matrix), n_tiles, width))
    inputs, terms = np.empty(n, np.int64), vectors(scratch(n, x))
    for g in range(len(groups)):
        count = _list_inputs(groups[g], inputs)
        _add_group(vectors(x), rows, groups[g], inputs[:count], terms, width, out)


@inline
def _add_group(
    x: Array, rows: Array, group: Array, inputs: Array, terms: Array, width: int, out: Array
) -> None:
    for i in range(len(rows)):
        for tile in range(i // width + 1):
            out[i, tile] += _covariance(x[tile], rows[i], group, inputs, terms)


@serial
def covariance_derivatives(
    x: Array,
    rows: Array,
    groups: Array,
    slopes: Array,
    alpha: Array,
    traces: Array,
    products: Array,
) -> None:
    """For D, the derivative of the covariance by the logarithm of each positive gene in turn.

    `traces` gets the sum of D ∘ `slopes`, and `products` (genes, padded rows) gains D · `alpha`.
    Both leave out the diagonal.
    """
    n_tiles, n, width = x.shape
    positions = np.empty((n_tiles, width))
    for i in range(n_tiles * width):
        positions[i // width, i % width] = i
    inputs, room = np.empty(n, np.int64), vectors(scratch(3 * (n + 1), x))
    data = vectors(x), rows, vectors(positions), alpha, vectors(alpha.reshape(n_tiles, width))
    tiled_slopes = vectors(slopes.reshape(len(slopes), n_tiles, width))
    tiled_products = vectors(products.reshape(len(products), n_tiles, width))
    first = 0
    for g in range(len(groups)):
        count = _list_inputs(groups[g], inputs)
        own = slice(first, first + count + 1)
        out = traces[own], products[own], tiled_products[own]
        _group_derivatives(data, groups[g], inputs[:count], tiled_slopes, width, room, out)
        first += count + 1


@inline
def _group_derivatives(
    data: tuple[Array, Array, Array, Array, Array],
    group: Array,
    inputs: Array,
    slopes: Array,
    width: int,
    room: Array,
    out: tuple[Array, Array, Array],
) -> None:
    (x, rows, positions, alpha, tiled_alpha), (traces, products, tiled_products) = data, out
    count = len(traces)
    terms, sums, row_sums = room[:count], room[count : 2 * count], room[2 * count : 3 * count]
    for k in range(count):
        terms[k], sums[k] = filled(room, -1), filled(room, 0)  # The amplitude's term stays -1.
    for i in range(len(rows)):
        for k in range(count):
            row_sums[k] = filled(room, 0)
        for tile in range(i // width + 1):
            covariance = _covariance(x[tile], rows[i], group, inputs, terms)
            negated = where_less(positions[tile], i, 0 - covariance, 0)
            sloped, along = negated * slopes[i, tile], negated * tiled_alpha[tile]
            across = negated * alpha[i]  # For the mirror image, above the diagonal.
            for k in range(count):
                sums[k] = fma(sloped, terms[k], sums[k])
                row_sums[k] = fma(along, terms[k], row_sums[k])
                tiled_products[k, tile] = fma(across, terms[k], tiled_products[k, tile])
        for k in range(count):
            products[k, i] += total(row_sums[k])
    for k in range(count):
        traces[k] = 2 * total(sums[k])
