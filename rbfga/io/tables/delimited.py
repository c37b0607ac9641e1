"""Reading delimited text: pandas parses the rows that the layout finds to be data."""

import contextlib
import io
import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

import pandas as pd

from rbfga.data import cells
from rbfga.data.kinds import are_codes
from rbfga.data.names import position_of, unique_names
from rbfga.data.numbers import spelt_samples
from rbfga.data.table import Table

from .columns import Columns, Row
from .header import Hints
from .layout import Layout, decimal_mark, end_of_data, find_layout, make_table
from .separators import SPACES, find_separator, records, split

_HEAD_LINES = 1000


class _Rows(NamedTuple):
    """The text of some rows, which go by their places in the whole file."""

    texts: list[str]
    separator: str
    first: int = 0

    def cells(self, i: int) -> Row:
        return split(self.texts[i - self.first], self.separator)

    def text(self, span: range) -> str:
        return "\n".join(self.texts[span.start - self.first : span.stop - self.first])

    @property
    def span(self) -> range:
        return range(self.first, self.first + len(self.texts))


def read_delimited(text: str, hints: Hints) -> Table:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = text.split("\n")
    separator = find_separator(lines, hints.decimal)
    rows = _Rows(list(records(lines, separator)) if '"' in text else lines, separator)
    layout = _find_layout(rows, hints, is_whole=True)
    if len(rows.texts) < len(lines):
        _check_quotes(rows, layout.columns)
    frame, decimal = _read_body(rows, layout, hints)
    return make_table(_full_rows(frame, rows), layout, decimal)


