"""What all codebook methods share."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rbfga._utils.checks import float_dtype, length_bounds
from rbfga.evolution import Population
from rbfga.kernels import Array
from rbfga.kernels.nearest import nearest
from rbfga.samples import SampledProblem

from .chunks import Chunks
from .size import Elbow, find_elbow

_TYPICAL_ROWS = 256


class CodebookData(SampledProblem):
    """Blocks are codewords, shifted, and scaled alike in all columns so that float32 holds them.

    Errors are E_VQ, the weighted mean squared distance, in the user's units.
    """

    def __init__(
        self,
        X: ArrayLike,
        n_clusters: int | tuple[int, int] = 8,
        *,
        sample_weight: ArrayLike | None = None,
        dtype: Any = None,
    ) -> None:
        self.bounds = length_bounds("n_clusters", n_clusters)
        super().__init__(X, sample_weight)
        self.n_genes = self.n_inputs
        self.typical_rows = self.rows[:: -(-len(self.rows) // _TYPICAL_ROWS)].astype(np.float64)
        self.offset = np.sort(self.typical_rows, axis=0)[len(self.typical_rows) // 2]
        self.scale = float(2.0 ** np.frexp(np.abs(self.ranges - self.offset).max())[1])
        self.dtype = float_dtype(self._default_dtype() if dtype is None else dtype)

    def _default_dtype(self) -> Any:
        return np.float64

    def encode(self, codebooks: Sequence[ArrayLike]) -> Population:
        """Codebooks (codewords, inputs) in the user's units, as a population."""
        population = Population.of(codebooks)
        if population.blocks.shape[2] != self.n_inputs:
            raise ValueError(
                f"codewords must have {self.n_inputs} coordinates, as the rows of X do"
            )
        return Population(self.scaled(population.blocks), population.lengths)

    def decode(self, blocks: Array) -> Array:
        """One individual's codewords, in the user's units."""
        codewords: Array = blocks.astype(np.float64) * self.scale + self.offset
        return codewords

    def weighted_errors(self, codewords: Array) -> tuple[Array, Array]:
        """Each row's label and weighted squared distance, for codewords in the user's units."""
        errors = np.empty(len(self.rows))
        labels = nearest(self.rows, codewords, errors)
        errors *= self.weights
        return labels, errors

    @cached_property
    def chunks(self) -> Chunks:
        return Chunks(self)

    @cached_property
    def elbow(self) -> Elbow:
        """The number of clusters that a quick look at the data suggests, within the bounds."""
        low, high = self.bounds
        return Elbow(low, 0.0) if low == high else find_elbow(self.chunks[0], self.bounds)

    @property
    def default_penalty(self) -> float:
        return float(self.elbow.price * self.scale**2)
