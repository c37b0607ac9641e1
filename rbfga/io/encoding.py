"""From a table's columns to a model's inputs."""

import re
from collections.abc import Collection
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from rbfga._utils.memory import check_memory
from rbfga.data import cells
from rbfga.data.table import Table
from rbfga.kernels import Array

MAX_CATEGORIES = 50
_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[\W_])?id|index|row|rowid|no\.?|nr\.?|#|unnamed: 0)|.*[a-z]I[Dd]"
)


@dataclass(frozen=True)
class Column:
    name: str
    position: int  # In the training table, from 0.
    categories: list[str] | None = None  # None for a column of numbers.
    fill: float = 0.0  # Stands in for an empty cell.
    offset: float = 0.0
    scale: float = 1.0


@dataclass(frozen=True)
class Encoder:
    """The fitted state of scikit-learn's imputer and one-hot encoder, as plain values."""

    columns: list[Column]
    width: int  # Of the training table.
    named: bool
    targets: list[int] = field(default_factory=list)  # Their positions.

    @classmethod
    def plan(
        cls,
        table: Table,
        targets: Collection[str] = (),
        ignored: Collection[str] = (),
        text: Collection[str] = (),
    ) -> tuple[Self, list[str]]:
        """Decide what each column is, and say what was not plain numbers. `fit` comes next."""
        columns, notes = [], []
        for position, name in enumerate(table.names):
            if name in targets or name in ignored:
                continue
            kind = "text" if name in text else _kind(table, name)
            if kind in ("number", "text"):
                columns.append(Column(name, position, [] if kind == "text" else None))
            else:
                notes.append(f"left out {name!r}: {kind}")
        if not columns:
            raise ValueError("; ".join(["no column is left to use as an input", *notes]))
        return cls(
            columns, len(table.names), table.named, [table.names.index(name) for name in targets]
        ), notes

    @classmethod
    def of_numbers(cls, names: Any, count: int) -> Self:
        """For a model from Python, which takes numbers and has no value for an empty cell."""
        labels = [str(position + 1) for position in range(count)] if names is None else list(names)
        return cls(
            [Column(name, j, fill=np.nan) for j, name in enumerate(labels)],
            count,
            names is not None,
        )

    def fit(self, table: Table, standardize: bool = False) -> Self:
        from sklearn.impute import SimpleImputer

        def fitted(column: Column) -> Column:
            if column.categories is not None:
                counts = _categories(table.frame[column.name]).value_counts().sort_index()
                return replace(column, categories=sorted(counts.nlargest(MAX_CATEGORIES).index))
            values = cells.numbers(table.frame[column.name], table.decimal).to_numpy()[:, None]
            imputer = SimpleImputer(strategy="median", keep_empty_features=True).fit(values)
            column = replace(column, fill=float(imputer.statistics_[0]))
            if standardize:
                values = imputer.transform(values)
                column = replace(
                    column,
                    offset=float(values.mean()),
                    scale=float(values.std()) if np.ptp(values) else 1.0,
                )
            return column

        return replace(self, columns=[fitted(column) for column in self.columns])

    @property
    def input_names(self) -> list[str]:
        return [
            name
            for column in self.columns
            for name in (
                [column.name]
                if column.categories is None
                else [f"{column.name}={word}" for word in column.categories]
            )
        ]

    @property
    def summary(self) -> list[str]:
        words = [
            f"{c.name!r} ({len(c.categories)})" for c in self.columns if c.categories is not None
        ]
        return [f"text columns became an input for each category: {', '.join(words)}"] * bool(words)

    def transform(self, table: Any) -> Array:
        if isinstance(table, np.ndarray) and table.dtype.kind in "iuf" and self.summary:
            raise ValueError(
                "the model needs a table with its text columns, not an array of numbers"
            )
        return self.encode(table if isinstance(table, Table) else Table.of(table))[0]

    def encode(self, table: Table) -> tuple[Array, list[str]]:
        """The inputs, and a line on each thing that had to be made up."""
        check_memory("the encoded table", 16 * len(table.frame) * len(self.input_names))
        parts, filled, unknown = [], [], []
        for column, name in zip(self.columns, self.match(table), strict=True):
            if column.categories is None:
                values = cells.numbers(table.frame[name], table.decimal)
                if n_empty := int(values.isna().sum()):
                    if np.isnan(column.fill):
                        raise ValueError(f"row {values.isna().idxmax()}, column {name!r} is empty")
                    filled.append(f"{name!r} ({n_empty})")
                parts.append(
                    (values.fillna(column.fill).to_numpy()[:, None] - column.offset) / column.scale
                )
            else:
                parts.append(
                    _one_hot(_categories(table.frame[name], column.categories), column.categories)
                )
                if n_unknown := int((~parts[-1].any(axis=1)).sum()):
                    unknown.append(f"{name!r} ({n_unknown})")
        notes = [f"empty cells got the training median: {', '.join(filled)}"] * bool(filled)
        notes += [f"rare or new words count as no category: {', '.join(unknown)}"] * bool(unknown)
        return np.hstack(parts), notes

    def inverse(self, inputs: Array) -> pd.DataFrame:
        """Inputs in the table's units. A category's column holds its share."""
        counts = [
            1 if column.categories is None else len(column.categories) for column in self.columns
        ]
        scales, offsets = np.repeat([(c.scale, c.offset) for c in self.columns], counts, axis=0).T
        return pd.DataFrame(inputs * scales + offsets, columns=self.input_names)

    def match(self, table: Table) -> list[str]:
        """The table's name for each column: by name where both have names, or else by position."""
        if self.named and table.named:
            keys = {cells.key(name) for name in table.names}
            if missing := [
                column.name for column in self.columns if cells.key(column.name) not in keys
            ]:
                raise ValueError(f"the model needs the column {', '.join(map(repr, missing))}")
            return [table.find(column.name) for column in self.columns]
        used = [column.position for column in self.columns]
        everything = list(range(self.width))
        for layout in (everything, [j for j in everything if j not in self.targets], used):
            if len(layout) == len(table.names):
                return [table.names[layout.index(position)] for position in used]
        raise ValueError(
            f"it has {len(table.names)} columns and the model takes {len(used)}, "
            "with no names to match them by"
        )

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(**{**stored, "columns": [Column(**column) for column in stored["columns"]]})


