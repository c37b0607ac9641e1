"""From what a user gives a network's `fit` to the rows that it is trained on."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from rbfga._utils.checks import check_magnitude
from rbfga.data import cells
from rbfga.data.sources import Chunk
from rbfga.data.table import Table
from rbfga.kernels import Array

from .encoding import Encoder, Targets, fit_encoder
from .encoding.fill_values import is_filled_target
from .outliers import wild_inputs


class TrainingSet(NamedTuple):
    encoder: Encoder
    x: Array
    y: Array  # Numbers, flat if the user's were, or one-hot classes.
    weights: Array


def require_targets(y: Any) -> Any:
    if y is None:
        raise ValueError("a network requires y to be passed, but the target y is None")
    return y


def count_rows(given: Table | Array, targets: Array) -> int:
    n_rows = len(given.frame if isinstance(given, Table) else given)
    if len(targets) != n_rows:
        raise ValueError(
            f"X and y have inconsistent numbers of samples: {n_rows} rows and {len(targets)}"
        )
    return n_rows


def prepare(
    given: Table | Array,
    y: Array,
    weights: Array,
    names: list[str],
    ignore: Collection[str | int],
    categorical: Collection[str | int],
    earlier: Encoder | None,
) -> TrainingSet:
    """Encode the rows that count, and leave out, with a note, those that would do harm.

    A warm start gets the inputs of its `earlier` encoder.
    """
    numbers = row_numbers(given, len(y))
    kept: Any = weights > 0
    if y.dtype != bool:
        kept &= ~rows_with_filled_targets(y.reshape(len(y), -1), names, numbers)
    if not kept.all():
        given = given.take(kept) if isinstance(given, Table) else given[kept]
        y, weights, numbers = y[kept], weights[kept], numbers[kept]

    encoder, x = fit_encoder(given, _to_average(y, weights, names), ignore, categorical, earlier)
    if not encoder.is_plain and not (kept := ~np.isnan(x).any(axis=1)).all():
        x, y, weights, numbers = x[kept], y[kept], weights[kept], numbers[kept]
    if not (kept := _have_tame_inputs(encoder, x, y, numbers)).all():
        x, y, weights = x[kept], y[kept], weights[kept]
    return TrainingSet(encoder, x, y, weights)


def prepare_chunk(encoder: Encoder, chunk: Chunk) -> Chunk:
    """As `prepare`, for further rows, whose targets are numbers or one-hot classes already."""
    numbers = row_numbers(chunk.X, chunk.n_rows, chunk.first)
    chunk = chunk._replace(X=encoder.transform(chunk.X, "the network"))
    check_magnitude("X", chunk.X)
    if not (kept := chunk.weights > 0).all():
        chunk, numbers = chunk.part(kept), numbers[kept]
    is_tame = _have_tame_inputs(encoder, chunk.X, chunk.y, numbers) if kept.any() else kept[:0]
    return chunk if is_tame.all() else chunk.part(is_tame)


def row_numbers(given: Table | Array, count: int, n_before: int = 0) -> Array:
    if isinstance(given, Table):
        return np.asarray(given.frame.index)
    return n_before + 1 + np.arange(count)


def _have_tame_inputs(encoder: Encoder, x: Array, y: Array, numbers: Array) -> Array:
    kept = np.ones(len(x), bool)
    for j, rows in wild_inputs(x, y.reshape(len(y), -1)).items():
        name = encoder.input_names[j]
        _note(numbers[rows], f"{name!r} is {x[rows[0], j]:.6g}, far beyond all its other values")
        kept[rows] = False
    return kept


def rows_with_filled_targets(targets: Array, names: list[str], numbers: Array) -> Array:
    """Which rows have a target such as −9999. A note names them by their `numbers`."""
    is_filled = np.zeros(len(targets), bool)
    for name, target in zip(names, targets.T, strict=True):
        if (own := is_filled_target(target)).any():
            spelt = " or ".join(f"{value:.10g}" for value in np.unique(target[own]))
            _note(numbers[own], f"{name!r} is {spelt}, which stands for a missing value")
            is_filled |= own
    return is_filled


def target_names(y: Any) -> list[str]:
    """The names that a series or a frame of targets has, if any."""
    names: list[Any] = list(y.columns) if hasattr(y, "columns") else [getattr(y, "name", None)]
    return names if all(isinstance(name, str) and name for name in names) else []


def _to_average(y: Array, weights: Array, names: list[str]) -> Targets:
    """Of classes, the commonest first."""
    if len(set(names)) < len(names):
        names = [f"{name} {number}" for number, name in enumerate(names, 1)]
    targets = Targets(names, y.reshape(len(y), -1), weights)
    if y.dtype != bool:
        return targets
    order = np.argsort(-y.sum(axis=0), kind="stable")
    return Targets([names[j] for j in order], y[:, order], weights)


def _note(rows: Array, cause: str) -> None:
    cells.note(f"left out {len(rows)} rows, first row {rows[0]}: {cause}")
