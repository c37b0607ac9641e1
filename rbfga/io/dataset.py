"""A table as something to learn from: inputs, targets, and a score on held-out rows."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from rbfga.data import cells, kinds
from rbfga.data.numbers import numbers
from rbfga.data.sources import Chunk
from rbfga.data.table import Table
from rbfga.estimators.classifier import RBFClassifier
from rbfga.estimators.encoding.categories import word_finder
from rbfga.estimators.preparation import rows_with_filled_targets
from rbfga.estimators.quantizer import VectorQuantizer
from rbfga.estimators.regressor import RBFRegressor
from rbfga.kernels import Array

TASKS = {
    "regression": RBFRegressor,
    "classification": RBFClassifier,
    "quantization": VectorQuantizer,
}
MAX_CLASSES = 1000
_FEW_CLASSES = 20  # So many are never too many, however few the rows.
_MOST_CODES = 10  # A target of so few whole numbers may well be classes.
_IDENTIFIER_NAME = re.compile(
    r"(?i:(.*[\W_])?id|index|row|rowid|no\.?|nr\.?|#|unnamed: 0)|.*[a-z]I[Dd]"
)


@dataclass(frozen=True)
class Dataset:
    """The arguments of an estimator's `fit`, and the settings that say how to read them."""

    task: str
    X: Table
    y: pd.Series | pd.DataFrame | None
    ignore: list[str]
    categorical: list[str]

    @classmethod
    def of(
        cls,
        table: Table,
        targets: Sequence[str],
        task: str | None = None,
        ignore: Collection[str] = (),
        categorical: Collection[str] = (),
    ) -> Self:
        """Numeric targets mean regression and a text one classification, unless `task` says.

        Columns are given by name or by position. Rows with no target are left out, with a note.
        """
        targets, ignore, categorical = (
            list(dict.fromkeys(map(table.find, columns)))
            for columns in (targets, ignore, categorical)
        )
        if not table.named:
            cells.note("found no header, so the columns are numbered from 1")
        y = None
        if task == "quantization":
            targets = []
        else:
            task = task or _usual_task(table, targets, categorical)
            y = _targets(table, targets, task, categorical)
            table = table.take(table.frame.index.isin(y.index))

        inputs = [name for name in table.names if name not in targets]
        if not inputs:
            raise ValueError("no column is left to use as an input")
        for name in inputs:
            if name not in (*ignore, *categorical) and _counts_rows(table, name):
                cells.note(f"left out {name!r}: it looks like an identifier")
                ignore.append(name)
        ignore, categorical = (
            [name for name in names if name not in targets] for names in (ignore, categorical)
        )
        return cls(task, table.without_targets(targets), y, ignore, categorical)

    def like(self, chunk: Chunk) -> Chunk:
        """Further rows of the same file, as `X` and `y` hold these."""
        table, names = chunk.X, list(pd.DataFrame(self.y).columns)
        y = _known_targets(table, names, self.task, self.categorical)
        if self.task == "classification":
            words, classes = y[names[0]], pd.Series(self.y).drop_duplicates()
            by_word = dict(zip(classes.astype(str), classes, strict=True))
            find = word_finder(by_word)
            y = words.map({word: by_word.get(find(word), word) for word in words.unique()})
            y = y.astype(classes.dtype) if classes.dtype.kind in "iO" else y
        elif len(names) == 1:
            y = y[names[0]]
        chunk = chunk.part(np.flatnonzero(table.frame.index.isin(y.index)))
        return chunk._replace(X=chunk.X.without_targets(names), y=y)

    def estimator(self) -> Any:
        """An unfitted one for the task."""
        return TASKS[self.task](ignore=self.ignore or None, categorical=self.categorical or None)

    def __len__(self) -> int:
        return len(self.X.frame)

    def take(self, rows: Array) -> Self:
        return replace(self, X=self.X.take(rows), y=None if self.y is None else self.y.iloc[rows])

    def split(self, share: float, seed: int) -> tuple[Self, Self]:
        """Training rows and held-out rows. Each class is held out in proportion."""
        order = np.random.default_rng(seed).permutation(len(self))
        if self.task == "classification":  # Sorted as text, so that a label's type has no say.
            order = order[np.argsort(np.asarray(self.y, str)[order], kind="stable")]
        held = np.diff(np.floor(np.arange(len(order) + 1) * share + 1e-9)) > 0
        return self.take(np.sort(order[~held])), self.take(np.sort(order[held]))

    def errors(self, predicted: Array) -> Array:
        """The share of wrong labels, or each target's RMSE."""
        if self.task == "classification":
            return np.atleast_1d(np.mean(np.asarray(predicted, str) != np.asarray(self.y, str)))
        return np.atleast_1d(np.sqrt(np.square(predicted - np.asarray(self.y)).mean(axis=0)))

    def trivial_guess(self) -> Any:
        """The commonest class, or each target's mean."""
        if self.task == "classification":
            return pd.Series(self.y).mode()[0]
        return np.asarray(self.y).mean(axis=0)