def stream_delimited(lines: Iterator[str], hints: Hints, piece_chars: int) -> Iterator[Table]:
    """A table for each piece of a long text. The first rows settle the layout for all."""
    head = list(itertools.islice(lines, _HEAD_LINES))
    separator = find_separator(head, hints.decimal)
    count = max(2 * cells.SAMPLE, piece_chars * len(head) // (len(head) + sum(map(len, head))))
    texts = records(itertools.chain(head, lines), separator)
    rows = _Rows(list(itertools.islice(texts, count)), separator)
    layout = _find_layout(rows, hints, is_whole=False)
    start, noted = layout.data.start, set[str]()
    while True:
        following = list(itertools.islice(texts, count))
        if is_last := len(following) < count:
            rows.texts.extend(following)
        # What may be the end of the file waits for the next piece.
        stop = end_of_data(rows.cells, range(start, rows.span.stop), layout.columns, is_last)
        if stop > start:
            layout = layout._replace(data=range(start, stop))
            _check_quotes(rows, layout.columns)
            frame, decimal = _read_body(rows, layout, hints)
            hints = hints._replace(decimal=decimal)
            with cells.noting_once(f"rows {start + 1:,} to {stop:,}", noted):
                table = make_table(_full_rows(frame, rows), layout, decimal, is_whole=False)
            yield table
            start = stop
            layout = layout._replace(below_header=start)
        if is_last:
            return
        rows = _Rows(rows.texts[start - rows.first :] + following, separator, start)


def _find_layout(rows: _Rows, hints: Hints, is_whole: bool) -> Layout:
    span = rows.span
    if _gives_shape(rows, is_whole):
        cells.note("left out row 1, which gives the numbers of rows and columns")
        span = span[1:]
    return find_layout(rows.cells, span, hints, rows.separator == SPACES, is_whole)


def _gives_shape(rows: _Rows, is_whole: bool) -> bool:
    """Clustering benchmarks start with a line that gives their rows, over two, and columns."""
    shape = rows.texts[0].split()
    if len(rows.texts) < 2 or shape[1:] != [str(len(rows.cells(1)))] or not shape[0].isdecimal():
        return False
    n_rows = sum(bool(text.strip()) for text in rows.texts[1:])
    return n_rows > 2 and (int(shape[0]) == n_rows if is_whole else int(shape[0]) > n_rows)


def _check_quotes(rows: _Rows, columns: Columns) -> None:
    """A stray quote makes one cell of lines that could each be a row of the table."""
    separator = rows.separator
    for i, row in enumerate(rows.texts, rows.first):
        if "\n" in row and row.count(separator) >= 2 * (columns.width - 1):
            lines = (split(line, separator) for line in row.replace('"', "").split("\n") if line)
            if all(len(line) == columns.width > 1 and not columns.strays(line) for line in lines):
                raise ValueError(f"row {i + 1} opens a quote that it does not close")


def _read_body(rows: _Rows, layout: Layout, hints: Hints) -> tuple[pd.DataFrame, str | None]:
    """The cells and the decimal mark. Columns of plain numbers are parsed; the rest stay text.

    The first rows say how to parse. If the later ones say otherwise, it is done again.
    """
    samples, separator = layout.samples, rows.separator
    as_text = {j for j, sample in samples.items() if are_codes(sample)}
    for column in hints.as_text:
        with contextlib.suppress(ValueError):  # The caller will report it.
            as_text.add(position_of(column, unique_names(layout.header)))
    guess = "," if separator == ";" else "."
    with contextlib.suppress(ValueError):
        guess = decimal_mark(samples.values(), hints, separator) or guess
    frame = _parse(rows, layout, guess, as_text)

    dtypes = frame.dtypes.tolist()
    parsed = {j: sample for j, sample in samples.items() if dtypes[j].kind in "iuf"}
    decimal = decimal_mark([*parsed.values(), *spelt_samples(frame)], hints, separator)
    late_codes = {j for j in parsed if _lost_zeros(frame, j, parsed[j], rows)}
    if late_codes or decimal not in (None, guess):
        frame = _parse(rows, layout, decimal or guess, as_text | late_codes)
    return frame, decimal


def _lost_zeros(frame: pd.DataFrame, j: int, sample: Row, rows: _Rows) -> bool:
    """Codes are equally long, so if any has a leading zero, the least of them does."""
    shortest = min((len(text) for text in sample if text), default=0)
    if not ("".join(sample).isdigit() and shortest > 1 and frame[j].min() < 10 ** (shortest - 1)):
        return False
    return are_codes(rows.cells(frame[j].idxmin())[j : j + 1])


def _parse(rows: _Rows, layout: Layout, decimal: str, as_text: set[int]) -> pd.DataFrame:
    width, first = len(layout.header), layout.data.start
    if (n_cells := len(rows.cells(first))) > width + 1:
        raise _wrong_width(first, n_cells, width)  # pandas would cut it short, unlike a later row.
    try:
        frame = pd.read_csv(
            io.BytesIO(rows.text(layout.data).encode()),
            sep=r"\s+" if rows.separator == SPACES else rows.separator,
            decimal=decimal,
            names=range(width + 1),  # One to spare, to catch a row that is too long.
            index_col=False,
            dtype=dict.fromkeys(as_text, str),
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        if found := re.search(r"line (\d+), saw (\d+)", str(error)):
            raise _wrong_width(layout.data[int(found[1]) - 1], int(found[2]), width) from error
        if found := re.search(r"inside string starting at row (\d+)", str(error)):
            row = layout.data[int(found[1])] + 1
            raise ValueError(f"row {row} opens a quote that it does not close") from error
        raise
    if len(frame) != len(layout.data):
        raise ValueError("its quotes do not pair up, so its rows cannot be told apart")
    return frame.set_axis(layout.data)


def _full_rows(frame: pd.DataFrame, rows: _Rows) -> pd.DataFrame:
    """Without the empty rows. A cell too many or too few would shift a row's values."""
    width = frame.shape[1] - 1
    if (i := frame.pop(width).first_valid_index()) is not None:
        raise ValueError(f"row {i + 1} has more cells than the table's {width} columns")
    ends_empty = frame[width - 1].isna()
    is_last_used = not ends_empty.all()
    empty = []
    for i in frame.index[ends_empty].tolist():
        if not any(row := rows.cells(i)):
            empty.append(i)
        elif len(row) < width and is_last_used:
            raise _wrong_width(i, len(row), width)
    return frame.drop(index=empty) if empty else frame


def _wrong_width(i: int, n_cells: int, width: int) -> ValueError:
    return ValueError(f"row {i + 1} has {n_cells} cells, but the table has {width} columns")
