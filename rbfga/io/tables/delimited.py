"""Parsing delimited text, once `layout` has found the table in it."""

import contextlib
import csv
import io
import itertools
import re
import warnings

import numpy as np
import pandas as pd

from rbfga.data import cells
from rbfga.data.names import position_of, unique_names

from .layout import WHITESPACE, Hints, Layout, find_layout, is_remark, split

_LINES_TO_JUDGE = 200
_TOTALS = ("total", "totals", "grand total")


def parse(text: str, hints: Hints) -> tuple[pd.DataFrame, bool, str]:
    """The cells, whether a header named them, and the decimal mark."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a").split("\n")
    filled = (number for number, line in enumerate(lines) if line.strip())
    judged = max(itertools.islice(filled, _LINES_TO_JUDGE), default=0) + 1
    try:
        layout = _below_shape_line(lines, find_layout(lines[:judged], hints))
        data = lines[layout.first_line : _end_of_data(lines, layout)]
        decimal = hints.decimal or _decimal_mark(data, layout.separator)
    except csv.Error as error:
        raise ValueError(f"it is not a table: {error}") from error
    given = layout.names or [""] * layout.width
    names, verbatim = unique_names(given), {}
    for column in hints.as_text:
        with contextlib.suppress(ValueError):  # The caller will report it.
            verbatim[position_of(column, names)] = str

    # Blank lines stand in for what lies above, so that pandas counts lines as the file does.
    frame = _read_body("\n" * layout.first_line + "\n".join(data), layout, decimal, verbatim)
    frame.index += 1
    is_empty = frame.isna().all(axis=1)
    if layout.width == 1:  # This is how a lone empty cell is written.
        is_empty &= ~frame.index.isin([row for row, line in enumerate(lines, 1) if line == '""'])
    frame = frame[~is_empty]
    _check_widths(frame, lines, layout)
    frame = frame.iloc[:, : layout.width].set_axis(names, axis=1)
    # Separators at the ends of the lines make columns with no name and nothing in them.
    blank = [not given[j] and frame[name].isna().all() for j, name in enumerate(names)]
    if layout.names is None:
        blank[:-1] = [False] * (len(blank) - 1)
    return frame.loc[:, ~np.array(blank)], layout.names is not None, decimal


def _decimal_mark(lines: list[str], separator: str) -> str:
    """Judged on the first lines, and on the first that may have a comma within a cell."""
    sign = '"' if separator == "," else ","
    telling = itertools.islice((line for line in lines if sign in line), _LINES_TO_JUDGE)
    rows = (
        row for line in (*lines[:_LINES_TO_JUDGE], *telling) for _, row in split([line], separator)
    )
    return cells.decimal_mark(itertools.chain.from_iterable(rows), european=separator == ";")


def _read_body(
    text: str, layout: Layout, decimal: str, dtypes: dict[int, type[str]]
) -> pd.DataFrame:
    try:
        return pd.read_csv(
            io.BytesIO(text.encode()),
            sep=r"\s+" if layout.separator == WHITESPACE else layout.separator,
            decimal=decimal,
            names=range(layout.width + 1),  # One to spare, to catch a row that is too long.
            index_col=False,
            dtype=dtypes,
            keep_default_na=False,
            na_values=[""],
            skip_blank_lines=False,
            skipinitialspace=True,
            low_memory=False,
        )
    except pd.errors.ParserError as error:
        found = re.search(r"line (\d+), saw (\d+)", str(error))
        cause = (
            found
            and f"row {found[1]} has {found[2]} cells, but the table has {layout.width} columns"
        )
        raise ValueError(cause or str(error).rpartition("C error: ")[2]) from error


def _check_widths(frame: pd.DataFrame, lines: list[str], layout: Layout) -> None:
    """A row with a cell too many or too few would put its values under the wrong names."""
    if (row := frame[layout.width].first_valid_index()) is not None:
        raise ValueError(f"row {row} has more cells than the table's {layout.width} columns")
    ends_empty = frame[layout.width - 1].isna()
    for row in [] if ends_empty.all() else frame.index[ends_empty]:
        for _, found in split([lines[row - 1]], layout.separator):
            if len(found) < layout.width and '"' not in lines[row - 1]:
                raise ValueError(
                    f"row {row} has {len(found)} cells, but the table has {layout.width} columns"
                )


def _below_shape_line(lines: list[str], layout: Layout) -> Layout:
    """Clustering benchmarks start with a line that gives their rows and columns."""
    first = lines[0].split()
    if len(first) == 2 and first[1] == str(layout.width) and layout.first_line == 0:
        n_rows = sum(bool(line.strip()) for line in lines[1:])
        if first[0] == str(n_rows):
            warnings.warn("took the first line for the numbers of rows and columns", stacklevel=1)
            return layout._replace(first_line=1)
    return layout


def _end_of_data(lines: list[str], layout: Layout) -> int:
    """The index of the first line of the notes and totals below the table."""
    end = len(lines)
    while end > layout.first_line:
        for _, row in split([lines[end - 1]], layout.separator):
            is_total = cells.key(next(filter(None, row))).rstrip(":") in _TOTALS
            is_note = is_remark(row, layout) and not any(map(cells.is_number, row))
            if not (is_total or is_note):
                return end
            warnings.warn(
                f"left out row {end}, below the table: {lines[end - 1][:40]!r}", stacklevel=1
            )
        end -= 1
    return end
