"""Data with no more distinct rows than codewords, which needs no search."""

from typing import Any

import numpy as np

from rbfga.evolution import Individual, Turn
from rbfga.evolution.hybrid import LocalSearch
from rbfga.evolution.settings import Limits
from rbfga.kernels import Array
from rbfga.kernels.nearest import nearest

from .data import CodebookData


def distinct_rows(rows: Array, weights: Array, at_most: int) -> Array | None:
    """The distinct rows of positive weight, or None as soon as there are more than `at_most`."""
    distinct, unseen = rows[:0], np.flatnonzero(weights)
    while len(unseen):
        some = rows[unseen[:: max(1, len(unseen) // (4 * at_most + 64))]]
        distinct = np.unique(np.concatenate((distinct, some)), axis=0)
        if len(distinct) > at_most:
            return None
        errors = np.empty(len(unseen))
        nearest(rows[unseen], distinct.astype(np.float64), errors)
        unseen = unseen[errors > 0]
    return distinct


class ExactProblem(CodebookData, LocalSearch):
    """Its codebook is the distinct rows, repeated as needed, and unscaled to stay exact."""

    def __init__(self, X: Array, size: int, distinct: Array, **data: Any) -> None:
        super().__init__(X, size, **data)
        self.offset, self.scale = np.zeros(self.n_inputs), 1.0
        self._codebook = distinct[np.arange(size) % len(distinct)]

    @property
    def default_limits(self) -> Limits:
        return Limits(n_generations=0, patience=1)

    def begin(self, turn: Turn) -> Individual:
        return Individual(self._codebook, 0.0)

    def advance(self, current: Individual, turn: Turn) -> Individual:
        return self.begin(turn)
