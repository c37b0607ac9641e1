"""Three-step learning and gradient learning."""

from functools import cached_property
from typing import Any

import numpy as np
from sklearn import clone

from rbfga.codebook.estimator import VectorQuantizer
from rbfga.codebook.exact import distinct_rows
from rbfga.evolution import Individual, Turn
from rbfga.evolution.hybrid import LocalSearch
from rbfga.evolution.settings import Limits
from rbfga.kernels import Array
from rbfga.kernels.gradient import Tiles
from rbfga.kernels.nearest import distances, nearest
from rbfga.kernels.units import EUCLIDEAN, FULL

from . import norms
from .data import NetworkData, size_ladder
from .draft import Draft, head, make_table
from .least_squares import NormalEquations
from .model import Network
from .training import RATE, Lesson, train

_OVERLAPS = (1.0, 2.0, 4.0)  # A width, as a multiple of the distance to the nearest centres.
_SAMPLE_ROWS = 2**14
_ROUND_STEPS = 500
_ROUNDS = 10


class _OneNetwork(NetworkData, LocalSearch):
    """A block is a unit's shape and weights, and the traits are the linear term."""

    def __init__(self, *args: Any, **data: Any) -> None:
        super().__init__(*args, **data)
        n, m = self.n_inputs, self.n_outputs
        self.n_genes = norms.shape_genes(self.norm, n) + m
        self.n_traits = (n + 1) * m
        self.sizes = size_ladder(self.bounds)

    @property
    def working_bytes(self) -> int:
        return super().working_bytes + 40 * (self.bounds[1] + self.n_inputs) ** 2

    @cached_property
    def table(self) -> Tiles:
        order = np.random.default_rng(self.seed).permutation(len(self.rows))
        return make_table(
            self.scaled(self.rows[order]), self.targets[order], self.weights[order], self.dtype
        )

    @cached_property
    def sample(self) -> Tiles:
        return head(self.table, _SAMPLE_ROWS)

    def network(self, individual: Individual) -> Network:
        return Network(self.norm, individual.blocks, individual.traits.reshape(-1, self.n_outputs))

    def genome(self, network: Network) -> tuple[Array, Array]:
        return network.with_norm(self.norm).units, network.linear.ravel()

    def _scored(self, draft: Draft) -> Individual:
        blocks, traits = self.genome(draft.network())
        return Individual(blocks, draft.mean_squared_error(self.table) * self.error_unit, traits)

    def _solved(self, draft: Draft, table: Tiles) -> tuple[Draft, float]:
        n_rows = (
            table.weights.sum(dtype=np.float64) ** 2
            / np.square(table.weights, dtype=np.float64).sum()
        )
        weights, estimate = NormalEquations.of(draft, table).validated_weights(n_rows)
        return draft._replace(weights=weights), estimate


