"""Smaller networks that imitate a large one, the teacher.

The teacher's outputs have no noise and can be had anywhere, so a student needs no regularization
and no folds, and few rows can be made up for by points between them.
"""

from typing import NamedTuple

import numpy as np

from rbfga.data.rows import Batch
from rbfga.data.training import TrainingData
from rbfga.evolution.clock import Clock
from rbfga.kernels import Array
from rbfga.kernels.units import DIAGONAL, FULL
from rbfga.network.adam import TrainingSettings, train
from rbfga.network.algebra import padded, with_norm
from rbfga.network.design import tiled
from rbfga.network.growth import grow
from rbfga.network.least_squares import NormalEquations
from rbfga.network.marquardt import FittingRows, refine, step_work
from rbfga.network.model import Network
from rbfga.network.objective import NetworkObjective

from .genome import PlainGenome

# These are rules of thumb, which hold the work to about a fifth of a search's.
_MANY_ROWS, _MOST_ROWS, _CHECKING_SHARE = 1000, 16_384, 0.2
_LEAST_POINTS, _MOST_REFINING_POINTS, _MOST_SOLVING_POINTS = 256, 1024, 3072
_POINTS_PER_UNIT, _CHECKING_POINTS = 1.5, 1024
_WORK_PER_POINT, _LEAST_STEPS, _MOST_STEPS = 5e5, 5, 40
_MOST_TRAINED_UNITS = 128
_ROWS_PER_ADAM_STEP, _MOST_ADAM_STEPS, _ADAM_RATE = 3, 1500, 0.02
_FINEST_FOR_ADAM = 1e-3  # A loss below which its small batches only do harm.
_RIDGE = 1e-13


class Student(NamedTuple):
    network: Network
    excess: Array  # For each output, its loss beyond the teacher's, at points that it has not seen.


class Distiller:
    """Networks are in the units of the search."""

    def __init__(
        self,
        objective: NetworkObjective,
        genome: PlainGenome,
        teacher: Network,
        most_units: int,
        rng: np.random.Generator,
        clock: Clock,
    ) -> None:
        self._loss, self._genome, self._rng, self._clock = objective.loss, genome, rng, clock
        data = objective.data
        x, weights, checking = _points(data, most_units, rng)
        points = Batch(x, teacher.predict(x), weights)
        self._checking = checking, teacher.predict(checking)

        def first(count: int) -> Batch:
            return Batch(*(column[:count] for column in points))

        n_refining = min(max(data.rows.n_rows, _LEAST_POINTS), _MOST_REFINING_POINTS)
        self._refining = FittingRows.of(first(n_refining))
        self._tiles = tiled(points._replace(y=self._loss.expected(points.y)), data.dtype)
        self._adam_steps = min(data.rows.n_rows // _ROWS_PER_ADAM_STEP, _MOST_ADAM_STEPS)
        self._equations = NormalEquations.of(
            teacher, tiled(first(_MOST_SOLVING_POINTS), np.float64)
        )
        self._order = self._equations.forward_order(most_units)

    def student(self, size: int, smaller: Network | None, good_enough: float) -> Student:
        """The teacher's best units, or the `smaller` network with more, and then refined."""
        starts = [self._checked(self._equations.subset(self._order[:size], _RIDGE))]
        others = [self._checked(padded(smaller, size))] if smaller else []
        if size <= _MOST_TRAINED_UNITS and _closest(starts + others).excess.sum() > good_enough:
            if smaller:
                grown = grow(smaller, self._refining.tiles, size - smaller.n_units, self._rng)
                starts.append(self._checked(refine(grown, self._refining, 0, self._clock).network))
            others.append(self._refined(_closest(starts)))
        return _closest(starts + others)

    def _refined(self, start: Student) -> Student:
        network = start.network
        for wanted in (FULL, DIAGONAL) if self._loss.is_quadratic else ():
            norm = max(network.norm, self._genome.allowed_norm(wanted))
            n_points = len(self._refining.roots)
            work = step_work(norm, network.n_units, n_points, network.n_inputs, network.n_outputs)
            steps = min(_MOST_STEPS, int(_WORK_PER_POINT * n_points / work))
            if steps >= _LEAST_STEPS:
                fit = refine(with_norm(network, norm), self._refining, steps, self._clock)
                return self._checked(fit.network)
        if start.excess.sum() < _FINEST_FOR_ADAM:
            return start
        settings = TrainingSettings(self._loss, max(self._adam_steps, _MOST_STEPS), _ADAM_RATE)
        return self._checked(train(network, self._tiles, settings, self._rng, self._clock))

    def _checked(self, network: Network) -> Student:
        points, ideal = self._checking
        excess = self._loss.divergence(network.predict(points), ideal)
        return Student(network, np.nan_to_num(excess, nan=np.inf))


def _closest(students: list[Student]) -> Student:
    return min(students, key=lambda student: student.excess.sum())


def _points(
    data: TrainingData, most_units: int, rng: np.random.Generator
) -> tuple[Array, Array, Array]:
    """Shuffled points to learn from, their weights, and other points to check on."""
    n_rows = min(data.rows.n_rows, _MOST_ROWS)
    x, _, weights = data.take(rng.choice(data.rows.n_rows, n_rows, replace=False))
    if n_rows >= _MANY_ROWS:  # Rows are better than made-up points, which may not be like any.
        count = round(_CHECKING_SHARE * n_rows)
        chances = weights[:count] / weights[:count].sum()
        checking = (
            rng.choice(x[:count], _CHECKING_POINTS, p=chances) if np.ptp(chances) else x[:count]
        )
        return x[count:], weights[count:], checking
    n_between = max(_LEAST_POINTS, round(_POINTS_PER_UNIT * most_units), n_rows * 5 // 4) - n_rows
    between = _between(data, x, n_between + _CHECKING_POINTS, rng)
    order = rng.permutation(n_rows + n_between)
    points, weights = np.vstack((x, between[:n_between])), np.append(weights, np.ones(n_between))
    return points[order], weights[order], between[n_between:]


def _between(data: TrainingData, x: Array, count: int, rng: np.random.Generator) -> Array:
    """Points near the rows `x`. Inputs of two values, such as categories, keep one of those."""
    points, (low, high) = data.draw_points(rng, count), data.box
    is_binary = ((x == low) | (x == high)).all(axis=0)
    return np.where(is_binary, np.where(2 * points > low + high, high, low), points)
