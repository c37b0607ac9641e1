"""Fitting and predicting rows that lie in a file or on a cluster."""

import contextlib
import functools
import inspect
import operator
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, TypeVar, cast

import numpy as np
from sklearn.utils.validation import check_is_fitted

from rbfga.data import cells
from rbfga.data.sources import Chunk, LocalSource, Source, as_source, is_lazy
from rbfga.data.table import Table
from rbfga.evolution.dask import connect
from rbfga.kernels import Array

from .callbacks import Given
from .encoding import Encoded

T = TypeVar("T")
F = TypeVar("F", bound=Callable[..., Any])


class Opened(NamedTuple):
    rows: Given  # In memory: all of them, or a weighted sample of the source.
    source: Source | None = None


@contextlib.contextmanager
def opened(estimator: Any, given: Given, client: Any) -> Iterator[Opened]:
    """A file is read whole if there is room for it. A Dask collection stays where it lies."""
    uses_client = client is not None and is_lazy(given.X)
    with connect(client) if uses_client else contextlib.nullcontext() as connected:
        source = as_source(given.X, connected)
        if source is None:
            yield Opened(given)
            return
        source = _with_targets(source, given)
        obstacle = estimator._needs_rows_in_memory
        if isinstance(source, LocalSource) and (obstacle or source.fits_in_memory):
            is_mapped = isinstance(given.X, np.ndarray)
            yield Opened(given if is_mapped else Given(*source.read()[:3]))
        elif obstacle:
            raise ValueError(f"{obstacle} needs its rows in memory: compute X first")
        else:
            with cells.noting_once("a sample of the rows", source.noted):
                yield Opened(Given(*estimator._sample(source)[:3]), source)


def _with_targets(source: Source, given: Given) -> Source:
    y = given.y
    if y is None and given.sample_weight is None:
        return source
    if _names_columns(y, source.n_columns) and (isinstance(y, str) or len(y) != source.n_rows):
        return source.with_columns(None, given.sample_weight).then(functools.partial(_split, y))
    return source.with_columns(y, given.sample_weight)


def _names_columns(y: Any, n_columns: int) -> bool:
    is_short_list = isinstance(y, list) and 0 < len(y) < n_columns
    return isinstance(y, str) or (is_short_list and all(isinstance(name, str) for name in y))


def _split(targets: str | list[str], chunk: Chunk) -> Chunk:
    names, table = [targets] if isinstance(targets, str) else targets, chunk.X
    for name in names:
        if not isinstance(table, Table) or name not in table.names:
            raise ValueError(f"y names the column {name!r}, but X has none such")
    return chunk._replace(X=table.without_targets(names), y=table.frame[targets])


def chunkwise(method: F) -> F:
    """Let a method that gives a row, or a pair of rows, for each row of X take a source as X."""

    @functools.wraps(method)
    def on_any_rows(self: Any, X: Any, *args: Any, **kwargs: Any) -> Any:
        if (source := as_source(X)) is None:
            return method(self, X, *args, **kwargs)
        model = portable(self, source)
        like = method(model, Encoded(np.ones((1, len(model.input_names_)))), *args, **kwargs)
        job = functools.partial(_call, model, method.__name__, args, kwargs)
        results = source.rowwise(job, _as_one(like))
        return (results[..., 0], results[..., 1]) if isinstance(like, tuple) else results

    return cast(F, on_any_rows)


def portable(model: Any, source: Source) -> Any:
    """A copy for the jobs on a source, without what grows with the training rows."""
    check_is_fitted(model)
    encoder = model._encoder
    if isinstance(source, LocalSource):  # A lazy result must not compute anything.
        pieces = functools.partial(source.map, operator.attrgetter("X"))
        encoder = encoder.with_date_orders(pieces, type(model).__name__)
    return model._variant(labels_=None, _summary=None, _encoder=encoder)


def scores_by_chunk(model: Any, given: Given, score: Callable[[Any, Chunk], T]) -> list[T] | None:
    """`score(model, chunk)` for each chunk that has weight, or None if X is in memory."""
    if (source := as_source(given.X)) is None:
        return None
    job = functools.partial(_if_weighty, score, portable(model, source))
    scores: list[Any] = list(_with_targets(source, given).map(job))
    if not scores:
        raise ValueError("sample_weight is zero for every row: some weight must be non-zero")
    return scores


def _if_weighty(score: Callable[[Any, Chunk], T], model: Any, chunk: Chunk) -> T | None:
    return score(model, chunk) if chunk.weights.any() else None


def _call(model: Any, name: str, args: Any, kwargs: Any, chunk: Chunk) -> Array:
    return _as_one(inspect.unwrap(getattr(type(model), name))(model, chunk.X, *args, **kwargs))


def _as_one(result: Any) -> Array:
    return np.stack(result, axis=-1) if isinstance(result, tuple) else np.asarray(result)
