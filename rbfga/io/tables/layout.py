"""Where the table lies among the rows of a text or a sheet. Each row left out gets a note."""

import itertools
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

import pandas as pd

from rbfga.data import cells
from rbfga.data.names import unique_names
from rbfga.data.table import Table, decimal_evidence

from .header import Columns, Hints, Row, find_header
from .totals import count_totals


class Layout(NamedTuple):
    """Rows count from 0 here."""

    header: Row  # A name for each column, or "" where the file gives none.
    columns: Columns
    below_header: int
    data: range


def head(row_at: Callable[[int], Row], span: range) -> dict[int, Row]:
    """The first rows that are not empty."""
    return dict(itertools.islice(((i, row) for i in span if any(row := row_at(i))), cells.SAMPLE))


def usual_width(rows: Collection[Row]) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width))


def find_layout(
    row_at: Callable[[int], Row], span: range, hints: Hints, is_spaced: bool = False
) -> Layout:
    if not (numbered := head(row_at, span)):
        raise ValueError("it holds no table")
    places, rows = list(numbered), list(numbered.values())
    columns = Columns(rows, usual_width(rows))
    header, header_rows = find_header(rows, columns, hints, is_spaced)
    start = header_rows.stop
    first = below_header = places[start - 1] + 1 if start else span.start
    if any(header) and start < len(rows) - 1 and columns.are_units(rows[start]):
        first, start = places[start] + 1, start + 1
    if start == len(rows):
        raise ValueError("it holds no rows of data")
    stop = span.stop
    while stop > places[start] + 1 and (
        not any(row := row_at(stop - 1)) or columns.is_footnote(row)
    ):
        stop -= 1
    for i in (*(places[i] for i in range(start) if i not in header_rows), *range(stop, span.stop)):
        if text := " ".join(dict.fromkeys(row_at(i))).strip():
            cells.note(f"left out row {i + 1}, which is not data: {text[:40]!r}")
    return Layout(header, columns, below_header, range(first, stop))


def decimal_mark(
    samples: Iterable[Sequence[object]], hints: Hints, separator: str = ""
) -> str | None:
    """The mark that is given, or that the columns of numbers show."""
    if hints.decimal:
        return hints.decimal
    shown, doubtful = decimal_evidence(samples)
    if separator == "," and shown and "." in doubtful:  # Quoted commas may be lists.
        shown.add(".")
    if len(shown) == 1 or not doubtful:
        return shown.pop() if len(shown) == 1 else None
    if not shown and (separator, *doubtful) in ((";", ","), (",", ".")):
        return next(iter(doubtful))
    if not hints.usual_decimal and (shown or "," in doubtful or separator == ";"):
        cell = doubtful[min(doubtful)]
        raise ValueError(f"{cell!r} may have decimals or thousands: give --decimal")
    return hints.usual_decimal or "."


def make_table(frame: pd.DataFrame, layout: Layout, decimal: str | None) -> Table:
    """From the rows of `layout.data` that are not empty, indexed as they are there."""
    header = layout.header
    frame = frame.set_axis(unique_names(header), axis=1).set_axis(frame.index + 1)
    # Separators at the ends of the lines make columns with no name and nothing in them.
    spare = [j for j, name in enumerate(header) if not name] if any(header) else [-1]
    frame = frame.drop(columns=[name for name in frame.columns[spare] if not frame[name].count()])
    gaps = pd.RangeIndex(layout.data.start + 1, layout.data.stop + 1).difference(frame.index)
    if len(gaps):
        cells.note(f"left out the empty rows {cells.listing(list(map(str, gaps)))}")
    if n_totals := count_totals(frame, decimal):
        for row in frame.index[-n_totals:]:
            cells.note(f"left out row {row}, which is the sum or the mean of the rows above")
        frame = frame.iloc[:-n_totals]
    return Table(frame, any(header), decimal, layout.below_header + 1)
