"""Scoring the networks of different species, and their average, on one scale."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from rbfga.evolution import Evaluated, Individual
from rbfga.network.algebra import padded

from .averaging import best_average, telling_rows
from .genome import PlainGenome
from .pricing import GOOD_ENOUGH, priced
from .sample import Candidate, Sample
from .species import MUCH_NOISE

_LUCK, _LUCK_IN_TAILS = 0.7, 2.0  # Over √rows.


class Finalist(NamedTuple):
    candidate: Candidate
    score: float


def winner(finalists: list[Finalist]) -> Finalist:
    return min(finalists, key=lambda finalist: finalist.score)


def typical_loss(candidate: Candidate) -> float:
    """The targets' geometric mean, so that a noisy one does not drown out an exact one."""
    return float(np.exp(np.log(candidate.losses + GOOD_ENOUGH).mean()))


@dataclass(frozen=True)
class Ranking:
    sample: Sample
    genome: PlainGenome
    bounds: tuple[int, int]
    length_penalty: float | None

    def score(self, candidate: Candidate) -> float:
        losses, objective = candidate.losses, self.sample.objective
        loss = losses.sum() if self.length_penalty else len(losses) * typical_loss(candidate)
        size = max(candidate.network.n_units, self.bounds[0])
        return float(priced(objective, loss * objective.loss_unit, size, self.length_penalty))

    def with_mean(self, candidates: list[Candidate]) -> list[Finalist]:
        finalists = [Finalist(one, self.score(one)) for one in candidates]
        if mean := best_average(candidates, self.sample, self.bounds[1]):
            finalists.append(Finalist(mean, self.score(mean) / (1 + self._favour(mean))))
        return finalists

    def evaluated(self, finalists: list[Finalist]) -> Evaluated:
        return Evaluated.of([self._individual(*finalist) for finalist in finalists])

    def _favour(self, mean: Candidate) -> float:
        """The share by which the best of several errors flatters its network, beside a mean."""
        if self.length_penalty is not None:
            return 0.0
        if self.sample.has_long_tail:
            return float(_LUCK_IN_TAILS / telling_rows(mean.residuals) ** 0.5)
        return float(_LUCK / self.sample.n_rows**0.5) if mean.losses.sum() > MUCH_NOISE else 0.0

    def _individual(self, candidate: Candidate, score: float) -> Individual:
        error = self.sample.objective.error(candidate.losses)
        individual = self.genome.pack(padded(candidate.network, self.bounds[0]))
        return individual._replace(error=error, score=score)
