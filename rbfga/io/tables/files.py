"""Reading and writing tables."""

import contextlib
import gzip
import re
import warnings
import zipfile
import zlib
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np
import pandas as pd

from rbfga._utils.extras import require
from rbfga._utils.files import PathLike
from rbfga._utils.memory import check_memory
from rbfga.data import cells
from rbfga.data.table import Table

from .delimited import parse
from .layout import Hints

MAX_TEXT_BYTES = 2**31
_MEMORY_PER_BYTE = 8
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252", "latin_1"]


@contextlib.contextmanager
def blaming(path: PathLike) -> Iterator[None]:
    """Name the file in the errors of a block."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from error


def read_table(
    path: PathLike,
    *,
    header: bool | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    expected: Collection[str] = (),
    as_text: Collection[str] = (),
) -> Table:
    """Read delimited text, xlsx, Parquet or .npy.

    `expected` names help to find the header. The columns `as_text` keep their spelling.
    """
    suffix = Path(path).suffix.lower()
    with blaming(path):
        if suffix in (".parquet", ".pq"):
            table = _read_parquet(path)
        elif suffix == ".npy":
            table = _read_array(path)
        else:
            text = (
                _sheet_as_text(path, sheet)
                if suffix in (".xlsx", ".xlsm")
                else _decode(path, encoding)
            )
            table = Table(*parse(text, Hints(header, decimal, as_text, expected)))
        if table.frame.empty:
            raise ValueError("it holds no rows of data")
        return table


def write_csv(frame: pd.DataFrame) -> str:
    """As CSV in which text stays text."""
    frame = frame.set_axis([cells.inert(name) for name in frame.columns], axis=1)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biuf":
            frame.isetitem(position, frame.iloc[:, position].map(cells.inert))
    # With both marks as the line end, a cell that holds either is quoted.
    return str(frame.to_csv(index=False, lineterminator="\r\n")).replace("\r\n", "\n")


def _read_parquet(path: PathLike) -> Table:
    require("pyarrow", "parquet")
    with Path(path).open("rb") as file:
        about = require("pyarrow.parquet", "parquet").read_metadata(file)
        check_memory("it", 24 * about.num_rows * about.num_columns)
        frame = pd.read_parquet(file)
    nested = [
        name
        for name in frame.columns[frame.dtypes == np.dtype(object)]
        if not frame[name].map(pd.api.types.is_scalar).all()
    ]
    if nested:
        warnings.warn(f"left out {', '.join(map(repr, nested))}: the cells are lists", stacklevel=1)
    return Table.of(frame.drop(columns=nested))


def _read_array(path: PathLike) -> Table:
    array = np.lib.format.open_memmap(path, mode="r")
    if array.ndim not in (1, 2):
        raise ValueError(f"the array must have rows and columns, not the shape {array.shape}")
    check_memory("it", 24 * array.size)
    return Table.of(np.array(array))


def _sheet_as_text(path: PathLike, sheet: str | None) -> str:
    require("openpyxl", "xlsx")
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(sum(member.file_size for member in archive.infolist()))
        with pd.ExcelFile(path, engine="openpyxl") as book:
            for name in book.sheet_names if sheet is None else [sheet]:
                frame = pd.read_excel(book, name, header=None, dtype=object, na_filter=False)
                if len(frame) > 1:
                    break
    except (zipfile.BadZipFile, KeyError) as error:
        raise ValueError("it is not an xlsx workbook, or is damaged") from error
    if len(book.sheet_names) > 1 and sheet is None:
        warnings.warn(f"read the sheet {name!r}; --sheet chooses another", stacklevel=1)
    return str(frame.map(_unmistakable).to_csv(index=False, header=False))


def _unmistakable(cell: Any) -> Any:
    """A number with three decimals gets a fourth, so that they cannot pass for thousands."""
    return f"{cell}0" if isinstance(cell, float) and re.search(r"\.\d{3}$", str(cell)) else cell


def _check_size(n_bytes: int) -> None:
    if n_bytes > MAX_TEXT_BYTES:
        raise ValueError(f"it holds over {MAX_TEXT_BYTES >> 30} GiB of text: use Parquet or .npy")
    check_memory("it", _MEMORY_PER_BYTE * n_bytes)


def _decode(path: PathLike, encoding: str | None) -> str:
    _check_size(Path(path).stat().st_size)
    if Path(path).suffix.lower() == ".gz":
        try:
            with gzip.open(path) as file:
                data = file.read(MAX_TEXT_BYTES + 1)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError("it is not a gzip file, or is damaged") from error
        _check_size(len(data))
    else:
        data = Path(path).read_bytes()
    readings = charset_normalizer.from_bytes(
        data, threshold=1, cp_isolation=[encoding] if encoding else _ENCODINGS
    )
    # Text that is valid UTF-8 is UTF-8, however odd its symbols look.
    text = str(min(readings, key=lambda reading: reading.encoding != "utf_8", default="\0"))
    if "\0" in text:
        raise ValueError("it is not text, xlsx, Parquet or .npy; for other text, give --encoding")
    return text
