"""What problems of both kinds know about their training rows."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from rbfga._utils.checks import sample_weights
from rbfga.evolution import Problem
from rbfga.kernels import Array
from rbfga.kernels.tiles import as_rows, column_ranges

FLOATS = [np.float64, np.float32]


class SampledProblem(Problem):
    """Holds the rows of positive weight. The search sees (row − offset) / scale."""

    offset: Array
    scale: Any

    def __init__(self, X: ArrayLike, sample_weight: ArrayLike | None) -> None:
        rows = check_array(X, dtype=FLOATS, input_name="X")
        weights = sample_weights(sample_weight, len(rows))
        self.kept = weights > 0
        if not self.kept.all():
            rows, weights = rows[self.kept], weights[self.kept]
        self.rows, self.n_inputs = as_rows(rows), int(rows.shape[1])
        self.total_weight = float(weights.sum())
        self.weights = weights * (len(rows) / self.total_weight)  # Their mean is 1.
        self.ranges = column_ranges(self.rows)
        if np.abs(self.ranges).max() > 1e150:
            raise ValueError("X has values beyond 1e150, whose squares cannot be represented")

    def scaled(self, rows: Array) -> Array:
        result: Array = np.subtract(rows, self.offset)
        result /= self.scale
        return result

    @cached_property
    def _cumulative_weights(self) -> Array | None:
        return np.cumsum(self.weights) if np.ptp(self.weights) else None

    def draw_rows(self, rng: np.random.Generator, count: int) -> Array:
        """The indices of random rows, in proportion to their weights."""
        if self._cumulative_weights is None:
            return rng.integers(len(self.rows), size=count)
        return draw_indices(self._cumulative_weights, rng, count)

    def draw_points(self, rng: np.random.Generator, count: int) -> Array:
        """Scaled points in the region of the rows: each near one row, on the way to another."""
        points, others = (
            self.scaled(self.rows.take(self.draw_rows(rng, count), axis=0)) for _ in range(2)
        )
        others -= points
        others *= 0.5 * np.square(rng.random((count, 1)))
        points += others
        return points


def draw_indices(cumulative: Array, rng: np.random.Generator, count: int) -> Array:
    """Random indices, in proportion to the weights whose running sum is given."""
    marks: Array = rng.random(count) * cumulative[-1]
    return cumulative.searchsorted(marks, side="right")
