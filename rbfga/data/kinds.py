"""What a cell or a column holds: numbers, dates, words or nothing. No other column has a say."""

import functools
import re
from collections.abc import Iterable
from typing import Literal

import numpy as np
import pandas as pd

from .cells import NO_VALUE, SAMPLE, refuse, spell
from .dates import are_dates, match_date
from .numbers import match_number, parse_numbers, unit_of

_LETTERED = re.compile(r"\d+[A-Za-z]|[^\W\d_]\d+")  # 4G, β2
_MOST_LETTERED = 10  # With more distinct cells, the letter is taken for a unit.


@functools.lru_cache(maxsize=4096)  # The reader asks about the same cells several times.
def form(text: str) -> str:
    """Whether a cell is "empty", a "number", a "measure" (with a unit), a "date" or a "word"."""
    if match := match_number(text):
        return "measure" if unit_of(match) else "number"
    if text.casefold() in NO_VALUE:
        return "empty"
    if text.casefold().lstrip("+-") in ("inf", "infinity"):
        return "number"
    return "date" if match_date(text) else "word"


def kind(column: pd.Series, decimal: str | None) -> Literal["number", "text", "date", "empty"]:
    """What a column holds. If most of it is numbers, all of it must be."""
    if column.dtype.kind == "M" or isinstance(column.dtype, pd.PeriodDtype):
        return "date" if column.count() else "empty"
    is_typed = column.dtype.kind in "iufm"
    if column.dtype.kind == "b" or (not is_typed and (is_codes(column) or _is_lettered(column))):
        return "text"
    values = parse_numbers(column, decimal)
    is_stray = np.isinf(values)
    if is_typed or 2 * is_stray.sum() <= values.count():
        refuse(column, is_stray, "is not a finite number")
        return "number" if values.count() else "empty"
    return "date" if are_dates(column[is_stray].head(SAMPLE)) else "text"


def _is_lettered(column: pd.Series) -> bool:
    """Whether the cells are a few whole numbers, each with a letter attached."""
    texts = set()
    for text in map(spell, column.dropna().unique().tolist()):
        if text.casefold() not in NO_VALUE:
            texts.add(text)
        if len(texts) > _MOST_LETTERED:
            return False
    return bool(texts) and all(map(_LETTERED.fullmatch, texts))


def is_codes(column: pd.Series) -> bool:
    return are_codes(map(spell, column.dropna().unique().tolist()))


def are_codes(texts: Iterable[str]) -> bool:
    """Whether cells are all digits, and some of them leading zeros, as postcodes are."""
    has_zeros = False
    for text in texts:
        if not text.isdigit() and text.casefold() not in NO_VALUE:
            return False
        has_zeros |= len(text) > 1 and text[0] == "0"
    return has_zeros
