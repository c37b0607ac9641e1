"""Dates as people write them. Each is spelt again in ISO 8601, which pandas reads quickly."""

import re
from collections.abc import Collection, Iterable

import numpy as np
import pandas as pd

from .cells import NO_VALUE, refuse, spell

_MONTHS = (
    *("january", "february", "march", "april", "may", "june"),
    *("july", "august", "september", "october", "november", "december"),
)
_MONTH_NUMBERS = {name[:n]: str(i) for i, name in enumerate(_MONTHS, 1) for n in (3, 4, len(name))}
_MONTH = rf"(?P<month>{'|'.join(_MONTH_NUMBERS)})\.?"
_DAY = r"(?P<day>\d\d?)(st|nd|rd|th|\.)?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
_WEEKDAY = r"((mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? )?"
_TIME = (
    r"((T|,? +)(?P<hour>\d\d?)(?P<minutes>:\d\d(:\d\d(\.\d+)?)?) ?(?P<half>am|pm)?"
    r" ?(?P<zone>[a-z]{1,4})? ?(?P<offset>[-+]\d\d:?(\d\d)?)?)?"
)
_SPELLINGS = [
    re.compile(date + _TIME, re.IGNORECASE)
    for date in (
        r"(?P<year>\d{4})([-/.])(?P<month>\d\d?)\2(?P<day>\d\d?)",  # 2024-05-03
        rf"(?P<first>\d\d?)[-/](?P<second>\d\d?)[-/]{_YEAR}",  # 5/3/24
        r"(?P<first>\d\d?)(?P<dot>\.) ?(?P<second>\d\d?)\. ?(?P<year>\d{4})",  # 3. 5. 2024
        r"(?P<first>\d\d)(?P<dot>\.)(?P<second>\d\d)\.(?P<year>\d\d)",  # 03.05.24
        rf"{_WEEKDAY}{_DAY}[ /-]?{_MONTH},?[ /-]?{_YEAR}",  # Friday, 3 May 2024
        rf"{_WEEKDAY}{_MONTH}[ /-]{_DAY}(, ?|[ /-]){_YEAR}",  # May 3rd, 2024
        rf"(?P<year>\d{{4}})[ /-]{_MONTH}([ /-]{_DAY})?",  # 2024-May-03
        rf"{_MONTH}[ /-](?P<year>\d{{4}})",  # May 2024
        r"(?P<year>\d{4})[-/](?P<month>\d\d?)",  # 2024-05
        r"(?P<month>\d\d?)/(?P<year>\d{4})",  # 5/2024
    )
]
_FIRST_OLD_YEAR = 69  # As strptime reads a year of two digits.
_LEAST_DATES = 0.8  # The share that makes a column one of dates, whose other cells are faults.


def match_date(text: str) -> re.Match[str] | None:
    """The parts of a date. Where the order of day and month is open, they are first and second."""
    for spelling in _SPELLINGS:
        if match := spelling.fullmatch(text):
            return match
    return None


def are_dates(column: pd.Series) -> bool:
    matches = [match_date(spell(cell)) for cell in column]
    is_date = _times(matches, day_first=True).notna() | _times(matches, day_first=False).notna()
    return bool(is_date.mean() > _LEAST_DATES)


def dates(column: pd.Series, day_first: bool | None = None) -> tuple[pd.Series, bool | None]:
    """The cells as times, in UTC if they have a zone, and whether the day comes first.

    `day_first` settles only what the cells leave open.
    """
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.start_time, day_first
    if column.dtype.kind == "M":
        return pd.to_datetime(column, utc=True).dt.tz_localize(None), day_first
    codes, distinct = pd.factorize(column)
    texts = [*map(spell, distinct.tolist()), ""]  # The code -1 picks the last.
    matches = [match_date(text) for text in texts]

    either = _of_open_order(matches)
    if (shown := _shown_order(either.values())) is not None:
        day_first = shown
    elif day_first is None:
        doubtful = [i for i, match in either.items() if int(match["first"]) != int(match["second"])]
        cause = "may have the day or the month first: write it as YYYY-MM-DD"
        refuse(column, np.isin(codes, doubtful), cause)

    times = _times(matches, bool(day_first))
    is_stray = times.isna().to_numpy() & [text.casefold() not in NO_VALUE for text in texts]
    refuse(column, is_stray[codes], "is not a date like the others")
    return pd.Series(times.to_numpy()[codes], column.index, name=column.name), day_first


def settled_order(parts: Iterable[pd.Series]) -> bool | None:
    """Whether the day comes first, by the first part of a column that shows it."""
    for part in parts:
        if part.dtype.kind != "O":
            return None
        matches = [match_date(spell(cell)) for cell in part.dropna().unique()]
        either = _of_open_order(matches)
        if (shown := _shown_order(either.values())) is not None or (any(matches) and not either):
            return shown
    return None


def _of_open_order(matches: list[re.Match[str] | None]) -> dict[int, re.Match[str]]:
    return {i: one for i, one in enumerate(matches) if one and "first" in one.re.groupindex}


def _shown_order(matches: Collection[re.Match[str]]) -> bool | None:
    n_day_first = sum(int(match["first"]) > len(_MONTHS) for match in matches)
    n_month_first = sum(int(match["second"]) > len(_MONTHS) for match in matches)
    if n_day_first or n_month_first:
        return n_day_first >= n_month_first
    return any("dot" in match.re.groupindex for match in matches) or None


def _times(matches: list[re.Match[str] | None], day_first: bool) -> pd.Series:
    texts = pd.Series([match and _iso(match, day_first) for match in matches], dtype=object)
    return pd.to_datetime(texts, format="ISO8601", errors="coerce", utc=True).dt.tz_localize(None)


def _iso(match: re.Match[str], day_first: bool) -> str | None:
    parts = match.groupdict("")
    if parts["zone"].upper() not in ("", "Z", "UTC", "GMT"):  # CST, say, names several zones.
        return None
    if "first" not in parts:
        day = parts.get("day") or "1"
        month = _MONTH_NUMBERS.get(parts["month"].lower(), parts["month"])
    elif day_first:
        day, month = parts["first"], parts["second"]
    else:
        day, month = parts["second"], parts["first"]
    year = parts["year"]
    if len(year) == 2:
        year = ("20" if int(year) < _FIRST_OLD_YEAR else "19") + year
    hour = int(parts["hour"] or 0)
    if parts["half"]:
        hour = hour % 12 + (12 if parts["half"].lower() == "pm" else 0)
    offset = parts["offset"] or "Z"  # Or pandas 2 would carry over that of the cell before.
    return f"{year}-{month:0>2}-{day:0>2}T{hour:02}{parts['minutes'] or ':00'}{offset}"
