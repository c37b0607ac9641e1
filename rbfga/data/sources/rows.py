"""Training rows whose sums run over a whole source."""

from collections.abc import Callable
from functools import partial

import numpy as np

from rbfga.data.rows import ArrayRows, Batch, Sums
from rbfga.kernels import Array
from rbfga.kernels.tiles import as_rows, column_ranges

from .source import Chunk, Source


def as_batch(chunk: Chunk) -> Batch:
    """Of a chunk that holds numbers."""
    y = np.empty((chunk.n_rows, 0)) if chunk.y is None else chunk.y.reshape(chunk.n_rows, -1)
    return Batch(as_rows(chunk.X), y, chunk.weights)


class SourceRows(ArrayRows):
    """Single rows come from a `sample`. Sums and ranges are of a `source` of numbers."""

    is_in_memory = False

    def __init__(self, sample: ArrayRows, source: Source) -> None:
        x, y, weights = sample.batch
        super().__init__(x, y if sample.n_outputs else None, weights)
        self._source = source.then(_weighty)
        ranges, masses = zip(*self._source.map(_extent), strict=True)
        self.total_weight = float(sum(masses))
        self.ranges = column_ranges(as_rows(np.vstack(ranges)))

    def total(self, job: Callable[[Batch], Sums]) -> Sums:
        return self._source.total(partial(_on_batch, job, self.n_rows / self.total_weight))


def _weighty(chunk: Chunk) -> Chunk:
    return chunk if chunk.weights.all() else chunk.part(np.flatnonzero(chunk.weights))


def _extent(chunk: Chunk) -> tuple[Array, float]:
    return column_ranges(as_rows(chunk.X)), chunk.weights.sum()


def _on_batch(job: Callable[[Batch], Sums], factor: float, chunk: Chunk) -> Sums:
    return job(as_batch(chunk)._replace(weights=factor * chunk.weights))
