"""Deciding what each column of a training table is."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from rbfga._utils.memory import check_memory
from rbfga.data import cells, kinds
from rbfga.data.table import Table
from rbfga.kernels import Array

from .categories import MOST_ONE_HOT, CategoryColumn
from .dates import DateColumn
from .encoder import Column, Encoder, column_names, complete_numbers
from .fill_values import find_fill_values, has_far_values
from .mean_targets import Targets
from .numbers import NumberColumn, is_boolean, is_clock

_MEDIAN_ROWS = 255  # Where no cell is empty, a median is only a stand-by, and a sample will do.
# Text with more distinct words than this share of its cells is names or identifiers. Mean targets
# can use rarer words than one-hot inputs can.
_IDENTIFIER_SHARE, _IDENTIFIER_SHARE_WITH_TARGETS = 0.5, 0.8
_LEAST_IDENTIFIERS = 10


class ColumnError(ValueError):
    """A column cannot be made into inputs."""


def fit_encoder(
    given: Table | Array,
    targets: Targets | None,
    ignore: Collection[str | int],
    categorical: Collection[str | int],
    earlier: Encoder | None = None,
) -> tuple[Encoder, Array]:
    """An encoder for what `read_rows` gave, and the training inputs; NaN marks rows to leave out.

    Without targets to tell their worth, it adds nothing that would need a scale of its own: no
    dates, and no indicators of empty cells. A warm start must get the `earlier` encoder's inputs.
    """
    may_be_plain = not (ignore or categorical) and (earlier is None or earlier.is_plain)
    matrix = complete_numbers(given) if may_be_plain else None
    if matrix is not None and (targets is None or not _has_fill_values(matrix)):
        medians = np.median(matrix[:: -(-len(matrix) // _MEDIAN_ROWS)], axis=0).tolist()
        names = column_names(given)
        columns: list[Column] = [NumberColumn(name, j, medians[j]) for j, name in enumerate(names)]
    else:
        columns, matrix = _fit_columns(Table.of(given), targets, ignore, categorical, earlier)

    encoder = Encoder.of(columns, given)
    if earlier and not encoder.has_inputs_of(earlier):
        raise ValueError(
            f"warm_start needs the inputs that the model was fitted on, "
            f"{cells.listing(earlier.input_names)}, but got {cells.listing(encoder.input_names)}"
        )
    return encoder, matrix


def _has_fill_values(matrix: Array) -> bool:
    suspects = np.flatnonzero(has_far_values(matrix))
    return any(find_fill_values(matrix[:, j].astype(np.float64)) for j in suspects)


@cells.noting_few()
def _fit_columns(
    table: Table,
    targets: Targets | None,
    ignore: Collection[str | int],
    categorical: Collection[str | int],
    earlier: Encoder | None,
) -> tuple[list[Column], Array]:
    ignored, forced = _names("ignore", ignore, table), _names("categorical", categorical, table)
    models = {column.name: column for column in earlier.columns} if earlier else {}
    columns, parts, left_out = [], [], []
    for position, name in enumerate(table.names):
        if name in ignored:
            continue
        column = table.frame[name]
        try:
            kind = "category" if name in forced else _kind(column, table.decimal)
            fitted = _fit_column(column, position, kind, table.decimal, targets, models.get(name))
        except TypeError as error:
            raise ColumnError(f"column {name!r} must hold one value a cell: {error}") from error
        if isinstance(fitted, str):
            left_out.append(f"left out {name!r}: {fitted}")
        else:
            columns.append(fitted[0])
            parts.append(fitted[1])
    if not columns:
        raise ColumnError("; ".join(["no column is left to use as an input", *left_out]))
    for line in left_out:
        cells.note(line)
    return columns, np.hstack(parts)


def _kind(column: pd.Series, decimal: str | None) -> str:
    """ "empty", "number", "clock", "date" or "text"."""
    if column.isna().all():
        return "empty"
    if is_boolean(column):
        return "number"
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "text"
    if is_clock(column):
        return "clock"
    try:
        return kinds.kind(column, decimal)
    except ValueError as error:
        raise ColumnError(f"{error}; mend it, or name the column as categorical") from error


def _fit_column(
    column: pd.Series,
    position: int,
    kind: str,
    decimal: str | None,
    targets: Targets | None,
    model: Column | None,
) -> tuple[Column, Array] | str:
    """The fitted column and its training inputs, or the reason to leave it out.

    It gets the inputs of an earlier `model` of its kind, whatever its own cells would suggest.
    """
    name = str(column.name)
    if kind == "empty":
        return "it is empty (NaN) in every row"
    if kind in ("date", "clock") and targets is None:
        return "it holds dates or times"
    if kind in ("number", "clock"):
        number = model if isinstance(model, NumberColumn) else None
        return NumberColumn.fit(column, position, decimal, targets is not None, number)
    if kind == "date":
        try:
            date = model if isinstance(model, DateColumn) else None
            return DateColumn.fit(name, position, column, date)
        except ValueError as error:
            return f"its dates cannot be read ({error})"

    category = model if isinstance(model, CategoryColumn) else None
    words = cells.words(column, keep_codes=kind == "category")
    share = _IDENTIFIER_SHARE if targets is None else _IDENTIFIER_SHARE_WITH_TARGETS
    is_identifier = words.nunique() > max(_LEAST_IDENTIFIERS, share * words.count())
    if is_identifier and kind == "text" and not category:
        return "it looks like an identifier"
    check_memory("the encoded table", 16 * len(words) * MOST_ONE_HOT)
    return CategoryColumn.fit(name, position, words, targets, category)


def _names(setting: str, columns: Collection[str | int], table: Table) -> set[str]:
    """Of the columns that a setting names, or counts from 0."""
    names, found = table.names, set()
    by_key = {cells.key(name): name for name in names}
    for column in columns:
        if isinstance(column, str) and cells.key(column) in by_key:
            found.add(column if column in names else by_key[cells.key(column)])
        elif not isinstance(column, str) and -len(names) <= column < len(names):
            found.add(names[column])
        elif setting == "ignore":  # It may have been dropped already.
            cells.note(f"there is no column {column!r} to ignore")
        else:
            raise ValueError(f"{setting} names the column {column!r}, but X has none such")
    return found
