"""A table as something to learn from: inputs, targets, and a score on held-out rows."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from rbfga.data import cells
from rbfga.data.table import Table
from rbfga.kernels import Array

from .encoding import Encoder, is_numeric

MAX_CLASSES = 1000


@dataclass(frozen=True)
class Dataset:
    table: Table
    encoder: Encoder  # Planned, but not fitted.
    target_names: list[str]
    y: Array
    classes: bool
    notes: list[str]

    @classmethod
    def of(
        cls,
        table: Table,
        targets: Sequence[str],
        task: str | None = None,
        ignored: Collection[str] = (),
        text: Collection[str] = (),
    ) -> Self:
        """Numeric targets mean regression and a text one classification, unless `task` says."""
        names = list(dict.fromkeys(table.find(target) for target in targets))
        advice = "; mend it, or pass --task classification"
        if task is None:
            task = (
                "regression"
                if all(is_numeric(table, name, advice) for name in names)
                else "classification"
            )
        notes: list[str]
        if task == "regression":
            y, notes = (
                pd.concat(
                    [cells.numbers(table.frame[name], table.decimal) for name in names], axis=1
                ),
                [],
            )
        elif len(names) == 1:
            y, notes = _labels(table.frame[names[0]])
        else:
            raise ValueError("classification takes one target; several targets must all be numbers")

        if not table.named:
            notes.append("found no header, so the columns are numbered from 1")
        known = y.notna().all(axis=1).to_numpy()
        if not known.any():
            raise ValueError(f"the target {names[0]!r} is empty in every row")
        if not known.all():
            notes.append(
                f"left out {(~known).sum()} rows with no target, first row {y.index[~known][0]}"
            )
        table, values = table.take(known), y[known].to_numpy()
        encoder, more = Encoder.plan(
            table, names, [table.find(c) for c in ignored], [table.find(c) for c in text]
        )
        return cls(
            table,
            encoder,
            names,
            values[:, 0] if len(names) == 1 else values,
            task != "regression",
            notes + more,
        )

    def take(self, rows: Array) -> Self:
        return replace(self, table=self.table.take(rows), y=self.y[rows])

    def split(self, share: float, seed: int) -> tuple[Self, Self]:
        """Training rows and held-out rows. Each class is held out in proportion."""
        order = np.random.default_rng(seed).permutation(len(self.y))
        if self.classes:
            order = order[np.argsort(self.y[order], kind="stable")]
        held = np.diff(np.floor(np.arange(len(order) + 1) * share + 1e-9)) > 0
        return self.take(np.sort(order[~held])), self.take(np.sort(order[held]))

    def fit(self, estimator: Any, **options: Any) -> None:
        """Fit the encoder and the estimator, which then takes tables like this one."""
        encoder, before = self.encoder.fit(self.table), vars(estimator).get("history_")
        try:
            estimator.fit(encoder.transform(self.table), self.y, **options)
        finally:  # After Ctrl-C, too, the estimator may be fitted.
            if vars(estimator).get("history_") is not before:
                estimator.preprocessor_ = encoder
                estimator.target_names_ = np.array(self.target_names)

    def errors(self, predicted: Array) -> Array:
        """The share of wrong labels, or each target's RMSE."""
        if self.classes:
            return np.atleast_1d(np.mean(predicted != self.y))
        return np.atleast_1d(np.sqrt(np.square(predicted - self.y).mean(axis=0)))

    def trivial_guess(self) -> Any:
        return pd.Series(self.y).mode()[0] if self.classes else self.y.mean(axis=0)


def _labels(column: pd.Series) -> tuple[pd.DataFrame, list[str]]:
    """Spellings of a word that differ only in case are one class."""
    words = cells.words(column)
    merged = cells.spellings(words)
    if (count := len(set(merged.values()))) > min(MAX_CLASSES, max(20, len(words) / 2)):
        raise ValueError(f"{column.name!r} has {count:,} values: too many for classes")
    return words.map(merged).astype(object).to_frame(), []
