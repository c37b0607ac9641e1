"""The published GA for codebooks."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rbfga.data.rows import ArrayRows
from rbfga.evolution import Genes, Population, PublishedProblem
from rbfga.evolution.clock import Clock
from rbfga.evolution.devices import Scorer, check_device, population_scorer
from rbfga.evolution.parts import Part, given_rows, measured_by
from rbfga.evolution.published import mixed_steps
from rbfga.kernels import Array

from .objective import CodebookObjective
from .partition import seed_partition

_PILOT_SWEEPS = 10


class CodebookProblem(PublishedProblem):
    """Evolves codebooks by the published operators. The error is E_VQ, in the user's units.

    A block is a codeword, shifted, and scaled alike in all columns so that float32 holds it.

    Parameters
    ----------
    X : array-like of shape (rows, inputs)
        The rows to quantize. The estimator passes an objective that holds all the data.
    n_clusters : int or (int, int), default=8
        The number of codewords, or its bounds.
    sample_weight : array-like of shape (rows,), optional
        The weight of each row in the error.
    dtype : {"float32", "float64"}, optional
        Of the genes and the scoring. By default float32.
    device : {"cpu", "cuda"}, default="cpu"
        Where populations are scored.
    error : callable, optional
        `error(codewords, X, weights)` returns the number to minimise in place of E_VQ. It gets
        one codebook and the rows of positive weight, in the user's units.
    """

    def __init__(
        self,
        X: ArrayLike | CodebookObjective,
        n_clusters: int | tuple[int, int] = 8,
        *,
        sample_weight: ArrayLike | None = None,
        dtype: Any = None,
        device: str = "cpu",
        error: Part | None = None,
    ) -> None:
        check_device(device)
        if not isinstance(X, CodebookObjective):
            rows = ArrayRows(X, sample_weight=sample_weight)
            X = CodebookObjective(rows, n_clusters, np.float32 if dtype is None else dtype)
        self.objective, self.bounds, self.device = X, X.bounds, device
        self.n_genes, self.dtype = X.data.rows.n_inputs, X.data.dtype
        box = X.data.box
        self.genes = Genes(box, np.zeros(self.n_genes, bool), self.n_genes, splittable=True)
        self._reach = (box[1] - box[0]) / 2
        self._take_error(error, ("codewords", "X", "weights"), CodebookProblem)

    @property
    def rows(self) -> Array:
        """The rows of positive weight, in the user's units."""
        return self.objective.data.rows.inputs()

    @property
    def weights(self) -> Array:
        """The weights of `rows`, scaled to a mean of 1."""
        return self.objective.data.rows.weights

    def scaled(self, rows: Array) -> Array:
        """Convert rows to the units of the search, which are those of the blocks.

        Parameters
        ----------
        rows : ndarray of shape (rows, inputs)
            In the user's units.

        Returns
        -------
        ndarray of shape (rows, inputs)
        """
        return self.objective.data.inputs.apply(rows)

    def encode(self, codebooks: Sequence[ArrayLike]) -> Population:
        """Convert codebooks to a population, to score or to start from.

        Parameters
        ----------
        codebooks : sequence of array-like of shape (codewords, inputs)
            In the user's units.

        Returns
        -------
        Population
        """
        return self.objective.encode(codebooks)

    def decode(self, blocks: Array) -> Array:
        """Convert one individual's blocks to codewords in the user's units.

        Parameters
        ----------
        blocks : ndarray of shape (codewords, inputs)
            Such as a generation's `best.blocks`.

        Returns
        -------
        ndarray of shape (codewords, inputs)
        """
        return self.objective.decode(blocks)

    @property
    def default_penalty(self) -> float:
        return self._own_penalty if self._has_own_error else self.objective.default_penalty

    @cached_property
    def _own_penalty(self) -> float:
        """As for E_VQ: between what the suggested size's last codeword saves, and one more."""
        size, pilots = self.objective.elbow.size, []
        rng = np.random.default_rng(0)
        partition = seed_partition(self.objective.chunks[0], 3 * size + 8, rng, Clock())
        partition.refine(_PILOT_SWEEPS)
        for count in range(size + 1, max(size - 2, 0), -1):
            partition.shrink(count)
            partition.refine(_PILOT_SWEEPS)
            pilots.append(partition.codewords.copy())
        savings = np.diff(self._pilot_errors(pilots)).clip(0)
        return float(np.sqrt(savings[0]) * np.sqrt(savings[-1]))

    @cached_property
    def _scorer(self) -> Scorer:
        return population_scorer(self.objective.data, self.device)

    def errors(self, population: Population) -> Array:
        if self._error is not None:
            X, _, weights = given_rows(self.objective.data.rows)
            codebooks = (self.decode(population[i]) for i in range(len(population)))
            return np.array([measured_by(self._error, one, X, weights) for one in codebooks])
        summed = self._scorer(population._genes, population.lengths)
        errors: Array = summed * (self.objective.error_unit / self.objective.data.rows.n_rows)
        return errors

    def new_blocks(self, rng: np.random.Generator, count: int) -> Array:
        return self.objective.data.draw_points(rng, count)

    def mutation_steps(self, rng: np.random.Generator, count: int) -> Array:
        steps = np.zeros((count, self.n_genes), np.float32)
        coordinates = rng.integers(self.n_genes, size=count)
        sizes = mixed_steps(rng, (count, 1))[:, 0]
        steps[np.arange(count), coordinates] = sizes * self._reach[coordinates]
        return steps

    def canonical_mutation_steps(self, rng: np.random.Generator, count: int) -> Array:
        # The canonical algorithm moves a whole codeword, where the plain one moves one coordinate.
        return np.asarray(mixed_steps(rng, (count, self.n_genes)) * self._reach, np.float32)
