"""Cells as text, and the notes and errors that tell the user how they were read."""

import contextlib
import re
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextvars import ContextVar

import numpy as np
import pandas as pd

SAMPLE = 200  # The rows or cells that are enough to judge a table by.
MISSING = {"", "na", "n/a", "nan", "null", "#n/a", "<na>", "?"}
NO_VALUE = {*MISSING, "none", "nat", "-", "–", "—", ".", "n.a."}  # Among numbers or dates.
_LONGEST_CODE = 5  # As long as LATAM.
_ANSWERS = {"yes", "no", "true", "false"}  # Beside these, NA is no answer.
_MOST_ALIKE = 20
_RARE_SPELLING = 0.2  # Beside the commonest spelling of a code, one so rare is a slip.


_alike: ContextVar[dict[str, list[str]] | None] = ContextVar("alike", default=None)
_part: ContextVar[tuple[str, set[str]] | None] = ContextVar("part", default=None)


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


def words(column: pd.Series, keep_codes: bool = False) -> pd.Series:
    """The cells as trimmed text, with None for the missing ones.

    NA is a word beside empty cells, among codes like it, or with `keep_codes`.
    """
    codes, values = pd.factorize(column)
    texts = [spell(value) for value in values.tolist()]
    missing = {text for text in texts if text.casefold() in MISSING}
    if keep_codes or "" in missing or column.hasnans:
        missing = {text for text in missing if text.casefold() != "na"}
    for code in missing & {"NA", "Na"}:
        if _is_among_codes(code, set(texts) - missing):
            missing.remove(code)
    if named := sorted(missing - {""}):
        note(f"column {column.name!r}: took {', '.join(map(repr, named))} for missing")
    known = np.array([*(None if text in missing else text for text in texts), None], object)
    return pd.Series(known[codes], column.index, dtype=object, name=column.name)


def _is_among_codes(code: str, others: set[str]) -> bool:
    """Whether the other words are short and in its case, as EU and APAC are, but not M or YES."""
    has_its_case = str.isupper if code.isupper() else str.istitle
    are_codes = all(has_its_case(word) and len(word) <= _LONGEST_CODE for word in others)
    return are_codes and any(len(word) > 1 and key(word) not in _ANSWERS for word in others)


def spellings(words: pd.Series) -> dict[str, str]:
    """Each word's commonest spelling. Case tells apart A and a, or Co and CO if both are common."""
    counts = words.value_counts().to_dict()
    commonest: dict[str, str] = {}
    merged = {}
    for word, count in counts.items():
        usual = commonest.setdefault(key(word), word)
        is_one_letter = len(set(key(word))) == 1
        is_common = count >= _RARE_SPELLING * counts[usual]
        merged[word] = word if is_one_letter or (is_common and _is_symbol(word)) else usual
    if changes := [f"{word!r} as {usual!r}" for word, usual in merged.items() if word != usual]:
        note(f"column {words.name!r}: read {listing(changes)}")
    return merged


def _is_symbol(word: str) -> bool:
    """Whether case is part of a word: it has two letters, as Co, or a case of its own, as mPa."""
    if word in (word.lower(), word.upper(), word.title(), word.capitalize()):
        return len(word) == 2 and key(word) != "no"
    return len(word) < _LONGEST_CODE


def refuse(column: pd.Series, is_wrong: "pd.Series | np.ndarray", cause: str) -> None:
    """Raise an error that names the first wrong cell, if there is one."""
    if is_wrong.any():
        row, cell = next(iter(column[is_wrong].items()))
        raise ValueError(f"row {row}, column {column.name!r}: {spell(cell)!r} {cause}")


@contextlib.contextmanager
def noting_once(part: str, noted: set[str]) -> Iterator[None]:
    """While a `part` of the rows is read, notes name it, and are dropped if already `noted`."""
    token = _part.set((part, noted))
    try:
        yield
    finally:
        _part.reset(token)


@contextlib.contextmanager
def noting_few() -> Iterator[None]:
    """Of notes that differ only in names and numbers, give the first few, and then a count."""
    token = _alike.set(alike := defaultdict[str, list[str]](list))
    try:
        yield
    finally:
        _alike.reset(token)
    for messages in alike.values():
        if rest := messages[_MOST_ALIKE:]:
            note(rest[0] + (f"; likewise for {len(rest) - 1:,} more columns" if rest[1:] else ""))


def note(message: str) -> None:
    if (alike := _alike.get()) is not None:
        (messages := alike[re.sub(r"'[^']*'|[\d, ]+", "", message)]).append(message)
        if len(messages) > _MOST_ALIKE:
            return
    if context := _part.get():
        part, noted = context
        without_counts = re.sub(r"('[^']*')|[\d, ]+", r"\1", message)
        if without_counts in noted:
            return
        noted.add(without_counts)
        message = f"in {part}, and perhaps elsewhere: {message}"
    warnings.warn(message, DataWarning, stacklevel=2)


def listing(items: list[str], most: int = 20) -> str:
    more = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(items[:most]) + more


def inert(text: object) -> object:
    """Text that a spreadsheet would run as a formula, with the mark that keeps it text."""
    runs = isinstance(text, str) and text.lstrip(" ").startswith(tuple("=+-@\t\r\n"))
    return f"'{text}" if runs and not re.fullmatch(r"[-+][\d.]+", str(text)) else text
