"""The quantization error, and the way between a search's codebooks and the user's."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csc_array

from rbfga._utils.checks import float_dtype, length_bounds
from rbfga._utils.pickling import state_without_caches
from rbfga.data.rows import Rows
from rbfga.data.scaling import Scaling
from rbfga.data.training import TrainingData
from rbfga.evolution import Population
from rbfga.kernels import Array
from rbfga.kernels.nearest import nearest

from .chunks import Chunks
from .size import Elbow, find_elbow

TYPICAL_ROWS = 256  # Enough to find the middle of the data, and how densely it lies.


class Assignment(NamedTuple):
    """Of every row to its nearest codeword."""

    labels: Array
    errors: Array  # Weighted squared distances.


class CodebookObjective:
    """E_VQ, the weighted mean squared distance, of codebooks whose sizes lie within bounds.

    The search sees rows that are shifted, and scaled alike in all columns, so that float32 holds
    them. Errors are in the user's units.
    """

    __getstate__ = state_without_caches

    def __init__(
        self,
        rows: Rows,
        n_clusters: int | tuple[int, int],
        dtype: Any,
        scaling: Scaling | None = None,
    ) -> None:
        self.bounds = length_bounds("n_clusters", n_clusters)
        scaling = scaling or codebook_scaling(rows)
        self.data = TrainingData(rows, scaling, Scaling.identity(0), float_dtype(dtype))
        self.error_unit = float(scaling.scale[0] ** 2)

    def encode(self, codebooks: Sequence[ArrayLike]) -> Population:
        """Codebooks (codewords, inputs) in the user's units, as a population."""
        population, n_inputs = Population.of(codebooks), self.data.rows.n_inputs
        if population.blocks.shape[2] != n_inputs:
            raise ValueError(f"codewords must have {n_inputs} coordinates, as the rows of X do")
        return Population(self.data.inputs.apply(population.blocks), population.lengths)

    def decode(self, blocks: Array) -> Array:
        """One individual's codewords, in the user's units."""
        return self.data.inputs.invert(blocks.astype(np.float64))

    def assign(self, codewords: Array) -> Assignment:
        """For codewords in the user's units."""
        labels, errors = [], []
        for shard in self.data.rows.shards():
            errors.append(np.empty(len(shard.x)))
            labels.append(nearest(shard.x, codewords, errors[-1]))
            errors[-1] *= shard.weights
        return Assignment(np.concatenate(labels), np.concatenate(errors))

    def centroids(self, codewords: Array, labels: Array) -> tuple[Array, Array]:
        """The float64 mean of each codeword's rows, or itself if it has none, and their weight."""
        k, first = len(codewords), 0
        sums, masses = np.zeros(codewords.shape), np.zeros(k)
        for x, _, weights in self.data.rows.shards():
            own, first = labels[first : first + len(x)], first + len(x)
            sums += csc_array((weights, own, np.arange(len(x) + 1)), (k, len(x))) @ x
            masses += np.bincount(own, weights, k)
        means, used = codewords.copy(), masses > 0
        means[used] = sums[used] / masses[used, None]
        return means, masses

    @cached_property
    def chunks(self) -> Chunks:
        return Chunks(self.data, self.bounds[1])

    @cached_property
    def elbow(self) -> Elbow:
        """The number of clusters that a quick look at the data suggests, within the bounds."""
        low, high = self.bounds
        return Elbow(low, 0.0) if low == high else find_elbow(self.chunks[0], self.bounds)

    @property
    def default_penalty(self) -> float:
        return self.elbow.price * self.error_unit


def codebook_scaling(rows: Rows) -> Scaling:
    """From the middle of the data, by a power of two, which rounds nothing."""
    typical = rows.spread(TYPICAL_ROWS).x.astype(np.float64)
    offset = np.sort(typical, axis=0)[len(typical) // 2]
    scale = 2.0 ** np.frexp(np.abs(rows.ranges - offset).max())[1]
    return Scaling(offset, np.full(rows.n_inputs, scale))
