"""What a network is trained towards, and the way between a search's networks and the user's."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from rbfga._utils.checks import check_choice, float_dtype
from rbfga.data.rows import ArrayRows, Rows
from rbfga.data.scaling import Moments, Scaling, input_scaling
from rbfga.data.training import TrainingData
from rbfga.evolution import Individual, Population
from rbfga.kernels import Array

from .algebra import unscaled
from .losses import Loss
from .model import Network


class Genome(Protocol):
    """A method's own way of holding a network, in the units of the search, as an individual."""

    def pack(self, network: Network) -> Individual: ...

    def unpack(self, individual: Individual) -> Network: ...


class Solution(NamedTuple):
    """A network in the units of the search, with its error and score as an individual has them."""

    network: Network
    error: float
    score: float


class NetworkObjective:
    """A loss on training rows. The search sees centred inputs, and targets as the loss scales them.

    `loss_unit` turns a mean loss there into a sum over the weighted rows, of the size of the
    user's errors.
    """

    def __init__(
        self, rows: Rows, loss: Loss, *, standardize: bool = True, dtype: Any = np.float32
    ) -> None:
        check_choice("standardize", standardize, (False, True))
        moments = Moments.of(rows, lambda batch: batch.x)
        self.input_variances = moments.variances
        inputs, targets = input_scaling(moments, standardize), loss.target_scaling(rows)
        self.data, self.loss = TrainingData(rows, inputs, targets, float_dtype(dtype)), loss
        self.outputs = loss.output_scaling(targets)
        self.loss_unit = float(loss.units(targets).mean() or 1.0) * rows.total_weight

    def on_inputs(self, which: Array) -> Self:
        """The same objective, in the same units, with only these inputs."""
        rows, (offset, scale), narrow = self.data.rows, self.data.inputs, copy.copy(self)
        x, y, weights = rows.take(np.arange(rows.n_rows))
        own = ArrayRows(x[:, which], y, weights * (rows.total_weight / rows.n_rows))
        narrow.data = replace(self.data, rows=own, inputs=Scaling(offset[which], scale[which]))
        narrow.input_variances = self.input_variances[which]
        return narrow

    def error(self, losses: Array) -> float:
        """The outputs' mean losses as one sum over the weighted rows, in the user's units."""
        return float(losses @ self.loss.units(self.data.targets)) * self.data.rows.total_weight

    def decode(self, network: Network) -> Network:
        """A network of the search, in the user's units."""
        network = unscaled(network, self.data.inputs, self.outputs)
        return self.loss.finished(network, self.data.rows)

    def encode(self, genome: Genome, networks: Sequence[Network]) -> Population:
        """Networks in the user's units, as a population."""
        rows, individuals = self.data.rows, []
        scalings = self.data.inputs.inverse(), self.outputs.inverse()
        for network in networks:
            if not isinstance(network, Network):
                raise ValueError(
                    f"init must be a Network, such as a fitted `network_`, not {network!r}"
                )
            if (network.n_inputs, network.n_outputs) != (rows.n_inputs, rows.n_outputs):
                raise ValueError(
                    f"the network must have {rows.n_inputs} inputs and {rows.n_outputs} outputs"
                )
            individuals.append(
                genome.pack(unscaled(self.loss.unfinished(network, rows), *scalings))
            )
        return Population.of(
            [one.blocks for one in individuals], [one.traits for one in individuals]
        )
