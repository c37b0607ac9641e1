"""Telling a header, a title or a row of units from data: each is unlike the columns below it."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from rbfga.data import cells

Row = list[str]
_CELLS_TO_JUDGE = 1000  # So that a wide table is judged as quickly as a narrow one.
_UNIT = re.compile(r"[\[(].*[\])]|(1/)?[^\d<>≤≥]+([123]\D*)?")


class Hints(NamedTuple):
    """What the user or the model knows about a file: see `read_table`."""

    header: bool | None
    decimal: str | None
    expected: Collection[str]
    as_text: Collection[str]
    usual_decimal: str | None


class Columns:
    """What the columns hold in a table's first rows."""

    def __init__(self, rows: list[Row], width: int) -> None:
        regular = [row for row in rows if len(row) == width]
        self.width = width
        self.cells = list(zip(*(regular[1:] or regular), strict=True))
        self.samples = [column[: max(10, _CELLS_TO_JUDGE // width)] for column in self.cells]
        self.forms = {}  # Of the columns of numbers or dates.
        for j, column in enumerate(self.samples):
            counts = Counter(map(cells.form, column))
            form = max(("number", "measure", "date"), key=counts.__getitem__)
            if counts[form] >= max(counts["word"], 1):
                self.forms[j] = form

    def alike(self, row: Row) -> Row:
        """The cells that are numbers or dates, as their columns are."""
        return [cell for j, cell in enumerate(row) if cells.form(cell) == self.forms.get(j)]

    def unlike(self, row: Row) -> Row:
        """The cells that are out of place in a column of numbers or dates."""
        typed = ((cell, self.forms[j]) for j, cell in enumerate(row) if j in self.forms)
        return [cell for cell, form in typed if cells.form(cell) not in (form, "empty")]

    def is_data(self, row: Row) -> bool:
        is_filled = 2 * sum(map(bool, row)) >= len(self.forms) and not row[0].endswith(":")
        return is_filled and bool(self.alike(row))

    def are_units(self, row: Row) -> bool:
        """Whether the words below the header are units, rather than faults in a row of data."""
        units = set(self.unlike(row))
        if not units or self.alike(row) or not all(map(_UNIT.fullmatch, units)):
            return False
        are_symbols = all(len(unit) <= 3 or re.search(r"[^\w\s.]", unit) for unit in units)
        texts = [cell for j, cell in enumerate(row) if j not in self.forms]
        if any(cell[:1].isalnum() for cell in texts):  # As a row of data would have.
            return are_symbols and len(units) > 1
        return are_symbols or len(units) > 1 or bool(texts)

    def is_footnote(self, row: Row) -> bool:
        """With a number in its place, a short row is data that was cut off."""
        return self.is_remark(row) and (row[0].startswith("#") or not self.alike(row))

    def is_remark(self, row: Row) -> bool:
        """Whether a row above or below the table is a title or a comment."""
        filled = list(dict.fromkeys(filter(None, row)))  # A merged cell repeats its text.
        if row[0].startswith(("# ", "sep=", "```")) or (row[0] == "#" and len(row) != self.width):
            return True
        if self.width == 1 or cells.form(filled[0]) != "word":
            return False
        if len(row) != self.width:  # A header may lack one name, or have a separator to spare.
            return len(row) == 1 or len(row) < self.width - 1 or len(filled) > self.width
        # Padded by a spreadsheet, unless it is a category followed by missing values.
        is_prose = len(filled[0].split()) > 2 or ":" in filled[0]
        return len(filled) == 1 and (is_prose or (bool(row[0]) and 0 in self.forms))


def find_header(
    rows: list[Row], columns: Columns, hints: Hints, is_spaced: bool
) -> tuple[Row, range]:
    """A name or "" for each column, and the rows that give them. The data lie below those."""
    top = next((i for i, row in enumerate(rows) if not columns.is_remark(row)), 0)
    if hints.header is False:
        return [""] * columns.width, range(top, top)
    given = (*hints.expected, *hints.as_text)
    likely = {cells.key(name) for name in given if cells.form(name) != "number"}

    def is_likely(row: Row) -> bool:
        has_all = bool(hints.expected) and set(hints.expected) <= set(row)
        return has_all or not likely.isdisjoint(map(cells.key, row))

    def merit(i: int) -> tuple[bool, int, int]:
        return is_likely(rows[i]), len(columns.unlike(rows[i])), sum(map(bool, rows[i]))

    body = next((i for i in range(top, len(rows)) if columns.is_data(rows[i])), top)
    comment = [rows[top - 1][0].lstrip("# "), *rows[top - 1][1:]]  # NumPy's header is one.
    if wordy := [i for i in range(top, body) if columns.unlike(rows[i])]:
        # Between spaces, a title may happen to have a word for each column.
        names, span = _joined(rows[:body], max(wordy[::-1] if is_spaced else wordy, key=merit))
    elif hints.header or is_likely(rows[top]) or _stands_apart(rows[top], rows[top + 1 :], columns):
        names, span = rows[top], range(top, top + 1)
    elif top and rows[top - 1][0].startswith("#") and sum(map(bool, comment)) == columns.width:
        names, span = list(filter(None, comment)), range(top - 1, top)
    else:
        names, span = [], range(top, top)
    # R gives its column of row names no name. Or else the rows end with a separator.
    padding = [""] * (columns.width - len(names))
    return padding + names if any(columns.cells[-1]) else names + padding, span


def _joined(rows: list[Row], best: int) -> tuple[Row, range]:
    """Names that repeat, or have gaps, are completed by the row next to them."""
    names = list(filter(None, rows[best]))
    repeats = len(set(names)) < len(names)
    for i in (best, best - 1) if repeats else (best,):
        if 0 <= i < len(rows) - 1 and len(rows[i]) == len(rows[i + 1]):
            upper, lower = rows[i : i + 2]
            if repeats or any(
                name and not group for group, name in zip(upper[1:], lower[1:], strict=True)
            ):
                groups: Iterable[str] = itertools.accumulate(upper, lambda left, one: one or left)
                pairs = zip(groups, lower, strict=True)
                return [" ".join(dict.fromkeys(pair)).strip() for pair in pairs], range(i, i + 2)
    return rows[best], range(best, best + 1)


def _stands_apart(first: Row, rest: list[Row], columns: Columns) -> bool:
    """Whether a first row is a header although it could pass for data."""
    numbers, words = columns.alike(first), columns.unlike(first)
    below = [columns.alike(row) for row in rest[:10]]
    filled = list(filter(None, first))
    over_decimals = all(not cell.isdigit() for row in below for cell in row[-len(numbers) :])
    if filled == [str(j) for j in range(len(filled))] and rest:  # As pandas writes.
        return len(filled) > 2 or over_decimals
    if rest and _are_years(numbers) and _steps(numbers) and not _are_years(below[0]):
        return True
    is_new = [name not in column for name, column in zip(first, columns.cells, strict=False)]
    if not columns.forms and (all(is_new) or not rest) and set(map(cells.form, first)) == {"word"}:
        return True
    for j, (name, column) in enumerate(zip(first, columns.cells, strict=False)):
        # A word of its own, above a few words that each come again and again.
        is_word = j not in columns.forms and is_new[j] and cells.form(name) == "word"
        if is_word and any(column) and min(Counter(column).values()) >= 3:
            return True
    if words and len(words) < len(numbers):
        raise ValueError(f"the first row has numbers and {words[0]!r}: mend it, or give --header")
    is_scale = _are_years(numbers) or (len(numbers) > 2 and len(_steps(numbers)) == 1)
    if is_scale and over_decimals and rest and not words:
        raise ValueError("the first row may be names or data: give --header or --no-header")
    return bool(words)


def _steps(numbers: Row) -> set[int]:
    """The differences between neighbours, if these are whole numbers that all differ."""
    if len(set(numbers)) < len(numbers) or not all(map(str.isdecimal, numbers)):
        return set()
    return set(np.diff([int(number) for number in numbers]))


def _are_years(numbers: Row) -> bool:
    are_recent = bool(numbers) and all(re.fullmatch(r"(19|20)\d\d", year) for year in numbers)
    return are_recent and all(abs(step) <= 10 for step in _steps(numbers))
