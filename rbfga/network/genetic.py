"""The published GA for networks."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rbfga.data.rows import ArrayRows
from rbfga.evolution import Genes, Individual, Population, PublishedProblem
from rbfga.evolution.devices import Scorer, check_device, population_scorer
from rbfga.evolution.parts import Part, given_rows, measured_by
from rbfga.evolution.published import mixed_steps
from rbfga.kernels import Array
from rbfga.kernels.units import DIAGONAL

from .algebra import with_norm
from .architecture import UnitCount, choose_bounds, choose_norm, usual_size
from .losses import SquaredError
from .model import Network
from .norms import on_diagonal
from .objective import NetworkObjective

# The source leaves all of these open. They are in standard deviations of the data, or in
# logarithms for widths and axes.
_MARGIN = 1.0  # How far outside the data a centre may go.
_STRETCH = 1e3  # The most by which a width or an axis may differ from 1.
_FIRST_LOG_WIDTHS = -1.0, 0.5  # About √n, the distance between standardised rows.
_LONG_STEP = 2.0  # The largest step of a centre, an axis or a weight.
_SHORT_STEP = 1.0  # Of a width or a shear.

# A unit's price, as a share of the targets' sum of squares, was set to recover the size of small
# known networks. It is high because mutation seldom gets rid of a unit that others lean on.
_UNIT_PRICE = 0.012
_MOST_TOTAL_PRICE = 0.2


class NetworkProblem(PublishedProblem):
    """Evolves networks by the published operators. The error is the SSE, in the user's units.

    A block is a unit: its centre, the factor of its norm, its width and its weights. The intercept
    is the targets' mean, and there is no linear term.

    Parameters
    ----------
    X : array-like of shape (rows, inputs)
        The inputs. The estimators pass an objective that holds all the data.
    y : array-like of shape (rows,) or (rows, outputs)
        The targets.
    n_units : int, (int, int) or "auto", default="auto"
        The number of units, or its bounds. "auto" is √rows / 2, from 2 to 32.
    norm : {"auto", "euclidean", "diagonal", "full"}, default="auto"
        The kind of each unit's norm. "auto" is diagonal.
    sample_weight : array-like of shape (rows,), optional
        The weight of each row in the error.
    standardize : bool, default=True
        Whether the search sees each input divided by its own standard deviation.
    dtype : {"float32", "float64"}, optional
        Of the genes and the scoring. By default float32.
    device : {"cpu", "cuda"}, default="cpu"
        Where populations are scored.
    error : callable, optional
        `error(network, X, y, weights)` returns the number to minimise in place of the SSE. It gets
        one `Network` and the rows of positive weight, in the user's units. `y` is (rows, outputs).
    """

    def __init__(
        self,
        X: ArrayLike | NetworkObjective,
        y: ArrayLike | None = None,
        n_units: UnitCount = "auto",
        norm: str = "auto",
        *,
        sample_weight: ArrayLike | None = None,
        standardize: bool = True,
        dtype: Any = None,
        device: str = "cpu",
        error: Part | None = None,
    ) -> None:
        check_device(device)
        if not isinstance(X, NetworkObjective):
            if y is None:
                raise ValueError("a network needs the targets y")
            X = NetworkObjective(
                ArrayRows(X, y, sample_weight),
                SquaredError(shared_scale=True),
                standardize=standardize,
                dtype=np.float32 if dtype is None else dtype,
            )
        self.objective, self.dtype, self.device = X, X.data.dtype, device
        rows = self.objective.data.rows
        self.norm = choose_norm(norm, auto=DIAGONAL)
        self.bounds = choose_bounds(n_units, auto=(usual_size(rows.n_rows),) * 2)

        n, m = self.n_inputs, self.n_outputs = rows.n_inputs, rows.n_outputs
        self._identity = on_diagonal(self.norm, n)
        relative = np.concatenate((np.zeros(n, bool), self._identity, [True], np.zeros(m, bool)))
        limits = np.where(relative, [[1 / _STRETCH], [_STRETCH]], [[-np.inf], [np.inf]])
        limits[:, :n] = self.objective.data.box + np.array([[-_MARGIN], [_MARGIN]])
        self.n_genes, self.genes = len(relative), Genes(limits, relative, n_key=n)
        is_short = np.concatenate((np.zeros(n, bool), ~self._identity, [True], np.zeros(m, bool)))
        self._reach = np.where(is_short, _SHORT_STEP, _LONG_STEP).astype(np.float32)
        self._take_error(error, ("network", "X", "y", "weights"), NetworkProblem)

    @property
    def rows(self) -> Array:
        """The inputs of the rows of positive weight, in the user's units."""
        return self.objective.data.rows.inputs()

    @property
    def weights(self) -> Array:
        """The weights of `rows`, scaled to a mean of 1."""
        return self.objective.data.rows.weights

    @cached_property
    def targets(self) -> Array:
        """The targets of `rows`, (rows, outputs), in the units of the search."""
        return np.concatenate([shard.y for shard in self.objective.data.shards()])

    def scaled(self, rows: Array) -> Array:
        """Convert inputs to the units of the search, which are those of the blocks.

        Parameters
        ----------
        rows : ndarray of shape (rows, inputs)
            In the user's units.

        Returns
        -------
        ndarray of shape (rows, inputs)
        """
        return self.objective.data.inputs.apply(rows)

    def encode(self, networks: Sequence[Network]) -> Population:
        """Convert networks to a population, to score or to start from.

        Parameters
        ----------
        networks : sequence of Network
            In the user's units. Their intercepts and linear terms are dropped.

        Returns
        -------
        Population
        """
        return self.objective.encode(self.genome, networks)

    def decode(self, individual: Individual) -> Network:
        """Convert an individual to a network in the user's units.

        Parameters
        ----------
        individual : Individual
            Such as a generation's `best`.

        Returns
        -------
        Network
        """
        return self.objective.decode(self.genome.unpack(individual))

    @property
    def genome(self) -> "_UnitsOnly":
        """How an individual holds a network."""
        return _UnitsOnly(self.norm, self.n_inputs, self.n_outputs)

    @property
    def default_penalty(self) -> float:
        price = min(_UNIT_PRICE, _MOST_TOTAL_PRICE / self.bounds[1])
        if self._has_own_error:
            return abs(self._error_of_the_mean) * price
        return self.objective.loss_unit * self.n_outputs * price

    @cached_property
    def _error_of_the_mean(self) -> float:
        """What the targets' sum of squares is to the SSE."""
        silent = self.new_blocks(np.random.default_rng(0), self.bounds[0])
        silent[:, -self.n_outputs :] = 0
        return float(self._pilot_errors([silent])[0])

    @cached_property
    def _scorer(self) -> Scorer:
        return population_scorer(self.objective.data, self.device, self.norm)

    def errors(self, population: Population) -> Array:
        if self._error is not None:
            rows = given_rows(self.objective.data.rows)
            networks = (self.decode(population.individual(i)) for i in range(len(population)))
            return np.array([measured_by(self._error, one, *rows) for one in networks])
        summed = self._scorer(population._genes, population.lengths)
        errors: Array = summed * (self.objective.loss_unit / self.objective.data.rows.n_rows)
        return errors

    def new_blocks(self, rng: np.random.Generator, count: int) -> Array:
        n, m = self.n_inputs, self.n_outputs
        blocks = np.empty((count, self.n_genes), self.dtype)
        blocks[:, :n] = self.objective.data.draw_points(rng, count)
        blocks[:, n : -m - 1] = self._identity
        blocks[:, -m - 1] = np.sqrt(n) * np.exp(rng.uniform(*_FIRST_LOG_WIDTHS, count))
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


class _UnitsOnly(NamedTuple):
    """The blocks are the network's units, and there is nothing else."""

    norm: int
    n_inputs: int
    n_outputs: int

    def pack(self, network: Network) -> Individual:
        return Individual(with_norm(network, self.norm).units, np.nan)

    def unpack(self, individual: Individual) -> Network:
        return Network(self.norm, individual.blocks, np.zeros((self.n_inputs + 1, self.n_outputs)))
