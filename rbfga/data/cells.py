"""What a column's cells mean: words, numbers, dates or nothing. No other column has a say."""

import re
import unicodedata
import warnings
from collections.abc import Iterable
from numbers import Number
from typing import Literal

import numpy as np
import pandas as pd

SAMPLE = 200  # The rows or cells that are enough to judge a table by.
MISSING = {"", "na", "n/a", "nan", "null", "#n/a", "<na>", "?"}
_NO_VALUE = {*MISSING, "none", "nat", "-", "–", "—", ".", "n.a."}  # Among numbers or dates.
_CURRENCY = r"[A-Z]{0,2}[$£¥₠-₿]|USD|EUR|GBP|CHF|JPY|CZK|PLN"
_NUMBER = re.compile(
    rf"(?P<sign>[-+−]?)(?P<before>{_CURRENCY})?\s?(?P<late_sign>[-−]?)"
    r"(?P<digits>[1-9]\d{0,2}(,\d\d)*(?P<group>[.,'’\s])\d{3}((?P=group)\d{3})*"
    r"((?!(?P=group))[.,]\d*)?|\d+([.,]\d*)?|[.,]\d+|(?i:inf(inity)?$))(?P<power>[eE][-+]?\d+)?"
    rf"\s?((?P<after>%|{_CURRENCY})|(?P<unit>([^\W\d_]|[°℃/]){{1,8}}((?<=[mst])[23]|\.)?))?"
)
_DOUBTFUL = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_DAY_AND_MONTH = re.compile(r"(\d\d?)([-/]|\. ?)(\d\d?)\2(\d{4}|\d\d)\b(.*)")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DATE_SPELLINGS = (
    r"\d{4}(?P<mark>[-/.])\d\d?(?P=mark)\d\d?",  # 2024-05-03
    r"(\d\d?[-/]){2}(\d\d){1,2}|(\d\d?\. ?){2}\d{4}|(\d\d\.){2}\d\d",  # 5/3/24, 3. 5. 2024
    r"\d{4}[-/]\d\d?|\d\d?/\d{4}",  # 2024-05, 5/2024
    rf"([a-z]+,? )?(\d\d?[a-z.]*[ /-]?{_MONTH}|{_MONTH}[ /-]\d\d?[a-z]*,?)[ /-]?(\d\d){{1,2}}",
    rf"{_MONTH}[ /-]\d{{4}}|\d{{4}}[ /-]{_MONTH}([ /-]\d\d?)?",  # May 2024, 2024-May-03
)
_TIME = r"(T|,? +)\d\d?(:\d\d){1,2}(\.\d+)?( ?[a-z]{1,4})?( ?[-+]\d\d:?(\d\d)?)?"
_DATE = re.compile(rf"({'|'.join(_DATE_SPELLINGS)})({_TIME})?", re.IGNORECASE)


class DataWarning(UserWarning):
    """Some of the data was left out, filled in or read in a way that the user should know of."""


def key(name: object) -> str:
    """Names and words match whatever their case and spacing."""
    return " ".join(spell(name).split()).casefold()


def spell(cell: object) -> str:
    """A cell as trimmed text."""
    if isinstance(cell, float):
        return f"{cell:.0f}" if cell.is_integer() else f"{cell:.15g}"
    return unicodedata.normalize("NFC", str(cell).strip())


def form(text: str) -> str:
    """Whether a cell is "empty", a "number", a "measure" (with a unit), a "date" or a "word"."""
    if match := _NUMBER.fullmatch(text):
        return "measure" if match["unit"] else "number"
    if text.casefold() in _NO_VALUE:
        return "empty"
    return "date" if _DATE.fullmatch(text) else "word"


def kind(column: pd.Series, decimal: str | None) -> Literal["number", "text", "date", "empty"]:
    """What a column holds. If most of it is numbers, all of it must be."""
    if column.dtype.kind in "iufm":
        return "number" if numbers(column, decimal).notna().any() else "empty"
    if column.dtype.kind == "M" or isinstance(column.dtype, pd.PeriodDtype):
        return "date" if column.notna().any() else "empty"
    if column.dtype.kind == "b" or is_codes(column):
        return "text"
    values, is_stray = _parse_numbers(column, decimal)
    if is_stray.sum() <= values.notna().sum():
        _refuse(column, is_stray, "is not a finite number")
        return "number" if values.notna().any() else "empty"
    some = column[is_stray].head(SAMPLE).astype(object).map(spell)
    readable = _parse_dates(some, True).notna() | _parse_dates(some, False).notna()
    return "date" if readable.mean() > 0.8 else "text"


