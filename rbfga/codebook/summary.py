"""A bounded stand-in for a stream of rows: the means and masses of many small clusters.

A codebook with far fewer codewords has nearly the same error on it, less a constant, whatever the
order of the rows. Guha et al., "Clustering Data Streams", 2003.
"""

from typing import NamedTuple

import numpy as np

from rbfga.data.rows import ArrayRows
from rbfga.evolution.clock import Clock
from rbfga.kernels import Array

from .objective import CodebookObjective
from .partition import Partition, seed_partition
from .precision import needs_float64

# Tuned on generated streams, sorted and shuffled.
_POINTS_PER_CODEWORD, _LEAST_PER_CODEWORD, _USUAL_POINTS = 64, 16, (4096, 16_384)
_SLACK = 2  # It is condensed only once it is this many times too large.
_SWEEPS = 2


class Summary(NamedTuple):
    points: Array
    masses: Array

    def extended(self, rows: Array, weights: Array, n_codewords: int) -> "Summary":
        both = Summary(np.vstack((self.points, rows)), np.append(self.masses, weights))
        size = int(np.clip(_POINTS_PER_CODEWORD * n_codewords, *_USUAL_POINTS))
        size = max(size, _LEAST_PER_CODEWORD * n_codewords)
        return both._condensed(size) if len(both.masses) > _SLACK * size else both

    def _condensed(self, size: int) -> "Summary":
        rows, clock = ArrayRows(self.points, sample_weight=self.masses), Clock()
        objective = CodebookObjective(rows, size, np.float64 if needs_float64(rows) else np.float32)
        partition = seed_partition(objective.chunks[0], size, np.random.default_rng(0), clock)
        if len(objective.chunks) > 1:
            partition = Partition(objective.chunks, partition.codewords, 0, clock)
        partition.refine(_SWEEPS)
        masses = partition.masses * (rows.total_weight / partition.mass)
        return Summary(objective.decode(partition.codewords), masses)
