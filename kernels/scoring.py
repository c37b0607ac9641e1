"""The errors of a whole population: SSE for networks, summed squared distances for codebooks.

For one tile of samples, blocks are evaluated into a table, and each individual then combines its
blocks' rows: a weighted sum for a network, a minimum for a codebook. The table holds either a whole
pool's blocks, or one individual's at a time. One kernel serves networks and codebooks. The latter
pass no targets, and Numba then drops the network's branches.
"""

import numpy as np

from . import Array
from .jit import inline, parallel
from .simd import Vector, filled, fma, minimum, prefetch, total, vectors
from .tiles import scratch
from .units import DIAGONAL, FULL, activation, gaussian, quick_full_form, squared_distances

_FETCHING_STEP = 2  # Blocks that are evaluated between requests for more of a kept table.


@inline
def _evaluate_blocks(
    x: Array, targets: Array | None, norm: int, blocks: Array, ids: Array, rows: Array, table: Array
) -> None:
    """The blocks of these `ids`, into these `rows` of the table."""
    if targets is not None and norm == DIAGONAL:
        for i in range(len(ids)):
            table[rows[i]] = activation(x, blocks[ids[i]], DIAGONAL)
        return
    if targets is not None and norm == FULL:
        for i in range(len(ids)):
            form, width = quick_full_form(x, blocks[ids[i]])
            table[rows[i]] = gaussian(form, width)
        return
    for pair in range((len(ids) + 1) // 2):
        j, k = np.uint64(2 * pair), np.uint64(min(2 * pair + 1, len(ids) - 1))
        first, second = blocks[ids[j]], blocks[ids[k]]
        one, other = squared_distances(x, first, second)
        if targets is not None:
            one, other = gaussian(one, first[len(x)]), gaussian(other, second[len(x)])
        table[rows[j]], table[rows[k]] = one, other


@inline
def _complete_kept(
    x: Array, targets: Array | None, norm: int, blocks: Array, ids: Array, table: Array
) -> None:
    """Evaluate some blocks into a table that is far from the cache, and fetch it meanwhile."""
    n_steps = -(-len(ids) // _FETCHING_STEP)
    n_rows = -(-len(table) // max(n_steps, 1))
    for step in range(n_steps):
        for row in range(step * n_rows, min((step + 1) * n_rows, len(table))):
            prefetch(table, row)
        some = ids[step * _FETCHING_STEP : (step + 1) * _FETCHING_STEP]
        _evaluate_blocks(x, targets, norm, blocks, some, some, table)


@inline
def _loss(
    table: Array, rows: Array, ids: Array, out_weights: Array, targets: Array | None, tile: int
) -> Vector:
    """Of the individual whose blocks have these `ids`, and their values in these `rows`."""
    if targets is None:
        loss = filled(table, np.inf)
        for k in range(len(ids)):
            loss = minimum(table[rows[k]], loss)
    else:
        loss = filled(table, 0)
        for output in range(len(out_weights)):
            residual = filled(table, 0) - vectors(targets)[tile, output]
            weights = out_weights[output]
            for k in range(len(ids)):
                residual = fma(table[rows[k]], weights[ids[k]], residual)
            loss = fma(residual, residual, loss)
    return loss


@inline
def _add_tile_errors(
    samples: tuple[Array, Vector, int],
    targets: Array | None,
    norm: int,
    individuals: tuple[Array, Array, Array, Array],
    own_rows: Array,
    table: Array,
    sums: Array,
) -> None:
    """Each individual is evaluated into the table's `own_rows`, unless there are none."""
    x, weight, tile = samples
    blocks, out_weights, ids, lengths = individuals
    for i in range(len(ids)):
        rows = own = ids[i, : lengths[i]]
        if len(own_rows):
            rows = own_rows
            _evaluate_blocks(x, targets, norm, blocks, own, rows, table)
        sums[i] += total(_loss(table, rows, own, out_weights, targets, tile) * weight)


@parallel
def sum_errors(
    start: int,
    stop: int,
    x: Array,
    weights: Array,
    targets: Array | None,
    norm: int,
    blocks: Array,
    out_weights: Array,
    ids: Array,
    lengths: Array,
    members: int,
    is_shared: bool,
    needed: Array,
    kept: Array,
    sums: Array,
) -> None:
    """A task is so many `members` of the population on one part of the tiles.

    If the table `is_shared`, it has a row for each block of the pool, and those that are `needed`
    are evaluated. `kept` then has each tile's table, with the other blocks' values, or is empty.
    out_weights: (outputs, blocks). sums: (parts, individuals).
    """
    own_rows = np.empty(0 if is_shared else ids.shape[1], np.uint32)
    for row in range(len(own_rows)):
        own_rows[row] = row
    height = len(blocks) if is_shared else len(own_rows)
    table = vectors(scratch(0 if len(kept) else height, x))
    for task in range(start, stop):
        group, part = divmod(task, len(sums))
        own = slice(group * members, (group + 1) * members)
        for tile in range(len(x) * part // len(sums), len(x) * (part + 1) // len(sums)):
            samples = vectors(x)[tile], vectors(weights)[tile], tile
            if len(kept):
                table = vectors(kept)[tile]
                _complete_kept(samples[0], targets, norm, blocks, needed, table)
            else:
                _evaluate_blocks(samples[0], targets, norm, blocks, needed, needed, table)
            individuals = blocks, out_weights, ids[own], lengths[own]
            _add_tile_errors(samples, targets, norm, individuals, own_rows, table, sums[part, own])
