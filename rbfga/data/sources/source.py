"""What every source of rows can do: run a job on each chunk, where that chunk lies."""

import copy
import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd

from rbfga._utils.checks import unmasked
from rbfga.data import cells
from rbfga.data.rows import Sums, add
from rbfga.data.table import Table
from rbfga.kernels import Array

T = TypeVar("T")


class Chunk(NamedTuple):
    """Neighbouring rows, in memory."""

    X: Any  # A table or an array.
    y: Any  # None, if there are no targets.
    weights: Array
    first: int  # The number of rows before it.

    @classmethod
    def of(cls, X: Any, y: Any, weights: Any, first: int) -> Self:
        if isinstance(X, pd.DataFrame):
            X = Table.of(X)
            X = replace(X, frame=X.frame.set_axis(X.frame.index + first), first_row=first + 1)
        n_rows = len(X.frame if isinstance(X, Table) else X)
        weights = np.ones(n_rows) if weights is None else np.asarray(unmasked(weights), np.float64)
        if weights.ndim != 1 or not (np.isfinite(weights) & (weights >= 0)).all():
            raise ValueError("sample_weight must be one finite weight of 0 or more for each row")
        return cls(X, y, weights, first)

    @property
    def n_rows(self) -> int:
        return len(self.weights)

    @property
    def place(self) -> str:
        return f"rows {self.first + 1:,} to {self.first + self.n_rows:,}"

    def part(self, which: Array) -> "Chunk":
        X = self.X.take(which) if isinstance(self.X, Table) else self.X[which]
        y = self.y if self.y is None else getattr(self.y, "iloc", self.y)[which]
        return Chunk(X, y, self.weights[which], self.first)


Step = Callable[[Chunk], Chunk]


class Source(ABC):
    """Rows in chunks. A job may run on another machine, and more than once."""

    n_rows: int
    is_weighted = False

    def __init__(self, n_columns: int) -> None:
        self.n_columns = n_columns
        self.noted: set[str] = set()  # Each pass would repeat the notes on how cells were read.
        self._steps: tuple[Step, ...] = ()

    @abstractmethod
    def map(self, job: Callable[[Chunk], T]) -> Iterator[T]:
        """The job's result for each chunk that has rows, in order. Results should be small."""

    @abstractmethod
    def rowwise(self, job: Callable[[Chunk], Array], like: Array) -> Any:
        """The job's results, a row for each row, as one array that need not fit in memory.

        Its rows have the shape and type of those of `like`.
        """

    @abstractmethod
    def _attach(self, y: Any, weights: Any) -> None:
        """Give each row its target and its weight. Either may be None."""

    def with_columns(self, y: Any, sample_weight: Any) -> Self:
        """A source whose rows have these targets and weights."""
        if isinstance(sample_weight, str):
            raise ValueError(f"sample_weight must hold the weights, not a name: {sample_weight!r}")
        if np.isscalar(sample_weight):
            sample_weight = np.broadcast_to(sample_weight, self.n_rows)
        other = copy.copy(self)
        other.is_weighted = sample_weight is not None
        other._attach(y, sample_weight)
        return other

    def total(self, job: Callable[[Chunk], Sums]) -> Sums:
        """The sums of the job's results, which are tuples of numbers or arrays."""
        return functools.reduce(add, self.map(job))

    def then(self, step: Step) -> Self:
        """A source whose chunks have been through one more step."""
        other = copy.copy(self)
        other._steps = *self._steps, step
        return other

    def _check_length(self, name: str, length: int) -> None:
        if length != self.n_rows:
            raise ValueError(f"X has {self.n_rows:,} rows, but {name} has {length:,}")


def run_job(
    job: Callable[[Chunk], T], steps: Sequence[Step], noted: set[str], chunk: Chunk
) -> T | None:
    """None, if the chunk has no rows, or the steps leave it none."""
    place = chunk.place
    try:
        with cells.noting_once(place, noted):
            for step in steps:
                chunk = step(chunk) if chunk.n_rows else chunk
            return job(chunk) if chunk.n_rows else None
    except ValueError as error:
        if str(error).startswith("row "):
            raise
        raise ValueError(f"in {place}: {error}") from error
