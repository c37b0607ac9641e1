"""An individual: several networks made alike, and their place in blocks and traits.

There is one network for each fold, which never sees that fold's rows, and one on all rows, which
the search gets. Crossover and training treat each apart, so the error on the held-out rows stays an
estimate for unseen data in every generation. A block holds one unit of each network.
"""

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rbfga.evolution import Individual
from rbfga.network.adam import Regularization
from rbfga.network.algebra import multiplied, round_units, with_norm
from rbfga.network.algorithms.hybrid.genome import PlainGenome
from rbfga.network.model import Network
from rbfga.network.norms import shape_genes

from .hyperparameters import Hyperparameters

_FOR_A_GIVEN_NETWORK = Regularization(ridge=0.03, smoothing=0.03)  # Mild, to keep what it knows.


class FoldModels(NamedTuple):
    networks: list[Network]  # One for each fold, then the one on all rows.
    regularization: Regularization
    losses: list[float]  # The mean loss on the first fold, the first two, and so on.
    output_factor: float = 1.0  # Calibrates the outputs on the held-out rows.

    @property
    def hyperparameters(self) -> Hyperparameters:
        return Hyperparameters(self.networks[0].norm, self.networks[0].n_units, self.regularization)


@dataclass(frozen=True)
class FoldGenome:
    plain: PlainGenome  # Of each of its networks.
    n_folds: int

    @property
    def n_genes(self) -> int:
        return (self.n_folds + 1) * self.plain.n_genes

    @property
    def n_traits(self) -> int:
        return sum(self._trait_counts)

    @property
    def _trait_counts(self) -> list[int]:
        linear = (self.n_folds + 1) * (self.plain.n_inputs + 1) * self.plain.n_outputs
        return [2, len(Regularization._fields), self.n_folds, linear]

    def pack_models(self, models: FoldModels) -> Individual:
        (norm, size, regularization), m = models.hyperparameters, self.plain.n_outputs
        blocks = np.zeros((size, self.n_folds + 1, self.plain.n_genes))
        for number, network in enumerate(models.networks):
            blocks[:, number, : shape_genes(norm, self.plain.n_inputs)] = network.units[:, :-m]
            blocks[:, number, -m:] = network.weights
        linear = [network.linear.ravel() for network in models.networks]
        traits: Any = [norm, models.output_factor], regularization, models.losses, *linear
        return Individual(blocks.reshape(size, -1), math.nan, np.hstack(traits))

    def unpack_models(self, individual: Individual) -> FoldModels:
        ends = np.cumsum(self._trait_counts[:-1])
        (norm, output_factor), regularization, losses, linear = np.split(individual.traits, ends)
        m, n_shape = self.plain.n_outputs, shape_genes(int(norm), self.plain.n_inputs)
        units = individual.blocks.reshape(len(individual.blocks), self.n_folds + 1, -1)
        networks = [
            Network(int(norm), np.column_stack((own[:, :n_shape], own[:, -m:])), term)
            for own, term in zip(
                units.swapaxes(0, 1), linear.reshape(self.n_folds + 1, -1, m), strict=True
            )
        ]
        return FoldModels(
            networks, Regularization(*regularization.tolist()), losses.tolist(), output_factor
        )

    def pack(self, network: Network) -> Individual:
        # The network may have seen the held-out rows, so the folds take only its centres.
        norm = self.plain.allowed_norm(network.norm)
        blank = round_units(norm, network.centers, self.plain.n_inputs**0.5, self.plain.n_outputs)
        networks = [*[blank] * self.n_folds, with_norm(network, norm)]
        return self.pack_models(
            FoldModels(networks, _FOR_A_GIVEN_NETWORK, [math.inf] * self.n_folds)
        )

    def unpack(self, individual: Individual) -> Network:
        models = self.unpack_models(individual)
        return multiplied(models.networks[-1], models.output_factor)
