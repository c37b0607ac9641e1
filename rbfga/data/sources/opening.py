"""Telling the rows that are worked on in chunks from those in memory."""

import os
from typing import Any

import numpy as np

from .files import CHUNK_CELLS, ArraySource, open_file
from .source import Source


def is_lazy(X: Any) -> bool:
    """Whether it is a Dask collection."""
    return hasattr(type(X), "__dask_graph__")


def as_source(X: Any, client: Any = None) -> Source | None:
    """None for rows in memory, and for a mapped array that is no larger than a chunk."""
    if type(X) is np.ndarray:
        return None
    if isinstance(X, Source):
        return X
    if isinstance(X, np.memmap):
        return ArraySource(X) if X.size > CHUNK_CELLS else None
    if isinstance(X, str | os.PathLike):
        if (source := open_file(X)) is None:
            raise ValueError(f"a file as X must be Parquet or .npy, not {str(X)!r}")
        return source
    if is_lazy(X):
        from .dask import DaskSource

        return DaskSource(X, client)
    return None
