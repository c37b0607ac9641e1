"""The rows that second-order methods train on, and those on which all networks are compared."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from rbfga._utils.pickling import state_without_caches
from rbfga.data.folds import count_folds, deal
from rbfga.data.rows import Batch
from rbfga.kernels import Array
from rbfga.network.model import Network
from rbfga.network.objective import NetworkObjective

MOST_ROWS = 8192  # Beyond these, only the networks that Adam trains see more.
_LONGEST_SHIFT = 0.7  # Of a made-up point, as a share of the gap between two rows.


def points_between(x: Array, count: int, rng: np.random.Generator) -> Array:
    """Rows, each shifted along the line between two others. Inputs of two values keep to those."""
    (base, one, other), low, high = x[rng.integers(len(x), size=(3, count))], x.min(0), x.max(0)
    points = (base + rng.uniform(0, _LONGEST_SHIFT, (count, 1)) * (one - other)).clip(low, high)
    is_binary = ((x == low) | (x == high)).all(axis=0)
    between: Array = np.where(is_binary, np.where(2 * points > low + high, high, low), points)
    return between


class Candidate(NamedTuple):
    """A network, and how it misses each held-out row when that row is left out of training."""

    network: Network
    residuals: Array  # (held-out rows, outputs)


class Sample:
    """Scaled rows in random order. Those that the folds of this `seed` hold out come first."""

    __getstate__ = state_without_caches

    def __init__(self, objective: NetworkObjective, seed: int) -> None:
        self.objective, self.seed = objective, seed
        self.n_rows = min(objective.data.rows.n_rows, MOST_ROWS)

    @cached_property
    def _dealt(self) -> tuple[Batch, Array]:
        rows = self.objective.data.rows
        shuffled = np.random.default_rng(self.seed).permutation(rows.n_rows)
        n_folds = count_folds(rows.n_rows)
        folds = np.minimum(deal(rows.weights[shuffled]), n_folds)
        held_out = np.sort(folds[folds < n_folds])
        order = shuffled[np.argsort(folds, kind="stable")[: len(held_out) + MOST_ROWS]]
        return self.objective.data.take(order), held_out

    def first(self, count: int) -> Batch:
        return Batch(*(column[:count] for column in self._dealt[0]))

    @property
    def folds(self) -> Array:
        """The fold of each held-out row."""
        return self._dealt[1]

    @property
    def held_out(self) -> Batch:
        return self.first(len(self.folds))

    @property
    def never_held_out(self) -> Batch:
        return Batch(*(column[len(self.folds) :] for column in self._dealt[0]))

    def candidate(self, network: Network, left_out: Array) -> Candidate:
        """Of a network that was trained on the first rows, and has these residuals on them."""
        x, y, _ = self.held_out
        unseen = y[len(left_out) :] - network.predict(x[len(left_out) :])
        return Candidate(network, np.vstack((left_out[: len(y)], unseen)))

    def losses(self, residuals: Array) -> Array:
        """The mean squared error of each output."""
        weights = self.held_out.weights
        losses: Array = weights @ np.square(residuals) / weights.sum()
        return losses

    def worsened(self, residuals: Array, losses: Array) -> Array:
        """Residuals whose outputs have at least these losses."""
        own = self.losses(residuals)
        is_raised = losses > own
        scaled = np.where(own > 0, residuals / np.sqrt(np.where(own > 0, own, 1)), 1)
        return np.where(is_raised, scaled * np.sqrt(losses), residuals)
