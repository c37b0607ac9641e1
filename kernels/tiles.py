"""The tiled layout of samples: (tile, column, lane), so that a column of a tile is one vector.

A kernel then handles a whole tile of samples with each operation, however few columns there are.
"""

import math

import numpy as np
from numpy.typing import DTypeLike

from . import Array
from .jit import inline, parallel, serial
from .simd import CACHE_LINE, VECTOR_BYTES, lanes

_FINITE_PART = 2**18


def as_rows(values: Array) -> Array:
    """A read-only C-ordered view, so that one compiled kernel serves every caller's array."""
    rows = np.ascontiguousarray(values).view()
    rows.flags.writeable = False
    return rows


@serial
def scratch(count: int, like: Array) -> Array:
    """Room for `count` vectors of `like`'s dtype, (count, lanes), starting on a cache line."""
    width = VECTOR_BYTES // like.itemsize
    room = np.empty((count + 1) * width, like.dtype)
    first = (CACHE_LINE - np.int64(room.ctypes.data) % CACHE_LINE) // like.itemsize
    return room[first : first + count * width].reshape(count, width)


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """`scratch` of any shape (..., lanes). NumPy's own arrays may get the system's huge pages."""
    n_bytes = math.prod(shape) * np.dtype(dtype).itemsize
    room = np.empty(n_bytes + CACHE_LINE, np.uint8)
    first = -room.ctypes.data % CACHE_LINE
    return room[first : first + n_bytes].view(dtype).reshape(shape)


@inline
def load_tile(rows: Array, tile: int, out: Array) -> None:
    """Transpose one tile of `rows` into `out` (columns, lanes), repeating the last row to fill."""
    width = out.shape[1]
    for lane in range(width):
        row = rows[min(tile * width + lane, len(rows) - 1)]
        for column in range(len(row)):
            out[column, lane] = row[column]


@inline
def store_tile(values: Array, tile: int, rows: Array) -> None:
    """The reverse of `load_tile`."""
    width = values.shape[1]
    for lane in range(min(width, len(rows) - tile * width)):
        for column in range(rows.shape[1]):
            rows[tile * width + lane, column] = values[column, lane]


@serial
def tiled(rows: Array, like: Array) -> Array:
    """Rows (samples, columns) as tiles (tiles, columns, lanes) of `like`'s dtype."""
    width, n_columns = VECTOR_BYTES // like.itemsize, rows.shape[1]
    n_tiles = -(-len(rows) // width)
    tiles = scratch(n_tiles * n_columns, like).reshape(n_tiles, n_columns, width)
    for tile in range(n_tiles):
        load_tile(rows, tile, tiles[tile])
    return tiles


def tile_rows(rows: Array, dtype: DTypeLike) -> Array:
    """`tiled`, for any array."""
    return tiled(np.require(rows, np.float64, ["C", "W"]), np.empty((0, 0, 0), dtype))


def tile_weights(weights: Array, dtype: DTypeLike) -> Array:
    """Sample weights as (tiles, lanes). The lanes past the last sample weigh nothing."""
    tiles = np.zeros((-(-len(weights) // lanes(dtype)), lanes(dtype)), dtype)
    tiles.reshape(-1)[: len(weights)] = weights
    return tiles


def untile(tiles: Array, n_rows: int | None = None) -> Array:
    """Tiles (tiles, columns, lanes) as rows again."""
    return tiles.transpose(0, 2, 1).reshape(-1, tiles.shape[1])[:n_rows]


def all_finite(values: Array) -> bool:
    """Whether a C-ordered array is free of NaN and infinity. NumPy would use one thread."""
    if values.size <= _FINITE_PART:
        return bool(np.isfinite(values).all())
    counts = np.zeros(-(-values.size // _FINITE_PART), np.int64)
    _count_not_finite(len(counts), as_rows(values).reshape(-1), counts)
    return not counts.any()


@parallel
def _count_not_finite(start: int, stop: int, values: Array, counts: Array) -> None:
    for part in range(start, stop):
        some, count = values[part * _FINITE_PART : (part + 1) * _FINITE_PART], np.int32(0)
        for k in range(len(some)):
            count = np.int32(count + (some[k] - some[k] != 0))
        counts[part] = count


@serial
def column_ranges(rows: Array) -> Array:
    """The least and greatest value of each column, (2, columns). NumPy is slow on few columns."""
    ranges = np.empty((2, rows.shape[1]))
    for column in range(rows.shape[1]):
        ranges[0, column] = ranges[1, column] = rows[0, column]
    for row in rows:
        for column in range(len(row)):
            ranges[0, column] = min(ranges[0, column], row[column])
            ranges[1, column] = max(ranges[1, column], row[column])
    return ranges
