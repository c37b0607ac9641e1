"""The search over the ways in which sparse networks grow."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np

from rbfga.data.rows import Batch, are_two_valued
from rbfga.evolution import GenerationContext, Individual, Settings
from rbfga.evolution.clock import Clock
from rbfga.kernels import Array
from rbfga.kernels.units import DIAGONAL, EUCLIDEAN
from rbfga.network.algebra import with_norm
from rbfga.network.algorithms.hybrid.genome import PlainGenome
from rbfga.network.algorithms.hybrid.sample import Candidate, Sample
from rbfga.network.algorithms.hybrid.species import Species
from rbfga.network.bumps import Bumps
from rbfga.network.model import Network

from .growth import Growth, Habit

_MOST_INPUTS, _MOST_OUTPUTS, _MOST_HELD_OUT = 256, 64, 2048
_LEAST_ROOM, _MOST_UNITS = 64, 640  # A few such units are no match for as many free ones.
_USUAL_BUMPS, _ROWS_PER_BUMP = 1024, 16  # The narrowest bump covers that many rows.
_MOST_BUMP_VALUES = 2**23
_LEAST_ROWS_FOR_THREADS = 400

_UNITS_PER_ROUND, _LEAST_PER_ROUND, _MOST_PER_ROUND = 0.6, 4, 32  # The first is times √rows.
_MOST_ROUNDS, _IDLE_ROUNDS, _LEAST_GAIN = 24, 4, 1.002

_FIRST_HABITS = Habit(ridge=12, linear_ridge=3, depth=3, breadth=0.2), Habit(24, 3000, 6, 0.7)
_CLASSIFICATION_RIDGE = 0.1  # A factor on the held-out log loss, for the ridges.
_LOG_STEPS, _MOST_HABIT = Habit(1.0, 2.0, 0.5, 0.7), Habit(1e3, 1e6, 8, 1.5)


class _Round(NamedTuple):
    error: float  # The mean loss on the held-out rows.
    weights: Array  # Of the network on all rows.
    left_out: Array


class SparseProblem(Species):
    """A block is a unit. The traits are the habit, the linear term and the held-out residuals.

    The error is that of the folds, each of which grows a network of its own.
    """

    dtype = np.dtype(np.float64)
    n_pilots = n_averaged = least_island_size = 2
    idle_turns, margin, early_gain = 1, 1.0, 1.02

    def __init__(self, sample: Sample, genome: PlainGenome, most_units: int) -> None:
        self.sample, self._genome = sample, genome
        self.most_units = min(most_units, _MOST_UNITS)
        self.bounds = 1, self.most_units
        self._n_held_out = min(len(sample.held_out.x), _MOST_HELD_OUT)
        n, m = genome.n_inputs, genome.n_outputs
        self.n_genes = 2 * n + 1 + m
        self.n_traits = len(Habit._fields) + (n + 1 + self._n_held_out) * m

    @property
    def is_feasible(self) -> bool:
        genome = self._genome
        is_narrow = genome.n_inputs <= _MOST_INPUTS and genome.n_outputs <= _MOST_OUTPUTS
        has_room = self.most_units >= _LEAST_ROOM and self.sample.n_rows > 1
        return is_narrow and has_room and genome.norm != EUCLIDEAN

    @property
    def worth_threads(self) -> bool:
        return self.sample.n_rows >= _LEAST_ROWS_FOR_THREADS

    @property
    def default_settings(self) -> Settings:
        return Settings(population_size=2, selection="tournament", mutation_rate=1.0)

    @cached_property
    def _rows(self) -> Batch:
        parts = self.sample.first(self._n_held_out), self.sample.never_held_out
        return Batch(*map(np.concatenate, zip(*parts, strict=True)))

    @cached_property
    def _bumps(self) -> Bumps:
        x = self._rows.x
        n_graded = np.sum(~are_two_valued(x))
        per_input = min(_USUAL_BUMPS, _MOST_BUMP_VALUES / len(x)) / max(n_graded, 1)
        finest = min(len(x) / _ROWS_PER_BUMP, per_input / 4)
        return Bumps.of(x, max(1, round(math.log2(finest))))

    def initial(
        self, number: int, best_pilot: Individual | None, context: GenerationContext
    ) -> Individual:
        if best_pilot is None:
            return self._grown(_FIRST_HABITS[number], context)
        return self.child(best_pilot, None, True, context)

    def child(
        self,
        father: Individual,
        mother: Individual | None,
        mutate: bool,
        context: GenerationContext,
    ) -> Individual:
        """It inherits a habit, and grows afresh."""
        habit = father.traits[: len(Habit._fields)]
        if mutate:
            habit = np.minimum(habit * np.exp(context.rng.normal(0, _LOG_STEPS)), _MOST_HABIT)
        return self._grown(Habit(*habit.tolist()), context)

    def candidate(self, individual: Individual, clock: Clock) -> Candidate:
        values = individual.traits[len(Habit._fields) :].reshape(-1, self._genome.n_outputs)
        linear, left_out = np.split(values, [self._genome.n_inputs + 1])
        network = Network(DIAGONAL, individual.blocks, linear)
        norm = self._genome.allowed_norm(DIAGONAL)
        return self.sample.candidate(with_norm(network, norm), left_out)

    def _grown(self, habit: Habit, context: GenerationContext) -> Individual:
        """The folds' networks and the one on all rows grow in step, until the former stall."""
        rows, folds = self._rows, self.sample.folds[: self._n_held_out]
        owners = np.pad(folds, (0, len(rows.x) - len(folds)), constant_values=-1)
        weights = [rows.weights * (owners != fold) for fold in range(folds.max() + 2)]
        loss = self.sample.objective.loss
        growths = [
            Growth(rows._replace(weights=own), loss, self._bumps, habit, self.most_units)
            for own in weights
        ]
        count = round(_UNITS_PER_ROUND * len(rows.x) ** 0.5)
        count = min(max(count, _LEAST_PER_ROUND), _MOST_PER_ROUND)
        truth, factor = self.sample.first(len(folds)), 1 / rows.y.shape[1]
        if loss.is_classification:
            factor = _CLASSIFICATION_RIDGE

        def solved(error: float) -> _Round:
            solutions = [growth.solve(factor * error) for growth in growths]
            outputs = np.array([one.outputs for one in growths])[folds, np.arange(len(folds))]
            error = float(loss.measure(outputs.astype(np.float64), truth).losses.sum())
            return _Round(error, solutions[-1], truth.y - outputs)

        last, rounds = solved(1.0), []
        for _ in range(min(_MOST_ROUNDS, self.most_units // count)):
            for growth in growths:
                growth.grow(count, factor * last.error, context.rng)
            rounds.append(last := solved(last.error))
            best = np.argmin([one.error * _LEAST_GAIN**k for k, one in enumerate(rounds)])
            if best < len(rounds) - _IDLE_ROUNDS or context.clock.expired():
                break

        error, solution, left_out = rounds[best]
        network = growths[-1].network(solution)
        traits = np.concatenate((habit, network.linear, left_out), axis=None)
        return Individual(network.units, error, traits)