def _usual_task(table: Table, targets: list[str], categorical: list[str]) -> str:
    try:
        found = {
            kinds.kind(table.frame[name], table.decimal)
            for name in targets
            if name not in categorical
        }
    except ValueError as error:
        raise ValueError(f"{error}; mend it, or pass --task classification") from error
    if not found or found - {"number", "empty"} or set(targets) & set(categorical):
        return "classification"
    values = numbers(table.frame[targets[0]], table.decimal).dropna()
    count = values.nunique()
    if (
        len(targets) == 1
        and 1 < count <= _MOST_CODES
        and count < len(values)
        and not (values % 1).any()
    ):
        cells.note(
            f"{targets[0]!r} has only {count} whole numbers; "
            "if they stand for classes, pass --task classification"
        )
    return "regression"


def _targets(
    table: Table, names: list[str], task: str, categorical: list[str]
) -> pd.Series | pd.DataFrame:
    y = _known_targets(table, names, task, categorical)
    if y.empty:
        raise ValueError(f"the target {names[0]!r} is empty in every row")
    if task == "classification":
        return _classes(y[names[0]])
    return y[names[0] if len(names) == 1 else names]


def _known_targets(
    table: Table, names: list[str], task: str, categorical: list[str]
) -> pd.DataFrame:
    """Of the rows that have them."""
    if task == "regression":
        y = pd.concat([numbers(table.frame[name], table.decimal) for name in names], axis=1)
        # The estimator would leave these out too, but they must not be scored either.
        y = y[~rows_with_filled_targets(y.to_numpy(), names, y.index.to_numpy())]
    elif len(names) == 1:
        y = cells.words(table.frame[names[0]], keep_codes=names[0] in categorical).to_frame()
    else:
        raise ValueError("classification takes one target; several targets must all be numbers")

    is_known = y.notna().all(axis=1)
    if is_known.any() and not is_known.all():
        first = y.index[~is_known][0]
        cells.note(f"left out {(~is_known).sum()} rows with no target, first row {first}")
    return y[is_known]


def _classes(words: pd.Series) -> pd.Series:
    """In one spelling each, and as integers or booleans if those are written in the same way."""
    labels = words.map(cells.spellings(words)).astype(object)
    distinct = set(labels)
    if len(distinct) > min(MAX_CLASSES, max(_FEW_CLASSES, len(words) / 2)):
        raise ValueError(f"{words.name!r} has {len(distinct):,} values: too many for classes")
    if all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", label) for label in distinct):
        return labels.astype(np.int64)
    return labels == "True" if distinct <= {"True", "False"} else labels


def _counts_rows(table: Table, name: str) -> bool:
    """Whether a column has an identifier's name, or is a first one without any, and acts as one."""
    is_nameless = table.named and name in ("1", "column 1") and table.frame.columns[0] == name
    if not (is_nameless or _IDENTIFIER_NAME.fullmatch(name)):
        return False
    values = table.frame[name].dropna()
    if values.dtype.kind == "O":  # The label of a row of totals has left it as text.
        values = pd.to_numeric(values, errors="coerce")
    is_numeric = values.dtype.kind in "iuf" and len(values) > 0
    return bool(is_numeric and values.is_unique and (values % 1 == 0).all())
