"""Reading a sheet of a workbook. Its cells keep their types."""

import re
from typing import Any

import pandas as pd

from rbfga._utils.extras import require
from rbfga._utils.files import PathLike
from rbfga._utils.memory import check_memory
from rbfga.data import cells
from rbfga.data.kinds import form
from rbfga.data.numbers import spelt_samples
from rbfga.data.table import Table

from .header import Hints
from .layout import decimal_mark, find_layout, make_table

_NOTES = re.compile(r"read.?me|notes?|info|about|legend|instructions", re.IGNORECASE)


def read_workbook(path: PathLike, name: str | None, hints: Hints) -> Table:
    calamine = require("python_calamine", "xlsx")
    try:
        with calamine.CalamineWorkbook.from_path(path) as book:
            rows = _rows(book, name or _choose_sheet(book))
    except calamine.WorksheetNotFound as error:
        sheets = cells.listing(book.sheet_names)
        raise ValueError(f"there is no sheet {name!r}; the sheets are {sheets}") from error
    except calamine.CalamineError as error:
        raise ValueError(f"it is not an xlsx workbook, or is damaged: {error}") from error
    layout = find_layout(lambda i: list(map(cells.spell, rows[i])), range(len(rows)), hints)
    values = [list(map(_value, rows[i])) for i in layout.data]
    frame = pd.DataFrame(values, layout.data, range(len(layout.header)), dtype=object)
    frame = frame.dropna(how="all").infer_objects()
    return make_table(frame, layout, decimal_mark(spelt_samples(frame), hints))


def _choose_sheet(book: Any) -> str:
    """The first that looks like a table."""

    def merit(about: Any) -> tuple[bool, ...]:
        rows = _rows(book, about.name)[: cells.SAMPLE]
        forms = [{form(cells.spell(cell)) for cell in row} - {"empty"} for row in rows]
        n_rows, n_numeric = sum(map(bool, forms)), sum("number" in row for row in forms)
        is_shown = about.visible == type(about.visible).Visible
        return n_rows > 1, is_shown, not _NOTES.fullmatch(about.name), 2 * n_numeric >= n_rows

    sheets = [about for about in book.sheets_metadata if about.typ == type(about.typ).WorkSheet]
    name = (sheets[0] if len(sheets) == 1 else max(sheets, key=merit)).name
    if len(sheets) > 1:
        cells.note(f"read the sheet {name!r}; --sheet chooses another")
    return str(name)


def _rows(book: Any, name: str) -> list[list[Any]]:
    """From row 1 and the first column in use. A merged cell fills the cells that it covers."""
    sheet = book.get_sheet_by_name(name, load_merged_cells=True)
    check_memory("it", 100 * (sheet.total_height + 1) * (sheet.total_width + 1))
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, right) in sheet.merged_cell_ranges:
        for row in rows[top : bottom + 1]:
            row[left : right + 1] = rows[top][left : left + 1] * len(row[left : right + 1])
    return [row[sheet.start[1] :] for row in rows]


def _value(cell: Any) -> Any:
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 2**53:
        return int(cell)
    return None if isinstance(cell, str) and not cell.strip() else cell
