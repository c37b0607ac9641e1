"""Smaller networks that imitate a large one, the teacher.

The teacher's outputs have no noise and can be had anywhere, so a student needs no regularization
and no folds, and few rows can be made up for by points between them.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from rbfga.data.rows import Batch
from rbfga.data.training import TrainingData
from rbfga.evolution.clock import SLOW_FLOPS, Clock
from rbfga.kernels import Array
from rbfga.kernels.units import DIAGONAL, FULL
from rbfga.network.adam import TrainingSettings, train
from rbfga.network.algebra import padded, with_norm
from rbfga.network.design import tiled
from rbfga.network.growth import grow
from rbfga.network.least_squares import NormalEquations, solve_precisely
from rbfga.network.marquardt import FittingRows, refine, step_work
from rbfga.network.model import Network
from rbfga.network.objective import NetworkObjective

from .genome import PlainGenome
from .sample import points_between

_MOST_INPUTS = 512  # With more, solving for each student's linear term would outlast the search.

# These are rules of thumb, which hold the work to about a fifth of a search's.
_MANY_ROWS, _MOST_ROWS, _CHECKING_SHARE = 1000, 16_384, 0.2
_LEAST_POINTS, _MOST_REFINING_POINTS, _MOST_SOLVING_POINTS = 400, 1024, 3072
_POINTS_PER_COEFFICIENT, _ROWS_PER_INPUT, _CHECKING_POINTS = 1.5, 3, 1024
_WORK_PER_POINT, _LEAST_STEPS, _MOST_STEPS = 1e6, 5, 40
_MOST_TRAINED_UNITS = 128
_ROWS_PER_ADAM_STEP, _MOST_ADAM_STEPS, _ADAM_RATE = 3, 1500, 0.02
_ADAM_WORK = 4_000_000  # Steps times genes.
_FINEST_FOR_ADAM = 1e-3  # A loss below which its small batches only do harm.
_LEAST_RIDGE = 1e-13


class Student(NamedTuple):
    network: Network
    excess: Array  # For each output, its loss beyond the teacher's, at points that it has not seen.


def can_distil(teacher: Network, clock: Clock) -> bool:
    """Whether there is time to prepare for the first student, which cannot be cut short."""
    work = _MOST_SOLVING_POINTS * (teacher.n_units + teacher.n_inputs) ** 2
    work += _MOST_ROWS * teacher.units.size
    return teacher.n_inputs <= _MOST_INPUTS and clock.left() > work / SLOW_FLOPS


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

        n_refining = min(max(data.rows.n_rows, _LEAST_POINTS), _MOST_REFINING_POINTS)
        self._refining = FittingRows.of(points.part(slice(n_refining)))
        self._tiles = tiled(points._replace(y=self._loss.expected(points.y)), data.dtype)
        self._adam_steps = min(data.rows.n_rows // _ROWS_PER_ADAM_STEP, _MOST_ADAM_STEPS)
        self._equations = NormalEquations.of(
            teacher, tiled(points.part(slice(_MOST_SOLVING_POINTS)), np.float64)
        )
        self._n_solving = min(len(x), _MOST_SOLVING_POINTS)
        self._order = self._equations.forward_order(most_units)

    def students(self, sizes: list[int], good_enough: float) -> Iterator[Student]:
        """One for each of these rising sizes, while there is time, and at least one."""
        student = None
        for size in sizes:
            yield (student := self._student(size, student, good_enough))
            if self._clock.expired():
                return

    def _student(self, size: int, smaller: Student | None, good_enough: float) -> Student:
        """The teacher's best units, or the `smaller` student with more, and then refined."""
        # What a student cannot follow acts as noise, and calls for a ridge.
        unexplained = smaller.excess.mean() / self._n_solving if smaller else 0
        ridges = sorted({_LEAST_RIDGE, max(_LEAST_RIDGE, float(unexplained))})
        starts = [self._checked(self._equations.subset(self._order[:size], one)) for one in ridges]
        others = [smaller._replace(network=padded(smaller.network, size))] if smaller else []
        if size <= _MOST_TRAINED_UNITS and _closest(starts + others).excess.sum() > good_enough:
            if smaller:
                count = size - smaller.network.n_units
                grown = grow(smaller.network, self._refining.tiles, count, self._rng)
                starts.append(self._checked(refine(grown, self._refining, 0, self._clock).network))
            others.append(self._refined(_closest(starts)))
            if _closest(others).excess.sum() < _FINEST_FOR_ADAM:
                precise = solve_precisely(starts[0].network, self._refining.tiles)
                others.append(self._checked(precise))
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
        n_genes = network.units.size + network.linear.size
        steps = max(min(self._adam_steps, _ADAM_WORK // n_genes), _MOST_STEPS)
        settings = TrainingSettings(self._loss, steps, _ADAM_RATE)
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
    is_wide = n_rows < _ROWS_PER_INPUT * x.shape[1]
    if n_rows >= _MANY_ROWS and not is_wide:  # Rows are better than made-up points.
        count = round(_CHECKING_SHARE * n_rows)
        checking = x[:count]
        if np.ptp(weights[:count]):
            checking = rng.choice(checking, count, p=weights[:count] / weights[:count].sum())
        return x[count:], weights[count:], checking

    wanted = _POINTS_PER_COEFFICIENT * (most_units + x.shape[1])
    n_between = round(max(_LEAST_POINTS, wanted, n_rows / (1 - _CHECKING_SHARE))) - n_rows
    between = points_between(x, n_between + _CHECKING_POINTS, rng)
    if is_wide:  # Or else all points would stay in the few directions that the rows span.
        between[::2] = rng.permuted(between[::2], axis=0)
    order = rng.permutation(n_rows + n_between)
    points, weights = np.vstack((x, between[:n_between])), np.append(weights, np.ones(n_between))
    return points[order], weights[order], between[n_between:]
