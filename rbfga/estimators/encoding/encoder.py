"""Finding a model's columns in new rows, and making its inputs of them."""

from collections.abc import Callable, Iterable
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from rbfga._utils.checks import FLOATS, float_array, unmasked
from rbfga._utils.memory import check_memory
from rbfga.data import cells
from rbfga.data.dates import settled_order
from rbfga.data.table import Table
from rbfga.kernels import Array
from rbfga.kernels.tiles import all_finite

from .categories import CategoryColumn
from .dates import DateColumn
from .numbers import NumberColumn

Column = NumberColumn | CategoryColumn | DateColumn
_KINDS = {"number": NumberColumn, "category": CategoryColumn, "date": DateColumn}


class Encoded(NamedTuple):
    """Rows that are a model's inputs already, so that several methods share one encoding."""

    inputs: Array


@dataclass(frozen=True)
class Encoder:
    """What scikit-learn's transformers learnt from the training table, as plain values."""

    columns: list[Column]  # Those that are used.
    names: list[str]  # Of all that were given. Without a header, they are "1", "2" and so on.
    is_named: bool
    decimal: str | None = None
    target_positions: list[int] = field(default_factory=list)  # In the training file, if any.
    is_from_file: bool = False

    @classmethod
    def of(cls, columns: list[Column], given: Table | Array) -> Self:
        if not isinstance(given, Table):
            return cls(columns, column_names(given), is_named=False)
        positions = list(given.target_positions)
        return cls(columns, given.names, given.named, given.decimal, positions, given.is_from_file)

    def has_inputs_of(self, other: "Encoder") -> bool:
        if self.is_named and other.is_named:
            return [*map(cells.key, self.input_names)] == [*map(cells.key, other.input_names)]
        return np.array_equal(self.positions, other.positions)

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

    def passes_on(self, X: Any) -> bool:
        """Whether X is the inputs already, provided that its values are finite."""
        is_matrix = type(X) is np.ndarray and X.shape[1:] == (len(self.names),) and len(X) > 0
        return is_matrix and self.is_plain and X.dtype in FLOATS

    def transform(self, X: Any, owner: str, takes_nan: bool = True) -> Array:
        """The inputs for new rows. `owner` names the estimator in messages."""
        # Checks can take longer than predicting, so plainly good rows skip them.
        if self.passes_on(X):
            matrix: Array = np.ascontiguousarray(X)
            if all_finite(matrix):
                return matrix
        if isinstance(X, Encoded):
            return X.inputs

        given = read_rows(X, takes_nan)
        if self.is_plain and (complete := complete_numbers(given)) is not None:
            is_named = self.is_named and isinstance(given, Table) and given.named
            if (
                column_names(given) == self.names
                if is_named
                else complete.shape[1] == len(self.names)
            ):
                return complete
        return self._encoded(Table.of(given), owner)

    @cells.noting_few()
    def _encoded(self, table: Table, owner: str) -> Array:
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

    def with_date_orders(self, pieces: Callable[[], Iterable[Any]], owner: str) -> Self:
        """For a table that comes in pieces, of which only a later one may show a date's order."""
        columns = list(self.columns)
        for j, column in enumerate(columns):
            if isinstance(column, DateColumn):
                tables = map(Table.of, pieces())
                shown = settled_order(one.frame[self.match(one, owner)[j]] for one in tables)
                columns[j] = column if shown is None else replace(column, day_first=shown)
        return replace(self, columns=columns)

    def match(self, table: Table, owner: str) -> list[str]:
        """The table's name for each column: by name where both have names, or else by position."""
        names = table.names
        if self.is_named and table.named:
            wanted, spare = [column.name for column in self.columns], set(names) - set(self.names)
            by_key = {cells.key(name): name for name in names if name in spare}
            found = [
                name if name in table.frame else by_key.get(cells.key(name)) for name in wanted
            ]
            if absent := [repr(name) for name, own in zip(wanted, found, strict=True) if not own]:
                raise ValueError(
                    f"the model needs the column {cells.listing(absent)}: "
                    "the feature names should match those that were passed during fit"
                )
            return list(filter(None, found))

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
        return {**asdict(replace(self, columns=[])), "columns": columns}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        columns = [_KINDS[column.pop("kind")](**column) for column in map(dict, stored["columns"])]
        return cls(**{**stored, "columns": columns})


def read_rows(X: Any, takes_nan: bool = True) -> Table | Array:
    """A frame or an array with text as a table, and other arrays as checked numbers."""
    if not isinstance(X, Table) and not hasattr(type(X), "columns"):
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


def complete_numbers(given: Table | Array) -> Array | None:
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


def column_names(given: Table | Array) -> list[str]:
    if isinstance(given, Table):
        return given.names
    return [str(position + 1) for position in range(given.shape[1])]
