"""What the text of a cell means: a number, a word, a date, or nothing."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

MISSING = ("", "na", "n/a", "nan", "null", "#n/a", "<na>", "?")
_MISSING_NUMBERS = (*MISSING, "none", "-", "–", ".", "n.a.")
_ORNAMENTS = "[\\s\u00a0\u202f'’$€£¥%]"
_SPELT_NUMBER = re.compile(
    r"[$€£¥]?\s?[-+−]?[$€£¥]?(\d+([.,'’ \u00a0\u202f]\d{3})*([.,]\d*)?|[.,]\d+)"
    r"([eE][-+]?\d+)?\s?[%$€£¥]?"
    r"|[-+]?inf(inity)?",
    re.IGNORECASE,
)


def key(name: object) -> str:
    """Names and words match whatever their case and spacing."""
    return " ".join(str(name).split()).casefold()


def category(word: str) -> str:
    """Likewise, but case is all that tells A from a, or AA from Aa."""
    return word if len(set(word.casefold())) == 1 else key(word)


def is_number(cell: str) -> bool:
    return _SPELT_NUMBER.fullmatch(cell.strip()) is not None


def is_word(cell: str) -> bool:
    return key(cell) not in _MISSING_NUMBERS and not is_number(cell)


def decimal_mark(cells: Iterable[str], european: bool) -> str:
    """The mark that these cells show. Where they show none, `european` makes the comma usual."""
    doubtful = {}
    for cell in filter(is_number, cells):
        digits = re.sub(r"[^\d.,]|[eE].*", "", cell)
        if not (marks := re.findall("[.,]", digits)):
            continue
        if len(marks) > 1 and len(set(marks)) == 1:
            return "." if marks[0] == "," else ","
        if len(marks) > 1 or not re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits):
            return str(marks[-1])
        doubtful[marks[0]] = cell
    usual, unusual = (",", ".") if european else (".", ",")
    if unusual in doubtful:
        raise ValueError(f"{doubtful[unusual]!r} may have decimals or thousands: give --decimal")
    return usual if doubtful else "."


def words(column: pd.Series) -> pd.Series:
    """The cells as trimmed text, with None for the empty ones."""
    codes, values = pd.factorize(column)
    texts = [
        f"{value:.15g}" if isinstance(value, float) else str(value).strip() for value in values
    ]
    known = np.array([*(None if key(text) in MISSING else text for text in texts), None], object)
    return pd.Series(known[codes], column.index, dtype=object, name=column.name)


def parse_numbers(column: pd.Series, decimal: str) -> tuple[pd.Series, pd.Series]:
    """The cells as numbers, with NaN for the empty ones, and the cells that are neither."""
    if column.dtype.kind in "iuf":
        values = column.astype(np.float64)
        return values, column[np.isinf(values)]
    text = words(column).dropna().astype(str)
    text = text[~text.str.casefold().isin(_MISSING_NUMBERS)]
    plain = text.str.replace(_ORNAMENTS, "", regex=True).str.replace("−", "-")
    group, mark = (r"\.", ",") if decimal == "," else (",", r"\.")
    is_grouped = plain.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}({group}\d{{3}})+({mark}\d*)?")
    plain = plain.mask(is_grouped, plain.str.replace(group, "", regex=True))
    if decimal == ",":
        plain = plain.mask(~plain.str.contains(".", regex=False), plain.str.replace(",", "."))
    values = pd.to_numeric(plain.where(text.map(is_number).astype(bool)), errors="coerce").astype(
        np.float64
    )
    values = values.mask(text.str.endswith("%"), values / 100)
    return values.reindex(column.index), text[~np.isfinite(values)]


def numbers(column: pd.Series, decimal: str, advice: str = "") -> pd.Series:
    values, strays = parse_numbers(column, decimal)
    if len(strays):
        place = f"row {strays.index[0]}, column {column.name!r}"
        raise ValueError(f"{place}: {str(strays.iloc[0])!r} is not a finite number{advice}")
    return values


def are_dates(column: pd.Series) -> bool:
    if column.dtype.kind in "mM":
        return True
    some = words(column.head(200)).dropna().astype(str)
    some = some.where(
        some.str.contains(r"\d+\D+\d+\D+\d|\d:\d\d|^\d{4}\D+\d\d?$|[A-Za-z]{3}\W+\d{2}")
    )
    return bool(
        pd.to_datetime(some, format="mixed", errors="coerce", utc=True).notna().mean() > 0.8
    )


def inert(text: object) -> object:
    """Text that a spreadsheet would run as a formula, with the mark that keeps it text."""
    runs = isinstance(text, str) and text.lstrip(" ").startswith(tuple("=+-@\t\r\n"))
    return f"'{text}" if runs and not re.fullmatch(r"[-+][\d.]+", str(text)) else text