class ThreeStepProblem(_OneNetwork):
    """Centres by `quantizer`, then widths and norms, then weights. Each round tries one size."""

    def __init__(self, *args: Any, quantizer: VectorQuantizer | None = None, **data: Any) -> None:
        super().__init__(*args, **{**data, "dtype": data.get("dtype") or np.float64})
        self._quantizer = quantizer or VectorQuantizer(method="lloyd")

    def _auto_norm(self) -> int:
        return EUCLIDEAN

    def _auto_bounds(self) -> tuple[int, int]:
        size = min(max(1, round(min(2 * len(self.rows) ** 0.5, len(self.rows) / 4))), 128)
        return size, size

    @property
    def default_limits(self) -> Limits:
        return Limits(n_generations=len(self.sizes) - 1, patience=None)

    def begin(self, turn: Turn) -> Individual:
        rows = self.scaled(self.rows)
        size = self.sizes[turn.index % len(self.sizes)]
        return self._complete(self._centres(rows, size, turn), rows, turn)

    def advance(self, current: Individual, turn: Turn) -> Individual:
        if turn.index == 0:  # The user gave the centres.
            return self._complete(self.network(current).centers, self.scaled(self.rows), turn)
        return self.begin(turn)

    def _centres(self, rows: Array, size: int, turn: Turn) -> Array:
        distinct = distinct_rows(rows, self.weights, at_most=size)
        if distinct is not None:
            return distinct[np.arange(size) % len(distinct)]
        quantizer = clone(self._quantizer).set_params(
            n_clusters=size,
            random_state=int(turn.rng.integers(2**31)),
            max_time=max(turn.clock.left() / 3, 1e-3) if turn.clock.left() < np.inf else None,
        )
        centres: Array = quantizer.fit(rows, sample_weight=self.weights).cluster_centers_
        return centres

    def _complete(self, centres: Array, rows: Array, turn: Turn) -> Individual:
        gaps = np.sort(distances(centres, centres), axis=1)[:, 1:3]
        spacing = gaps.mean(axis=1) if gaps.any() else np.full(len(centres), self.n_inputs**0.5)
        spacing = np.maximum(spacing, 0.1 * spacing.mean())
        factors, blank = self._factors(centres, rows), np.zeros((len(centres), self.n_outputs))
        linear = np.zeros((self.n_inputs + 1, self.n_outputs))
        drafts = [
            Draft.of(
                Network(
                    self.norm, np.column_stack((centres, factors, overlap * spacing, blank)), linear
                )
            )
            for overlap in _OVERLAPS
        ]
        best, _ = min(
            (self._solved(draft, self.sample) for draft in drafts), key=lambda pair: pair[1]
        )
        return self._scored(best if turn.clock.expired() else self._solved(best, self.table)[0])

    def _factors(self, centres: Array, rows: Array) -> Array:
        """Each unit takes its cell's shape: the inverse covariance, shrunk half way to round."""
        n = self.n_inputs
        if self.norm == EUCLIDEAN:
            return centres[:, :0]
        labels, factors = nearest(rows, centres), []
        for unit, centre in enumerate(centres):
            gaps = (rows[labels == unit] - centre) * np.sqrt(self.weights[labels == unit, None])
            spreads = np.square(gaps).sum(axis=0)
            typical = spreads.mean() or 1.0
            if self.norm == FULL:
                precision = np.linalg.inv((gaps.T @ gaps / typical + np.eye(n)) / 2)
                factors.append(np.linalg.cholesky(precision).T[np.triu_indices(n)])
            else:
                factors.append(((spreads / typical + 1) / 2) ** -0.5)
        return np.array(factors)


class GradientProblem(_OneNetwork):
    """All parameters descend the SSE, in rounds at a falling rate.

    Between two bounds, it starts with the most units and prunes some after every few rounds.
    """

    def _auto_bounds(self) -> tuple[int, int]:
        """Nothing else restrains this method, so there are several targets for each parameter."""
        genes = self.n_inputs + len(norms.on_diagonal(self.norm, self.n_inputs)) + self.n_outputs
        size = min(max(1, self.targets.size // (6 * genes)), super()._auto_bounds()[1])
        return size, size

    @property
    def default_limits(self) -> Limits:
        return Limits(
            n_generations=_ROUNDS * len(self.sizes) - 1, patience=3 * _ROUNDS, tolerance=1e-4
        )

    def begin(self, turn: Turn) -> Individual:
        centres = self.draw_points(turn.rng, self.bounds[1])
        return self._trained(
            Draft.round(self.norm, centres, self.n_inputs**-0.5, self.n_outputs), 0, turn
        )

    def advance(self, current: Individual, turn: Turn) -> Individual:
        draft, stage = (
            Draft.of(self.network(current)),
            min(turn.index // _ROUNDS, len(self.sizes) - 1),
        )
        if draft.size > (size := self.sizes[-1 - stage]):
            draft = NormalEquations.of(draft, self.sample).prune(draft, size, ridge=1e-6)
        return self._trained(draft, turn.index - stage * _ROUNDS, turn)

    def _trained(self, draft: Draft, age: int, turn: Turn) -> Individual:
        steps = round(_ROUND_STEPS * max(1, len(self.rows) / 2000) ** 0.5)
        return self._scored(
            train(draft, self.table, Lesson(steps, RATE / (1 + age)), turn.rng, turn.clock)
        )
