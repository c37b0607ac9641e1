"""Columns of dates and times: a trend, and the seasons that their span supports."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from rbfga.data import cells
from rbfga.data.dates import dates
from rbfga.kernels import Array

from .numbers import deserves_indicator

_DAY = np.timedelta64(1, "D")
_YEAR_DAYS = 365.2425
_LEAST_CYCLES = 1.5  # With fewer, a season cannot be told from the trend.
_NEVER = 9999  # Databases write this year for "no date".
_ZONE = re.compile(r":\d\d(\.\d+)? ?(Z|UTC|GMT|[-+]\d\d(:?\d\d)?)$")


class Season(NamedTuple):
    days: float  # The length of a cycle.
    phase: Callable[[Array], Array]  # From days since 1970 to cycles.


SEASONS = {
    "time of day": Season(1, lambda days: days),
    "weekday": Season(7, lambda days: np.floor(days) / 7),
    "day of year": Season(_YEAR_DAYS, lambda days: days / _YEAR_DAYS),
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
    has_zone: bool  # If so, times are in UTC.

    @classmethod
    def fit(cls, name: str, position: int, column: pd.Series) -> tuple[Self, Array]:
        """The column, and its training inputs."""
        days, day_first = _read_days(column, None)
        distinct = np.unique(days[~np.isnan(days)])
        if not len(distinct):
            raise ValueError(f"column {name!r} holds no real date")
        # Monthly dates, say, fall on all weekdays, but only by the way.
        step = np.diff(distinct).min(initial=np.inf)
        seasons = [
            season_name
            for season_name, season in SEASONS.items()
            if np.ptp(distinct) >= _LEAST_CYCLES * season.days and step <= 0.6 * season.days
        ]
        has_indicator = deserves_indicator(np.isnan(days))
        median = float(np.nanmedian(days))
        fitted = cls(name, position, median, seasons, has_indicator, day_first, _has_zone(column))
        return fitted, fitted._inputs(days)

    @property
    def input_names(self) -> list[str]:
        names = [f"{self.name}: year"]
        names += [
            f"{self.name}: {season} ({wave})" for season in self.seasons for wave in ("sin", "cos")
        ]
        return [*names, f"{self.name} is missing"] if self.has_indicator else names

    def encode(self, column: pd.Series) -> Array:
        days, _ = _read_days(column, self.day_first)
        if _has_zone(column) != self.has_zone and not np.isnan(days).all():
            had = "had a time zone, and these have none" if self.has_zone else "had no time zone"
            raise ValueError(f"column {self.name!r}: the training times {had}")
        return self._inputs(days)

    def _inputs(self, days: Array) -> Array:
        is_missing = np.isnan(days)
        days = np.where(is_missing, self.median, days)
        inputs = [1970 + days / _YEAR_DAYS]
        for season in self.seasons:
            angles = 2 * np.pi * (SEASONS[season].phase(days) % 1)
            # A missing date has no season, and so lies at the centre of the circle.
            inputs += [np.where(is_missing, 0, wave(angles)) for wave in (np.sin, np.cos)]
        if self.has_indicator:
            inputs.append(is_missing)
        elif count := is_missing.sum():
            cells.note(f"empty cells got the training median: {self.name!r} ({count})")
        return np.column_stack(inputs)


def _has_zone(column: pd.Series) -> bool:
    return any(_ZONE.search(str(cell)) for cell in column.dropna().head(cells.SAMPLE))


def _read_days(column: pd.Series, day_first: bool | None) -> tuple[Array, bool | None]:
    """Days since 1970, with NaN for the empty cells, and whether the day is written first."""
    times, day_first = dates(column, day_first)
    times = times.mask(times.dt.year == _NEVER).to_numpy("datetime64[us]")
    return (times - np.datetime64(0, "us")) / _DAY, day_first
