"""One sparse network as it grows: new units from the residuals, then all weights solved again."""

import contextlib
from typing import NamedTuple

import numpy as np

from rbfga.data.rows import Batch
from rbfga.kernels import Array, cholesky
from rbfga.kernels.units import DIAGONAL
from rbfga.network.bumps import NEGLIGIBLE, Bumps, gaussians
from rbfga.network.design import from_shapes
from rbfga.network.losses import Loss
from rbfga.network.model import Network

from .choice import Choice

_ROOT_ODDS = 0.35  # That a new unit has the constant for its parent, and so only one input.
_MOST_CHOOSING_ROWS, _CHOOSING_SHARE = 2048, 0.6  # Each child sees its own, so siblings differ.
_CHOOSING_RIDGE = 0.2  # As a share of the ridge on the weights.
_LEAST_RIDGE, _ROUNDING = 1e-3, 3e-6  # The latter is float32's, in a sum over the rows.
_NEWTON_STEPS, _LONGEST_STEP = 5, 3.0  # In each round, unless the loss is quadratic.


class Habit(NamedTuple):
    """How a network grows. Each ridge is a multiple of the held-out loss, and so falls with it."""

    ridge: float
    linear_ridge: float
    depth: float  # The most bumps in a unit.
    breadth: float  # A gain counts by this power of the share of its parent that a child covers.


