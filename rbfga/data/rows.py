"""The one interface through which algorithms reach their training rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import cached_property, reduce
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from rbfga._utils.checks import check_magnitude, float_array, sample_weights
from rbfga._utils.pickling import state_without_caches
from rbfga.kernels import Array
from rbfga.kernels.tiles import as_rows, column_ranges

Sums = TypeVar("Sums", bound=tuple[Any, ...])

MANY_INPUTS = 256  # A table with more may be wide, and is then screened and fitted in its own way.
_LONG_TAIL = 3.5  # In standard deviations.


class Batch(NamedTuple):
    """Some rows, in memory."""

    x: Array  # (rows, inputs)
    y: Array  # (rows, outputs), with no columns if there are no targets
    weights: Array  # (rows,)

    def part(self, which: Array | slice) -> "Batch":
        return Batch(self.x[which], self.y[which], self.weights[which])


class Rows(ABC):
    """Weighted rows, wherever they lie.

    A source gives its shards in turn, for sums over all rows, and picks rows by their numbers,
    for samples. Its weights are positive, and their mean is 1.
    """

    n_rows: int
    n_inputs: int
    n_outputs: int
    total_weight: float  # Of the weights as the user gave them.
    is_in_memory = True  # If not, only `total` and `ranges` see all rows, and the rest a sample.

    __getstate__ = state_without_caches

    @abstractmethod
    def shards(self) -> Iterator[Batch]:
        """Every row once, in order."""

    @abstractmethod
    def take(self, indices: Array) -> Batch:
        """The rows of these numbers, in this order."""

    def total(self, job: Callable[[Batch], Sums]) -> Sums:
        """The sums of a job's results over all rows. It may be sent to another machine."""
        return reduce(add, map(job, self.shards()))

    def inputs(self) -> Array:
        """All the inputs in one array, for users' own errors."""
        parts = [shard.x for shard in self.shards()]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def spread(self, at_most: int) -> Batch:
        """Evenly spaced rows."""
        return self.take(np.arange(0, self.n_rows, -(-self.n_rows // at_most)))

    def draw(self, rng: np.random.Generator, count: int) -> Array:
        """The numbers of random rows, in proportion to their weights."""
        if self._cumulative_weights is None:
            return rng.integers(self.n_rows, size=count)
        return draw_indices(self._cumulative_weights, rng, count)

    @cached_property
    def weights(self) -> Array:
        return np.concatenate([shard.weights for shard in self.shards()])

    @cached_property
    def ranges(self) -> Array:
        """The least and the greatest value of each input, (2, inputs)."""
        ranges = np.array([column_ranges(as_rows(shard.x)) for shard in self.shards()])
        return np.array([ranges[:, 0].min(axis=0), ranges[:, 1].max(axis=0)])

    @cached_property
    def _cumulative_weights(self) -> Array | None:
        return np.cumsum(self.weights) if np.ptp(self.weights) else None


class ArrayRows(Rows):
    """The rows of positive weight from arrays in memory, as one shard."""

    def __init__(
        self, X: ArrayLike, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> None:
        inputs = float_array(X, "X")
        targets = np.empty((len(inputs), 0))
        if y is not None:
            targets = float_array(y, "y", flat_too=True).astype(np.float64, copy=False)
            if len(targets) != len(inputs):
                raise ValueError(f"X has {len(inputs)} rows, but y has {len(targets)}")
            targets = targets.reshape(len(targets), -1)
            check_magnitude("y", targets)
        weights = sample_weights(sample_weight, len(inputs))
        if not (kept := weights > 0).all():
            inputs, targets, weights = inputs[kept], targets[kept], weights[kept]

        (self.n_rows, self.n_inputs), self.n_outputs = inputs.shape, targets.shape[1]
        self.total_weight = float(weights.sum())
        self.batch = Batch(as_rows(inputs), targets, weights * (self.n_rows / self.total_weight))
        check_magnitude("X", self.ranges)

    def shards(self) -> Iterator[Batch]:
        yield self.batch

    def take(self, indices: Array) -> Batch:
        x, y, weights = self.batch
        return Batch(x.take(indices, axis=0), y.take(indices, axis=0), weights.take(indices))


def add(*terms: Sums) -> Sums:
    """Tuples of numbers or arrays, field by field."""
    sums = (reduce(np.add, values) for values in zip(*terms, strict=True))
    return getattr(terms[0], "_make", tuple)(sums)  # type: ignore[return-value]


def are_two_valued(x: Array) -> Array:
    """Which columns hold no more than two values, as a category's does."""
    return np.asarray(((x == x.min(axis=0)) | (x == x.max(axis=0))).all(axis=0))


def has_long_tail(x: Array) -> bool:
    """Whether some column has a value far from its others."""
    graded = x[:, ~are_two_valued(x)]
    return bool((np.abs(graded - graded.mean(axis=0)) > _LONG_TAIL * graded.std(axis=0)).any())


def draw_indices(cumulative: Array, rng: np.random.Generator, count: int) -> Array:
    """Random indices, in proportion to the weights whose running sum is given."""
    marks: Array = rng.random(count) * cumulative[-1]
    return cumulative.searchsorted(marks, side="right")
