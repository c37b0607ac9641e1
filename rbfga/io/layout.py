"""Where the table lies in a text, judged from its first lines."""

import csv
from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from . import cells

WHITESPACE = " "
_SEPARATORS = ("\t", ";", "|", ",", WHITESPACE)


class Layout(NamedTuple):
    separator: str
    decimal: str
    width: int
    names: list[str] | None
    first_line: int  # Of the data, counted from 0.


def split(lines: list[str], separator: str) -> list[tuple[int, list[str]]]:
    """The rows that are not empty, each with the index of the line after it."""
    if separator == WHITESPACE:
        lines = [" ".join(line.split()) for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
    return [(end, row) for end, row in rows if any(row)]


def find_layout(
    lines: list[str], header: bool | None, decimal: str | None, expected: Collection[str]
) -> Layout:
    """`expected` holds names that the header is likely to have."""
    separator = max(_SEPARATORS, key=lambda candidate: _merit(split(lines, candidate)))
    rows = split(lines, separator)
    if not rows:
        raise ValueError("it holds no table")
    width = _usual_width(rows)
    top = next((i for i, (_, row) in enumerate(rows) if not is_remark(row, width)), 0)
    body = [[*row, *[""] * (width - len(row))] for _, row in rows[top:]]
    heading = _heading(body, header, {cells.key(name) for name in expected})

    n_above = top + (0 if heading is None else heading + 1)
    data = (cell for _, row in rows[n_above:] for cell in row)
    decimal = decimal or cells.decimal_mark(data, "," if separator == ";" else None)
    names = None if heading is None else body[heading]
    return Layout(
        separator,
        decimal,
        max(width, len(names or ())),
        names,
        rows[n_above - 1][0] if n_above else 0,
    )


def is_remark(row: list[str], width: int) -> bool:
    """Whether a row above or below the table is a title or a note."""
    filled = [cell for cell in row if cell]
    if row[0].startswith("# ") or row[0].casefold().startswith("sep="):
        return True
    if len(filled) == 1:
        return width > 1 and cells.is_word(filled[0]) and (bool(row[0]) or width > 2)
    # A header may lack the name of an index column, or a separator at its end.
    return (
        len(row) < width - 1 or len(filled) > width or len(filled) <= width // 3
    ) and cells.is_word(filled[0])


def _usual_width(rows: list[tuple[int, list[str]]]) -> int:
    counts = Counter(len(row) for _, row in rows)
    return max(counts, key=lambda width: (counts[width], width))


def _merit(rows: list[tuple[int, list[str]]]) -> tuple[bool, float]:
    """The right separator gives rows of one width, and leaves the numbers whole."""
    if not rows:
        return False, 0.0
    width = _usual_width(rows)
    regular = [row for _, row in rows if len(row) == width]
    filled = [cell for row in regular for cell in row if cell]
    is_table = width > 1 and len(regular) >= 0.5 * len(rows)
    return is_table, round(sum(map(cells.is_number, filled)) / len(filled), 1) * len(regular) / len(
        rows
    )


def _heading(rows: list[list[str]], header: bool | None, expected: set[str]) -> int | None:
    """Which of the first rows names the columns, if any does."""
    if header is False:
        return None
    columns = list(zip(*rows[1:], strict=False))
    numeric = [
        j
        for j, column in enumerate(columns)
        if sum(map(cells.is_number, column)) > sum(map(cells.is_word, column))
    ]
    n_wordy = next(
        (i for i, row in enumerate(rows) if not any(cells.is_word(row[j]) for j in numeric)), 0
    )
    # Rows with a stray word among their numbers are data.
    wordy = [
        i for i in range(n_wordy) if i == 0 or not any(cells.is_number(rows[i][j]) for j in numeric)
    ]
    for i in wordy or [0]:
        if any(cells.key(cell) in expected and not cells.is_number(cell) for cell in rows[i]):
            return i
    if wordy:
        return wordy[-1]
    filled = [cell for cell in rows[0] if cell]
    counts_up = len(filled) > 2 and filled == [
        str(j) for j in range(len(filled))
    ]  # As pandas writes.
    all_new = all(
        cells.is_word(name) and name not in column
        for name, column in zip(rows[0], columns, strict=False)
    )
    return (
        0
        if header or counts_up or (not numeric and all_new and all(map(cells.is_word, filled)))
        else None
    )
