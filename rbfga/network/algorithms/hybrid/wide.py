"""The hybrid for tables with hundreds or thousands of inputs, and few rows for each.

So few rows can show two kinds of function: one of a few inputs, and a very smooth one of them all.
The usual search looks for the first, on inputs that screening finds. One round group of units
stands for the second. Both cost no more than in proportion to the inputs.
"""

import contextlib
import math
from dataclasses import replace
from typing import Any

import numpy as np

from rbfga._utils.memory import check_memory
from rbfga.data.rows import MANY_INPUTS
from rbfga.evolution import Algorithm, Evaluated, GeneticAlgorithm, Limits, Population, StepContext
from rbfga.evolution.clock import Clock
from rbfga.kernels.units import DIAGONAL
from rbfga.network.algebra import padded, take_inputs, with_more_inputs
from rbfga.network.architecture import UnitCount, choose_bounds
from rbfga.network.losses import Loss
from rbfga.network.objective import NetworkObjective, Solution
from rbfga.network.uncertainty import Evidence

from .front import best_by_size, complete_front
from .genome import PlainGenome
from .grouped import GroupedProblem
from .ranking import Finalist, winner
from .sample import MOST_ROWS, Candidate, Sample
from .screening import screen
from .search import HybridSearch, HybridState, Lineage

# With more rows, training on all inputs does better. Tuned on generated tables.
_FEW_ROWS_PER_INPUT, _MOST_ROWS_PER_INPUT = 2, 8
_USUAL_VALUES, _LEAST_ROOM = 2**22, 256  # Each unit holds a centre and a norm for every input.
_UNITS_PER_ROW, _COPIES = 4, 8  # At most, and of the units and the rows at once, as measured.
_ALL_INPUTS = "all inputs"
# Screening has seen the held-out rows. Each input that it takes flatters the loss by about this
# share, times log(inputs) / rows. Tuned on generated tables.
_OPTIMISM = 2.5


def is_wide(objective: NetworkObjective, norm: str) -> bool:
    """Whether this search suits. Only units with a diagonal norm can ignore most inputs cheaply."""
    n_inputs = objective.data.rows.n_inputs
    most_rows = _FEW_ROWS_PER_INPUT * n_inputs
    if _has_smooth_fit(objective.loss):
        most_rows = max(most_rows, min(_MOST_ROWS_PER_INPUT * n_inputs, MOST_ROWS))
    has_few_rows = n_inputs > MANY_INPUTS and objective.data.rows.n_rows <= most_rows
    return has_few_rows and norm in ("auto", "diagonal")


def _has_smooth_fit(loss: Loss) -> bool:
    """Least squares cannot fit the logarithms of counts."""
    return loss.is_quadratic or loss.is_classification


