"""Where the table lies among the rows of a text or a sheet. Each row left out gets a note."""

import itertools
from collections.abc import Callable, Iterable
from typing import NamedTuple

import pandas as pd

from rbfga.data import cells
from rbfga.data.names import unique_names
from rbfga.data.numbers import decimal_evidence
from rbfga.data.table import Table

from .columns import Columns, Row
from .header import Hints, find_header, names_in
from .totals import find_totals

_CUSTOMARY_MARKS = {";": ",", ",": "."}  # The decimal mark that goes with a separator.


class Layout(NamedTuple):
    """Rows count from 0 here."""

    header: Row  # A name for each column, or "" where the file gives none.
    columns: Columns
    below_header: int
    data: range
    samples: dict[int, Row]  # The first cells of data in each column of numbers or dates.
    least_width: int  # The columns that the model needs, even if the last is empty.


def find_layout(
    row_at: Callable[[int], Row],
    span: range,
    hints: Hints,
    is_spaced: bool = False,
    is_whole: bool = True,
) -> Layout:
    """Unless the span `is_whole`, more rows follow it."""
    filled = ((i, row) for i in span if any(row := row_at(i)))
    if not (head := dict(itertools.islice(filled, cells.SAMPLE))):
        raise ValueError("it holds no table")
    places, rows = list(head), list(head.values())
    columns = Columns(rows, hints.known_words)
    header = find_header(rows, columns, hints, is_spaced)
    n_above = header.stop
    first = below_header = places[n_above - 1] + 1 if n_above else span.start
    if header and n_above + 1 < len(rows) and columns.are_units(rows[n_above]):
        first, n_above = places[n_above] + 1, n_above + 1
    if n_above == len(rows):
        raise ValueError("it holds no rows of data")

    _note_remarks(row_at, (places[i] for i in range(n_above) if i not in header))
    names = names_in([rows[i] for i in header], columns)
    later = range(places[n_above] + 1, span.stop)
    data = range(first, end_of_data(row_at, later, columns) if is_whole else span.stop)
    even = [row for i, row in head.items() if i in data and len(row) == columns.width]
    samples = {j: [row[j] for row in even[: columns.n_judged]] for j in columns.forms}
    return Layout(names, columns, below_header, data, samples, hints.n_columns)


def end_of_data(
    row_at: Callable[[int], Row], span: range, columns: Columns, is_last: bool = True
) -> int:
    """Where the footnotes and empty rows at the end begin. They get notes if the span `is_last`."""
    stop = span.stop
    while stop > span.start and (not any(row := row_at(stop - 1)) or columns.is_footnote(row)):
        stop -= 1
    _note_remarks(row_at, range(stop, span.stop) if is_last else ())
    return stop


def _note_remarks(row_at: Callable[[int], Row], places: Iterable[int]) -> None:
    for i in places:
        if text := " ".join(dict.fromkeys(row_at(i))).strip():
            cells.note(f"left out row {i + 1}, which is not data: {text[:40]!r}")


def decimal_mark(
    samples: Iterable[Iterable[object]], hints: Hints, separator: str = ""
) -> str | None:
    """The mark that is given, or shown by the numbers, or customary, or that of the model."""
    if hints.decimal:
        return hints.decimal
    shown, doubtful = decimal_evidence(samples)
    if separator == "," and shown and "." in doubtful:  # A quoted 1,3 may be a list.
        shown.add(".")
    if len(shown) == 1:
        return shown.pop()
    if not doubtful:
        return None
    customary = _CUSTOMARY_MARKS.get(separator, hints.usual_decimal or ".")
    if not shown and set(doubtful) == {customary}:
        return customary
    if hints.usual_decimal:
        return hints.usual_decimal
    raise ValueError(f"{doubtful[min(doubtful)]!r} may have decimals or thousands: give --decimal")


def make_table(
    frame: pd.DataFrame, layout: Layout, decimal: str | None, is_whole: bool = True
) -> Table:
    """From the rows of `layout.data` that are not empty, indexed as they are there.

    Totals can be told from data only if the table `is_whole`.
    """
    header = layout.header
    frame = frame.set_axis(unique_names(header), axis=1).set_axis(frame.index + 1)
    # Separators at the ends of the lines make columns with no name and nothing in them.
    spare = [j for j, name in enumerate(header) if not name]
    spare = spare if any(header) else spare[max(layout.least_width, len(spare) - 1) :]
    frame = frame.drop(columns=[name for name in frame.columns[spare] if not frame[name].count()])
    gaps = pd.RangeIndex(layout.data.start + 1, layout.data.stop + 1).difference(frame.index)
    if len(gaps):
        cells.note(f"left out the empty rows {cells.listing(list(map(str, gaps)))}")
    if is_whole and (totals := find_totals(frame, decimal, layout.columns)):
        listed = ("rows " if len(totals) > 1 else "row ") + cells.listing(list(map(str, totals)))
        cells.note(f"left out {listed}: the sum, the mean or another statistic of other rows")
        frame = frame.drop(index=totals)
    return Table(frame, any(header), decimal, layout.below_header + 1)
