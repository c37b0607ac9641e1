"""A Dask array or data frame as a source. Jobs go to its partitions, and rows stay there."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial
from typing import Any, TypeVar

import dask
import dask.array as da
import numpy as np

from rbfga._utils.blas import serial_blas
from rbfga.data.rows import Sums, add
from rbfga.kernels import Array
from rbfga.kernels.threads import limit_threads

from .source import Chunk, Source, Step, run_job

T = TypeVar("T")

_FAN_IN = 8  # Sums are added up on the workers, this many at a time.


class DaskSource(Source):
    """Without a `client`, Dask's default scheduler does the work."""

    def __init__(self, X: Any, client: Any = None) -> None:
        if X.ndim != 2:
            raise ValueError(f"X must have rows and columns, not {X.ndim} dimension(s)")
        self._is_array = isinstance(X, da.Array)
        if self._is_array and X.numblocks[1] > 1:
            X = X.rechunk({1: -1})
        super().__init__(int(X.shape[1]))
        self._X, self._client, self._partitions = X, client, _partitions(X)
        self._columns: list[Sequence[Any]] = [[None] * len(self._partitions)] * 2

    @cached_property
    def _sizes(self) -> list[int]:
        if self._is_array and not np.isnan(self._X.shape[0]):
            return list(self._X.chunks[0])
        return self._lengths(self._partitions)

    @cached_property
    def n_rows(self) -> int:  # type: ignore[override]
        return sum(self._sizes)

    def map(self, job: Callable[[Chunk], T]) -> Iterator[T]:
        results = self._compute(self._tasks(job, self._sizes))
        return (result for result in results if result is not None)

    def total(self, job: Callable[[Chunk], Sums]) -> Sums:
        tasks = self._tasks(job, self._sizes)
        while len(tasks) > 1:
            groups = (tasks[k : k + _FAN_IN] for k in range(0, len(tasks), _FAN_IN))
            tasks = [dask.delayed(_add_found)(*group) for group in groups]
        sums: Sums = self._compute(tasks)[0]
        return sums

    def rowwise(self, job: Callable[[Chunk], Array], like: Array) -> Any:
        """A lazy array. Nothing is computed for it, not even the lengths of a frame's parts."""
        sizes = self._X.chunks[0] if self._is_array else [np.nan] * len(self._partitions)
        empty = like[:0]
        parts = [
            da.from_delayed(dask.delayed(_or)(task, empty), (size, *like.shape[1:]), meta=empty)
            for task, size in zip(self._tasks(job, sizes), sizes, strict=True)
        ]
        return da.concatenate(parts)

    def _attach(self, y: Any, weights: Any) -> None:
        columns = {"y": y, "sample_weight": weights}
        paired = {}
        if not self._is_array:
            paired = {name: one for name, one in columns.items() if self._is_parted_alike(one)}
        if paired:
            # Optimised apart, each would get a shuffle of its own, and so another order of rows.
            self._partitions = self._X.to_delayed(optimize_graph=False)
            self.__dict__.pop("_sizes", None)
        self._columns = []
        for name, values in columns.items():
            parts = values.to_delayed(optimize_graph=False) if name in paired else []
            fits = name in paired and self._lengths(parts) == self._sizes
            self._columns.append(parts if fits else self._aligned(name, values))

    def _is_parted_alike(self, values: Any) -> bool:
        is_frame = dask.is_dask_collection(values) and not isinstance(values, da.Array)
        return bool(is_frame and values.npartitions == self._X.npartitions)

    def _lengths(self, parts: list[Any]) -> list[int]:
        return self._compute([dask.delayed(len)(part) for part in parts])

    def _aligned(self, name: str, values: Any) -> Sequence[Any]:
        """In parts of the lengths of those of X."""
        if values is None:
            return [None] * len(self._partitions)
        if not dask.is_dask_collection(values):
            values = da.from_array(np.atleast_1d(values), -1)
        with dask.config.set({"scheduler": self._client} if self._client else {}):
            if not isinstance(values, da.Array):
                values = values.to_dask_array(lengths=True)
            elif np.isnan(values.shape[0]):
                values = values.copy().compute_chunk_sizes()
        self._check_length(name, len(values))
        return _partitions(values.rechunk((tuple(self._sizes), *values.shape[1:])))

    def _tasks(self, job: Callable[[Chunk], Any], sizes: Sequence[float]) -> list[Any]:
        # As a task of its own, the job goes to each worker once.
        shared = dask.delayed(partial(_run, job, self._steps, self.noted), traverse=False)
        firsts = np.nan_to_num(np.cumsum([0, *sizes[:-1]])).astype(int).tolist()
        return [
            dask.delayed(_call)(shared, *parts)
            for parts in zip(self._partitions, *self._columns, firsts, strict=True)
        ]

    def _compute(self, tasks: list[Any]) -> list[Any]:
        return list(dask.compute(*tasks, scheduler=self._client, optimize_graph=False))


def _partitions(collection: Any) -> list[Any]:
    parts = collection.to_delayed()
    return list(parts.ravel() if isinstance(collection, da.Array) else parts)


def _call(function: Callable[..., T], *arguments: Any) -> T:
    return function(*arguments)


def _run(
    job: Callable[[Chunk], T], steps: Sequence[Step], noted: set[str], *parts: Any
) -> T | None:
    with limit_threads(1), serial_blas():  # Dask expects a task to use one thread.
        return run_job(job, steps, noted, Chunk.of(*parts))


def _add_found(*terms: Sums | None) -> Sums | None:
    found = [term for term in terms if term is not None]
    return add(*found) if found else None


def _or(result: Array | None, empty: Array) -> Array:
    return empty if result is None else result
