"""Reading delimited text."""

import contextlib
import csv
import io
import itertools
import re
from typing import Any

import numpy as np
import pandas as pd

from rbfga.data import cells
from rbfga.data.names import position_of, unique_names
from rbfga.data.table import Table, text_samples

from .header import Columns, Hints, Row
from .layout import Layout, decimal_mark, find_layout, head, make_table, usual_width

_SPACES = " "
# A row of the file, which goes on over the line ends within a quoted cell.
_RECORD = re.compile(r'((?:[^"\n]++|(?<![^\s;|,])"(?:[^"]++|"")*+"(?![^\s;|,])|")*+)\n')


def read_delimited(text: str, hints: Hints) -> Table:
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    quotes_span_lines = "\n" in "".join(text.split('"')[1::2])
    records = _RECORD.findall(text + "\n") if quotes_span_lines else text.split("\n")
    span = range(len(records))
    sample = [records[i] for i in head(lambda i: [records[i].strip()], span)]
    separator = _separator(sample, hints)

    # Clustering benchmarks start with a line that gives their rows and columns.
    shape = records[0].split()
    is_shape = len(sample) > 3 and shape[1:] == [str(len(_split(sample[1], separator)))]
    if is_shape and shape[0] == str(sum(bool(record.strip()) for record in records[1:])):
        cells.note("left out row 1, which gives the numbers of rows and columns")
        span = span[1:]
    layout = find_layout(lambda i: _split(records[i], separator), span, hints, separator == _SPACES)
    if quotes_span_lines:
        _check_quotes(records, separator, layout.columns)
    frame, decimal = _read_body(records, separator, layout, hints)
    return make_table(_full_rows(frame, records, separator), layout, decimal)


def _read_body(
    records: list[str], separator: str, layout: Layout, hints: Hints
) -> tuple[pd.DataFrame, str | None]:
    """The cells and the decimal mark. Columns of plain numbers are parsed; the rest stay text."""
    first = layout.data.start  # pandas would cut this row short, though it refuses a later one.
    _check_width(first, _split(records[first], separator), len(layout.header), may_be_short=True)
    body = "\n".join(records[first : layout.data.stop]).encode()
    verbatim = {}
    for column in hints.as_text:
        with contextlib.suppress(ValueError):  # The caller will report it.
            verbatim[position_of(column, unique_names(layout.header))] = str

    guess = "," if separator == ";" else "."
    with contextlib.suppress(ValueError):  # Later rows may settle it.
        guess = decimal_mark(layout.columns.samples, hints, separator) or guess
    frame = _parse(body, separator, layout, decimal=guess, dtype=verbatim)
    is_parsed = [dtype.kind in "iuf" for dtype in frame.dtypes]
    samples = [*itertools.compress(layout.columns.samples, is_parsed), *text_samples(frame)]
    decimal = decimal_mark(samples, hints, separator)
    if decimal not in (None, guess):
        frame = _parse(body, separator, layout, decimal=decimal, dtype=verbatim)

    # Whole numbers with leading zeros are codes, which get their spelling back.
    numeric = frame.iloc[: cells.SAMPLE, :-1].select_dtypes("number").fillna(0)
    whole = numeric.columns[~np.modf(numeric.to_numpy(float))[0].any(axis=0)]
    inside = rf'[^\s"{separator}]'
    if len(whole) and re.search(rf"0(?<!{inside}0)\d+(?!{inside})".encode(), body):
        spelt = _parse(body, separator, layout, decimal=guess, dtype=dict.fromkeys(whole, str))
        for j in whole:
            if cells.is_codes(spelt[j]):
                frame[j] = spelt[j]
    return frame, decimal


def _split(record: str, separator: str) -> Row:
    if record == '""':  # This is how a row of one missing value is written.
        return ["?"]
    record = " ".join(record.split()) if separator == _SPACES else record.replace("\n", " ")
    row = record.split(separator)
    if '"' in record:
        with contextlib.suppress(csv.Error):  # A huge cell, as a wrong separator makes.
            row = next(csv.reader([record], delimiter=separator, skipinitialspace=True))
    return [cell.strip() for cell in row]


