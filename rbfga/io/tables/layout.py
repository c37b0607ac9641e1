"""Where the table lies in a text, judged from its first lines."""

import csv
from collections import Counter
from collections.abc import Collection, Sequence
from typing import NamedTuple

from rbfga.data import cells

WHITESPACE = " "
_SEPARATORS = ("\t", ";", "|", ",", WHITESPACE)
Row = list[str]


class Layout(NamedTuple):
    separator: str
    width: int
    numeric: list[int]  # The columns that hold mostly numbers.
    names: Row | None = None
    first_line: int = 0  # Of the data, counted from 0.


class Hints(NamedTuple):
    """What the user or the model knows about a file."""

    header: bool | None = None
    decimal: str | None = None
    as_text: Collection[str] = ()  # Names or positions of the columns that keep their spelling.
    expected: Collection[str] = ()  # Names that a header would hold.


def split(lines: Sequence[str], separator: str) -> list[tuple[int, Row]]:
    """The rows that are not empty, each with the index of the line after it."""
    if separator == WHITESPACE:
        lines = [" ".join(line.split()) for line in lines]
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    rows = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
    return [(end, row) for end, row in rows if any(row)]


def find_layout(lines: Sequence[str], hints: Hints) -> Layout:
    separator = _separator(lines, hints.decimal)
    if not (numbered := split(lines, separator)):
        raise ValueError("it holds no table")
    rows = [row for _, row in numbered]
    width = _usual_width(rows)
    columns = list(zip(*[row for row in rows if len(row) == width][len(rows) > 1 :], strict=True))
    layout = Layout(separator, width, [j for j, one in enumerate(columns) if _is_numeric(one)])

    top = next((i for i, row in enumerate(rows) if not is_remark(row, layout)), 0)
    names, n_above = None, top
    if hints.header is not False:
        names, n_rows = _heading(rows[top:], layout, hints)
        names, n_above = names or _commented_names(rows[:top], width), top + n_rows
    if names and len(names) < width:
        # R gives its column of row names no name. Or else the rows end with a separator.
        padding = [""] * (width - len(names))
        names = padding + names if columns and any(columns[-1]) else names + padding
    first_line = numbered[n_above - 1][0] if n_above else 0
    return layout._replace(width=max(width, len(names or ())), names=names, first_line=first_line)


def is_remark(row: Row, layout: Layout) -> bool:
    """Whether a row above or below the table is a title or a note."""
    filled, width = [cell for cell in row if cell], layout.width
    if row[0].lower().startswith(("# ", "sep=")) or (row[0] == "#" and len(row) != width):
        return True
    if width == 1 or not cells.is_word(filled[0]):
        return False
    if len(row) != width:  # A header may lack one name, or have a separator to spare.
        return len(row) == 1 or len(row) < width - 1 or len(filled) > width
    if len(filled) > 1:
        return False
    # Padded by a spreadsheet, unless it is a category followed by missing values.
    is_prose = len(filled[0].split()) > 2 or ":" in filled[0]
    return is_prose or (bool(row[0]) and 0 in layout.numeric)


def _separator(lines: Sequence[str], decimal: str | None) -> str:
    first, *rest = [line.strip() for line in lines if line.strip()] or [""]
    is_name = cells.is_word(first) and len(first.split()) == 1 and not set(first) & set(",;|")
    if (is_name or decimal == ",") and rest and all(map(cells.is_number, rest)):
        return ";"  # One column, whose commas belong to its numbers.
    return max(
        _SEPARATORS, key=lambda separator: _merit([row for _, row in split(lines, separator)])
    )


def _usual_width(rows: list[Row]) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width))


def _merit(rows: list[Row]) -> tuple[bool, float]:
    """The right separator gives rows of one width, and leaves the numbers whole."""
    if not rows:
        return False, 0.0
    width = _usual_width(rows)
    regular = [row for row in rows if len(row) == width]
    filled = [cell for row in regular for cell in row if cell]
    share, numbers = len(regular) / len(rows), sum(map(cells.is_number, filled)) / len(filled)
    return width > 1 and share >= 0.5, round(numbers, 1) * share


def _is_numeric(column: Sequence[str]) -> bool:
    n_numbers = sum(map(cells.is_number, column))
    return n_numbers > 0 and n_numbers >= sum(map(cells.is_word, column))


def _commented_names(remarks: list[Row], width: int) -> Row | None:
    """NumPy writes its header as a comment."""
    if not remarks or not remarks[-1][0].startswith("#"):
        return None
    names = [name for name in (remarks[-1][0].lstrip("# "), *remarks[-1][1:]) if name]
    return names if len(names) == width else None


def _heading(rows: list[Row], layout: Layout, hints: Hints) -> tuple[Row | None, int]:
    """The names, if a row gives them, and the number of rows above the data."""
    padded = [[*row, *[""] * layout.width] for row in rows]
    numeric = [[row[j] for j in layout.numeric] for row in padded]
    likely = {cells.key(name) for name in (*hints.expected, *hints.as_text) if cells.is_word(name)}

    def is_expected(row: Row) -> bool:
        return bool(likely & set(map(cells.key, row)))

    # Above the numbers may stand a title, the names, and units of measure.
    n_wordy = next((i for i, row in enumerate(numeric) if any(map(cells.is_number, row))), 0)
    while n_wordy and not any(map(cells.is_word, numeric[n_wordy - 1])):
        n_wordy -= 1
    if n_wordy:
        fullest = max(sum(map(bool, row)) for row in rows[:n_wordy])
        candidates = [row for row in rows[:n_wordy] if sum(map(bool, row)) == fullest]
        # Between spaces, a title may happen to have a word for each column.
        usual = candidates[-1 if layout.separator == WHITESPACE else 0]
        return next(filter(is_expected, candidates), usual), n_wordy

    first = rows[0]
    has_all = bool(hints.expected) and set(hints.expected) <= set(first)
    if hints.header or has_all or is_expected(first) or _stands_apart(first, padded[1:], layout):
        return first, 1
    if words := list(filter(cells.is_word, numeric[0])):
        if 2 * len(words) < len(numeric[0]):
            raise ValueError(
                f"the first row has numbers and {words[0]!r}: mend it, or give --header"
            )
        return first, 1
    return None, 0


def _stands_apart(first: Row, rest: list[Row], layout: Layout) -> bool:
    """Whether a first row with no words above numbers is a header all the same."""
    columns = list(zip(*rest, strict=False))[: layout.width]
    filled = [cell for cell in first if cell]
    if filled == [str(j) for j in range(len(filled))]:  # As pandas writes.
        return len(filled) > 2 or all("." in "".join(column) for column in columns[-len(filled) :])
    is_new = [name not in column for name, column in zip(first, columns, strict=False)]
    if (
        not layout.numeric
        and all(is_new)
        and all(map(cells.is_word, filled))
        and len(filled) == len(first)
    ):
        return True
    # A word of its own, above a few words that each come again and again.
    return any(
        is_new[j] and cells.is_word(first[j]) and any(column) and min(Counter(column).values()) >= 3
        for j, column in enumerate(columns[: len(first)])
        if j not in layout.numeric
    )
