"""Deciding what each column is, and finding the columns again in new rows."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from rbfga._utils.checks import FLOATS, float_array, unmasked
from rbfga._utils.memory import check_memory
from rbfga.data import cells, kinds
from rbfga.data.table import Table
from rbfga.kernels import Array
from rbfga.kernels.tiles import all_finite, as_rows, column_ranges

from .categories import MOST_ONE_HOT, CategoryColumn
from .dates import DateColumn
from .numbers import NumberColumn, is_boolean, looks_like_fill_value, read_numbers

Column = NumberColumn | CategoryColumn | DateColumn
_KINDS = {"number": NumberColumn, "category": CategoryColumn, "date": DateColumn}

_MEDIAN_ROWS = 255  # Where no cell is empty, a median is only a stand-by, and a sample will do.
# Text with more distinct words than this share of its cells is names or identifiers. Mean targets
# can use rarer words than one-hot inputs can.
_IDENTIFIER_SHARE, _IDENTIFIER_SHARE_WITH_TARGETS = 0.5, 0.8
_LEAST_IDENTIFIERS = 10


class ColumnError(ValueError):
    """A column cannot be made into inputs."""


@dataclass(frozen=True)
class Encoder:
    """What scikit-learn's transformers learnt from the training table, as plain values."""

    columns: list[Column]  # Those that are used.
    names: list[str]  # Of all that were given. Without a header, they are "1", "2" and so on.
    is_named: bool
    decimal: str | None = None
    target_positions: list[int] = field(default_factory=list)  # In the training file, if any.
    is_from_file: bool = False

    @property
    def input_names(self) -> list[str]:
        names = [name for column in self.columns for name in column.input_names]
        # A file's columns go by their numbers; an array's are called x1, x2 and so on.
        return names if self.is_named or self.is_from_file else [f"x{name}" for name in names]

    @cached_property
    def positions(self) -> Array:
        """For each input, the position of the column that it comes from."""
        return np.array([column.position for column in self.columns for _ in column.input_names])

    @cached_property
    def is_plain(self) -> bool:
        """Whether finite numbers pass through as they are."""
        return len(self.columns) == len(self.names) and all(
            isinstance(column, NumberColumn) and not (column.has_indicator or column.fill_values)
            for column in self.columns
        )

    def transform(self, X: Any, owner: str, takes_nan: bool = True) -> Array:
        """The inputs for new rows. `owner` names the estimator in messages."""
        # Checks can take longer than predicting, so plainly good rows skip them.
        is_matrix = type(X) is np.ndarray and X.shape[1:] == (len(self.names),) and len(X) > 0
        if is_matrix and self.is_plain and X.dtype in FLOATS:
            matrix: Array = np.ascontiguousarray(X)
            if all_finite(matrix):
                return matrix

        given = read_rows(X, takes_nan)
        if self.is_plain and (complete := _complete_numbers(given)) is not None:
            is_named = self.is_named and isinstance(given, Table) and given.named
            if _names(given) == self.names if is_named else complete.shape[1] == len(self.names):
                return complete
        table = Table.of(given)
        check_memory("the encoded table", 16 * len(table.frame) * len(self.positions))
        parts = []
        for column, name in zip(self.columns, self.match(table, owner), strict=True):
            if isinstance(column, NumberColumn):
                parts.append(column.encode(table.frame[name], table.decimal or self.decimal))
            elif isinstance(column, CategoryColumn):
                parts.append(column.encode(table.frame[name], table.is_from_file))
            else:
                parts.append(column.encode(table.frame[name]))
        return np.hstack(parts)

    def match(self, table: Table, owner: str) -> list[str]:
        """The table's name for each column: by name where both have names, or else by position."""
        names = table.names
        if self.is_named and table.named:
            by_key = {cells.key(name): name for name in names}
            wanted = [column.name for column in self.columns]
            if absent := [repr(name) for name in wanted if cells.key(name) not in by_key]:
                raise ValueError(
                    f"the model needs the column {cells.listing(absent)}: "
                    "the feature names should match those that were passed during fit"
                )
            return [name if name in table.frame else by_key[cells.key(name)] for name in wanted]

        if len(names) == len(self.names) + len(self.target_positions):
            names = [name for j, name in enumerate(names) if j not in self.target_positions]
        if len(names) == len(self.names):
            return [names[column.position] for column in self.columns]
        if len(names) == len(self.columns):
            return names
        raise ValueError(
            f"X has {len(names)} features, but {owner} is expecting {len(self.names)} features "
            "as input, and there are no names to match the columns by"
        )

    def to_json(self) -> dict[str, Any]:
        kinds = {kind: name for name, kind in _KINDS.items()}
        columns = [{"kind": kinds[type(column)], **vars(column)} for column in self.columns]
        return {**asdict(self), "columns": columns}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        columns = [_KINDS[column.pop("kind")](**column) for column in map(dict, stored["columns"])]
        return cls(**{**stored, "columns": columns})


def read_rows(X: Any, takes_nan: bool = True) -> Table | Array:
    """A frame or an array with text as a table, and other arrays as checked numbers."""
    if not isinstance(X, Table) and not hasattr(X, "columns"):
        try:
            return float_array(X, "X", allow_nan=takes_nan)
        except ValueError:
            X = np.asarray(unmasked(X))
            if X.ndim != 2 or X.dtype.kind not in "OU" or not X.size:
                raise
    table = Table.of(X)
    if table.frame.empty:
        n_rows, n_columns = table.frame.shape
        raise ValueError(f"X is empty: it has {n_rows} sample(s) and {n_columns} feature(s)")
    return table