def is_codes(column: pd.Series) -> bool:
    """Whether a column is all digits, and some of them leading zeros, as postcodes are."""
    has_zeros = False
    for text in map(spell, column.dropna().unique().tolist()):
        if not text.isdigit() and text.casefold() not in _NO_VALUE:
            return False
        has_zeros |= len(text) > 1 and text[0] == "0"
    return has_zeros


def words(column: pd.Series, keep_codes: bool = False) -> pd.Series:
    """The cells as trimmed text, with None for the missing ones.

    NA is a word beside empty cells, among codes like it, or with `keep_codes`.
    """
    codes, values = pd.factorize(column)
    texts = [spell(value) for value in values]
    missing = {text for text in texts if text.casefold() in MISSING}
    if keep_codes or "" in missing or (codes < 0).any():
        missing = {text for text in missing if text.casefold() != "na"}
    others = [text for text in texts if text.casefold() not in {*MISSING, "no"}]
    for code, has_its_case in ("NA", str.isupper), ("Na", str.istitle):
        if 2 in map(len, others) and all(has_its_case(text) and len(text) < 6 for text in others):
            missing.discard(code)
    if named := sorted(missing - {""}):
        note(f"column {column.name!r}: took {', '.join(map(repr, named))} for missing")
    known = np.array([*(None if text in missing else text for text in texts), None], object)
    return pd.Series(known[codes], column.index, dtype=object, name=column.name)


def spellings(words: pd.Series) -> dict[str, str]:
    """Each word's commonest spelling. Case tells apart A and a, or Co and CO if both are common."""
    counts = words.value_counts().to_dict()
    commonest: dict[str, str] = {}
    merged = {}
    for word, count in counts.items():
        usual = commonest.setdefault(key(word), word)
        is_plain = word in (word.lower(), word.upper(), word.title(), word.capitalize())
        is_code = (len(word) <= 2 and key(word) != "no") or (len(word) <= 4 and not is_plain)
        is_apart = len(set(key(word))) == 1 or (is_code and 5 * count >= counts[usual])
        merged[word] = word if is_apart else usual
    if changes := [f"{word!r} as {usual!r}" for word, usual in merged.items() if word != usual]:
        note(f"column {words.name!r}: read {listing(changes)}")
    return merged


def numbers(column: pd.Series, decimal: str | None) -> pd.Series:
    """The cells as floats, with NaN for the missing ones. `decimal` settles cells like 1,500."""
    values, is_stray = _parse_numbers(column, decimal)
    _refuse(column, is_stray, "is not a finite number")
    return values


def decimal_marks(
    cells: Iterable[object], first_only: bool = False
) -> tuple[set[str], dict[str, str]]:
    """The decimal marks that these cells show, and for each mark a cell that leaves it in doubt."""
    shown = set()
    doubtful: dict[str, str] = {}
    for cell in cells:
        if isinstance(cell, str) and (match := _NUMBER.fullmatch(cell.strip())):
            if mark := _decimal_mark(match):
                shown.add(mark)
            elif _DOUBTFUL.fullmatch(match["digits"]):
                doubtful.setdefault(match["digits"][-4], cell)
        if shown and first_only:
            break
    return shown, doubtful


def _decimal_mark(number: re.Match[str]) -> str | None:
    marks = re.findall("[.,]", number["digits"])
    if not marks or (_DOUBTFUL.fullmatch(number["digits"]) and not number["power"]):
        return None
    if marks[-1] == number["group"] and not number["power"]:
        return "," if marks[-1] == "." else "."
    return str(marks[-1])


def _parse_numbers(column: pd.Series, decimal: str | None) -> tuple[pd.Series, pd.Series]:
    """The numbers, and where a cell is neither a finite number nor missing."""
    if column.dtype.kind in "biufm":
        plain = column.dt.total_seconds() if column.dtype.kind == "m" else column
        values = plain.astype(np.float64)
        return values, np.isinf(values)
    codes, distinct = pd.factorize(column)
    cells = pd.Series([*distinct.tolist(), ""], dtype=object)
    is_typed = cells.map(
        lambda cell: isinstance(cell, Number) and not isinstance(cell, bool | complex)
    )
    texts = cells[~is_typed].map(spell)
    texts = texts[~texts.str.casefold().isin(_NO_VALUE)]
    parsed = pd.to_numeric(texts, errors="coerce").astype(np.float64)
    if decimal == "," or parsed.isna().any():
        parsed = _read_spelt_numbers(column, texts, decimal)
    values = cells.where(is_typed).astype(np.float64).fillna(parsed.fillna(np.inf))
    values = pd.Series(values.to_numpy()[codes], column.index, name=column.name)
    return values.mask(np.isinf(values)), np.isinf(values)


