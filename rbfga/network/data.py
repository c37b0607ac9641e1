"""What all ways of training a network share."""

import math
from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_array

from rbfga._utils.checks import check_choice, float_dtype, length_bounds
from rbfga.evolution import Individual, Population
from rbfga.kernels import Array
from rbfga.kernels.units import DIAGONAL
from rbfga.samples import SampledProblem

from .calibration import calibrate
from .model import Network
from .norms import NORMS

_CALIBRATION_ROWS = 10_000


def check_shape(n_units: Any, norm: Any, standardize: Any) -> None:
    if not (isinstance(n_units, str) and n_units == "auto"):
        length_bounds("n_units", n_units)
    check_choice("norm", norm, ("auto", *NORMS))
    check_choice("standardize", standardize, (False, True))


class NetworkData(SampledProblem):
    """The search sees standardised inputs, and centred targets on one common scale.

    Errors are sums over the weighted rows, in the user's units. With `classes`, `y` is one-hot
    and a decoded network gives logits. `seed` is for choices made once a run.
    """

    def __init__(
        self,
        X: ArrayLike,
        y: ArrayLike,
        n_units: int | tuple[int, int] | str = "auto",
        norm: str = "auto",
        *,
        sample_weight: ArrayLike | None = None,
        standardize: bool = True,
        dtype: Any = None,
        classes: bool = False,
        seed: int = 0,
    ) -> None:
        check_shape(n_units, norm, standardize)
        self.dtype = float_dtype(np.float32 if dtype is None else dtype)
        super().__init__(X, sample_weight)
        targets = check_array(y, dtype=np.float64, ensure_2d=False, input_name="y")
        if len(targets) != len(self.kept):
            raise ValueError(f"X has {len(self.kept)} rows, but y has {len(targets)}")
        if np.abs(targets).max() > 1e150:
            raise ValueError("y has values beyond 1e150, whose squares cannot be represented")
        targets = targets.reshape(len(targets), -1)[self.kept]
        self.classes, self.seed, self.n_outputs = classes, seed, int(targets.shape[1])

        self.offset, variances = self._moments(self.rows)
        common = math.sqrt(variances.mean()) or 1.0
        # A constant column has no scale, so one that differs later is judged by the column's size.
        fallback = np.maximum(np.abs(self.offset), 1)
        self.scale = np.where(variances > 0, np.sqrt(variances), fallback)
        if not standardize:
            self.scale = np.full(self.n_inputs, common)
        self.target_offset, variances = self._moments(targets)
        self.target_scale = math.sqrt(variances.mean())
        self.targets = (targets - self.target_offset) / (self.target_scale or 1.0)
        self.error_unit = (self.target_scale**2 or 1.0) * self.total_weight

        self.norm_is_free = norm == "auto"
        self.norm = self._auto_norm() if self.norm_is_free else NORMS[norm]
        self.bounds = (
            self._auto_bounds() if isinstance(n_units, str) else length_bounds("n_units", n_units)
        )

    def _moments(self, rows: Array) -> tuple[Array, Array]:
        shares = self.weights / len(rows)
        centred = np.subtract(rows, rows[0], dtype=np.float64)  # Exactly 0 in a constant column.
        mean = shares @ centred
        centred -= mean
        return rows[0] + mean, shares @ np.square(centred, out=centred)

    def _auto_norm(self) -> int:
        return DIAGONAL

    def _auto_bounds(self) -> tuple[int, int]:
        size = min(max(2, round(math.sqrt(len(self.rows)) / 2)), 32)
        return size, size

    @property
    def default_penalty(self) -> float:
        return self.error_unit * self.n_outputs * min(0.002, 0.05 / self.bounds[1])

    def one_hot(self, rows: Array | slice) -> Array:
        targets: Array = np.rint(self.targets[rows] * self.target_scale + self.target_offset)
        return targets

    @abstractmethod
    def network(self, individual: Individual) -> Network:
        """The individual as a network from scaled inputs to scaled targets."""

    @abstractmethod
    def genome(self, network: Network) -> tuple[Array, Array]:
        """The blocks and traits of such a network."""

    def decode(self, individual: Individual) -> Network:
        """The individual as a network in the user's units."""
        network = self.network(individual).on_inputs(self.scale, self.offset)
        network = network.on_outputs(self.target_scale, self.target_offset)
        if self.classes:
            some = slice(None, None, -(-len(self.rows) // _CALIBRATION_ROWS))
            outputs = network.predict(self.rows[some])
            network = network.on_outputs(
                calibrate(outputs, self.one_hot(some), self.weights[some])[1]
            )
        return network

    def encode(self, networks: Sequence[Network]) -> Population:
        """Networks in the user's units, as a population."""
        for network in networks:
            if not isinstance(network, Network):
                raise ValueError(
                    f"init must be a Network, such as a fitted `network_`, not {network!r}"
                )
            if (network.n_inputs, network.n_outputs) != (self.n_inputs, self.n_outputs):
                raise ValueError(
                    f"the network must have {self.n_inputs} inputs and {self.n_outputs} outputs"
                )
        scaled = [
            self._undo_outputs(one).on_inputs(1 / self.scale, -self.offset / self.scale)
            for one in networks
        ]
        blocks, traits = zip(*map(self.genome, scaled), strict=True)
        padded = Population.of(blocks)
        return Population(padded.blocks, padded.lengths, np.array(traits))

    def _undo_outputs(self, network: Network) -> Network:
        if self.classes:  # Before calibration, outputs fitted to one-hot targets summed to about 1.
            network = network.on_outputs(1 / (network.predict(self.rows).sum(axis=1).mean() or 1))
        scale = 1 / (self.target_scale or 1.0)
        return network.on_outputs(scale, -self.target_offset * scale)


def size_ladder(bounds: tuple[int, int]) -> list[int]:
    """The bounds, and 1, 2, 3, 4, 6, 8, 12, … between them."""
    low, high = bounds
    rungs = {1} | {step << power for power in range(high.bit_length()) for step in (2, 3)}
    return sorted({low, high} | {rung for rung in rungs if low < rung < high})
