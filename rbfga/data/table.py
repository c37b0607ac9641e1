"""A table: named columns of cells, as a file or a data frame holds them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import pandas as pd

from .names import position_of, unique_names


@dataclass(frozen=True)
class Table:
    """Cells as they were read. The frame's index holds the file's row numbers."""

    frame: pd.DataFrame
    named: bool  # Without a header, the columns are called "1", "2" and so on.
    decimal: str = "."

    @classmethod
    def of(cls, data: Any) -> Self:
        """From a data frame or an array."""
        if hasattr(data, "columns") and not isinstance(data, pd.DataFrame):
            data = pd.DataFrame({name: list(data[name]) for name in data.columns})
        frame = pd.DataFrame(data)
        named = any(isinstance(name, str) for name in frame.columns)
        names = unique_names(
            [str(name) for name in frame.columns] if named else [""] * frame.shape[1]
        )
        return cls(frame.set_axis(names, axis=1).set_axis(range(1, len(frame) + 1)), named)

    @property
    def names(self) -> list[str]:
        return list(self.frame.columns)

    def find(self, column: str) -> str:
        """The name of a column given by name, or by position from 1 or from -1."""
        return self.names[position_of(column, self.names)]

    @property
    def gaps(self) -> list[str]:
        """A note on the empty rows that were skipped, for outputs that go row by row."""
        rows = self.frame.index
        count = rows[-1] - rows[0] + 1 - len(rows)
        return [f"skipped {count} empty rows, which get no row of output"] * bool(count)

    def take(self, rows: Any) -> Self:
        return replace(self, frame=self.frame.iloc[rows])
