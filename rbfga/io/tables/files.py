"""Reading and writing tables.

The reader keeps three promises. Every row is data, or a note names it, or the file is refused.
A column's values depend on no other column, except that columns of numbers share a decimal mark.
`Table.aligned` lines outputs up with the file's rows.
"""

import contextlib
import gzip
import zipfile
import zlib
from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

import chardet
import numpy as np
import pandas as pd

from rbfga._utils.extras import require
from rbfga._utils.files import PathLike
from rbfga._utils.memory import check_memory
from rbfga.data import cells
from rbfga.data.numbers import spelt_samples
from rbfga.data.table import Table

from .delimited import read_delimited
from .header import Hints
from .layout import decimal_mark
from .workbook import read_workbook

MAX_TEXT_BYTES = 2**31
_MEMORY_PER_BYTE = 8
_UNICODE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_WINDOWS = ["cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp932", "cp949", "gb18030"]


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
    usual_decimal: str | None = None,
    known_words: Collection[str] = (),
) -> Table:
    """Read delimited text, xlsx, Parquet or .npy, and warn of each row that is left out.

    `expected` names help to find the header. So do the names or positions `as_text`, whose
    columns keep their spelling. `usual_decimal` settles only what the file leaves ambiguous.
    A row whose words are all `known_words` is data.
    """
    suffix = Path(path).suffix.lower()
    hints = Hints(header, decimal, expected, as_text, usual_decimal, known_words)
    with blaming(path):
        if suffix in (".parquet", ".pq", ".npy"):
            table = Table.of(_read_array(path) if suffix == ".npy" else _read_parquet(path))
            table = replace(table, decimal=decimal_mark(spelt_samples(table.frame), hints))
        elif suffix in (".xlsx", ".xlsm"):
            _check_unpacked_size(path)
            table = read_workbook(path, sheet, hints)
        else:
            table = read_delimited(_decode(_read_bytes(path), encoding), hints)
        if table.frame.empty:
            raise ValueError("it holds no rows of data")
        return replace(table, is_from_file=True)


def write_csv(frame: pd.DataFrame, separator: str = ",") -> str:
    """As CSV in which text stays text."""
    frame = frame.set_axis([cells.inert(name) for name in frame.columns], axis=1)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biuf":
            frame.isetitem(position, np.array([*map(cells.inert, frame.iloc[:, position])], object))
    # With both marks as the line end, a cell that holds either is quoted.
    return str(frame.to_csv(sep=separator, index=False, lineterminator="\r\n")).replace(
        "\r\n", "\n"
    )


def _read_parquet(path: PathLike) -> pd.DataFrame:
    require("pyarrow", "parquet")
    with Path(path).open("rb") as file:
        about = require("pyarrow.parquet", "parquet").read_metadata(file)
        check_memory("it", 24 * about.num_rows * about.num_columns)
        frame = pd.read_parquet(file)
    frame = frame.reset_index([name for name in frame.index.names if name not in (None, *frame)])
    for name in frame.columns[frame.dtypes == np.dtype(object)]:
        if not frame[name].map(pd.api.types.is_scalar).all():
            cells.note(f"left out {name!r}: the cells are lists")
            del frame[name]
    return frame


def _read_array(path: PathLike) -> np.ndarray:
    array = np.lib.format.open_memmap(path, mode="r")
    if array.ndim not in (1, 2):
        raise ValueError(f"the array must have rows and columns, not the shape {array.shape}")
    check_memory("it", 24 * array.size)
    return np.array(array)


def _check_size(n_bytes: int) -> None:
    if n_bytes > MAX_TEXT_BYTES:
        raise ValueError(f"it holds over {MAX_TEXT_BYTES >> 30} GiB of text: use Parquet or .npy")
    check_memory("it", _MEMORY_PER_BYTE * n_bytes)


def _check_unpacked_size(path: PathLike) -> None:
    try:
        with zipfile.ZipFile(path) as archive:
            _check_size(sum(member.file_size for member in archive.infolist()))
    except zipfile.BadZipFile as error:
        raise ValueError("it is not an xlsx workbook, or is damaged") from error


def _read_bytes(path: PathLike) -> bytes:
    _check_size(Path(path).stat().st_size)
    if Path(path).suffix.lower() != ".gz":
        return Path(path).read_bytes()
    try:
        with gzip.open(path) as file:
            data = file.read(MAX_TEXT_BYTES + 1)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError("it is not a gzip file, or is damaged") from error
    _check_size(len(data))
    return data


def _decode(data: bytes, given: str | None) -> str:
    data = data.removesuffix(b"\x1a")  # DOS ended files so.
    encoding = (
        given
        or chardet.detect(data, max_bytes=len(data) + 1, include_encodings=_UNICODE + _WINDOWS)[
            "encoding"
        ]
    )
    try:
        text = data.decode(encoding) if encoding else "\0"
    except LookupError as error:
        raise ValueError(f"there is no encoding {encoding!r}") from error
    if "\0" in text:
        raise ValueError("it is not text, xlsx, Parquet or .npy; for other text, give --encoding")
    if not given and str(encoding).lower() not in _UNICODE:
        cells.note(f"read the text as {encoding}; --encoding chooses another")
    return text.removeprefix("\ufeff")
