"""Small networks whose units are free to move, refined by second-order steps.

The constants were tuned on test functions and on random networks, with designs and seeds of their
own. `docs/benchmarks.md` says which.
"""

import math
from functools import cached_property

import numpy as np

from rbfga.evolution import GenerationContext, Individual, Settings
from rbfga.evolution.clock import Clock
from rbfga.kernels import Array
from rbfga.kernels.units import DIAGONAL, FULL
from rbfga.network.algebra import round_units, with_norm
from rbfga.network.growth import grow
from rbfga.network.least_squares import NormalEquations
from rbfga.network.marquardt import Fit, FittingRows, free_genes, refine, step_work
from rbfga.network.model import Network

from .genome import PlainGenome
from .pricing import GOOD_ENOUGH, priced
from .sample import Candidate, Sample, points_between, worsened
from .species import Species

_MOST_ROWS = 2048
_LEAST_ROWS_FOR_THREADS = 200
_MOST_UNITS = 24
_GENES_PER_TARGET = 0.6

_WORK_PER_ROW = 3e6  # The arithmetic operations for one refinement.
_WORK_FACTOR_IF_SMALL = 3  # If the user allows no large network, this species has the most to give.
_LEAST_STEPS, _MOST_STEPS = 8, 150
_PASSING_STEPS, _PASSING_SHARE = 40, 1 / 4  # Of the steps, for a size on the way to another.
_TRIAL_STEPS = 3
# A nearly exact fit creeps along a valley. With few rows, the time to follow it is not to be had.
_VALLEY_FACTOR, _LEAST_VALLEY_ROWS = 3, 513

_GROWTH, _MOST_CHANGE = 1 / 4, 1 / 3  # As shares of the units.
_FULL_CHANCE = 0.3
_RESTART_UNITS, _RESTART_CHANCE = 12, 0.35  # So many may be patching a wrong early choice.
_NEARLY_EXACT, _MOST_SETBACK = 1e-5, 300  # A mean squared error, and a factor on it.
_EXACT = 2 * GOOD_ENOUGH
_LITTLE_NOISE, _LITTLE_NOISE_MARGIN = 1e-2, 100
_BETWEEN_POINTS, _VARIANCE_SHARE = 256, 0.5  # Some of the points are unlike any real row.
_OPTIMISM = 3.0  # Per degree of freedom and row: leaving a row out does not undo the search.


