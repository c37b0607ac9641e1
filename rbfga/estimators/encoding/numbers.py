"""Columns of numbers, and what stands in for those that are missing."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from sklearn.impute import SimpleImputer

from rbfga.data import cells
from rbfga.data.numbers import numbers
from rbfga.kernels import Array

# An indicator that is 1 in fewer rows teaches nothing, and once standardised is an outlier.
_LEAST_MISSING, _LEAST_MISSING_SHARE = 3, 0.001
RARE_SHARE = 0.01  # Losing this share of the rows costs less than guessing their values.

# What instruments and databases write where they have no value.
_NINES = re.compile(r"(-99|-?999+)(\.9+|\.25)?")
_INTEGER_LIMITS = {-(2**15), 2**15 - 1, 2**16 - 1, -(2**31), 1 - 2**31, 2**31 - 1, 2**32 - 1}
_HUGE = 1e20
# Such a value must lie this many times the others' range away. A 999 may well be a price.
_NEGATIVE_GAP, _POSITIVE_GAP = 2, 10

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

    @classmethod
    def fit(
        cls, name: str, position: int, values: Array, is_supervised: bool, model: Self | None
    ) -> tuple[Self, Array]:
        """The column and its training inputs, in which NaN marks the rows to leave out."""
        fill_values = find_fill_values(values) if is_supervised else []
        is_fill = is_among(values, fill_values)
        left_out = is_fill if is_fill.mean() <= RARE_SHARE else np.zeros(len(values), bool)
        values = np.where(is_fill, np.nan, values)
        imputer = SimpleImputer(strategy="median").fit(values[:, None])
        column = cls(name, position, float(imputer.statistics_[0]), fill_values=fill_values)
        has_indicator = is_supervised and deserves_indicator(np.isnan(values) & ~left_out)
        column = replace(column, has_indicator=model.has_indicator if model else has_indicator)
        inputs = column._inputs(np.where(left_out, column.median or 0.0, values))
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
        if (is_fill := is_among(values, self.fill_values)).any():
            self._note_fill_values(is_fill, "they count as empty")
            values = np.where(is_fill, np.nan, values)
        if self.median is None and np.isnan(values).any():
            raise ValueError(
                f"row {column.index[np.isnan(values)][0]}, column {self.name!r} is empty (NaN), "
                "and this model was saved before models took empty cells: fit it again"
            )
        return self._inputs(values)

    def _inputs(self, values: Array) -> Array:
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


def looks_like_fill_value(value: float) -> bool:
    return abs(value) >= _HUGE or value in _INTEGER_LIMITS or bool(_NINES.fullmatch(f"{value:.7g}"))


def find_fill_values(values: Array) -> list[float]:
    """The least or greatest value, if it looks like one and lies far from all others."""
    known = values[~np.isnan(values)]
    ends = [float(known.min()), float(known.max())] if len(known) else []
    if not (suspects := list(filter(looks_like_fill_value, ends))):
        return []
    others = known[~is_among(known, suspects)]
    if not len(others) or not (spread := np.ptp(others)):
        return []
    return [
        value
        for value in suspects
        if max(others.min() - value, value - others.max())
        > spread * (_NEGATIVE_GAP if value < 0 else _POSITIVE_GAP)
    ]


def is_fill_value(values: Array) -> Array:
    return is_among(values, find_fill_values(values))


def is_among(values: Array, fill_values: list[float]) -> Array:
    """To float32's precision, since a fill value may have passed through it."""
    matches = np.isclose(values[:, None], fill_values, rtol=1e-7, atol=0)
    return np.asarray(matches.any(axis=1))
