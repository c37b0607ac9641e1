"""The hybrid for networks: up to four species evolve apart, and their best are averaged."""

import contextlib
import copy
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from rbfga.evolution import (
    Algorithm,
    Evaluated,
    Generation,
    GeneticAlgorithm,
    Limits,
    Population,
    Result,
    StepContext,
)
from rbfga.evolution.clock import Clock
from rbfga.kernels import Array
from rbfga.kernels.units import DIAGONAL
from rbfga.network.architecture import UnitCount, choose_bounds, size_ladder
from rbfga.network.model import Network
from rbfga.network.objective import NetworkObjective, Solution
from rbfga.network.uncertainty import Evidence

from .averaging import best_average
from .distillation import Distiller
from .free import FreeProblem
from .front import complete_front
from .grouped import GroupedProblem
from .linear import linear_candidate
from .minibatch import MinibatchProblem
from .pricing import unit_penalty
from .ranking import Finalist, Ranking, typical_loss, winner
from .sample import Candidate, Sample, worsened
from .sparse import SparseProblem
from .species import MUCH_NOISE, Species
from .spline import spline_candidate

_LARGE_UNITS, _MOST_UNITS = 64, 2560
_MOST_GROUPED_UNITS = 1536

_FEW_ROWS = 512  # With more, Adam is the quickest to give a fair network.
# With very few rows, or with few and little noise, its networks won only by chance.
_VERY_FEW_ROWS, _LITTLE_NOISE = 32, 1e-3
_WORTH_A_UNIT_PER_ROW = 1.07  # The factor by which a grouped classifier must lower the score.
_RECENT_TURNS = 3
# From this generation, the first after a default run, the leader always goes on, and at times all.
_LONG_RUN = 8


class Lineage(NamedTuple):
    """One species' population, and the best network that it has given."""

    name: str
    generation: Generation
    best: Candidate
    scores: Array  # The population's least, after each of its last few turns.


class HybridState(NamedTuple):
    lineages: list[Lineage]
    evaluations: int


