"""Splitting a text into rows and cells. The right separator gives even rows and whole numbers."""

import contextlib
import csv
import itertools
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from rbfga.data.cells import SAMPLE
from rbfga.data.kinds import form

from .columns import CELLS_TO_JUDGE, Row, usual_width

SPACES = " "
_MARKS = "\t;|,"  # Of two that fit equally well, the first is the less likely to be part of a cell.
_ONE_COLUMN = "\t"  # A separator that will split nothing.


class _Fit(NamedTuple):
    even: float  # The share of the rows that have the usual width.
    values: float  # The share of their cells that are not words.


def records(lines: Iterable[str], separator: str) -> Iterator[str]:
    """The text of each row: a line, or the lines that a quoted cell spans."""
    opens_quote = re.compile(rf'[{separator}] *"([^"]++|"")*+$').search
    rest = iter(lines)
    for line in rest:
        if '"' not in line or line.count('"') % 2 == 0 or not opens_quote(separator + line):
            yield line
            continue
        spanned = [line]
        for later in rest:
            spanned.append(later)
            if later.count('"') % 2:
                yield "\n".join(spanned)
                break
        else:  # The parser will refuse it, unless it lies in a title.
            yield from spanned


def split(record: str, separator: str) -> Row:
    if record == '""':  # This is how a row of one missing value is written.
        return ["?"]
    if separator == SPACES:
        record = " ".join(record.split())
    if '"' in record:
        with contextlib.suppress(csv.Error):  # A huge cell, as a wrong separator makes.
            row = next(csv.reader([record], delimiter=separator, skipinitialspace=True))
            return list(map(str.strip, row))
    return list(map(str.strip, record.split(separator)))


def find_separator(lines: list[str], decimal: str | None) -> str:
    lines = list(itertools.islice(filter(str.strip, lines), SAMPLE))
    fits = {separator: _fit(lines, separator) for separator in _MARKS + SPACES}
    best = max(_MARKS, key=lambda mark: fits[mark].even * (1 + fits[mark].values))
    marked, spaced = fits[best], fits[SPACES]
    # Spaces are common within cells, so they must free more numbers, or alone split every row.
    frees_numbers = spaced.even >= marked.even and spaced.values > marked.values
    if frees_numbers or (spaced.even == 1 and not marked.even):
        best = SPACES
    if not fits[best].even or _cuts_one_column(lines, best, fits[best], decimal):
        return _ONE_COLUMN
    return best


def _fit(lines: list[str], separator: str) -> _Fit:
    rows = [row for record in records(lines, separator) if any(row := split(record, separator))]
    if not rows or (width := usual_width(rows)) == 1:
        return _Fit(0, 0)
    even = [row for row in rows if len(row) == width]
    judged = (cell for row in even for cell in row[: max(1, CELLS_TO_JUDGE // len(even))])
    are_values = ["\t" not in cell and form(cell) != "word" for cell in judged if cell] or [False]
    return _Fit(len(even) / len(rows), sum(are_values) / len(are_values))


def _cuts_one_column(lines: list[str], separator: str, fit: _Fit, decimal: str | None) -> bool:
    """Whether the separator is only that within 1,5 or 12 kg or New York."""
    first, *rest = [line.strip() for line in lines if not line.startswith("#")] or [""]
    has_one_name = len(split(first, separator)) == 1
    forms = {form(line) for line in rest}
    if separator != SPACES:
        return "word" not in forms and (has_one_name or separator == decimal)
    if "word" in forms or len(rest) < 2:
        return has_one_name and ("word" not in forms or fit.values <= 0.5)  # Or it is a title.
    last_words = {line.split()[-1] for line in rest}
    share_a_unit = len(last_words) == 1 and form(last_words.pop()) == "word"
    return has_one_name or share_a_unit or "date" in forms
