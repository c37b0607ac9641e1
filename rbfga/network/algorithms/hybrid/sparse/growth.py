"""One sparse network as it grows: new units from the residuals, then all weights solved again."""

from typing import NamedTuple

import numpy as np

from rbfga.data.rows import Batch
from rbfga.kernels import Array, cholesky
from rbfga.kernels.units import DIAGONAL
from rbfga.network.design import from_shapes
from rbfga.network.model import Network

from .bumps import NEGLIGIBLE, Bumps

_ROOT_SHARE = 0.2  # Of the new units have the constant for a parent, and so only one input.
# A child is chosen on some rows, with noise on each input's gain, so that siblings differ.
_MOST_CHOOSING_ROWS, _CHOOSING_SHARE, _GAIN_NOISE = 2048, 0.6, 0.5
_CHOOSING_RIDGE = 0.2  # As a share of the ridge on the weights.
_LEAST_RIDGE, _ROUNDING = 1e-3, 3e-6  # The latter is float32's, in a sum over the rows.


class Habit(NamedTuple):
    """How a network grows. Each ridge is a multiple of the held-out loss, and so falls with it."""

    ridge: float
    linear_ridge: float
    depth: float  # The most bumps in a unit.


class Growth:
    """Its features are the inputs, the constant, then the units. Rows of weight 0 are held out."""

    def __init__(self, rows: Batch, bumps: Bumps, habit: Habit, most_units: int) -> None:
        self._bumps, self._habit, self._n_inputs = bumps, habit, rows.x.shape[1]
        self._y, self._row_weights = rows.y.T.astype(np.float32), rows.weights.astype(np.float32)
        self._spreads = np.maximum(rows.x.std(axis=0), 1e-3 * np.abs(rows.x).max(axis=0)) + 1e-100
        n, room = self._n_inputs, self._n_inputs + 1 + most_units
        self._features = np.empty((room, len(rows.x)), np.float32)
        self._gram, self._cross = np.empty((room, room)), np.empty((room, len(self._y)))
        self._depths = np.append(np.full(n, np.inf), np.zeros(room - n))
        # A product of Gaussians has the sums of their precisions, and of those times the centres.
        self._precisions, self._moments = np.zeros((2, room, n))
        self._heights = np.ones(room)
        self._size = 0
        self._append(np.vstack(((rows.x / self._spreads).T, np.ones(len(rows.x)))))

    def solve(self, loss: float) -> tuple[Array, Array]:
        """The features' weights, and all rows' residuals, each with a row for each output."""
        system = self._gram[: self._size, : self._size].copy()
        ridges = np.full(self._size, loss * self._habit.ridge)
        ridges[: self._n_inputs], ridges[self._n_inputs] = loss * self._habit.linear_ridge, 0
        system.flat[:: self._size + 1] += ridges + _LEAST_RIDGE + _ROUNDING * system.diagonal()
        weights = cholesky.solve(cholesky.factorise(system), self._cross[: self._size].T)
        return weights, self._y - weights.astype(np.float32) @ self._features[: self._size]

    def grow(self, count: int, residuals: Array, loss: float, rng: np.random.Generator) -> None:
        masses = self._gram.diagonal()[: self._size]
        chances = np.sqrt(masses) * (self._depths[: self._size] < self._habit.depth)
        chances[self._n_inputs] += _ROOT_SHARE * chances.sum() + 1e-100
        parents = rng.choice(self._size, count, p=chances / chances.sum())
        chosen = self._best_bumps(parents, residuals, loss, rng)

        new, inputs = np.arange(self._size, self._size + count), self._bumps.inputs[chosen]
        centres, precisions = self._bumps.centres[chosen], self._bumps.precisions[chosen]
        old = self._precisions[parents, inputs]
        gaps = centres - self._moments[parents, inputs] / (old + 1e-300)
        overlaps = np.exp(-np.square(gaps) * old * precisions / (old + precisions))
        self._heights[new] = self._heights[parents] * overlaps
        self._depths[new] = self._depths[parents] + 1
        for sums, terms in (self._precisions, precisions), (self._moments, precisions * centres):
            sums[new] = sums[parents]
            sums[new, inputs] += terms
        children = self._features[parents] * self._bumps.values[chosen]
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

    def _best_bumps(
        self, parents: Array, residuals: Array, loss: float, rng: np.random.Generator
    ) -> Array:
        """For each parent, the bump whose product with it explains most of an output's residual."""
        first = rng.integers(max(0, residuals.shape[1] - _MOST_CHOOSING_ROWS) + 1)
        rows = slice(first, first + _MOST_CHOOSING_ROWS)
        units, bumps = self._features[parents, rows], self._bumps.values[:, rows]
        weighted = units * self._row_weights[rows]
        weighted *= rng.random(units.shape, np.float32) < _CHOOSING_SHARE
        misses = weighted * residuals[rng.integers(len(residuals), size=len(parents)), rows]
        squares = weighted * units

        # What the parent itself could explain does not count.
        ridge = _CHOOSING_RIDGE * loss * self._habit.ridge + _LEAST_RIDGE
        overlaps = squares @ bumps.T
        shares = overlaps / (squares.sum(axis=1, keepdims=True) + ridge)
        slopes = misses @ bumps.T - shares * misses.sum(axis=1, keepdims=True)
        lengths = np.maximum(squares @ self._bumps.squares[:, rows].T - shares * overlaps, 0) + ridge
        noise = np.exp(rng.normal(0, _GAIN_NOISE, (len(parents), self._n_inputs)))
        return np.asarray((np.square(slopes) / lengths * noise[:, self._bumps.inputs]).argmax(1))

    def _append(self, features: Array) -> None:
        first, self._size = self._size, self._size + len(features)
        new, every = slice(first, self._size), slice(self._size)
        self._features[new] = features
        weighted = self._features[new] * self._row_weights
        self._gram[new, every] = weighted @ self._features[every].T  # The lower triangle counts.
        self._cross[new] = weighted @ self._y.T