class HybridSearch(Algorithm[HybridState]):
    """An error is the loss on rows left out of training, scaled up to all rows.

    `settings` overrule those of each species' GA. `seed` deals the rows into folds. `most_units`
    bounds what `n_units="auto"` allows.
    """

    state_type = HybridState
    migration_interval = 2

    def __init__(
        self,
        objective: NetworkObjective,
        n_units: UnitCount = "auto",
        norm: str = "auto",
        seed: int = 0,
        settings: dict[str, Any] | None = None,
        n_islands: int = 1,
        most_units: int = _MOST_UNITS,
    ) -> None:
        self.minibatch = minibatch = MinibatchProblem(objective, n_units, norm, seed)
        self.objective, self.sample = objective, minibatch.sample
        self.bounds = choose_bounds(n_units, auto=(1, min(most_units, _MOST_UNITS)))
        self.genome = minibatch.genome.plain
        penalty = unit_penalty(self.bounds, (settings or {}).get("length_penalty"))
        self.ranking = Ranking(self.sample, self.genome, self.bounds, penalty)
        most_grouped = _MOST_GROUPED_UNITS  # With few rows, a student meets the user's bound.
        if self.sample.n_rows > _FEW_ROWS:
            most_grouped = min(self.bounds[1], most_grouped)
        grouped = GroupedProblem(self.sample, most_grouped, self.genome.allowed_norm(DIAGONAL))
        free = FreeProblem(self.sample, self.genome, self.bounds)
        sparse = SparseProblem(self.sample, self.genome, self.bounds[1])

        quick: dict[str, Species] = {"minibatch": minibatch, "sparse": sparse}
        precise: dict[str, Species] = {"grouped": grouped, "free": free}
        species = quick | precise if self.sample.n_rows > _FEW_ROWS else precise | quick
        if not objective.loss.is_quadratic:
            has_room = self.bounds[1] >= min(self.sample.n_rows, _MOST_GROUPED_UNITS)
            is_kernel_classifier = objective.loss.is_classification and has_room
            species = quick | {"grouped": grouped} if is_kernel_classifier else quick
        self.species = {name: problem for name, problem in species.items() if problem.is_feasible}
        self.algorithms = {
            name: GeneticAlgorithm.with_defaults(problem, settings or {}, n_islands)
            for name, problem in self.species.items()
        }

    @property
    def default_limits(self) -> Limits:
        return self.minibatch.default_limits

    @cached_property
    def _spline(self) -> Candidate | None:
        return self._without_search(spline_candidate)

    @cached_property
    def _linear(self) -> Candidate | None:
        return self._without_search(linear_candidate)

    def _without_search(self, make: Callable[[Sample, int], Candidate | None]) -> Candidate | None:
        if not self.objective.loss.is_quadratic:
            return None
        candidate = make(self.sample, self.genome.allowed_norm(DIAGONAL))
        return candidate and self._within_bounds(candidate, Clock())

    def start(self, initial: Population | None, context: StepContext) -> HybridState:
        given = None if initial is None else self.genome.unpack(initial.individual(0))
        return self._advance([], given, context)

    def step(self, state: HybridState, context: StepContext) -> HybridState:
        return self._advance(state.lineages, None, context)

    def _advance(
        self, earlier: list[Lineage], given: Network | None, context: StepContext
    ) -> HybridState:
        lineages, evaluations = {one.name: one for one in earlier}, 0
        for name, algorithm in self.algorithms.items():
            if lineages and context.clock.expired():
                break
            if not (given or self._deserves_a_turn(name, lineages, context.index)):
                continue
            last = lineages.get(name)
            with contextlib.suppress(TimeoutError):
                if last:
                    generation = algorithm.step(last.generation, context)
                else:
                    own = self.species[name].adopted(given) if given else None
                    start = own and Population.of([own.blocks], [own.traits])
                    generation = algorithm.start(start, context)
                evaluations += generation.evaluations
                lineages[name] = self._lineage(name, generation, last, context.clock, not lineages)
        return HybridState(list(lineages.values()), evaluations)

    def _deserves_a_turn(self, name: str, lineages: dict[str, Lineage], index: int) -> bool:
        if not lineages or (index and index % _LONG_RUN == 0):
            return True
        least = min(typical_loss(lineage.best) for lineage in lineages.values())
        if name in lineages:
            scores, loss = lineages[name].scores, typical_loss(lineages[name].best)
            if index > _LONG_RUN and loss == least:
                return True
            if self._is_noisy(least) and not self._may_beat_noise(name, lineages):
                return False
            return self.species[name].is_promising(scores, loss, least)
        n_rows = self.sample.n_rows
        is_easy = n_rows < _VERY_FEW_ROWS or (n_rows <= _FEW_ROWS and least < _LITTLE_NOISE)
        has_room = self.bounds[1] >= n_rows  # For a unit on each row.
        is_needless = is_easy and has_room and self.objective.loss.is_quadratic
        return name in ("grouped", "free") or not is_needless

    def _is_noisy(self, loss: float) -> bool:
        """Only large networks under the squared error come close enough to the noise to tell."""
        has_room = self.bounds[1] >= _LARGE_UNITS
        return loss > MUCH_NOISE and has_room and self.objective.loss.is_quadratic

    def _may_beat_noise(self, name: str, lineages: dict[str, Lineage]) -> bool:
        own = lineages[name]
        rivals = [typical_loss(other.best) for other in lineages.values() if other is not own]
        ratio, n_rows = typical_loss(own.best) / min(rivals, default=np.inf), self.sample.n_rows
        return self.species[name].may_beat_noise(own.generation.best, own.scores, ratio, n_rows)

    def _lineage(
        self, name: str, generation: Generation, last: Lineage | None, clock: Clock, is_needed: bool
    ) -> Lineage:
        """Unless it `is_needed`, a network that is too late raises TimeoutError."""
        scores = np.append(last.scores[-_RECENT_TURNS:] if last else [], generation.scores.min())
        if last and scores[-1] >= scores[-2]:
            return Lineage(name, generation, last.best, scores)
        species = self.species[name]
        candidate = species.candidate(generation.best, Clock() if is_needed else clock)
        candidates = [self._within_bounds(candidate, clock), *([last.best] if last else [])]
        if candidate.losses.sum() > _LITTLE_NOISE and not clock.expired():
            with contextlib.suppress(TimeoutError):
                others = species.runners_up(generation, clock)
                most_units = min(species.most_units, self.bounds[1])
                if mean := best_average([candidate, *others], self.sample, most_units):
                    candidates.append(mean)
        best = min(candidates, key=self.ranking.score)
        return Lineage(name, generation, best, scores)

    def _within_bounds(self, candidate: Candidate, clock: Clock) -> Candidate:
        """Itself, or a student of the largest size that the user allows."""
        if candidate.network.n_units <= (size := self.bounds[1]):
            return candidate
        rng = np.random.default_rng(self.sample.seed)
        distiller = Distiller(self.objective, self.genome, candidate.network, size, rng, clock)
        *_, (network, excess) = distiller.students(size_ladder((1, size)), 0.0)
        return worsened(candidate._replace(network=network), candidate.losses + excess)

    def report(self, state: HybridState) -> Evaluated:
        return self.ranking.evaluated(self.finalists(state))

    def finalists(self, state: HybridState) -> list[Finalist]:
        """Each species' best, and their mean."""
        bests = {lineage.name: lineage.best for lineage in state.lineages}
        others = [self._linear] if self._linear else []
        # A spline follows any noise exactly, which would do an average no good.
        most_loss = max(MUCH_NOISE, min(map(typical_loss, bests.values())))
        if self._spline and typical_loss(self._spline) <= most_loss:
            others.append(self._spline)
        finalists = self.ranking.with_mean([*bests.values(), *others])
        if self.objective.loss.is_classification and "grouped" in bests and len(bests) > 1:
            del bests["grouped"]
            smaller = self.ranking.with_mean(list(bests.values()))
            if winner(smaller).score < _WORTH_A_UNIT_PER_ROW * winner(finalists).score:
                return smaller
        return finalists

    def evidence(self, states: list[HybridState]) -> Evidence:
        """For the error bars of the best network on any island."""
        best = winner([one for state in states for one in self.finalists(state)]).candidate
        kernel, grouped = None, self.species.get("grouped")
        bests = [one.generation.best for s in states for one in s.lineages if one.name == "grouped"]
        if bests and isinstance(grouped, GroupedProblem):
            kernel = grouped.kernel(min(bests, key=lambda one: one.score))
        return self.sample.evidence(best, kernel)

    def front(
        self,
        states: list[HybridState],
        found: dict[int, Solution],
        rng: np.random.Generator,
        clock: Clock,
    ) -> dict[int, Solution]:
        """The networks that the search `found`, by size, and smaller ones that imitate the best."""
        return complete_front(self.ranking, found, rng, clock)

    def count_evaluations(self, state: HybridState) -> int:
        return state.evaluations

    def most_evaluations(self, index: int, n_islands: int) -> int:
        # A species may have its first turn in any generation.
        return sum(one.most_evaluations(0, n_islands) for one in self.algorithms.values())

    def migrate(self, states: list[HybridState]) -> list[HybridState]:
        states = copy.deepcopy(states)  # A species that had no turn is shared with earlier states.
        for name, algorithm in self.algorithms.items():
            islands = [
                one.generation for state in states for one in state.lineages if one.name == name
            ]
            if len(islands) > 1:
                algorithm.migrate(islands)
        return states

    def adopt(self, run: Result) -> Result:
        """A run of the minibatch species alone, as one of this search."""
        genome, states = self.minibatch.genome, []
        for generation in run.states:
            lineage = self._lineage("minibatch", generation, None, Clock(), is_needed=True)
            states.append(HybridState([lineage], generation.evaluations))
        hall_of_fame = {
            size: self.genome.pack(genome.unpack(one))._replace(error=one.error, score=one.score)
            for size, one in run.hall_of_fame.items()
        }
        return replace(run, states=states, hall_of_fame=hall_of_fame)

    def check(self, state: HybridState) -> None:
        for lineage in state.lineages:
            self.algorithms[lineage.name].check(lineage.generation)
