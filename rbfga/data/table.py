"""A table: named columns of cells, as a file or a data frame holds them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from . import cells
from .names import position_of, unique_names
from .numbers import decimal_evidence, spelt_samples


@dataclass(frozen=True)
class Table:
    """The rows of data. The frame's index holds the file's row numbers."""

    frame: pd.DataFrame
    named: bool  # Without a header, the columns are called "1", "2" and so on.
    decimal: str | None = None  # The mark that was given, or that the numbers show.
    first_row: int = 1  # The one below the header, whether or not it is data.
    target_positions: tuple[int, ...] = ()  # Where columns stood that were taken out as targets.
    is_from_file: bool = False  # Or else another reader may have changed its cells' spelling.

    @classmethod
    def of(cls, data: Any, decimal: str | None = None) -> Self:
        """From a pandas or polars frame, an array or a list of rows."""
        if isinstance(data, cls):
            return data
        if hasattr(type(data), "collect"):
            raise ValueError("X is a lazy frame: call its `collect` first")
        if hasattr(type(data), "column_names"):  # pyarrow
            data = data.to_pandas()
        elif hasattr(data, "columns") and not isinstance(data, pd.DataFrame):
            data = {name: _from_polars(data[name]) for name in data.columns}
        frame = pd.DataFrame(data)
        named = any(isinstance(name, str) for name in frame.columns)
        names = unique_names([cells.spell(name) if named else "" for name in frame.columns])
        frame = frame.set_axis(names, axis=1).set_axis(range(1, len(frame) + 1))
        if decimal is None:
            shown, _ = decimal_evidence(spelt_samples(frame))
            decimal = shown.pop() if len(shown) == 1 else None
        return cls(frame, named, decimal)

    @property
    def names(self) -> list[str]:
        return list(self.frame.columns)

    def find(self, column: str) -> str:
        """The name of a column given by name, or by position from 1 or from -1."""
        return self.names[position_of(column, self.names)]

    def take(self, rows: Any) -> Self:
        return replace(self, frame=self.frame.iloc[rows])

    def without_targets(self, names: list[str]) -> Self:
        positions = tuple(sorted(self.names.index(name) for name in names))
        return replace(self, frame=self.frame.drop(columns=names), target_positions=positions)

    def aligned(self, outputs: pd.DataFrame) -> pd.DataFrame:
        """A row of outputs for each row of data, and an empty one for each row that is not."""
        rows = range(self.first_row, self.frame.index.max() + 1)
        if len(rows) > len(outputs):  # Or else integers would become floats.
            outputs = outputs.astype(object)
        return outputs.set_axis(self.frame.index).reindex(rows)


def _from_polars(column: Any) -> pd.Series:
    """By way of NumPy, which needs no pyarrow but knows neither categories nor time zones."""
    if column.dtype.is_nested():
        raise ValueError(f"column {column.name!r} must hold one value a cell, not {column.dtype}")
    values = pd.Series(column.to_numpy())
    if getattr(column.dtype, "time_zone", None):
        return values.dt.tz_localize("UTC").dt.tz_convert(column.dtype.time_zone)
    is_categorical = type(column.dtype).__name__ in ("Categorical", "Enum")
    return values.astype("category") if is_categorical else values
