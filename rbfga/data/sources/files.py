"""Sources on this machine, which read one chunk at a time."""

import contextlib
import functools
import mmap
import tempfile
from abc import abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, Any, TypeVar

import numpy as np
import pandas as pd

from rbfga._utils.extras import require
from rbfga._utils.files import PathLike
from rbfga._utils.memory import check_memory, free_memory
from rbfga.data import cells
from rbfga.data.table import Table
from rbfga.kernels import Array

from .source import Chunk, Source, run_job

T = TypeVar("T")

CHUNK_CELLS = 2**20
MOST_CELLS_AT_ONCE = 2**27
BYTES_PER_CELL = 24  # What a fit takes, with all its rows in memory.
_MOST_RESULT_BYTES = 2**25  # A larger result lies in a temporary file.
_MOST_ROWS_WITH_TEXT = 2**14  # A cell of text may be long, however small the file.
_READ_BYTES = 2**16  # Without a size for its reads, pyarrow takes in a whole row group.


class LocalSource(Source):
    _y: Array | None = None
    _weights: Array | None = None

    @abstractmethod
    def _whole(self) -> Any:
        """A frame or an array."""

    @abstractmethod
    def _parts(self, n_rows: int) -> Iterator[Any]:
        """Frames or arrays of up to that many rows."""

    @property
    def fits_in_memory(self) -> bool:
        n_cells = self.n_rows * self.n_columns
        if n_cells <= CHUNK_CELLS:
            return True
        return n_cells <= MOST_CELLS_AT_ONCE and 2 * BYTES_PER_CELL * n_cells <= free_memory()

    def read(self) -> Chunk:
        """All rows at once."""
        check_memory("it", BYTES_PER_CELL * self.n_rows * self.n_columns)
        whole = Chunk.of(self._whole(), self._y, self._weights, 0)
        return functools.reduce(lambda chunk, step: step(chunk), self._steps, whole)

    def map(self, job: Callable[[Chunk], T], n_results: int = 0) -> Iterator[T]:
        """The chunks are shorter if each row has more results than it has columns."""
        first = 0
        for X in self._parts(max(1, CHUNK_CELLS // max(self.n_columns, n_results))):
            rows = slice(first, first + len(X))
            y, weights = (a if a is None else _read(a, rows) for a in (self._y, self._weights))
            chunk = Chunk.of(X, y, weights, first)
            if (result := run_job(job, self._steps, self.noted, chunk)) is not None:
                yield result
            first = rows.stop

    def rowwise(self, job: Callable[[Chunk], Array], like: Array) -> Array:
        shape, parts = (self.n_rows, *like.shape[1:]), self.map(job, like[:1].size)
        if self.n_rows * like[:1].nbytes <= _MOST_RESULT_BYTES or like.dtype.hasobject:
            return np.concatenate(list(parts))
        with tempfile.TemporaryFile() as file:  # The mapping keeps it for as long as it is needed.
            for part in parts:
                file.write(np.ascontiguousarray(part, like.dtype).data)
            file.flush()
            return np.memmap(file, like.dtype, "r+", shape=shape)

    def _attach(self, y: Any, weights: Any) -> None:
        self._y, self._weights = (a if a is None else np.asanyarray(a) for a in (y, weights))
        for name, values in {"y": self._y, "sample_weight": self._weights}.items():
            if values is not None:
                self._check_length(name, len(np.atleast_1d(values)))


class ArraySource(LocalSource):
    """With `as_tables`, the chunks are tables, as the command wants them."""

    def __init__(self, array: Array, as_tables: bool = False) -> None:
        if array.ndim != 2 or not array.size:
            raise ValueError(f"the array must have rows and columns, not the shape {array.shape}")
        if array.dtype.names:
            raise ValueError("the array must hold plain numbers, not records with named fields")
        super().__init__(array.shape[1])
        self.array, self.n_rows, self._as_tables = array, len(array), as_tables

    def _whole(self) -> Any:
        return next(self._parts(self.n_rows))

    def _parts(self, n_rows: int) -> Iterator[Any]:
        for first in range(0, self.n_rows, n_rows):
            part = _read(self.array, slice(first, first + n_rows))
            yield pd.DataFrame(part, copy=False) if self._as_tables else part


class ParquetSource(LocalSource):
    def __init__(self, path: PathLike) -> None:
        if Path(path).is_dir():
            raise ValueError(f"{path} is a folder: open it with dask.dataframe.read_parquet")
        with Path(path).open("rb") as file:
            about = require("pyarrow.parquet", "parquet").read_metadata(file)
        super().__init__(about.num_columns)
        self._path, self.n_rows = Path(path), about.num_rows
        if not (self.n_rows and self.n_columns):
            raise ValueError("it holds no rows of data")

    @contextlib.contextmanager
    def _opened(self) -> Iterator[IO[bytes]]:
        with self._path.open("rb") as file:
            try:
                yield file
            except OSError as error:  # pyarrow's errors do not name the file.
                raise ValueError(f"the Parquet file cannot be read: {error}") from error

    def _whole(self) -> Any:
        with self._opened() as file:
            return _cleaned(pd.read_parquet(file))

    def _parts(self, n_rows: int) -> Iterator[Any]:
        parquet = require("pyarrow.parquet", "parquet")
        with self._opened() as stream:
            file = parquet.ParquetFile(stream, buffer_size=_READ_BYTES, pre_buffer=False)
            if any(column.physical_type == "BYTE_ARRAY" for column in file.schema):
                n_rows = min(n_rows, _MOST_ROWS_WITH_TEXT)
            index, first = _range_index(file.schema_arrow.pandas_metadata), 0
            for group in range(file.num_row_groups):  # Over all at once, it would keep each read.
                for batch in file.iter_batches(n_rows, [group], use_threads=False):
                    frame = batch.to_pandas(use_threads=False)
                    if len(index) == self.n_rows:
                        frame.index, first = index[first : first + len(frame)], first + len(frame)
                    with cells.noting_once("some rows", self.noted):
                        frame = _cleaned(frame)
                    yield frame


def _range_index(metadata: dict[str, Any] | None) -> pd.RangeIndex:
    """pandas stores such an index by its ends alone, so that no part of the file has it."""
    for index in (metadata or {}).get("index_columns", []):
        if isinstance(index, dict):
            return pd.RangeIndex(index["start"], index["stop"], index["step"], name=index["name"])
    return pd.RangeIndex(0)


def _cleaned(frame: pd.DataFrame) -> pd.DataFrame:
    """A frame from a Parquet file, with its named index as columns, and without lists."""
    if names := [name for name in frame.index.names if name not in (None, *frame)]:
        frame = frame.reset_index(names)
    for name in frame.columns[frame.dtypes == np.dtype(object)]:
        if not frame[name].map(pd.api.types.is_scalar).all():
            cells.note(f"left out {name!r}: the cells are lists")
            del frame[name]
    return frame


def open_file(path: PathLike, as_tables: bool = False) -> LocalSource | None:
    """None, unless it is a Parquet or .npy file."""
    suffix = Path(path).suffix.lower()
    if suffix in (".parquet", ".pq"):
        return ParquetSource(path).then(_from_file)
    if suffix == ".npy":
        array = np.lib.format.open_memmap(path, mode="r")
        source = ArraySource(array[:, None] if array.ndim == 1 else array, as_tables)
        return source.then(_from_file) if as_tables else source
    return None


def _from_file(chunk: Chunk) -> Chunk:
    table: Table = chunk.X
    return chunk._replace(X=replace(table, is_from_file=True))


def _read(array: Array, rows: slice) -> Array:
    """A copy. The mapped pages are given back, or they would count as this process's memory."""
    part = np.array(
        array[rows], array.dtype.newbyteorder("="), order="C", subok=np.ma.isMaskedArray(array)
    )
    # A copy-on-write mapping would lose the user's changes.
    if isinstance(array, np.memmap) and array.mode in ("r", "r+", "w+"):
        mapping: Any = array
        while isinstance(mapping, np.ndarray):
            mapping = mapping.base
        if hasattr(mapping, "madvise"):  # Windows has none.
            mapping.madvise(mmap.MADV_DONTNEED)
    return part
