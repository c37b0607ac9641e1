"""Columns of numbers, and what stands in for those that are missing."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Self

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer

from rbfga.data import cells
from rbfga.data.numbers import match_number, numbers
from rbfga.kernels import Array

from .fill_values import find_fill_values, is_among

# An indicator that is 1 in fewer rows teaches nothing, and once standardised is an outlier.
_LEAST_MISSING, _LEAST_MISSING_SHARE = 3, 0.001
RARE_SHARE = 0.01  # Losing this share of the rows costs less than guessing their values.

_TRUTH = {"true": 1.0, "false": 0.0}
_CLOCK = re.compile(r"(\d\d?):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?")


@dataclass(frozen=True)
class NumberColumn:
    """One input, and perhaps a second that is 1 where the cell is missing."""

    name: str
    position: int
    median: float | None = None  # None in models that were saved before they took empty cells.
    has_indicator: bool = False
    fill_values: list[float] = field(default_factory=list)  # Numbers that mean "missing".
    unit: str | None = None  # If the numbers were written with one.

    @classmethod
    def fit(
        cls,
        given: pd.Series,
        position: int,
        decimal: str | None,
        is_supervised: bool,
        model: Self | None,
    ) -> tuple[Self, Array]:
        """The column and its training inputs, in which NaN marks the rows to leave out."""
        values = read_numbers(given, decimal)
        fill_values = find_fill_values(values) if is_supervised else []
        is_fill = is_among(values, fill_values)
        left_out = is_fill if is_fill.mean() <= RARE_SHARE else np.zeros(len(values), bool)
        values = np.where(is_fill, np.nan, values)
        imputer = SimpleImputer(strategy="median").fit(values[:, None])
        has_indicator = is_supervised and deserves_indicator(np.isnan(values) & ~left_out)
        column = cls(
            str(given.name),
            position,
            float(imputer.statistics_[0]),
            model.has_indicator if model else has_indicator,
            fill_values,
            _unit(given),
        )
        inputs = column.inputs_of(np.where(left_out, column.median or 0.0, values))
        inputs[left_out] = np.nan
        if is_fill.any():
            fate = "left out their rows" if left_out.any() else "they count as empty"
            column._note_fill_values(is_fill, fate)
        return column, inputs

    @property
    def input_names(self) -> list[str]:
        return [self.name, f"{self.name} is missing"] if self.has_indicator else [self.name]

    def encode(self, column: pd.Series, decimal: str | None) -> Array:
        values = read_numbers(column, decimal)
        if self.unit and (unit := _unit(column)) and cells.key(unit) != cells.key(self.unit):
            raise ValueError(f"column {self.name!r} is in {unit}, but the model learnt {self.unit}")
        if decimal == "," and column.dtype.kind == "O":
            has_point = column.astype(str).str.fullmatch(r"-?\d{1,3}\.\d{3}") & (
                abs(values) >= 1000
            )
            for cell in column[has_point].head(1):
                cells.note(f"column {self.name!r}: read the point in {cell!r} as a thousands mark")
        if (is_fill := is_among(values, self.fill_values)).any():
            self._note_fill_values(is_fill, "they count as empty")
            values = np.where(is_fill, np.nan, values)
        if self.median is None and np.isnan(values).any():
            raise ValueError(
                f"row {column.index[np.isnan(values)][0]}, column {self.name!r} is empty (NaN), "
                "and this model was saved before models took empty cells: fit it again"
            )
        return self.inputs_of(values)

    def inputs_of(self, values: Array) -> Array:
        is_missing = np.isnan(values)
        filled = np.where(is_missing, self.median or 0.0, values)
        if self.has_indicator:
            return np.column_stack((filled, is_missing))
        if count := is_missing.sum():
            cells.note(f"empty cells got the training median: {self.name!r} ({count})")
        return filled[:, None]

    def _note_fill_values(self, is_fill: Array, fate: str) -> None:
        spelt = " or ".join(f"{value:.10g}" for value in self.fill_values)
        cells.note(
            f"column {self.name!r}: took {is_fill.sum()} cells of {spelt} for missing; {fate}"
        )


def is_boolean(column: pd.Series) -> bool:
    """Whether the cells say true or false, as words or as such values."""
    return bool(column.dtype.kind == "b") or _all_words(column, _TRUTH.__contains__)


def is_clock(column: pd.Series) -> bool:
    """Whether the cells are times of day, such as 08:07."""
    return _all_words(column, _CLOCK.fullmatch)


def _all_words(column: pd.Series, fits: Callable[[str], object]) -> bool:
    if column.dtype.kind != "O":
        return False
    words = {cells.key(cell) for cell in column.dropna().unique()[: cells.SAMPLE]} - cells.NO_VALUE
    return bool(words) and all(map(fits, words))


def read_numbers(column: pd.Series, decimal: str | None) -> Array:
    """As floats: NaN for an empty cell, 1 and 0 for true and false, and hours for a time of day."""
    if column.dtype.kind == "O" and (is_boolean(column) or is_clock(column)):
        column = column.astype(object).map(
            {cell: _value(cell) for cell in column.dropna().unique()}
        )
    return np.asarray(numbers(column, decimal).to_numpy())


def _value(cell: object) -> object:
    if clock := _CLOCK.fullmatch(cells.key(cell)):
        return sum(float(part) / 60**place for place, part in enumerate(clock.groups("0")))
    return _TRUTH.get(cells.key(cell), cell)


def deserves_indicator(is_missing: Array) -> bool:
    return bool(is_missing.sum() >= max(_LEAST_MISSING, _LEAST_MISSING_SHARE * len(is_missing)))


def _unit(column: pd.Series) -> str | None:
    """The unit or currency that numbers written as text share."""
    for cell in column.dropna().head(cells.SAMPLE) if column.dtype.kind == "O" else ():
        number = match_number(cells.spell(cell))
        if number and (unit := number["unit"] or number["before"] or number["after"]) not in (
            None,
            "%",
        ):
            return str(unit)
    return None
