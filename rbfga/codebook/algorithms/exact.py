"""Data with no more distinct rows than codewords, which needs no search."""

from collections.abc import Iterable

import numpy as np

from rbfga.data.rows import Batch
from rbfga.evolution import Algorithm, Individual, Limits, Population, StepContext
from rbfga.kernels import Array
from rbfga.kernels.nearest import nearest


def distinct_rows(shards: Iterable[Batch], at_most: int) -> Array | None:
    """The distinct rows, or None as soon as there are more than `at_most`."""
    distinct = None
    for shard in shards:
        unseen = shard.x
        while len(unseen):
            some = unseen[:: max(1, len(unseen) // (4 * at_most + 64))]
            if len(np.unique(some.sum(axis=1))) > at_most:  # Far quicker than comparing rows.
                return None
            distinct = np.unique(some if distinct is None else np.vstack((distinct, some)), axis=0)
            if len(distinct) > at_most:
                return None
            errors = np.empty(len(unseen))
            nearest(unseen, distinct.astype(np.float64), errors)
            unseen = unseen[errors > 0]
    return distinct


def repeated(codewords: Array, size: int) -> Array:
    """The codewords again and again, up to `size`."""
    return codewords[np.arange(size) % len(codewords)]


class ExactCodebook(Algorithm[Individual]):
    """Its one codebook is the distinct rows, in the user's units so that they stay exact."""

    def __init__(self, distinct: Array, size: int) -> None:
        self.codewords = repeated(distinct, size).astype(np.float64)

    @property
    def default_limits(self) -> Limits:
        return Limits(n_generations=0, patience=1)

    def start(self, initial: Population | None, context: StepContext) -> Individual:
        return Individual(self.codewords, 0.0)

    def step(self, state: Individual, context: StepContext) -> Individual:
        return state
