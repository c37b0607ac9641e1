"""A table: named columns of cells, as a file or a data frame holds them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from . import cells
from .names import position_of, unique_names


@dataclass(frozen=True)
class Table:
    """The rows of data. The frame's index holds the file's row numbers."""

    frame: pd.DataFrame
    named: bool  # Without a header, the columns are called "1", "2" and so on.
    decimal: str | None = None  # The mark that was given, or that the numbers show.
    first_row: int = 1  # The one below the header, whether or not it is data.

    @classmethod
    def of(cls, data: Any, decimal: str | None = None) -> Self:
        """From a pandas or polars frame, an array or a list of rows."""
        if isinstance(data, cls):
            return data
        if hasattr(data, "columns") and not isinstance(data, pd.DataFrame):
            data = {name: data[name].to_numpy() for name in data.columns}
        frame = pd.DataFrame(data)
        named = any(isinstance(name, str) for name in frame.columns)
        names = unique_names([cells.spell(name) if named else "" for name in frame.columns])
        frame = frame.set_axis(names, axis=1).set_axis(range(1, len(frame) + 1))
        if decimal is None:
            shown, _ = decimal_evidence(text_columns(frame))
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

    def aligned(self, outputs: pd.DataFrame) -> pd.DataFrame:
        """A row of outputs for each row of data, and an empty one for each row that is not."""
        rows = range(self.first_row, self.frame.index.max() + 1)
        if len(rows) > len(outputs):  # Or else integers would become floats.
            outputs = outputs.astype(object)
        return outputs.set_axis(self.frame.index).reindex(rows)


def text_columns(frame: pd.DataFrame) -> list[list[object]]:
    """The distinct cells of each column that may hold text."""
    texts = [name for name, dtype in frame.dtypes.items() if dtype.kind in "OU"]
    return [frame[name].dropna().unique().tolist() for name in texts]


def decimal_evidence(columns: Iterable[list[Any]]) -> tuple[set[str], dict[str, str]]:
    """`cells.decimal_marks`, of the columns that are mostly numbers."""
    shown = set()
    doubtful: dict[str, str] = {}
    for column in columns:
        forms = [cells.form(cells.spell(cell)) for cell in column[: cells.SAMPLE]]
        if forms.count("number") + forms.count("measure") > forms.count("word"):
            commas = [cell for cell in column if isinstance(cell, str) and "," in cell]
            marks, doubts = cells.decimal_marks(column[: cells.SAMPLE] + commas[: cells.SAMPLE])
            shown |= marks
            if not marks:
                doubtful |= doubts
    return shown, doubtful
