"""Numbers as people write them.

A cell is read with each decimal mark. If only one reading works, the cell shows that mark, as 1,5
does. If both work, as for 1,500, the cell is in doubt, and other numbers must settle it.
"""

import re
from collections import ChainMap
from collections.abc import Iterable, Iterator
from decimal import Decimal

import numpy as np
import pandas as pd

from .cells import NO_VALUE, SAMPLE, refuse, spell

_TYPED = (int, float, np.integer, np.floating, Decimal)
_CURRENCY = r"[A-Z]{0,2}[$£¥₠-₿]|USD|EUR|GBP|CHF|JPY|CZK|PLN"
_SIGN = r"[^\x00-\x7f\d\s‐-―−±≤≥]"  # Any but a minus or a bound: £ may have been decoded as Ł.
_THOUSANDS = {".": r"(,\d\d)*(,\d{3})+", ",": r"(\.\d{3})+"}  # India writes 1,23,456.
_NUMBER = {
    mark: re.compile(
        rf"""(?P<sign>[-+−]?) ( (?P<before>{_CURRENCY}) | (?P<prefix>{_SIGN}) )?
        \s? (?P<late_sign>[-−]?)
        (?=[{mark}]?\d)
        (?P<whole> \d* | [1-9]\d{{0,2}} ({thousands} | (['’\s]\d{{3}})+) (?![eE][-+]?\d) )
        ([{mark}] (?P<fraction>\d*))? (?P<power>[eE][-+]?\d+)? \s?
        ( (?P<after>%|{_CURRENCY})
        | (?P<unit> ([^\W\d_]|[°℃/]){{1,8}} ((?<=[mst])[23]|\.)? )  # Kč, km/h, m2, руб.
        )?""",
        re.VERBOSE,
    )
    for mark, thousands in _THOUSANDS.items()
}
Marks = tuple[set[str], dict[str, str]]  # Those shown, and those in doubt, each with such a cell.


def match_number(text: str, first: str = ".") -> re.Match[str] | None:
    """The parts of a number, read with the `first` mark or else with the other."""
    return _NUMBER[first].fullmatch(text) or _NUMBER["," if first == "." else "."].fullmatch(text)


def unit_of(number: re.Match[str]) -> str:
    """What stands before or after a number, other than a known currency or a percent sign."""
    return (number["prefix"] or "") + (number["unit"] or "")


def numbers(column: pd.Series, decimal: str | None) -> pd.Series:
    """The cells as floats, with NaN for the missing ones. `decimal` settles cells like 1,500."""
    values = parse_numbers(column, decimal)
    refuse(column, np.isinf(values), "is not a finite number")
    return values


def parse_numbers(column: pd.Series, decimal: str | None) -> pd.Series:
    """Likewise, but with infinity for a cell that is neither a number nor missing."""
    if column.dtype.kind == "m":
        return column.dt.total_seconds()
    if column.dtype.kind in "biuf":
        return column.astype(np.float64)
    codes, distinct = pd.factorize(column)
    cells = pd.Series([*distinct.tolist(), ""], dtype=object)  # The code -1 picks the last.
    is_typed = cells.map(lambda cell: isinstance(cell, _TYPED) and type(cell) is not bool)
    texts = cells[~is_typed].map(spell)
    texts = texts[~texts.str.casefold().isin(NO_VALUE)]
    parsed = pd.to_numeric(texts, errors="coerce").astype(np.float64)
    if decimal == "," or parsed.hasnans:
        parsed = _read_spelt(column, texts, decimal)
    values = cells.where(is_typed).astype(np.float64).fillna(parsed.fillna(np.inf))
    return pd.Series(values.to_numpy()[codes], column.index, name=column.name)


def _read_spelt(column: pd.Series, texts: pd.Series, decimal: str | None) -> pd.Series:
    """The values of the texts, with NaN for the words."""
    shown, doubtful = _marks(texts.tolist())
    marks = shown if decimal is None or shown == set(doubtful) else {*shown, decimal}
    mark = "," if marks == {","} else "."
    matches = texts.map(lambda text: match_number(text, mark)).dropna()
    if len(set(map(unit_of, matches))) > 1:  # A unit that is not shared is a word.
        matches = matches[[not unit_of(match) for match in matches]]
    if len({match["before"] or match["after"] for match in matches} - {None}) > 1:
        matches = matches[[not (match["before"] or match["after"]) for match in matches]]

    is_settled = len(marks) == 1 or (not marks and "," not in doubtful)
    if doubtful and not is_settled and 2 * len(matches) >= len(texts):
        advice = "mend the column's mixed marks" if marks else "give --decimal"
        is_doubtful = column.astype(object).map(spell) == doubtful[min(doubtful)]
        refuse(column, is_doubtful, f"may have decimals or thousands: {advice}")
    values = pd.to_numeric(matches.map(_plain), errors="coerce").astype(np.float64)
    values /= [100 if match["after"] == "%" else 1 for match in matches]
    return values.reindex(texts.index)


def _plain(number: re.Match[str]) -> str:
    sign = "-" if number["late_sign"] or number["sign"] in ("-", "−") else ""
    fraction = f".{number['fraction']}" if number["fraction"] else ""
    return sign + "".join(filter(str.isdigit, number["whole"])) + fraction + (number["power"] or "")


def _marks(cells: Iterable[object], until_shown: bool = False) -> Marks:
    shown = set()
    doubtful: dict[str, str] = {}
    for cell in cells:
        if isinstance(cell, str) and ("." in cell or "," in cell):
            point, comma = (_NUMBER[mark].fullmatch(cell.strip()) for mark in ".,")
            if bool(point) != bool(comma):
                shown.add("." if point else ",")
            elif point and comma and point["whole"] != comma["whole"]:
                doubtful.setdefault("." if point["fraction"] else ",", cell.strip())
        if shown and until_shown:
            break
    return shown, doubtful


def decimal_evidence(samples: Iterable[Iterable[object]]) -> Marks:
    """The marks that columns of numbers show, and the doubts that they cannot settle alone."""
    found = [_marks(sample, until_shown=True) for sample in samples]
    unsettled = [doubtful for shown, doubtful in found if not shown]
    return {mark for shown, _ in found for mark in shown}, dict(ChainMap(*unsettled))


def spelt_samples(frame: pd.DataFrame) -> Iterator[list[object]]:
    """The first cells with a mark, of each column of text that is mostly numbers."""
    for name in frame.columns[[dtype.kind in "OU" for dtype in frame.dtypes]]:
        column = frame[name].dropna()
        first = [spell(cell) for cell in column.head(SAMPLE).tolist()]
        filled = [text for text in first if text.casefold() not in NO_VALUE]
        if 2 * sum(bool(match_number(text)) for text in filled) > len(filled):
            yield column[column.astype(str).str.contains("[.,]")].head(SAMPLE).tolist()