def fit_encoder(
    given: Table | Array,
    targets: pd.DataFrame | None,
    ignore: Collection[str | int],
    categorical: Collection[str | int],
) -> tuple[Encoder, Array]:
    """An encoder for what `read_rows` gave, and the training inputs; NaN marks rows to leave out.

    Without targets to tell their worth, it adds nothing that would need a scale of its own: no
    dates, and no indicators of empty cells.
    """
    matrix = None if ignore or categorical else _complete_numbers(given)
    if matrix is not None:
        extremes = [] if targets is None else column_ranges(as_rows(matrix)).ravel().tolist()
        if not any(map(looks_like_fill_value, extremes)):
            medians = np.median(matrix[:: -(-len(matrix) // _MEDIAN_ROWS)], axis=0).tolist()
            plain = [NumberColumn(name, j, medians[j]) for j, name in enumerate(_names(given))]
            return _encoder([*plain], given), matrix

    table = Table.of(given)
    ignored, words = (
        _positions("ignore", ignore, table),
        _positions("categorical", categorical, table),
    )
    columns, parts, left_out = [], [], []
    for position, name in enumerate(table.names):
        if position not in ignored:
            fitted = _fit_column(table, name, position, targets, position in words)
            if isinstance(fitted, str):
                left_out.append(f"left out {name!r}: {fitted}")
            else:
                columns.append(fitted[0])
                parts.append(fitted[1])
    if not columns:
        raise ColumnError("; ".join(["no column is left to use as an input", *left_out]))
    for line in left_out:
        cells.note(line)
    return _encoder(columns, table), np.hstack(parts)


def _fit_column(
    table: Table, name: str, position: int, targets: pd.DataFrame | None, is_categorical: bool
) -> tuple[Column, Array] | str:
    """The fitted column and its training inputs, or the reason to leave it out."""
    column = table.frame[name]
    kind = "text" if is_categorical else _kind(column, table.decimal)
    if kind == "empty":
        return "it is empty (NaN) in every row"
    if kind == "number":
        values = read_numbers(column, table.decimal)
        return NumberColumn.fit(name, position, values, is_supervised=targets is not None)
    if kind == "date":
        if targets is None:
            return "it holds dates"
        try:
            return DateColumn.fit(name, position, column)
        except ValueError as error:
            return f"its dates cannot be read ({error})"

    words = cells.words(column, keep_codes=is_categorical)
    share = _IDENTIFIER_SHARE if targets is None else _IDENTIFIER_SHARE_WITH_TARGETS
    if not is_categorical and words.nunique() > max(_LEAST_IDENTIFIERS, share * words.count()):
        return "it looks like an identifier"
    check_memory("the encoded table", 16 * len(words) * MOST_ONE_HOT)
    return CategoryColumn.fit(name, position, words, targets)


def _kind(column: pd.Series, decimal: str | None) -> str:
    if column.isna().all():
        return "empty"
    if is_boolean(column):
        return "number"
    if isinstance(column.dtype, pd.CategoricalDtype):
        return "text"
    try:
        return kinds.kind(column, decimal)
    except ValueError as error:
        raise ColumnError(f"{error}; mend it, or name the column as categorical") from error


def _positions(setting: str, columns: Collection[str | int], table: Table) -> set[int]:
    """Of the columns that a setting names, or counts from 0."""
    by_key, found = {cells.key(name): j for j, name in enumerate(table.names)}, set()
    for column in columns:
        if isinstance(column, str) and column in table.frame:
            found.add(table.names.index(column))
        elif isinstance(column, str) and cells.key(column) in by_key:
            found.add(by_key[cells.key(column)])
        elif not isinstance(column, str) and -len(table.names) <= column < len(table.names):
            found.add(int(column) % len(table.names))
        elif setting == "ignore":  # It may have been dropped already.
            cells.note(f"there is no column {column!r} to ignore")
        else:
            raise ValueError(f"{setting} names the column {column!r}, but X has none such")
    return found


def _complete_numbers(given: Table | Array) -> Array | None:
    """The cells as a matrix, if all are finite numbers."""
    if isinstance(given, Table):
        dtypes = list(given.frame.dtypes)
        if not all(isinstance(dtype, np.dtype) and dtype.kind in "biuf" for dtype in dtypes):
            return None
        is_single = all(dtype == np.float32 for dtype in dtypes)
        given = np.ascontiguousarray(given.frame.to_numpy(np.float32 if is_single else np.float64))
    # A sum is finite if all its terms are, and takes no memory.
    with np.errstate(all="ignore"):
        return given if np.isfinite(given.sum(dtype=np.float64)) else None


def _names(given: Table | Array) -> list[str]:
    if isinstance(given, Table):
        return given.names
    return [str(position + 1) for position in range(given.shape[1])]


def _encoder(columns: list[Column], given: Table | Array) -> Encoder:
    if not isinstance(given, Table):
        return Encoder(columns, _names(given), is_named=False)
    return Encoder(
        columns,
        given.names,
        given.named,
        given.decimal,
        [*given.target_positions],
        given.is_from_file,
    )
