"""The rows that second-order methods train on, and those on which all networks are compared."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from rbfga._utils.pickling import state_without_caches
from rbfga.data.folds import count_folds, deal
from rbfga.data.rows import Batch, are_two_valued, has_long_tail
from rbfga.kernels import Array
from rbfga.network.algebra import multiplied
from rbfga.network.model import Network
from rbfga.network.objective import NetworkObjective
from rbfga.network.uncertainty import Evidence, Kernel

MOST_ROWS = 8192  # Beyond these, only the networks that Adam trains see more.
_LONGEST_SHIFT = 0.7  # Of a made-up point, as a share of the gap between two rows.


def points_between(x: Array, count: int, rng: np.random.Generator) -> Array:
    """Rows, each shifted along the line between two others. Inputs of two values keep to those."""
    (base, one, other), low, high = x[rng.integers(len(x), size=(3, count))], x.min(0), x.max(0)
    points = (base + rng.uniform(0, _LONGEST_SHIFT, (count, 1)) * (one - other)).clip(low, high)
    nearer_ends = np.where(2 * points > low + high, high, low)
    between: Array = np.where(are_two_valued(x), nearer_ends, points)
    return between


class Candidate(NamedTuple):
    """A network, and how it misses each held-out row when that row is left out of training."""

    network: Network
    residuals: Array  # The targets less the outputs, before any link: (held-out rows, outputs).
    losses: Array  # The mean loss of each output.


class Sample:
    """Scaled rows in random order. Those that the folds of this `seed` hold out come first."""

    __getstate__ = state_without_caches

    def __init__(self, objective: NetworkObjective, seed: int) -> None:
        self.objective, self.seed = objective, seed
        self.n_rows = min(objective.data.rows.n_rows, MOST_ROWS)

    @cached_property
    def _dealt(self) -> tuple[Batch, Array, Array]:
        rows = self.objective.data.rows
        shuffled = np.random.default_rng(self.seed).permutation(rows.n_rows)
        n_folds = count_folds(rows.n_rows)
        classes = None
        if self.objective.loss.is_classification:
            classes = np.concatenate([shard.y.argmax(axis=1) for shard in rows.shards()])[shuffled]
        folds = np.minimum(deal(rows.weights[shuffled], classes), n_folds)
        held_out = np.sort(folds[folds < n_folds])
        order = shuffled[np.argsort(folds, kind="stable")[: len(held_out) + MOST_ROWS]]
        return self.objective.data.take(order), held_out, order

    def first(self, count: int) -> Batch:
        return self._dealt[0].part(slice(count))

    @property
    def folds(self) -> Array:
        """The fold of each held-out row."""
        return self._dealt[1]

    @property
    def numbers(self) -> Array:
        """Each row's place among all."""
        return self._dealt[2]

    @property
    def held_out(self) -> Batch:
        return self.first(len(self.folds))

    @property
    def never_held_out(self) -> Batch:
        return self._dealt[0].part(slice(len(self.folds), None))

    @cached_property
    def has_long_tail(self) -> bool:
        """Whether a few far rows may make most of a regression's error, and so decide by chance."""
        return self.objective.loss.is_quadratic and has_long_tail(self.held_out.x)

    def candidate(self, network: Network, left_out: Array) -> Candidate:
        """Of a network that was trained on the first rows, and has these residuals on them."""
        x, y, _ = truth = self.held_out
        unseen = y[len(left_out) :] - network.predict(x[len(left_out) :])
        residuals = np.vstack((left_out[: len(y)], unseen))
        losses, factor = self.objective.loss.measure(y - residuals, truth)
        if factor != 1:
            network, residuals = multiplied(network, factor), y - factor * (y - residuals)
        return Candidate(network, residuals, losses)

    def evidence(self, best: Candidate, kernel: Kernel | None) -> Evidence:
        rows = self.first(self.n_rows)
        return Evidence(best.network, self.held_out, best.residuals, rows, kernel)


def worsened(candidate: Candidate, least: Array) -> Candidate:
    """With residuals whose mean squares are at least these."""
    network, residuals, own = candidate
    scaled = np.where(own > 0, residuals / np.sqrt(np.where(own > 0, own, 1)), 1)
    residuals = np.where(least > own, scaled * np.sqrt(least), residuals)
    return Candidate(network, residuals, np.maximum(own, least))
