"""The quantization error, and the way between a search's codebooks and the user's."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rbfga._utils.checks import float_dtype, length_bounds
from rbfga._utils.pickling import state_without_caches
from rbfga.data.rows import Batch, Rows, add
from rbfga.data.scaling import Scaling
from rbfga.data.training import TrainingData
from rbfga.evolution import Population
from rbfga.evolution.clock import Clock
from rbfga.kernels import Array
from rbfga.kernels.centroids import add_deviations
from rbfga.kernels.nearest import nearest
from rbfga.kernels.tiles import as_rows

from .chunks import Chunks
from .precision import centred_scaling
from .size import Elbow, find_elbow

# Polishing goes on until no label changes, while that takes only milliseconds.
_MOST_POLISHING_STEPS, _POLISHING_WORK = 20, 2**25
_TIMED_SHARE, _LEAST_TIMED_ROWS = 0.02, 2048  # Enough that starting up counts for little.


class Assignment(NamedTuple):
    """Of every row to its nearest codeword."""

    labels: Array
    errors: Array  # Weighted squared distances.


class ClusterSums(NamedTuple):
    deviations: Array  # Of the rows from their codewords, weighted.
    masses: Array
    error: float


def assign(rows: Batch, codewords: Array) -> Assignment:
    errors = np.empty(len(rows.x))
    labels = nearest(rows.x, codewords, errors)
    return Assignment(labels, np.multiply(errors, rows.weights, out=errors))


def cluster_sums(rows: Batch, codewords: Array, assignment: Assignment) -> ClusterSums:
    codewords = np.require(codewords, np.float64, ["C", "W"])
    sums = np.zeros(codewords.shape), np.zeros(len(codewords))
    add_deviations(as_rows(rows.x), rows.weights, assignment.labels, codewords, *sums)
    return ClusterSums(*sums, float(assignment.errors.sum()))


class LloydStep(NamedTuple):
    codewords: Array
    error: float  # Theirs, if the rows keep their labels.
    is_unused: Array  # Such a codeword stays where it was.
    before: Assignment


class CodebookObjective:
    """E_VQ, the weighted mean squared distance, of codebooks whose sizes lie within bounds.

    The search sees rows that are shifted, and scaled alike in all columns, so that float32 holds
    them. Errors are in the user's units. If it `is_spherical`, rows and codewords have length 1.
    """

    __getstate__ = state_without_caches

    def __init__(
        self,
        rows: Rows,
        n_clusters: int | tuple[int, int],
        dtype: Any,
        scaling: Scaling | None = None,
        is_spherical: bool = False,
    ) -> None:
        self.bounds, self.is_spherical = length_bounds("n_clusters", n_clusters), is_spherical
        scaling = scaling or centred_scaling(rows)
        self.data = TrainingData(rows, scaling, Scaling.identity(0), float_dtype(dtype))
        self.error_unit = float(scaling.scale[0] ** 2)

    def encode(self, codebooks: Sequence[ArrayLike]) -> Population:
        """Codebooks (codewords, inputs) in the user's units, as a population."""
        population, n_inputs = Population.of(codebooks), self.data.rows.n_inputs
        if population.blocks.shape[2] != n_inputs:
            raise ValueError(f"codewords must have {n_inputs} coordinates, as the rows of X do")
        return Population(self.data.inputs.apply(population.blocks), population.lengths)

    def decode(self, blocks: Array) -> Array:
        """One individual's codewords, in the user's units."""
        return self.data.inputs.invert(blocks.astype(np.float64))

    def assign(self, codewords: Array) -> Assignment:
        """For codewords in the user's units."""
        return _joined([assign(shard, codewords) for shard in self.data.rows.shards()])

    def lloyd_step(self, codewords: Array) -> LloydStep:
        """Move each codeword, in the user's units, to the float64 mean of its rows."""
        parts = [(shard, assign(shard, codewords)) for shard in self.data.rows.shards()]
        sums = add(*(cluster_sums(shard, codewords, own) for shard, own in parts))
        means, error = self.moved(codewords, sums)
        before = _joined([own for _, own in parts])
        return LloydStep(means, error / self.data.rows.n_rows, sums.masses == 0, before)

    def moved(self, codewords: Array, sums: ClusterSums) -> tuple[Array, float]:
        """The best codewords for these clusters, and their summed error."""
        masses = sums.masses
        shifts = sums.deviations / np.where(masses > 0, masses, 1)[:, None]
        error = max(0.0, sums.error - masses @ np.square(shifts).sum(axis=1))
        means = codewords + shifts
        if self.is_spherical:
            means, inner = self.projected(means), means
            error += masses @ np.square(means - inner).sum(axis=1)
        return means, error

    def projected(self, codewords: Array) -> Array:
        """The nearest codewords that are allowed."""
        if not self.is_spherical:
            return codewords
        directions = codewords.copy()
        directions[~directions.any(axis=1), 0] = 1  # Opposite rows leave any one as good.
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        return directions

    def polish(self, codewords: Array) -> tuple[Array, float]:
        """Rid the means of a float32 search of its rounding, and give them with their error."""
        step = self.lloyd_step(codewords)
        for _ in range(
            min(_MOST_POLISHING_STEPS, _POLISHING_WORK // (self.data.rows.n_rows * codewords.size))
        ):
            last, step = step, self.lloyd_step(step.codewords)
            if np.array_equal(last.before.labels, step.before.labels):
                break
        return step.codewords, step.error

    @cached_property
    def assignment_seconds(self) -> float:
        """The seconds that assigning all rows will take, judged from a few of them."""
        rows = self.data.rows
        count = min(rows.n_rows, max(_LEAST_TIMED_ROWS, round(_TIMED_SHARE * rows.n_rows)))
        some = rows.take(np.arange(count)).x
        codewords = rows.take(np.arange(self.bounds[1]) % rows.n_rows).x.astype(np.float64)
        seconds = []
        for part in some[:1], some:
            clock = Clock()
            nearest(part, codewords, np.empty(len(part)))
            seconds.append(clock.elapsed())
        setting_up = min(seconds[0], seconds[1] / 2)
        return setting_up + (seconds[1] - setting_up) * rows.n_rows / count

    @cached_property
    def chunks(self) -> Chunks:
        return Chunks(self.data, self.bounds[1])

    @cached_property
    def elbow(self) -> Elbow:
        """The number of clusters that a quick look at the data suggests, within the bounds."""
        low, high = self.bounds
        return Elbow(low, 0.0) if low == high else find_elbow(self.chunks[0], self.bounds)

    @property
    def default_penalty(self) -> float:
        return self.elbow.price * self.error_unit


def _joined(parts: list[Assignment]) -> Assignment:
    return Assignment(*map(np.concatenate, zip(*parts, strict=True)))
