"""Reading and writing tables.

The reader keeps three promises. Every row is data, or a note names it, or the file is refused.
A column's values depend on no other column, except that columns of numbers share a decimal mark.
`Table.aligned` lines outputs up with the file's rows.
"""

import contextlib
import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import chardet
import numpy as np
import pandas as pd

from rbfga._utils.files import PathLike
from rbfga._utils.memory import check_memory, free_memory
from rbfga.data import cells
from rbfga.data.numbers import spelt_samples
from rbfga.data.sources import Source, open_file
from rbfga.data.table import Table

from .delimited import read_delimited, stream_delimited
from .header import Hints
from .layout import decimal_mark
from .workbook import read_workbook

MAX_TEXT_BYTES = 2**31
MOST_TEXT_AT_ONCE, PIECE_BYTES = 2**26, 2**22  # Where a text can be read in pieces.
_MEMORY_PER_BYTE = 8
_WORKBOOKS = ".xlsx", ".xlsm"
_NOT_TEXT = "it is not text, xlsx, Parquet or .npy; for other text, give --encoding"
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
    path: PathLike, *, sheet: str | None = None, encoding: str | None = None, **hints: Any
) -> Table:
    """Read delimited text, xlsx, Parquet or .npy, and warn of each row that is left out.

    The further arguments are the fields of `Hints`.
    """
    with blaming(path):
        return _read_whole(path, sheet, encoding, Hints(**hints))


def read_pieces(
    path: PathLike, *, sheet: str | None = None, encoding: str | None = None, **hints: Any
) -> Iterator[Table]:
    """As `read_table`, but a large file comes as several tables, one after another."""
    given, is_workbook = Hints(**hints), Path(path).suffix.lower() in _WORKBOOKS
    with blaming(path):
        if source := open_file(path, as_tables=True):
            yield from source.map(lambda chunk: _with_decimal(chunk.X, given))
        elif not is_workbook and _is_long(path):
            yield from _stream_text(path, encoding, given)
        else:
            yield _read_whole(path, sheet, encoding, given)


def read_large(path: PathLike, **hints: Any) -> Source | None:
    """A Parquet or .npy file as a source of tables, if it is too large to be read whole."""
    with blaming(path):
        source = open_file(path, as_tables=True)
    if source is None or source.fits_in_memory:
        return None
    given = Hints(decimal=hints.get("decimal"))
    return source.then(lambda chunk: chunk._replace(X=_with_decimal(chunk.X, given)))


def write_csv(frame: pd.DataFrame, separator: str = ",", header: bool = True) -> str:
    """As CSV in which text stays text."""
    frame = frame.set_axis([cells.inert(name) for name in frame.columns], axis=1)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biuf":
            frame.isetitem(position, np.array([*map(cells.inert, frame.iloc[:, position])], object))
    # With both marks as the line end, a cell that holds either is quoted.
    text: str = frame.to_csv(sep=separator, header=header, index=False, lineterminator="\r\n")
    return text.replace("\r\n", "\n")


def _read_whole(path: PathLike, sheet: str | None, encoding: str | None, hints: Hints) -> Table:
    if source := open_file(path, as_tables=True):
        return _with_decimal(source.read().X, hints)
    if Path(path).suffix.lower() in _WORKBOOKS:
        _check_unpacked_size(path)
        table = read_workbook(path, sheet, hints)
    else:
        table = read_delimited(_decode(_read_bytes(path), encoding), hints)
    if table.frame.empty:
        raise ValueError("it holds no rows of data")
    return replace(table, is_from_file=True)


def _with_decimal(table: Table, hints: Hints) -> Table:
    return replace(table, decimal=decimal_mark(spelt_samples(table.frame), hints))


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


@contextlib.contextmanager
def _open_bytes(path: PathLike) -> Iterator[Any]:
    try:
        with (gzip.open if Path(path).suffix.lower() == ".gz" else open)(path, "rb") as file:
            yield file
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise ValueError("it is not a gzip file, or is damaged") from error


def _read_bytes(path: PathLike) -> bytes:
    _check_size(Path(path).stat().st_size)
    with _open_bytes(path) as file:
        data: bytes = file.read(MAX_TEXT_BYTES + 1 if isinstance(file, gzip.GzipFile) else -1)
    _check_size(len(data))
    return data


def _is_long(path: PathLike) -> bool:
    if not Path(path).is_file():  # A pipe can be read only once.
        return False
    most = max(PIECE_BYTES, min(MOST_TEXT_AT_ONCE, free_memory() // (4 * _MEMORY_PER_BYTE)))
    with _open_bytes(path) as file:
        file.seek(most)
        return bool(file.read(1))


def _stream_text(path: PathLike, given: str | None, hints: Hints) -> Iterator[Table]:
    with _open_bytes(path) as file:
        head = file.read(PIECE_BYTES)
        encoding = _encoding(head, given)
        if encoding.lower() == "ascii":
            encoding = "utf-8"
        _check_text(head.decode(encoding, "ignore"))
        file.seek(0)
        lines = (line.strip("\n\ufeff\x1a") for line in io.TextIOWrapper(file, encoding))
        try:
            for table in stream_delimited(lines, hints, PIECE_BYTES):
                yield replace(table, is_from_file=True)
        except UnicodeDecodeError as error:
            raise ValueError(f"not all of it is {encoding}: give --encoding") from error


def _decode(data: bytes, given: str | None) -> str:
    data = data.removesuffix(b"\x1a")  # DOS ended files so.
    return _check_text(data.decode(_encoding(data, given))).removeprefix("\ufeff")


def _encoding(data: bytes, given: str | None) -> str:
    if given:
        try:
            "".encode(given)
        except LookupError as error:
            raise ValueError(f"there is no encoding {given!r}") from error
        return given
    known = _UNICODE + _WINDOWS
    found = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=known)["encoding"]
    if not found:
        raise ValueError(_NOT_TEXT)
    if found.lower() not in _UNICODE:
        cells.note(f"read the text as {found}; --encoding chooses another")
    return found


def _check_text(text: str) -> str:
    if "\0" in text:
        raise ValueError(_NOT_TEXT)
    return text