class WideSearch(Algorithm[HybridState]):
    """It takes the arguments of `HybridSearch`. Its state is that one's, with one more lineage."""

    state_type = HybridState
    migration_interval = HybridSearch.migration_interval

    def __init__(
        self,
        objective: NetworkObjective,
        n_units: UnitCount = "auto",
        seed: int = 0,
        settings: dict[str, Any] | None = None,
        n_islands: int = 1,
    ) -> None:
        self.objective, self.sample, rows = objective, Sample(objective, seed), objective.data.rows
        room = max(_USUAL_VALUES // rows.n_inputs, _LEAST_ROOM)
        low, high = choose_bounds(n_units, auto=(1, room))
        size = min(high, max(low, _UNITS_PER_ROW * rows.n_rows))
        check_memory(
            f"a network of {size:,} units on {rows.n_inputs:,} inputs",
            8 * _COPIES * (2 * size + self.sample.n_rows) * rows.n_inputs,
        )
        self.inputs = screen(self.sample.first(self.sample.n_rows))
        self.screened = HybridSearch(
            objective.on_inputs(self.inputs), n_units, "diagonal", seed, settings, n_islands, room
        )
        self.bounds = self.screened.bounds
        self.genome = PlainGenome(rows.n_inputs, rows.n_outputs, DIAGONAL, is_norm_fixed=True)
        self.ranking = replace(self.screened.ranking, sample=self.sample, genome=self.genome)

        self._smooth = GroupedProblem(self.sample, self.bounds[1], DIAGONAL)
        self._n_smooth = self._smooth.n_pilots if _has_smooth_fit(objective.loss) else 0

    @property
    def default_limits(self) -> Limits:
        return self.screened.default_limits

    def start(self, initial: Population | None, context: StepContext) -> HybridState:
        if initial is not None:
            network = take_inputs(self.genome.unpack(initial.individual(0)), self.inputs)
            own = self.screened.genome.pack(network)
            initial = Population.of([own.blocks], [own.traits])
        smooth = self._smooth_lineages(context)
        lineages, evaluations = self.screened.start(initial, context)
        evaluations += sum(one.generation.evaluations for one in smooth)
        return HybridState(lineages + smooth, evaluations)

    def _smooth_lineages(self, context: StepContext) -> list[Lineage]:
        """One, if it suits the loss and half of the time is enough for it."""
        if self._n_smooth:
            clock = Clock(context.clock.left() / 2)
            algorithm = GeneticAlgorithm.with_defaults(
                self._smooth, {"population_size": self._n_smooth}
            )
            generation = algorithm.start(None, StepContext(0, context.rng, clock))
            with contextlib.suppress(TimeoutError):
                best = self._smooth.candidate(generation.best, context.clock)
                return [Lineage(_ALL_INPUTS, generation, best, generation.scores)]
        return []

    def step(self, state: HybridState, context: StepContext) -> HybridState:
        return _rejoined(self.screened.step(_screened(state), context), state)

    def migrate(self, states: list[HybridState]) -> list[HybridState]:
        return [*map(_rejoined, self.screened.migrate([*map(_screened, states)]), states)]

    def report(self, state: HybridState) -> Evaluated:
        return self.ranking.evaluated(self.finalists(state))

    def finalists(self, state: HybridState) -> list[Finalist]:
        best = self._best_screened([state])
        widened = with_more_inputs(best.network, self.inputs, self.genome.n_inputs)
        smooth = [one.best for one in _smooth(state)]
        return self.ranking.with_mean([best._replace(network=widened), *smooth])

    def _best_screened(self, states: list[HybridState]) -> Candidate:
        finalists = [one for state in states for one in self.screened.finalists(_screened(state))]
        network, residuals, losses = winner(finalists).candidate
        luck = len(self.inputs) * math.log(self.genome.n_inputs) / self.sample.n_rows
        factor = math.exp(_OPTIMISM * luck)
        if self.objective.loss.is_quadratic:
            residuals = residuals * factor**0.5
        return Candidate(network, residuals, losses * factor)

    def evidence(self, states: list[HybridState]) -> Evidence:
        """For the error bars of the best network on any island."""
        best = winner([one for state in states for one in self.finalists(state)]).candidate
        kernels = (self._smooth.kernel(one.generation.best) for one in _smooth(states[0]))
        return self.sample.evidence(best, next(kernels, None))

    def front(
        self,
        states: list[HybridState],
        found: dict[int, Solution],
        rng: np.random.Generator,
        clock: Clock,
    ) -> dict[int, Solution]:
        """The smaller networks imitate the best one on the screened inputs."""
        best, ranking = self._best_screened(states), self.screened.ranking
        network = padded(best.network, self.bounds[0])
        teacher = Solution(network, self.objective.error(best.losses), ranking.score(best))
        solutions = dict(found)
        for size, one in complete_front(ranking, {network.n_units: teacher}, rng, clock).items():
            if size not in found or one.score < found[size].score:
                widened = with_more_inputs(one.network, self.inputs, self.genome.n_inputs)
                solutions[size] = one._replace(network=widened)
        return best_by_size(solutions, rungs=set(solutions))

    def count_evaluations(self, state: HybridState) -> int:
        return state.evaluations

    def most_evaluations(self, index: int, n_islands: int) -> int:
        n_smooth = 0 if index else n_islands * self._n_smooth
        return self.screened.most_evaluations(index, n_islands) + n_smooth

    def check(self, state: HybridState) -> None:
        self.screened.check(_screened(state))


def _screened(state: HybridState) -> HybridState:
    return state._replace(lineages=[one for one in state.lineages if one.name != _ALL_INPUTS])


def _smooth(state: HybridState) -> list[Lineage]:
    return [one for one in state.lineages if one.name == _ALL_INPUTS]


def _rejoined(screened: HybridState, whole: HybridState) -> HybridState:
    return screened._replace(lineages=screened.lineages + _smooth(whole))
