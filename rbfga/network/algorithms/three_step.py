"""Three-step learning: centres by vector quantization, then widths and norms, then weights."""

from typing import Any

import numpy as np
from sklearn import clone

from rbfga.codebook.algorithms.exact import distinct_rows, repeated
from rbfga.data.rows import Batch
from rbfga.evolution import Individual, Limits, Population, StepContext
from rbfga.evolution.counting import add_evaluations
from rbfga.kernels import Array
from rbfga.kernels.nearest import distances, nearest
from rbfga.kernels.units import EUCLIDEAN, FULL
from rbfga.network.algebra import coefficients
from rbfga.network.architecture import UnitCount, choose_bounds, choose_norm
from rbfga.network.design import from_shapes, to_shapes
from rbfga.network.least_squares import solve_by_gcv
from rbfga.network.model import Network
from rbfga.network.objective import NetworkObjective

from .single import SingleNetworkAlgorithm

# Rules of thumb: the source leaves all of these open.
_OVERLAPS = 1.0, 2.0, 4.0  # The widths to try, as multiples of the distance to the nearest centres.
_LEAST_SPACING = 0.1  # As a share of the mean spacing, for centres that all but coincide.
_ROWS_PER_UNIT = 4
_MOST_UNITS = 128
_QUANTIZER_TIME = 1 / 3  # Its share of the time that is left.


class ThreeStepLearning(SingleNetworkAlgorithm):
    """Each generation tries one size, and counts the evaluations of its quantizer.

    `quantizer` is an unfitted `VectorQuantizer`. The sizes share its `max_evaluations` equally.
    """

    def __init__(
        self,
        objective: NetworkObjective,
        quantizer: Any,
        n_units: UnitCount = "auto",
        norm: str = "auto",
        length_penalty: float | None = None,
        seed: int = 0,
    ) -> None:
        n_rows = objective.data.rows.n_rows
        size = min(max(1, round(min(2 * n_rows**0.5, n_rows / _ROWS_PER_UNIT))), _MOST_UNITS)
        bounds = choose_bounds(n_units, auto=(size, size))
        super().__init__(objective, bounds, choose_norm(norm, auto=EUCLIDEAN), length_penalty, seed)
        self.quantizer = quantizer

    @property
    def default_limits(self) -> Limits:
        return Limits(n_generations=len(self.sizes) - 1, patience=None)

    def start(self, initial: Population | None, context: StepContext) -> Individual:
        given = None if initial is None else self.unpack(initial.individual(0)).centers
        return self._learn(given, context)

    def step(self, state: Individual, context: StepContext) -> Individual:
        return self._learn(None, context)

    def _learn(self, centres: Array | None, context: StepContext) -> Individual:
        data = self.objective.data
        rows = data.take(np.arange(data.rows.n_rows))
        if centres is None:
            centres = self._centres(rows, self.sizes[context.index % len(self.sizes)], context)
        candidates = (solve_by_gcv(network, self.sample) for network in self._shapes(centres, rows))
        best, _ = min(candidates, key=lambda candidate: candidate[1])
        if not context.clock.expired():
            best, _ = solve_by_gcv(best, self.tiles)
        return self.evaluated(from_shapes(self.norm, to_shapes(best), coefficients(best)))

    def _centres(self, rows: Batch, size: int, context: StepContext) -> Array:
        if (distinct := distinct_rows([rows], at_most=size)) is not None:
            return repeated(distinct, size)
        seconds = max(context.clock.left() * _QUANTIZER_TIME, 1e-3)
        budget, n_sizes = self.quantizer.max_evaluations, len(self.sizes)
        quantizer = clone(self.quantizer).set_params(
            n_clusters=size,
            random_state=int(context.rng.integers(2**31)),
            max_time=seconds if seconds < np.inf else None,
            max_evaluations=budget and max(1, budget // n_sizes),
        )
        try:
            centres: Array = quantizer.fit(rows.x, sample_weight=rows.weights).cluster_centers_
        except ValueError as error:
            if n_sizes == 1 or not str(error).startswith("max_evaluations"):
                raise
            raise ValueError(
                f"{n_sizes} sizes share max_evaluations={budget}, so each one's {error}"
            ) from None
        add_evaluations(int(quantizer.history_["evaluations"][-1]))
        return centres

    def _shapes(self, centres: Array, rows: Batch) -> list[Network]:
        """A network with no weights for each overlap."""
        gaps = np.sort(distances(centres, centres), axis=1)[:, 1:3]
        spacing = gaps.mean(axis=1) if gaps.any() else np.full(len(centres), self.n_inputs**0.5)
        spacing = np.maximum(spacing, _LEAST_SPACING * spacing.mean())
        factors, weights = self._factors(centres, rows), np.zeros((len(centres), self.n_outputs))
        linear = np.zeros((self.n_inputs + 1, self.n_outputs))
        return [
            Network(
                self.norm, np.column_stack((centres, factors, overlap * spacing, weights)), linear
            )
            for overlap in _OVERLAPS
        ]

    def _factors(self, centres: Array, rows: Batch) -> Array:
        """Each unit takes its cell's shape: the inverse covariance, shrunk half way to round."""
        if self.norm == EUCLIDEAN:
            return centres[:, :0]
        n, labels, factors = self.n_inputs, nearest(rows.x, centres), []
        for unit, centre in enumerate(centres):
            gaps = (rows.x[labels == unit] - centre) * np.sqrt(rows.weights[labels == unit, None])
            spreads = np.square(gaps).sum(axis=0)
            typical = spreads.mean() or 1.0
            if self.norm == FULL:
                precision = np.linalg.inv((gaps.T @ gaps / typical + np.eye(n)) / 2)
                factors.append(np.linalg.cholesky(precision).T[np.triu_indices(n)])
            else:
                factors.append(((spreads / typical + 1) / 2) ** -0.5)
        return np.array(factors)
