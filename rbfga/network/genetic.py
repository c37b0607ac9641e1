"""The published GA for networks."""

from functools import cached_property
from typing import Any

import numpy as np

from rbfga.devices import Scorer, check_device, scorer
from rbfga.evolution import Genes, Individual, Population, PublishedProblem
from rbfga.evolution.published import mixed_steps
from rbfga.kernels import Array

from .data import NetworkData
from .model import Network
from .norms import on_diagonal

_MARGIN = 1.0  # How far outside the data a centre may go, in standard deviations.
_STRETCH = 1e3  # The most by which a width or an axis may differ from 1.


class NetworkProblem(NetworkData, PublishedProblem):
    """Evolves networks from `X` to `y`. The other arguments are `RBFRegressor`'s.

    A block is a unit: its centre, the factor of its norm, its width and its weights.
    """

    def __init__(self, *args: Any, device: str = "cpu", **data: Any) -> None:
        check_device(device)
        super().__init__(*args, **data)
        self.device = device
        n, m = self.n_inputs, self.n_outputs
        self._identity = on_diagonal(self.norm, n)
        relative = np.concatenate((np.zeros(n, bool), self._identity, [True], np.zeros(m, bool)))
        limits = np.where(relative, [[1 / _STRETCH], [_STRETCH]], [[-np.inf], [np.inf]])
        limits[:, :n] = self.scaled(self.ranges) + np.array([[-_MARGIN], [_MARGIN]])
        self.n_genes, self.genes = len(relative), Genes(limits, relative, n_key=n)
        reach = np.full(n, 2.0), np.where(self._identity, 2.0, 1.0), [1.0], np.full(m, 2.0)
        self._reach = np.concatenate(reach, dtype=np.float32)

    @property
    def default_penalty(self) -> float:
        # Mutation seldom gets rid of a unit that others lean on, so units cost more here.
        return self.error_unit * self.n_outputs * min(0.012, 0.2 / self.bounds[1])

    @cached_property
    def _scorer(self) -> Scorer:
        data = self.scaled(self.rows), self.weights, self.targets
        return scorer(self.device, self.dtype, *data, self.norm)

    def errors(self, population: Population) -> Array:
        summed = self._scorer(population.blocks, population.lengths)
        errors: Array = summed * (self.error_unit / len(self.rows))
        return errors

    def new_blocks(self, rng: np.random.Generator, count: int) -> Array:
        n, m = self.n_inputs, self.n_outputs
        blocks = np.empty((count, self.n_genes), self.dtype)
        blocks[:, :n] = self.draw_points(rng, count)
        blocks[:, n : -m - 1] = self._identity
        blocks[:, -m - 1] = np.sqrt(n) * np.exp(rng.uniform(-1.0, 0.5, count))
        blocks[:, -m:] = rng.uniform(-1, 1, (count, m)) / np.sqrt(self.bounds[1])
        return blocks

    def mutation_steps(self, rng: np.random.Generator, count: int) -> Array:
        steps = mixed_steps(rng, (count, self.n_genes))
        # Each mutant changes its own share of the genes, from one to all.
        shares = np.float32(self.n_genes) ** -rng.random((count, 1), np.float32)
        changed = rng.random(steps.shape, np.float32) < shares
        changed[np.arange(count), rng.integers(self.n_genes, size=count)] = True
        steps *= changed
        steps *= self._reach
        return steps

    def network(self, individual: Individual) -> Network:
        return Network(self.norm, individual.blocks, np.zeros((self.n_inputs + 1, self.n_outputs)))

    def genome(self, network: Network) -> tuple[Array, Array]:
        return network.with_norm(self.norm).units, np.empty(0)
