"""What the methods that keep a single network share."""

from functools import cached_property

import numpy as np

from rbfga.data.rows import Batch
from rbfga.evolution import Algorithm, Individual
from rbfga.kernels.gradient import Tiles
from rbfga.kernels.tiles import untile
from rbfga.network.algebra import with_norm
from rbfga.network.architecture import size_ladder
from rbfga.network.design import head, outputs, tiled
from rbfga.network.least_squares import check_solvable
from rbfga.network.model import Network
from rbfga.network.objective import NetworkObjective

_SAMPLE_ROWS = 2**14  # Enough to choose between networks.
# A unit's price, as a share of the targets' sum of squares: a rule of thumb.
_UNIT_PRICE = 0.002
_MOST_TOTAL_PRICE = 0.05


class SingleNetworkAlgorithm(Algorithm[Individual]):
    """The state is one network: its blocks are the units, and its traits the linear term."""

    def __init__(
        self,
        objective: NetworkObjective,
        bounds: tuple[int, int],
        norm: int,
        length_penalty: float | None,
        seed: int,
    ) -> None:
        rows = objective.data.rows
        check_solvable(bounds[1], rows.n_inputs)
        self.objective, self.bounds, self.norm, self.seed = objective, bounds, norm, seed
        self.n_inputs, self.n_outputs = rows.n_inputs, rows.n_outputs
        self.sizes = size_ladder(bounds)
        if length_penalty is None:
            price = min(_UNIT_PRICE, _MOST_TOTAL_PRICE / bounds[1])
            length_penalty = objective.loss_unit * self.n_outputs * price
        self.length_penalty = length_penalty if bounds[0] < bounds[1] else 0.0

    @property
    def genome(self) -> "SingleNetworkAlgorithm":
        return self

    @cached_property
    def tiles(self) -> Tiles:
        """All rows, shuffled."""
        data = self.objective.data
        order = np.random.default_rng(self.seed).permutation(data.rows.n_rows)
        return tiled(data.take(order), data.dtype)

    @property
    def sample(self) -> Tiles:
        return head(self.tiles, _SAMPLE_ROWS)

    def pack(self, network: Network) -> Individual:
        blocks = with_norm(network, self.norm).units.astype(self.objective.data.dtype)
        return Individual(blocks, np.nan, network.linear.ravel())

    def unpack(self, individual: Individual) -> Network:
        return Network(self.norm, individual.blocks, individual.traits.reshape(-1, self.n_outputs))

    def evaluated(self, network: Network) -> Individual:
        objective, tiles = self.objective, self.tiles
        truth = Batch(np.empty(0), untile(tiles.y), tiles.weights.ravel())
        losses = objective.loss.measure(outputs(network, tiles), truth).losses
        score = losses.sum() * objective.loss_unit + self.length_penalty * network.n_units
        return self.pack(network)._replace(error=objective.error(losses), score=float(score))
