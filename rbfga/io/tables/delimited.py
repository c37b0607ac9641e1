"""Reading delimited text: pandas parses the rows that the layout finds to be data."""

import contextlib
import io
import re

import pandas as pd

from rbfga.data import cells
from rbfga.data.kinds import are_codes
from rbfga.data.names import position_of, unique_names
from rbfga.data.numbers import spelt_samples
from rbfga.data.table import Table

from .columns import Columns, Row
from .header import Hints
from .layout import Layout, decimal_mark, find_layout, make_table
from .separators import SPACES, find_separator, records, split


def read_delimited(text: str, hints: Hints) -> Table:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    lines = text.split("\n")
    separator = find_separator(lines, hints.decimal)
    rows = list(records(lines, separator)) if '"' in text else lines
    span = range(len(rows))
    if _gives_shape(rows, separator):
        cells.note("left out row 1, which gives the numbers of rows and columns")
        span = span[1:]
    layout = find_layout(lambda i: split(rows[i], separator), span, hints, separator == SPACES)
    if len(rows) < len(lines):
        _check_quotes(rows, separator, layout.columns)
    frame, decimal = _read_body(rows, separator, layout, hints)
    return make_table(_full_rows(frame, rows, separator), layout, decimal)


def _gives_shape(rows: list[str], separator: str) -> bool:
    """Clustering benchmarks start with a line that gives their rows, over two, and columns."""
    shape = rows[0].split()
    if len(rows) < 2 or shape[1:] != [str(len(split(rows[1], separator)))]:
        return False
    n_rows = sum(bool(row.strip()) for row in rows[1:])
    return n_rows > 2 and shape[0] == str(n_rows)


def _check_quotes(rows: list[str], separator: str, columns: Columns) -> None:
    """A stray quote makes one cell of lines that could each be a row of the table."""
    for i, row in enumerate(rows):
        if "\n" in row and row.count(separator) >= 2 * (columns.width - 1):
            lines = (split(line, separator) for line in row.replace('"', "").split("\n") if line)
            if all(len(line) == columns.width > 1 and not columns.strays(line) for line in lines):
                raise ValueError(f"row {i + 1} opens a quote that it does not close")


def _read_body(
    rows: list[str], separator: str, layout: Layout, hints: Hints
) -> tuple[pd.DataFrame, str | None]:
    """The cells and the decimal mark. Columns of plain numbers are parsed; the rest stay text.

    The first rows say how to parse. If the later ones say otherwise, it is done again.
    """
    samples = layout.samples
    as_text = {j for j, sample in samples.items() if are_codes(sample)}
    for column in hints.as_text:
        with contextlib.suppress(ValueError):  # The caller will report it.
            as_text.add(position_of(column, unique_names(layout.header)))
    guess = "," if separator == ";" else "."
    with contextlib.suppress(ValueError):
        guess = decimal_mark(samples.values(), hints, separator) or guess
    frame = _parse(rows, separator, layout, guess, as_text)

    dtypes = frame.dtypes.tolist()
    parsed = {j: sample for j, sample in samples.items() if dtypes[j].kind in "iuf"}
    decimal = decimal_mark([*parsed.values(), *spelt_samples(frame)], hints, separator)
    late_codes = {j for j in parsed if _lost_zeros(frame, j, parsed[j], rows, separator)}
    if late_codes or decimal not in (None, guess):
        frame = _parse(rows, separator, layout, decimal or guess, as_text | late_codes)
    return frame, decimal


def _lost_zeros(frame: pd.DataFrame, j: int, sample: Row, rows: list[str], separator: str) -> bool:
    """Codes are equally long, so if any has a leading zero, the least of them does."""
    shortest = min((len(text) for text in sample if text), default=0)
    if not ("".join(sample).isdigit() and shortest > 1 and frame[j].min() < 10 ** (shortest - 1)):
        return False
    return are_codes(split(rows[frame[j].idxmin()], separator)[j : j + 1])


def _parse(
    rows: list[str], separator: str, layout: Layout, decimal: str, as_text: set[int]
) -> pd.DataFrame:
    width, first = len(layout.header), layout.data.start
    if (n_cells := len(split(rows[first], separator))) > width + 1:
        raise _wrong_width(first, n_cells, width)  # pandas would cut it short, unlike a later row.
    try:
        frame = pd.read_csv(
            io.BytesIO("\n".join(rows[first : layout.data.stop]).encode()),
            sep=r"\s+" if separator == SPACES else separator,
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


def _full_rows(frame: pd.DataFrame, rows: list[str], separator: str) -> pd.DataFrame:
    """Without the empty rows. A cell too many or too few would shift a row's values."""
    width = frame.shape[1] - 1
    if (i := frame.pop(width).first_valid_index()) is not None:
        raise ValueError(f"row {i + 1} has more cells than the table's {width} columns")
    ends_empty = frame[width - 1].isna()
    is_last_used = not ends_empty.all()
    empty = []
    for i in frame.index[ends_empty].tolist():
        if not any(row := split(rows[i], separator)):
            empty.append(i)
        elif len(row) < width and is_last_used:
            raise _wrong_width(i, len(row), width)
    return frame.drop(index=empty) if empty else frame


def _wrong_width(i: int, n_cells: int, width: int) -> ValueError:
    return ValueError(f"row {i + 1} has {n_cells} cells, but the table has {width} columns")
