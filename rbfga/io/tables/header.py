"""Finding the header: the row that has words above the numbers, or else is unlike those below."""

import itertools
import re
from collections import Counter
from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd

from rbfga.data.cells import key
from rbfga.data.kinds import form

from .columns import Columns, Row

_IN_DOUBT = "the first row may be names or data: give --header or --no-header"
_YEAR_STEPS = set(range(-10, 11)) - {0}  # Years that name columns are up to a census apart.
_LEAST_REPEATS = 3  # Where every word comes so often, one that comes once is not a category.
_LEAST_SCALE = 3  # Fewer numbers are in even steps by chance.
_MOST_COMPARED = 10  # Columns that are enough to compare the first row with the rest.
_FAR = 2  # In ranges of the rest of a column: data seldom lie so far out in every column.


class Hints(NamedTuple):
    """What the user or the model knows about a file."""

    header: bool | None = None
    decimal: str | None = None
    expected: Collection[str] = ()  # Names that help to find the header.
    as_text: Collection[str] = ()  # So do these names or positions, whose cells stay as spelt.
    usual_decimal: str | None = None  # It settles only what the file leaves ambiguous.
    known_words: Collection[str] = ()  # A row whose words are all among these is data.
    n_columns: int = 0

    def are_in(self, row: Row) -> bool:
        """Whether a row has a known name. Numbers may be data, so they count only all together."""
        names = {key(name) for name in (*self.expected, *self.as_text) if form(name) != "number"}
        has_all = bool(self.expected) and set(self.expected) <= set(row)
        return has_all or not names.isdisjoint(map(key, row))


def find_header(rows: list[Row], columns: Columns, hints: Hints, is_spaced: bool) -> range:
    """The rows, none to two, that name the columns. The data lie below them."""
    top = next((i for i, row in enumerate(rows) if not columns.is_remark(row)), 0)
    if hints.header is False:
        return range(top, top)

    def merit(i: int) -> tuple[bool, bool, int, int]:
        row = rows[i]
        is_merged_title = row[:1] == row[1:2] and set(row) <= {row[0], ""}
        return hints.are_in(row), not is_merged_title, len(columns.strays(row)), sum(map(bool, row))

    strays = columns.strays(rows[top])  # 900 g above 1.2 kg may be a name, or a fault in the data.
    is_measure = len(strays) == 1 and strays[0][0].isdigit() and form(strays[0]) == "measure"
    if is_measure and not (hints.header or hints.are_in(rows[top])):
        raise ValueError(_IN_DOUBT)

    body = next((i for i in range(top, len(rows)) if columns.is_data(rows[i])), top)
    if wordy := [i for i in range(top, body) if columns.strays(rows[i])]:
        if is_spaced:  # A title may then happen to have a word for each column.
            wordy.reverse()
        return _with_groups(rows[:body], max(wordy, key=merit))
    if hints.header or hints.are_in(rows[top]):
        return range(top, top + 1)
    if not columns.are_known(rows[top]) and (
        _names_words(rows[top:], columns) or _names_numbers(rows[top:], columns)
    ):
        return range(top, top + 1)
    above = rows[top - 1] if top else [""]
    if above[0].startswith("#") and len(_uncommented(above)) == columns.width:
        return range(top - 1, top)  # NumPy writes its header as a comment.
    return range(top, top)


def names_in(rows: list[Row], columns: Columns) -> Row:
    """A name or "" for each column, from the rows of the header."""
    names = rows[-1] if rows else []
    if len(rows) == 2:  # A group's name holds until the next one.
        groups: Iterable[str] = itertools.accumulate(rows[0], lambda left, group: group or left)
        pairs = itertools.zip_longest(groups, names, fillvalue="")
        names = [name if group == name else f"{group} {name}".strip() for group, name in pairs]
    elif names and names[0].startswith("#") and columns.is_remark(names):
        names = _uncommented(names)
    # R gives its column of row names no name. Or else the rows end with a separator.
    padding = [""] * (columns.width - len(names))
    return padding + names if any(columns.cells[-1]) else names + padding


def _uncommented(row: Row) -> Row:
    return [name for name in (row[0].lstrip("# "), *row[1:]) if name]


