"""What follows a codebook's search: the missing sizes, exact means, and each row's label."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rbfga.codebook import passes
from rbfga.codebook.algorithms.hybrid import HybridCodebookProblem
from rbfga.codebook.objective import CodebookObjective
from rbfga.codebook.summary import Summary
from rbfga.data.sources import Source
from rbfga.evolution import GenerationContext, GeneticAlgorithm, Individual, Result
from rbfga.evolution.clock import Clock
from rbfga.kernels import Array
from rbfga.kernels.nearest import nearest

from .codebook_rows import Points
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
    points: Points
    source: Source | None  # Of all points, if those are a sample.

    @property
    def reserved_seconds(self) -> float:
        max_time = self.search.estimator.max_time or 0
        completing = _COMPLETING_SHARE * max_time if self._can_complete else 0
        return self._labelling_seconds + completing

    def attributes(self, found: dict[int, Individual]) -> dict[str, Any]:
        """From the best codebook of each size. The very best gets labels and an exact inertia.

        Of a source, that inertia is the sample's estimate, and there are no labels.
        """
        size = min(found, key=lambda size: found[size].score)
        codebooks = {k: self._decoded(one, k == size) for k, one in sorted(found.items())}
        best, (_, space, points, weights) = codebooks[size].codewords, self.points
        labels, inertia = label(points, weights, space.apply(best))
        attributes = self._chosen(best, inertia, np.bincount(labels, weights, size), codebooks)
        return attributes if self.source else attributes | {"labels_": labels}

    def finished(self, result: Result) -> dict[str, Any]:
        """The attributes of a run that ended well."""
        found = self._completed(result) if self._can_complete else result.hall_of_fame
        attributes, space = self.attributes(found), self.points.space
        if not self.source:
            return attributes
        start, may_move = attributes["cluster_centers_"], self.search.estimator.method != "genetic"
        codewords, sums = passes.refine(
            self.objective, space.apply(start), self.source, self.search.clock, may_move
        )
        order = self._order(codewords)
        best = space.invert(codewords[order])
        labels = {"labels_": passes.label_all(space.apply(best), self.source)}
        return labels | self._chosen(best, sums.error, sums.masses[order], attributes["_codebooks"])

    def _chosen(
        self, best: Array, inertia: float, masses: Array, codebooks: dict[int, Codebook]
    ) -> dict[str, Any]:
        return {
            "cluster_centers_": best.copy(),
            "inertia_": float(inertia),
            "_space": self.points.space,
            "_codebooks": codebooks | {len(best): Codebook(best, float(inertia))},
            "_summary": Summary(best, masses),
        }

    @property
    def _can_complete(self) -> bool:
        low, high = self.objective.bounds
        return isinstance(self.method, HybridCodebookProblem) and low < high

    def _completed(self, result: Result) -> dict[int, Individual]:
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
        seconds = self.objective.assignment_seconds * (2 if self._polishes else 1)
        return seconds + self.search.seconds_for_passes

    def _decoded(self, individual: Individual, is_best: bool) -> Codebook:
        objective, estimator = self.objective, self.search.estimator
        codewords, error = objective.decode(individual.blocks), individual.error
        # With a time limit, only the chosen size has time set aside for it.
        if self._polishes and (is_best or estimator.max_time is None):
            codewords, error = objective.polish(codewords)
        if estimator._may_have_own_error:
            error = float(objective.assign(codewords).errors.mean())
        codewords = codewords[self._order(codewords)]
        inertia = error * objective.data.rows.total_weight
        return Codebook(self.points.space.invert(codewords), inertia)

    def _order(self, codewords: Array) -> Array | slice:
        return np.lexsort(codewords.T[::-1]) if self.search.estimator.canonical else slice(None)
