"""What follows a codebook's search: the missing sizes, exact means, and each row's label."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rbfga.codebook.algorithms.hybrid import HybridCodebookProblem
from rbfga.codebook.objective import CodebookObjective
from rbfga.codebook.space import Space
from rbfga.codebook.summary import Summary
from rbfga.evolution import GenerationContext, GeneticAlgorithm, Individual, Result
from rbfga.evolution.clock import Clock
from rbfga.kernels import Array
from rbfga.kernels.nearest import nearest

from .search import Method, Search

# Of `max_time`: the most that exact means may take, and what the missing sizes get.
_POLISHING_SHARE, _COMPLETING_SHARE = 0.02, 0.15


class Codebook(NamedTuple):
    codewords: Array
    inertia: float


def label(points: Array, weights: Array, codewords: Array) -> tuple[Array, float]:
    """Each row's label, and the inertia."""
    errors = np.empty(len(points))
    labels = nearest(points, codewords, errors)
    return labels, float((errors * weights).sum(where=weights > 0))


@dataclass(frozen=True)
class CodebookResults:
    """Turns a run into fitted attributes, and knows how much time that needs."""

    search: Search
    objective: CodebookObjective
    method: Method
    space: Space
    points: Array  # All rows in that space, those of no weight too.
    weights: Array

    @property
    def can_complete(self) -> bool:
        low, high = self.objective.bounds
        return isinstance(self.method, HybridCodebookProblem) and low < high

    @property
    def reserved_seconds(self) -> float:
        max_time = self.search.estimator.max_time or 0
        return self._labelling_seconds + (_COMPLETING_SHARE * max_time if self.can_complete else 0)

    def attributes(self, found: dict[int, Individual]) -> dict[str, Any]:
        """From the best codebook of each size. The very best gets labels and an exact inertia."""
        size = min(found, key=lambda size: found[size].score)
        codebooks = {k: self._decoded(one, k == size) for k, one in sorted(found.items())}
        best = codebooks[size].codewords
        labels, inertia = label(self.points, self.weights, self.space.apply(best))
        return {
            "cluster_centers_": best.copy(),
            "labels_": labels,
            "inertia_": inertia,
            "_space": self.space,
            "_codebooks": codebooks | {size: Codebook(best, inertia)},
            "_summary": Summary(best, np.bincount(labels, self.weights, size)),
        }

    def completed(self, result: Result) -> dict[int, Individual]:
        assert isinstance(self.method, HybridCodebookProblem)
        chosen = self.search.estimator._ga_settings()
        context = GenerationContext(
            result.generation + 1,
            GeneticAlgorithm.with_defaults(self.method, chosen).settings,
            np.random.default_rng(result.seed),
            Clock(self.search.clock.left() - self._labelling_seconds),
        )
        return self.method.completed(result.hall_of_fame, context)

    @property
    def _polishes(self) -> bool:
        if not (isinstance(self.method, HybridCodebookProblem) and self.method.is_worth_polishing):
            return False
        max_time = self.search.estimator.max_time
        return max_time is None or self.objective.assignment_seconds < _POLISHING_SHARE * max_time

    @property
    def _labelling_seconds(self) -> float:
        if self.search.estimator.max_time is None:
            return 0.0
        return self.objective.assignment_seconds * (2 if self._polishes else 1)

    def _decoded(self, individual: Individual, is_best: bool) -> Codebook:
        objective, estimator = self.objective, self.search.estimator
        codewords, error = objective.decode(individual.blocks), individual.error
        # With a time limit, only the chosen size has time set aside for it.
        if self._polishes and (is_best or estimator.max_time is None):
            codewords, error = objective.polish(codewords)
        if estimator._may_have_own_error:
            error = float(objective.assign(codewords).errors.mean())
        if estimator.canonical:
            codewords = codewords[np.lexsort(codewords.T[::-1])]
        return Codebook(self.space.invert(codewords), error * objective.data.rows.total_weight)