def _with_groups(rows: list[Row], best: int) -> range:
    """Names that repeat, or have gaps, are completed by the row next to them."""
    names = list(filter(None, rows[best]))
    has_repeats = len(set(names)) < len(names)
    if best + 1 < len(rows) and len(rows[best]) == len(rows[best + 1]):
        pairs = zip(rows[best][1:], rows[best + 1][1:], strict=True)  # An index has no name.
        if has_repeats or any(below and not name for name, below in pairs):
            return range(best, best + 2)
    return range(best - 1 if has_repeats and best else best, best + 1)


def _names_words(rows: list[Row], columns: Columns) -> bool:
    """Whether the first row has new words: all across a table of words, or above categories."""
    under_new_words = [
        column
        for j, (cell, column) in enumerate(zip(rows[0], columns.cells, strict=False))
        if j not in columns.forms and form(cell) == "word" and (cell not in column or not rows[1:])
    ]
    if not columns.forms and len(under_new_words) == len(rows[0]):
        return True
    rarest = [min(Counter(column).values()) for column in under_new_words if any(column)]
    return max(rarest, default=0) >= _LEAST_REPEATS


def _names_numbers(rows: list[Row], columns: Columns) -> bool:
    """Whether the first row has words, years or pandas' 0, 1, 2 above the numbers."""
    numbers, strays = columns.values(rows[0]), columns.strays(rows[0])
    below = [columns.cells[j] for j in columns.forms][-len(numbers) :]
    is_over_decimals = not any(cell.isdigit() for column in below for cell in column)
    filled = list(filter(None, rows[0]))
    if len(rows) > 1 and filled == [str(j) for j in range(len(filled))]:
        return len(filled) >= _LEAST_SCALE or is_over_decimals
    is_doubtful = False
    if len(rows) > 1 and all(map(str.isdecimal, numbers)):
        steps = {int(right) - int(left) for left, right in itertools.pairwise(numbers)}
        is_scale = len(numbers) >= _LEAST_SCALE and len(steps) == 1 and steps != {0}
        are_years = _are_years(numbers) and not _are_years(columns.values(rows[1]))
        if are_years and steps and steps <= _YEAR_STEPS:
            return True
        is_doubtful = (are_years or is_scale) and is_over_decimals
    if not strays and (is_doubtful or _is_unlike_the_rest(rows, columns)):
        raise ValueError(_IN_DOUBT)
    if 0 < len(strays) < len(numbers):
        raise ValueError(f"the first row has numbers and {strays[0]!r}: mend it, or give --header")
    return bool(strays)


def _is_unlike_the_rest(rows: list[Row], columns: Columns) -> bool:
    """Whether the first row has years or a scale, such as wavelengths, that the rest are unlike."""
    first, rest = rows[0], [row for row in rows[1:] if len(row) == len(rows[0])]
    places = [j for j, cell in enumerate(first) if form(cell) == columns.forms.get(j) == "number"]
    if not places or len(rest) < (_LEAST_SCALE if 0 in columns.forms else 2):
        return False
    texts = pd.DataFrame([first, *rest])[places[:_MOST_COMPARED]]
    numbers = texts.replace(",", ".", regex=True).apply(pd.to_numeric, errors="coerce")
    top, low, high = numbers.iloc[0], numbers.iloc[1:].min(), numbers.iloc[1:].max()
    gaps = np.maximum(low - top, top - high)
    is_lower_word = [row[0].isalpha() and row[0].islower() for row in (first, *rest)]
    has_odd_label = is_lower_word[0] and not any(is_lower_word[1:])  # name, above Oak or s1.
    are_years = [_are_years(row) for row in texts.to_numpy().tolist()]
    if are_years[0]:
        return not any(are_years[1:]) and (has_odd_label or bool((gaps > 0).all()))
    is_ordered = top.is_monotonic_increasing or top.is_monotonic_decreasing
    is_scale = len(top) >= _LEAST_SCALE and top.is_unique and is_ordered
    return is_scale and (has_odd_label or bool((gaps > _FAR * (high - low)).all()))


def _are_years(numbers: Row) -> bool:
    return bool(numbers) and all(re.fullmatch(r"(19|20)\d\d", number) for number in numbers)
