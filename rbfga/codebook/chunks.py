"""The samples, laid out for Hartigan's method."""

from collections.abc import Iterator

import numpy as np
from scipy.spatial import KDTree

from rbfga.data.training import TrainingData
from rbfga.kernels.hartigan import Samples
from rbfga.kernels.simd import lanes
from rbfga.kernels.tiles import tile_rows, tile_weights

# A chunk is a sample to seed on, so it needs some rows for each codeword. A rule of thumb.
_LEAST_ROWS = 2**14
_ROWS_PER_CODEWORD = 32
_MOST_SORTED_INPUTS = 64  # In more dimensions, a tile's box excludes too little to repay the sort.


class Chunks:
    """Random shares of the rows, each tiled on first use, so that a hurried run pays for few."""

    def __init__(self, data: TrainingData, n_codewords: int) -> None:
        self._data = data
        rows_each = max(_LEAST_ROWS, _ROWS_PER_CODEWORD * n_codewords)
        count = max(1, data.rows.n_rows // rows_each)
        self._ready: list[Samples | None] = [None] * count
        # Each run of `count` rows is dealt out from a random start, so no pattern in their order
        # carries over to a chunk.
        self._starts = np.random.default_rng(0).integers(count, size=-(-data.rows.n_rows // count))

    def __len__(self) -> int:
        return len(self._ready)

    def __iter__(self) -> Iterator[Samples]:
        return (self[number] for number in range(len(self)))

    def __getitem__(self, number: int) -> Samples:
        chunk = self._ready[number] = self._ready[number] or self._lay_out(number)
        return chunk

    def _lay_out(self, number: int) -> Samples:
        data, count = self._data, len(self)
        picks = np.arange(len(self._starts)) * count + (self._starts + number) % count
        picks = picks[picks < data.rows.n_rows]
        rows, _, weights = data.take(picks)
        if data.rows.n_inputs <= _MOST_SORTED_INPUTS:
            leaf = lanes(data.dtype) // 2
            order = KDTree(rows, leaf, compact_nodes=False, balanced_tree=False).indices
            rows, weights = rows.take(order, axis=0), weights[order]
        x = tile_rows(rows, data.dtype)
        boxes = np.stack((x.min(axis=2), x.max(axis=2)), axis=1)
        return Samples(x, tile_weights(weights, data.dtype), boxes)
