"""The errors of a whole population: SSE for networks, summed squared distances for codebooks.

For one tile of samples, each distinct block is evaluated into a table, and each individual then
combines its blocks' rows: a weighted sum for a network, a minimum for a codebook. One kernel
serves both. Codebooks pass no targets, and Numba then drops the network's branches.
"""

import numpy as np

from . import Array
from .deduplication import GROUP_BLOCKS, deduplicate
from .jit import inline, launches, parallel
from .simd import Vector, filled, fma, minimum, total, vectors
from .tiles import scratch
from .units import activation, squared_distance

_PARTS = 16  # Rows are summed in this many parts, whatever the number of threads.
_LAUNCH_GROUPS = 32  # Bounds the memory of a plan.


def population_errors(
    blocks: Array,
    lengths: Array,
    x: Array,
    weights: Array,
    targets: Array | None = None,
    norm: int = 0,
) -> Array:
    """Each individual's weighted sum of squared errors, in float64.

    blocks: (population, max length, genes). x, weights, targets: tiled, in the blocks' dtype.
    """
    errors = np.zeros(len(blocks))
    batch = max(1, _LAUNCH_GROUPS * GROUP_BLOCKS // blocks.shape[1])
    for first in range(0, len(blocks), batch):
        members = slice(first, first + batch)
        errors[members] = _batch_errors(
            blocks[members], lengths[members], x, weights, targets, norm
        )
    return errors


def _batch_errors(
    blocks: Array, lengths: Array, x: Array, weights: Array, targets: Array | None, norm: int
) -> Array:
    plan = deduplicate(blocks, lengths)
    genes = blocks.reshape(-1, blocks.shape[2])
    n_outputs = 0 if targets is None else targets.shape[1]
    # A compact copy, which spares each tile a walk through all the genes.
    out_weights = blocks[:, :, blocks.shape[2] - n_outputs :].transpose(0, 2, 1).copy()
    errors = np.zeros(len(blocks))
    for rows in launches(len(x), (genes.size + 8 * len(genes)) * x.shape[2], _PARTS):
        sums = np.zeros((min(_PARTS, len(x[rows])), len(blocks)))
        data = x[rows], weights[rows], None if targets is None else targets[rows]
        n_tasks = len(sums) * len(plan.starts)
        _sum_errors(n_tasks, genes, out_weights, lengths, *plan, *data, norm, sums)
        errors += sums.sum(axis=0)
    return errors


@inline
def _evaluate_blocks(
    x: Array, targets: Array | None, genes: Array, sources: Array, norm: int, table: Array
) -> None:
    for row in range(len(sources)):
        if targets is None:
            table[row] = squared_distance(x, genes[sources[row]])
        else:
            table[row] = activation(x, genes[sources[row]], norm)


@inline
def _loss(
    table: Array, slots: Array, out_weights: Array, targets: Array | None, tile: int
) -> Vector:
    if targets is None:
        loss = filled(table, np.inf)
        for block in range(len(slots)):
            loss = minimum(table[slots[block]], loss)
    else:
        loss = filled(table, 0)
        for output in range(len(out_weights)):
            residual = filled(table, 0) - vectors(targets)[tile, output]
            for block in range(len(slots)):
                residual = fma(table[slots[block]], out_weights[output, block], residual)
            loss = fma(residual, residual, loss)
    return loss


@parallel
def _sum_errors(
    start: int,
    stop: int,
    genes: Array,
    out_weights: Array,
    lengths: Array,
    sources: Array,
    starts: Array,
    slots: Array,
    x: Array,
    weights: Array,
    targets: Array | None,
    norm: int,
    sums: Array,
) -> None:
    """A task is one group of individuals on one part of the tiles."""
    table = vectors(scratch(sources.shape[1], x))
    n_parts, members = len(sums), starts.shape[1] - 1
    for task in range(start, stop):
        group, part = divmod(task, n_parts)
        first = group * members
        individuals = slice(first, first + members)
        for tile in range(len(x) * part // n_parts, len(x) * (part + 1) // n_parts):
            _add_tile_errors(
                (genes, out_weights[individuals], lengths[individuals], norm),
                (sources[group], starts[group], slots[individuals], table),
                (vectors(x)[tile], vectors(weights)[tile]),
                targets,
                tile,
                sums[part, individuals],
            )


@inline
def _add_tile_errors(
    group: tuple[Array, Array, Array, int],
    plan: tuple[Array, Array, Array, Array],
    samples: tuple[Array, Vector],
    targets: Array | None,
    tile: int,
    sums: Array,
) -> None:
    genes, out_weights, lengths, norm = group
    sources, starts, slots, table = plan
    x, weight = samples
    _evaluate_blocks(x, targets, genes, sources[: starts[0]], norm, table)
    own_rows = table[starts[0] :]
    for i in range(len(lengths)):
        _evaluate_blocks(x, targets, genes, sources[starts[i] : starts[i + 1]], norm, own_rows)
        loss = _loss(table, slots[i, : lengths[i]], out_weights[i], targets, tile)
        sums[i] += total(loss * weight)
