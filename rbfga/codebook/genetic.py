"""The published GA for codebooks."""

from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rbfga.devices import Scorer, check_device, scorer
from rbfga.evolution import Genes, Population, PublishedProblem
from rbfga.evolution.published import mixed_steps
from rbfga.kernels import Array

from .data import CodebookData


class CodebookProblem(CodebookData, PublishedProblem):
    """Evolves codebooks for the rows of `X`. The other arguments are `VectorQuantizer`'s."""

    def __init__(
        self,
        X: ArrayLike,
        n_clusters: int | tuple[int, int] = 8,
        *,
        device: str = "cpu",
        **data: Any,
    ) -> None:
        check_device(device)
        super().__init__(X, n_clusters, **data)
        self.device = device
        box = self.scaled(self.ranges)
        self.genes = Genes(box, np.zeros(self.n_genes, bool), self.n_genes, splittable=True)
        self._reach = (box[1] - box[0]) / 2

    def _default_dtype(self) -> Any:
        return np.float32

    @cached_property
    def _scorer(self) -> Scorer:
        return scorer(self.device, self.dtype, self.scaled(self.rows), self.weights)

    def errors(self, population: Population) -> Array:
        summed = self._scorer(population.blocks, population.lengths)
        errors: Array = summed * (self.scale**2 / len(self.rows))
        return errors

    def new_blocks(self, rng: np.random.Generator, count: int) -> Array:
        return self.draw_points(rng, count)

    def mutation_steps(self, rng: np.random.Generator, count: int) -> Array:
        steps = np.zeros((count, self.n_genes), np.float32)
        coordinates = rng.integers(self.n_genes, size=count)
        sizes = mixed_steps(rng, (count, 1))[:, 0]
        steps[np.arange(count), coordinates] = sizes * self._reach[coordinates]
        return steps