def _categories(column: pd.Series, learnt: Collection[str] = ()) -> pd.Series:
    """Empty cells are a category of their own."""
    by_key = {cells.key(word): word for word in learnt}

    def known(word: str) -> str:
        return word if word in learnt else by_key.get(cells.key(word), word)

    codes, words = pd.factorize(cells.words(column).fillna(""))
    return pd.Series(
        np.array(
            [known(word if len(set(word.casefold())) == 1 else cells.key(word)) for word in words],
            object,
        )[codes],
        dtype=object,
    )


def _one_hot(words: pd.Series, categories: list[str]) -> Array:
    from sklearn.preprocessing import OneHotEncoder

    encoder = OneHotEncoder(categories=[categories], handle_unknown="ignore", sparse_output=False)
    return np.asarray(encoder.fit_transform(words.to_numpy()[:, None]))


def is_numeric(table: Table, name: str, advice: str) -> bool:
    """Whether most of a column is numbers. If so, all of it must be."""
    try:
        return cells.kind(table.frame[name], table.decimal) in ("number", "empty")
    except ValueError as error:
        raise ValueError(f"{error}{advice}") from error


def _kind(table: Table, name: str) -> str:
    """ "number", "text", or the reason to leave the column out."""
    column = table.frame[name]
    if column.dtype.kind in "mM":
        return "it holds dates"
    if is_numeric(table, name, f"; mend it, or pass --categorical {name!r}"):
        values = cells.numbers(column, table.decimal).dropna()
        unnamed_index = table.named and name in ("1", "column 1") and table.names.index(name) == 0
        counts_rows = values.is_unique and (values % 1 == 0).all()
        if counts_rows and (_IDENTIFIER_NAME.fullmatch(name) or unnamed_index):
            return "it looks like an identifier"
        return "number" if len(values) else "it is empty"
    if cells.kind(column, table.decimal) == "date":
        return "it holds dates"
    words = cells.words(column).dropna()
    return "it looks like an identifier" if words.nunique() > max(10, len(words) / 2) else "text"
