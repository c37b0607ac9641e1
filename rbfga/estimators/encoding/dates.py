"""Columns of dates and times: a trend, and the seasons that their span supports."""

import datetime
import re
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from rbfga.data import cells
from rbfga.data.dates import dates
from rbfga.kernels import Array

from .numbers import deserves_indicator

_DAY = np.timedelta64(1, "D")
YEAR_DAYS = 365.2425
_LEAST_CYCLES = 1.5  # With fewer, a season cannot be told from the trend.
_LONGEST_STEP = 0.6  # In cycles: half of one, and some room for months of unequal length.
_NEVER = 9999  # Databases write this year for "no date".
_OFFSET = re.compile(r"(?<=:\d\d)(?:\.\d+)? ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)$")


class Season(NamedTuple):
    days: float  # The length of a cycle.
    is_by_day: bool = False  # Whether the time of day has no say.

    def phase(self, days: Array) -> Array:
        """From days since 1970 to cycles."""
        return (np.floor(days) if self.is_by_day else days) / self.days


SEASONS = {
    "time of day": Season(1),
    "weekday": Season(7, is_by_day=True),
    "day of year": Season(YEAR_DAYS),
}


@dataclass(frozen=True)
class DateColumn:
    """The time in years, a sine and a cosine for each season, and perhaps a missing indicator."""

    name: str
    position: int
    median: float  # In days since 1970.
    seasons: list[str]
    has_indicator: bool
    day_first: bool | None
    zone: str | None  # Of the training times, if they had one by name. New ones are moved to it.

    @classmethod
    def fit(
        cls, name: str, position: int, column: pd.Series, model: Self | None
    ) -> tuple[Self, Array]:
        """The column, and its training inputs, which are those of `model` if there is one."""
        zone = model.zone if model else _zone_name(column)
        days, day_first = _read_days(column, model.day_first if model else None, zone)
        if np.isnan(days).all():
            raise ValueError(f"column {name!r} holds no real date")
        seasons = model.seasons if model else _supported_seasons(np.unique(days[~np.isnan(days)]))
        has_indicator = model.has_indicator if model else deserves_indicator(np.isnan(days))
        median = float(np.nanmedian(days))
        fitted = cls(name, position, median, seasons, has_indicator, day_first, zone)
        return fitted, fitted.inputs_of(days)

    @property
    def input_names(self) -> list[str]:
        names = [f"{self.name}: year"]
        names += [
            f"{self.name}: {season} ({wave})" for season in self.seasons for wave in ("sin", "cos")
        ]
        return [*names, f"{self.name} is missing"] if self.has_indicator else names

    def encode(self, column: pd.Series) -> Array:
        return self.inputs_of(_read_days(column, self.day_first, self.zone)[0])

    def inputs_of(self, days: Array) -> Array:
        is_missing = np.isnan(days)
        days = np.where(is_missing, self.median, days)
        inputs = [1970 + days / YEAR_DAYS]
        for season in self.seasons:
            angles = 2 * np.pi * (SEASONS[season].phase(days) % 1)
            # A missing date has no season, and so lies at the centre of the circle.
            inputs += [np.where(is_missing, 0, wave(angles)) for wave in (np.sin, np.cos)]
        if self.has_indicator:
            inputs.append(is_missing)
        elif count := is_missing.sum():
            cells.note(f"empty cells got the training median: {self.name!r} ({count})")
        return np.column_stack(inputs)


def _supported_seasons(days: Array) -> list[str]:
    """Of sorted, distinct times. Monthly dates, say, fall on all weekdays, but only by the way."""
    step = np.diff(days).min(initial=np.inf)
    return [
        name
        for name, season in SEASONS.items()
        if np.ptp(days) >= _LEAST_CYCLES * season.days and step <= _LONGEST_STEP * season.days
    ]


def _zone_name(column: pd.Series) -> str | None:
    zone = getattr(column.dtype, "tz", None)
    if isinstance(zone, datetime.timezone):
        return str(zone)
    return getattr(zone, "key", None) or getattr(zone, "zone", None)  # zoneinfo's, or pytz's.


def _read_days(
    column: pd.Series, day_first: bool | None, zone: str | None
) -> tuple[Array, bool | None]:
    """Days since 1970 by the local clock, or NaN, and whether the day is written first."""
    if getattr(column.dtype, "tz", None):
        column = (column.dt.tz_convert(zone) if zone else column).dt.tz_localize(None)
    has_offset = np.zeros(len(column), bool)
    if column.dtype.kind == "O":
        spelt = column.astype(object).map(
            {one: cells.spell(one) for one in column.dropna().unique()}
        )
        has_offset = spelt.astype(object).fillna("").str.contains(_OFFSET).to_numpy(bool)
        column = spelt.replace(_OFFSET, "", regex=True) if has_offset.any() and not zone else spelt
    times, day_first = dates(column, day_first)
    if zone and has_offset.any():  # `dates` gives those in UTC.
        times = times.mask(
            has_offset, times.dt.tz_localize("UTC").dt.tz_convert(zone).dt.tz_localize(None)
        )
    moments = times.mask(times.dt.year == _NEVER).to_numpy("datetime64[us]")
    return (moments - np.datetime64(0, "us")) / _DAY, day_first