class Growth:
    """Its features are the inputs, the constant, then the units. Rows of weight 0 are held out."""

    def __init__(
        self, rows: Batch, loss: Loss, bumps: Bumps, habit: Habit, most_units: int
    ) -> None:
        self._loss, self._bumps, self._habit, self._n_inputs = loss, bumps, habit, rows.x.shape[1]
        self._y, self._row_weights = rows.y.astype(np.float32), rows.weights.astype(np.float32)
        self._curvatures = self._row_weights  # Of the weighted loss at each row, for all outputs.
        self.outputs = np.zeros_like(self._y)
        self._spreads = np.maximum(rows.x.std(axis=0), 1e-3 * np.abs(rows.x).max(axis=0)) + 1e-100
        n, room = self._n_inputs, self._n_inputs + 1 + most_units
        self._features = np.empty((room, len(rows.x)), np.float32)
        self._gram, self._weights = np.zeros((room, room)), np.zeros((rows.y.shape[1], room))
        self._depths = np.append(np.full(n, np.inf), np.zeros(room - n))
        # A product of Gaussians has the sums of their precisions, and of those times the centres.
        self._precisions, self._moments = np.zeros((2, room, n))
        self._heights = np.ones(room)
        self._size = 0
        self._append(np.vstack(((rows.x / self._spreads).T, np.ones(len(rows.x)))))

    def solve(self, held_out_loss: float) -> Array:
        """Newton steps on the features' weights, which it returns with a row for each output."""
        features, weights = self._features[: self._size], self._weights[:, : self._size]
        is_quadratic = self._loss.is_quadratic
        if not is_quadratic:
            self._curvatures = self._row_weights * self._loss.curvature(self.outputs)
            scaled = features * np.sqrt(self._curvatures)
            self._gram[: self._size, : self._size] = scaled @ scaled.T
        system, n = self._gram[: self._size, : self._size].copy(), self._n_inputs
        ridges = np.full(self._size, held_out_loss * self._habit.ridge + _LEAST_RIDGE)
        ridges[:n], ridges[n] = (
            held_out_loss * self._habit.linear_ridge + _LEAST_RIDGE,
            _LEAST_RIDGE,
        )
        system.flat[:: self._size + 1] += ridges
        factor = _damped_factor(system)
        for _ in range(1 if is_quadratic else _NEWTON_STEPS):
            step = cholesky.solve(factor, self._residuals() @ features.T - ridges * weights)
            change = (step.astype(np.float32) @ features).T
            longest = 0 if is_quadratic else float(np.abs(change[self._row_weights > 0]).max())
            share = _LONGEST_STEP / max(longest, _LONGEST_STEP)
            weights += share * step
            self.outputs += share * change
        return weights.copy()

    def grow(self, count: int, held_out_loss: float, rng: np.random.Generator) -> None:
        masses = self._gram.diagonal()[: self._size]
        chances = np.sqrt(masses) * (self._depths[: self._size] < self._habit.depth)
        chances[self._n_inputs] += _ROOT_ODDS * chances.sum() + 1e-100
        parents = rng.choice(self._size, count, p=chances / chances.sum())
        choice = self._choice(parents, held_out_loss, rng)
        inputs, centres, precisions = choice.best(self._bumps, held_out_loss, rng)

        new = np.arange(self._size, self._size + count)
        old = self._precisions[parents, inputs]
        gaps = centres - self._moments[parents, inputs] / (old + 1e-300)
        overlaps = np.exp(-np.square(gaps) * old * precisions / (old + precisions))
        self._heights[new] = self._heights[parents] * overlaps
        self._depths[new] = self._depths[parents] + 1
        for sums, terms in (self._precisions, precisions), (self._moments, precisions * centres):
            sums[new] = sums[parents]
            sums[new, inputs] += terms
        values = gaussians(self._bumps.columns[inputs], centres, precisions)
        children = self._features[parents] * values
        self._append(children * (children > NEGLIGIBLE))

    def network(self, weights: Array) -> Network:
        """The network that `solve` gave these weights for. Equal units become one."""
        n, units = self._n_inputs, slice(self._n_inputs + 1, weights.shape[1])
        precisions = self._precisions[units]
        centres = self._moments[units] / (precisions + 1e-300)
        shapes = np.column_stack((centres, np.sqrt(precisions), np.ones(len(centres))))
        shapes, places = np.unique(shapes, axis=0, return_inverse=True)
        merged = np.zeros((len(shapes), len(weights)))
        np.add.at(merged, places, (weights[:, units] * self._heights[units]).T)
        linear = (weights[:, :n] / self._spreads).T, weights[:, n]
        return from_shapes(DIAGONAL, shapes, np.vstack((merged, *linear)))

    def _residuals(self) -> Array:
        """Weighted, and so the loss's gradient by the outputs, but for its sign."""
        residuals: Array = (self._y - self._loss.expected(self.outputs)).T * self._row_weights
        return residuals

    def _choice(self, parents: Array, held_out_loss: float, rng: np.random.Generator) -> Choice:
        """Each parent gets some rows, and one output's residuals to explain there."""
        residuals = self._residuals()
        first = rng.integers(max(0, residuals.shape[1] - _MOST_CHOOSING_ROWS) + 1)
        rows = slice(first, first + _MOST_CHOOSING_ROWS)
        units = self._features[parents, rows]
        drawn = units * (rng.random(units.shape, np.float32) < _CHOOSING_SHARE)
        chances = np.square(residuals, dtype=np.float64).sum(axis=1) + 1e-100
        outputs = rng.choice(len(residuals), len(parents), p=chances / chances.sum())
        misses, squares = drawn * residuals[outputs, rows], drawn * units * self._curvatures[rows]
        ridge = _CHOOSING_RIDGE * held_out_loss * self._habit.ridge + _LEAST_RIDGE
        return Choice(rows, misses, squares, ridge, self._habit.breadth)

    def _append(self, features: Array) -> None:
        first, self._size = self._size, self._size + len(features)
        new, every = slice(first, self._size), slice(self._size)
        self._features[new] = features
        weighted = self._features[new] * self._curvatures
        self._gram[new, every] = weighted @ self._features[every].T  # The lower triangle counts.


def _damped_factor(system: Array) -> Array:
    """With as much more on the diagonal as rounding calls for, which only shortens the steps."""
    for damping in _ROUNDING * 30.0 ** np.arange(4):
        with contextlib.suppress(np.linalg.LinAlgError):
            return cholesky.factorise(system + np.diag(damping * system.diagonal()))
    return np.diag(np.sqrt(len(system) * system.diagonal()))
