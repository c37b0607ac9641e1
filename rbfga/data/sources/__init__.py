"""Rows that need not fit in memory: a mapped array, a Parquet file or a Dask collection."""

from .files import LocalSource, open_file
from .opening import as_source, is_lazy
from .rows import SourceRows, as_batch
from .sampling import draw, even_chances, uniform_sample
from .source import Chunk, Source

__all__ = [
    "Chunk",
    "LocalSource",
    "Source",
    "SourceRows",
    "as_batch",
    "as_source",
    "draw",
    "even_chances",
    "is_lazy",
    "open_file",
    "uniform_sample",
]
