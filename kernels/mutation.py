"""Mutation: changing, adding or dropping one block of an individual.

The individuals' ids change in place. Their pool ends with a spare block for each mutant, since
others may share the block that it changes. `n_key` > 0 keeps the canonical order, in which a block
may move only between its neighbours.
"""

import numpy as np

from . import Array
from .jit import MANY_INDIVIDUALS, inline, parallel_from
from .order import in_order

_RETRIES = 10  # By then a step has shrunk to a thousandth.


@inline
def _lies_between(blocks: Array, own: Array, position: int, n_key: int) -> bool:
    block = blocks[own[position]]
    after_previous = position == 0 or in_order(blocks[own[position - 1]], block, n_key)
    return after_previous and (
        position == len(own) - 1 or in_order(block, blocks[own[position + 1]], n_key)
    )


@parallel_from(MANY_INDIVIDUALS)
def mutate_blocks(
    start: int,
    stop: int,
    blocks: Array,
    ids: Array,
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
    moving = np.empty(blocks.shape[1], np.uint32)
    for k in range(start, stop):
        own, spare = ids[mutants[k], : lengths[mutants[k]]], len(blocks) - len(mutants) + k
        position = int(draws[k] * len(own))
        before, block, n_moving = blocks[own[position]], blocks[spare], 0
        own[position] = spare
        for gene in range(len(block)):
            block[gene], moving[n_moving] = before[gene], gene
            n_moving += steps[k, gene] != 0  # No branch, to be mispredicted.

        # A step that passes a neighbour is reversed and halved, and in the end dropped.
        share = 1.0
        for attempt in range(_RETRIES + 1):
            for gene in moving[:n_moving]:
                if attempt == 0 or gene < n_key:
                    old, step = before[gene], share * steps[k, gene]
                    new = old * np.exp(step) if relative[gene] else old + step
                    low, high = min(old, limits[0, gene]), max(old, limits[1, gene])
                    block[gene] = min(max(new, low), high)
            if _lies_between(blocks, own, position, n_key):
                break
            share = -share / 2 if attempt < _RETRIES - 1 else 0.0


@parallel_from(MANY_INDIVIDUALS)
def resize(
    start: int,
    stop: int,
    blocks: Array,
    ids: Array,
    lengths: Array,
    mutants: Array,
    draws: Array,
    low: int,
    high: int,
    n_key: int,
) -> None:
    """Add its spare block to each mutant, or drop a block. draws: (mutants, 2)."""
    for k in range(start, stop):
        own, length, spare = ids[mutants[k]], lengths[mutants[k]], len(blocks) - len(mutants) + k
        if length == low or (length < high and draws[k, 0] < 0.5):
            position = length if n_key else int(draws[k, 1] * (length + 1))
            while position > 0 and not in_order(blocks[own[position - 1]], blocks[spare], n_key):
                position -= 1
            for later in range(length, position, -1):
                own[later] = own[later - 1]
            own[position] = spare
            lengths[mutants[k]] += 1
        else:
            for later in range(int(draws[k, 1] * length), length - 1):
                own[later] = own[later + 1]
            lengths[mutants[k]] -= 1