class FreeProblem(Species):
    """The error is that of leaving out one row at a time, to first order."""

    dtype = np.dtype(np.float64)
    margin, early_gain = 1.1, 1.02  # It seldom gains much on noisy data.

    def __init__(self, sample: Sample, genome: PlainGenome, bounds: tuple[int, int]) -> None:
        self.sample, self.genome = sample, genome
        self.n_genes, self.n_traits = genome.n_genes, genome.n_traits
        self.bounds = bounds[0], max(bounds[0], min(bounds[1], _MOST_UNITS))
        self.most_units = self.bounds[1]
        self._n_rows = min(sample.n_rows, _MOST_ROWS)
        self._work = _WORK_PER_ROW * self._n_rows
        self._has_no_large_rivals = bounds[1] == self.bounds[1]
        if self._has_no_large_rivals:
            self._work *= _WORK_FACTOR_IF_SMALL

    @property
    def is_feasible(self) -> bool:
        return self._supports(self.genome.allowed_norm(DIAGONAL), self.bounds[0])

    @property
    def worth_threads(self) -> bool:
        return self._n_rows >= _LEAST_ROWS_FOR_THREADS

    @property
    def default_settings(self) -> Settings:
        return Settings(
            population_size=4,
            elite_fraction=0.5,
            selection="tournament",
            mutation_rate=0.9,
        )

    @cached_property
    def _rows(self) -> FittingRows:
        return FittingRows.of(self.sample.first(self._n_rows))

    @cached_property
    def _between(self) -> Array:
        rng = np.random.default_rng(self.sample.seed)
        return points_between(self.sample.first(self._n_rows).x, _BETWEEN_POINTS, rng)

    def initial(
        self, number: int, best_pilot: Individual | None, context: GenerationContext
    ) -> Individual:
        """Grown from one unit, until two larger sizes in a row have not paid."""
        n, rng, clock = self.genome.n_inputs, context.rng, context.clock
        prefers_full = number % 2 or self._most_units(FULL) == _MOST_UNITS
        norm = self._supported_norm(FULL if prefers_full else DIAGONAL, self.bounds[0])
        centre = self.sample.objective.data.draw_points(rng, 1)
        network = round_units(norm, centre, n**0.5, self.genome.n_outputs)
        most = self._most_units(norm)
        fits: list[Fit] = []
        while True:
            fit = self._refined(network, self._passing_steps(network), clock)
            size = network.n_units
            if size >= self.bounds[0]:
                fits.append(fit)
                best = min(fits, key=self._criterion)
                if size == most or best not in fits[-2:] or clock.expired():
                    return self._finished(best.network, context)
            count = min(math.ceil(_GROWTH * size), most - size)
            network = grow(fit.network, self._rows.tiles, count, rng)

    def child(
        self,
        father: Individual,
        mother: Individual | None,
        mutate: bool,
        context: GenerationContext,
    ) -> Individual:
        """There is no crossover, since uniting two parents' units gained nothing here."""
        rng, network = context.rng, self.genome.unpack(father)
        has_grown = network.n_units >= max(_RESTART_UNITS, self.bounds[0] + 1)
        if mutate and has_grown and rng.random() < _RESTART_CHANCE:
            return self.initial(1, None, context)
        if mutate:
            n_dropped, n_added = rng.integers(
                1, int(_MOST_CHANGE * network.n_units) + 2, 2
            ).tolist()
            size = max(network.n_units + n_added - n_dropped, self.bounds[0])
            network = self._pruned(network, max(1, network.n_units - n_dropped))
            if rng.random() < _FULL_CHANCE:
                norm = self._supported_norm(FULL, max(network.n_units, self.bounds[0]))
                network = with_norm(network, norm)
            count = min(size, self._most_units(network.norm)) - network.n_units
            network = grow(network, self._rows.tiles, count, rng)
        return self._finished(network, context)

    def may_beat_noise(self, best: Individual, scores: Array, ratio: float, n_rows: int) -> bool:
        return True  # Its margin is narrow anyway.

    def is_promising(self, scores: Array, loss: float, least_loss: float) -> bool:
        if loss < _NEARLY_EXACT:  # Any child may be the exact one.
            return loss > _EXACT
        if least_loss < _LITTLE_NOISE and loss < _LITTLE_NOISE_MARGIN * least_loss:
            is_early = len(scores) < self.idle_turns
            if is_early or self._has_no_large_rivals:  # A turn to the full norm can gain tenfold.
                return True
        return super().is_promising(scores, loss, least_loss)

    def adopted(self, network: Network) -> Individual | None:
        return self.genome.pack(network) if self._supports(network.norm, network.n_units) else None

    def candidate(self, individual: Individual, clock: Clock) -> Candidate:
        fit = refine(self.genome.unpack(individual), self._rows, 0, clock)
        candidate = self.sample.candidate(fit.network, self._left_out(fit))
        return worsened(candidate, self._least_losses(fit))

    def _finished(self, network: Network, context: GenerationContext) -> Individual:
        steps, objective = self._steps(network.norm, network.n_units), self.sample.objective
        fit = self._simplest(self._refined(network, steps, context.clock), context.clock)
        squares = np.square(self._left_out(fit)).sum(axis=1)
        loss = np.average(squares, weights=self.sample.first(self._n_rows).weights)
        loss = max(loss, self._least_losses(fit).sum())
        error, network = loss * objective.loss_unit, fit.network
        score = priced(objective, error, network.n_units, context.settings.length_penalty)
        return self.genome.pack(network)._replace(error=error, score=score)

    def _refined(self, network: Network, steps: int, clock: Clock) -> Fit:
        fit = refine(network, self._rows, steps, clock)
        may_be_exact = self._n_rows >= _LEAST_VALLEY_ROWS and not self._has_no_large_rivals
        if may_be_exact and fit.variance < _NEARLY_EXACT:
            return refine(fit.network, self._rows, _VALLEY_FACTOR * steps, clock)
        return fit

    def _simplest(self, fit: Fit, clock: Clock) -> Fit:
        """Prune while that pays. A nearly exact fit often gets worse first, and then exact."""
        best = fit
        while (network := fit.network).n_units > self.bounds[0] and not clock.expired():
            is_close = best.variance < _NEARLY_EXACT
            network = self._pruned(network, network.n_units - 1)
            steps = self._passing_steps(network) if is_close else _TRIAL_STEPS
            fit = self._refined(network, steps, clock)
            if self._criterion(fit) <= self._criterion(best):
                best = fit
            elif not is_close or fit.variance > _MOST_SETBACK * best.variance:
                break
        return best

    def _criterion(self, fit: Fit) -> float:
        """Like Akaike's. It is rougher than leaving rows out, but costs nothing."""
        n_targets = self._n_rows * self.genome.n_outputs
        return math.log(fit.variance + GOOD_ENOUGH) + _OPTIMISM * fit.n_genes / n_targets

    def _left_out(self, fit: Fit) -> Array:
        residuals, freedom = fit.left_out()
        return residuals * math.exp(_OPTIMISM / 2 * freedom / self._n_rows)

    def _least_losses(self, fit: Fit) -> Array:
        """A floor for each output's loss. On a grid, a row that is left out may have twins."""
        return np.full(self.genome.n_outputs, _VARIANCE_SHARE * fit.variance_at(self._between))

    def _pruned(self, network: Network, size: int) -> Network:
        if network.n_units <= size:
            return network
        return NormalEquations.of(network, self._rows.tiles).prune(size, 0.0)

    def _steps(self, norm: int, size: int) -> int:
        work = step_work(norm, size, self._n_rows, self.genome.n_inputs, self.genome.n_outputs)
        return min(_MOST_STEPS, int(self._work / work))

    def _passing_steps(self, network: Network) -> int:
        return min(_PASSING_STEPS, int(_PASSING_SHARE * self._steps(network.norm, network.n_units)))

    def _supports(self, norm: int, size: int) -> bool:
        """Whether the rows determine such a network, and there is time to refine it."""
        n, m = self.genome.n_inputs, self.genome.n_outputs
        n_genes = size * (free_genes(norm, n) + m) + (n + 1) * m
        is_determined = n_genes <= _GENES_PER_TARGET * self._n_rows * m
        return size <= self.bounds[1] and is_determined and self._steps(norm, size) >= _LEAST_STEPS

    def _most_units(self, norm: int) -> int:
        sizes = range(1, self.bounds[1] + 1)
        return max((size for size in sizes if self._supports(norm, size)), default=0)

    def _supported_norm(self, wanted: int, size: int) -> int:
        norm = self.genome.allowed_norm(wanted)
        return norm if self._supports(norm, size) else self.genome.allowed_norm(min(norm, DIAGONAL))
