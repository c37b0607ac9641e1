"""A network of any norm as an individual."""

import math
from dataclasses import dataclass

import numpy as np

from rbfga.evolution import Individual
from rbfga.network.algebra import with_norm
from rbfga.network.model import Network
from rbfga.network.norms import shape_genes


@dataclass(frozen=True)
class PlainGenome:
    """A block is a unit, then zeros if its norm is not the richest. The traits are the rest."""

    n_inputs: int
    n_outputs: int
    norm: int  # The richest that a network may have.
    is_norm_fixed: bool

    @property
    def n_genes(self) -> int:
        return shape_genes(self.norm, self.n_inputs) + self.n_outputs

    @property
    def n_traits(self) -> int:
        return 1 + (self.n_inputs + 1) * self.n_outputs

    def allowed_norm(self, wanted: int) -> int:
        return self.norm if self.is_norm_fixed else min(wanted, self.norm)

    def pack(self, network: Network) -> Individual:
        network = with_norm(network, self.allowed_norm(network.norm))
        blocks = np.zeros((network.n_units, self.n_genes))
        blocks[:, : network.units.shape[1]] = network.units
        return Individual(blocks, math.nan, np.append(network.norm, network.linear))

    def unpack(self, individual: Individual) -> Network:
        norm = int(individual.traits[0])
        units = individual.blocks[:, : shape_genes(norm, self.n_inputs) + self.n_outputs]
        return Network(norm, units, individual.traits[1:].reshape(-1, self.n_outputs))