def _read_spelt_numbers(column: pd.Series, texts: pd.Series, decimal: str | None) -> pd.Series:
    matches = texts.map(_NUMBER.fullmatch).dropna()
    if len({match["unit"] for match in matches}) > 1:  # A unit that is not shared is a word.
        matches = matches[[not match["unit"] for match in matches]]
    if len({match["before"] or match["after"] for match in matches} - {None}) > 1:
        matches = matches[[not (match["before"] or match["after"]) for match in matches]]
    shown, doubtful = decimal_marks(match.string for match in matches)
    marks = shown if shown == set(doubtful) else {*shown, decimal} - {None}
    if doubtful and 2 * len(matches) >= len(texts) and len(marks or {".", *doubtful}) > 1:
        advice = "mend the column's mixed marks" if marks else "give --decimal"
        is_doubtful = column.astype(object).map(spell) == doubtful[min(doubtful)]
        _refuse(column, is_doubtful, f"may have decimals or thousands: {advice}")

    def plain(match: re.Match[str]) -> str:
        mark = _decimal_mark(match) or ("," if "," in marks else ".")
        digits = re.sub(rf"[^\d{mark}]", "", match["digits"]).replace(",", ".")
        sign = "-" if match["late_sign"] or match["sign"] in ("-", "−") else ""
        return sign + digits + (match["power"] or "")

    values = pd.to_numeric(matches.map(plain), errors="coerce").astype(np.float64)
    values /= [100 if match["after"] == "%" else 1 for match in matches]
    return values.reindex(texts.index)


def dates(column: pd.Series, day_first: bool | None = None) -> tuple[pd.Series, bool | None]:
    """The cells as times, in UTC if they have a zone, and whether the day comes first.

    `day_first` settles only what the cells leave open.
    """
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.start_time, day_first
    if column.dtype.kind == "M":
        return pd.to_datetime(column, utc=True).dt.tz_localize(None), day_first
    codes, distinct = pd.factorize(column)
    texts = pd.Series([*map(spell, distinct), ""], dtype=object)
    parts = texts.str.extract(f"^{_DAY_AND_MONTH.pattern}").dropna()
    first, second = parts[0].astype(int), parts[2].astype(int)
    if (first > 12).any() or (second > 12).any():
        day_first = bool((first > 12).sum() >= (second > 12).sum())
    elif parts[1].str.contains(".", regex=False).any():
        day_first = True
    elif day_first is None:
        is_doubtful = np.isin(codes, parts.index[first != second])
        _refuse(column, is_doubtful, "may have the day or the month first: write it as YYYY-MM-DD")
    times = _parse_dates(texts, bool(day_first))
    is_stray = times.isna() & ~texts.str.casefold().isin(_NO_VALUE)
    _refuse(column, is_stray.to_numpy()[codes], "is not a date like the others")
    return pd.Series(times.to_numpy()[codes], column.index, name=column.name), day_first


def _parse_dates(texts: pd.Series, day_first: bool) -> pd.Series:
    def year_first(text: str) -> str | None:
        if not _DATE.fullmatch(text):
            return None
        if not (match := _DAY_AND_MONTH.fullmatch(text)):
            return text
        first, _, second, year, time = match.groups()
        if len(year) == 2:  # As strptime reads it.
            year = ("20" if int(year) < 69 else "19") + year
        day, month = (first, second) if day_first else (second, first)
        return f"{year}-{month:0>2}-{day:0>2}{time}"

    times = pd.to_datetime(texts.map(year_first), format="mixed", errors="coerce", utc=True)
    return times.dt.tz_localize(None)


def _refuse(column: pd.Series, is_wrong: "pd.Series | np.ndarray", cause: str) -> None:
    if is_wrong.any():
        row, cell = next(iter(column[is_wrong].items()))
        raise ValueError(f"row {row}, column {column.name!r}: {spell(cell)!r} {cause}")


def note(message: str) -> None:
    warnings.warn(message, DataWarning, stacklevel=2)


def listing(items: list[str]) -> str:
    return ", ".join(items[:20]) + (f" and {len(items) - 20:,} more" if len(items) > 20 else "")


def inert(text: object) -> object:
    """Text that a spreadsheet would run as a formula, with the mark that keeps it text."""
    runs = isinstance(text, str) and text.lstrip(" ").startswith(tuple("=+-@\t\r\n"))
    return f"'{text}" if runs and not re.fullmatch(r"[-+][\d.]+", str(text)) else text
