"""Mutation, in place: changing, adding or dropping one block of an individual.

`n_key` > 0 keeps the canonical order, in which a block may move only between its neighbours.
"""

import numpy as np

from . import Array
from .jit import MANY_INDIVIDUALS, inline, parallel_from
from .order import in_order, sink_into_order, swap_blocks

_RETRIES = 10  # By then a step has shrunk to a thousandth.


@inline
def _lies_between(blocks: Array, position: int, length: int, n_key: int) -> bool:
    block = blocks[position]
    after_previous = position == 0 or in_order(blocks[position - 1], block, n_key)
    return after_previous and (
        position == length - 1 or in_order(block, blocks[position + 1], n_key)
    )


@parallel_from(MANY_INDIVIDUALS)
def mutate_blocks(
    start: int,
    stop: int,
    blocks: Array,
    lengths: Array,
    mutants: Array,
    draws: Array,
    steps: Array,
    limits: Array,
    relative: Array,
    n_key: int,
) -> None:
    """Move one random block of each mutant by its row of `steps`.

    A `relative` gene is multiplied by exp(step). No gene moves further out of `limits` (2, genes).
    """
    before = np.empty(blocks.shape[2], blocks.dtype)
    for k in range(start, stop):
        individual, length = blocks[mutants[k]], lengths[mutants[k]]
        position = int(draws[k] * length)
        block = individual[position]
        for gene in range(len(block)):
            before[gene] = block[gene]

        # A step that passes a neighbour is turned round and halved, and in the end dropped.
        share, n_moving = 1.0, len(block)
        for attempt in range(_RETRIES + 1):
            for gene in range(n_moving):
                old, step = before[gene], share * steps[k, gene]
                new = old * np.exp(step) if relative[gene] else old + step
                block[gene] = min(max(new, min(old, limits[0, gene])), max(old, limits[1, gene]))
            if _lies_between(individual, position, length, n_key):
                break
            share, n_moving = -share / 2 if attempt < _RETRIES - 1 else 0.0, n_key


@parallel_from(MANY_INDIVIDUALS)
def resize(
    start: int,
    stop: int,
    blocks: Array,
    lengths: Array,
    mutants: Array,
    draws: Array,
    spares: Array,
    low: int,
    high: int,
    n_key: int,
) -> None:
    """Add its row of `spares` to each mutant, or drop a block. draws: (mutants, 2)."""
    for k in range(start, stop):
        individual, length = blocks[mutants[k]], lengths[mutants[k]]
        if length == low or (length < high and draws[k, 0] < 0.5):
            for gene in range(blocks.shape[2]):
                individual[length, gene] = spares[k, gene]
            if n_key:
                sink_into_order(individual, length, n_key)
            else:
                for position in range(length, int(draws[k, 1] * (length + 1)), -1):
                    swap_blocks(individual, position - 1, position)
            lengths[mutants[k]] += 1
        else:
            for position in range(int(draws[k, 1] * length), length - 1):
                swap_blocks(individual, position, position + 1)
            lengths[mutants[k]] -= 1