def _separator(records: list[str], hints: Hints) -> str:
    """The right one gives rows of one width, and leaves the numbers whole."""

    def shares(separator: str) -> tuple[float, float]:
        """Of the rows that have the usual width, and of their cells that are not words."""
        rows = [row for record in records if any(row := _split(record, separator))] or [[""]]
        width = usual_width(rows)
        regular = [row for row in rows if len(row) == width]
        if width == 1:
            return 0, 0
        forms = [cells.form(cell) for row in regular[:50] for cell in row[:20] if cell]
        return len(regular) / len(rows), 1 - forms.count("word") / max(len(forms), 1)

    found = {separator: shares(separator) for separator in "\t;|,"}
    best = max(found, key=lambda separator: found[separator][0] * (1 + found[separator][1]))
    (regular, whole), spaced = found[best], shares(_SPACES)
    if (spaced[0] >= regular and spaced[1] > whole) or (spaced[0] == 1 and not regular):
        best = _SPACES
    elif not regular:
        return "\t"
    first, *rest = [record.strip() for record in records if not record.startswith("#")] or [""]
    has_one_name = len(_split(first, best)) == 1
    are_values = all(cells.form(record) != "word" for record in rest)
    if best != _SPACES:  # The commas may be those of 1,5.
        is_one_column = are_values and (has_one_name or hints.decimal == best)
    elif are_values and len(rest) > 1:  # The spaces may be those of 3 May 2024 or 12 kg.
        is_one_column = has_one_name or "date" in map(cells.form, rest) or _share_a_unit(rest)
    else:  # Or those of Room 12.
        is_one_column = has_one_name and (are_values or spaced[1] <= 0.5)
    return "\t" if is_one_column else best


def _share_a_unit(records: list[str]) -> bool:
    ends = {record.split()[-1] for record in records}
    return len(ends) == 1 and cells.form(ends.pop()) == "word"


def _check_quotes(records: list[str], separator: str, columns: Columns) -> None:
    """A stray quote would make one cell of the rows that follow it."""
    opens = re.compile(rf'(^|{re.escape(separator)}) *"([^"]++|"")*+$')
    for i, record in enumerate(records):
        if "\n" in record:
            rows = [_split(line.replace('"', ""), separator) for line in record.split("\n") if line]
            is_stray = all(
                len(row) == columns.width > 1 and not columns.unlike(row) for row in rows
            )
        else:
            is_stray = record.count('"') % 2 == 1 and bool(opens.search(record))
        if is_stray:
            raise ValueError(f"row {i + 1} opens a quote that it does not close")


def _parse(body: bytes, separator: str, layout: Layout, **options: Any) -> pd.DataFrame:
    width = len(layout.header)
    try:
        frame = pd.read_csv(
            io.BytesIO(body),
            sep=r"\s+" if separator == _SPACES else separator,
            names=range(width + 1),  # One to spare, to catch a row that is too long.
            index_col=False,
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
            **options,
        )
    except pd.errors.ParserError as error:
        if found := re.search(r"line (\d+), saw (\d+)", str(error)):
            _check_width(layout.data[int(found[1]) - 1], ["?"] * int(found[2]), width)
        raise ValueError(str(error).rpartition("C error: ")[2]) from error
    if len(frame) != len(layout.data):
        raise ValueError("its quotes do not pair up, so its rows cannot be told apart")
    return frame.set_axis(layout.data)


def _full_rows(frame: pd.DataFrame, records: list[str], separator: str) -> pd.DataFrame:
    """Without the empty rows. A cell too many or too few would shift a row's values."""
    width = frame.shape[1] - 1
    if (i := frame[width].first_valid_index()) is not None:
        raise ValueError(f"row {i + 1} has more cells than the table's {width} columns")
    ends_empty = frame[width - 1].isna()
    is_unused = ends_empty.all()
    empty = []
    for i in frame.index[ends_empty]:
        if any(row := _split(records[i], separator)):
            _check_width(i, row, width, may_be_short=is_unused)
        else:
            empty.append(i)
    return frame.drop(index=empty, columns=width)


def _check_width(i: int, row: Row, width: int, may_be_short: bool = False) -> None:
    if len(row) > width + 1 or (len(row) < width and not may_be_short):
        raise ValueError(f"row {i + 1} has {len(row)} cells, but the table has {width} columns")
