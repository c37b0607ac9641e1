"""The hybrid GA for codebooks: join the parents, add codewords, merge the cheapest, and refine.

Its constants were tuned by trial on the instances with known optima and those of HG-means, with
other seeds than the benchmark's. `docs/benchmarks.md` lists them.
"""

import math

import numpy as np

from rbfga.codebook.objective import CodebookObjective
from rbfga.codebook.partition import Partition, mini_batch_pass, seed_partition
from rbfga.codebook.shortlists import ListPartition
from rbfga.evolution import GenerationContext, Individual, Limits, Settings
from rbfga.evolution.clock import Clock
from rbfga.evolution.memetic import MemeticProblem
from rbfga.kernels import Array

from .exact import repeated

# The larger the problem, the fewer the individuals, generations and sweeps. The effort is 1 at
# this many multiply-adds a pass: about 1,300 points in the plane, with 100 codewords.
_USUAL_WORK, _EFFORT_EXPONENT, _MOST_EFFORT = 8e5, 0.3, 2
_USUAL_COUPLES, _USUAL_GENERATIONS, _MOST_PATIENCE = 16, 40, 8
_WORK_WORTH_THREADS = 2**21

_SURPLUS = 1.5  # An initial individual starts with this many codewords for each that it keeps.
_TRIAL_SWEEPS = 2  # New codewords get these to gather samples before the merging judges them.
_MOST_SWEEPS = 100
# Sweeps end when one gains less than this share of the error.
_SAMPLE_TOLERANCE, _INITIAL_TOLERANCE, _CHILD_TOLERANCE = 2e-3, 1e-4, 1e-5
_CHUNKS_FOR_MINI_BATCHES = 12
_SPHERICAL_TOLERANCE = 2e-4
_MOST_COMPLETED_SIZES = 64

_MOTHERS_SHARE = 0.1, 0.65  # Of her codewords, inside the ball.
_REMOVAL_CHANCE = 0.5  # Merging alone never tries a costly removal.
_CODEWORDS_PER_ADDITION, _LEAST_ADDITIONS = 10, 3  # A mutation adds up to that many codewords.
_GOLDEN = 0.618034  # Its multiples spread evenly over [0, 1).

AnyPartition = Partition | ListPartition


class HybridCodebookProblem(MemeticProblem):
    migration_interval = 3
    most_spherical_steps = 20
    is_worth_polishing = True  # Whether to give the result exact means, by a further pass.

    def __init__(self, objective: CodebookObjective) -> None:
        rows = objective.data.rows
        self.objective, self.bounds = objective, objective.bounds
        self._n_rows = rows.n_rows
        self.n_genes, self.dtype = rows.n_inputs, objective.data.dtype
        self._work = rows.n_rows * self.bounds[1] * (rows.n_inputs + 4)
        self._effort = float(min(_MOST_EFFORT, (_USUAL_WORK / self._work) ** _EFFORT_EXPONENT))

    @property
    def worth_threads(self) -> bool:
        return self._work > _WORK_WORTH_THREADS

    @property
    def default_settings(self) -> Settings:
        return Settings(
            population_size=2 * max(2, round(_USUAL_COUPLES * self._effort)),
            elite_fraction=0.5,
            selection="tournament",
            tournament_size=2,
            crossover_rate=1,
            mutation_rate=1,
        )

    @property
    def default_limits(self) -> Limits:
        return Limits(
            n_generations=math.ceil(_USUAL_GENERATIONS * self._effort),
            patience=math.ceil(min(_MOST_PATIENCE, 2 + self.bounds[1] / 4) * self._effort**0.5),
            tolerance=_CHILD_TOLERANCE,
        )

    @property
    def default_penalty(self) -> float:
        return self.objective.default_penalty

    def initial(
        self, number: int, best_pilot: Individual | None, context: GenerationContext
    ) -> Individual:
        (low, high), chunks, clock = self.bounds, self.objective.chunks, context.clock
        # Every third has the suggested size. The others spread over the range.
        spread = low + int(number * _GOLDEN % 1 * (high - low + 1))
        size = spread if number % 3 else self.objective.elbow.size
        partition = seed_partition(chunks[0], int(_SURPLUS * size) + 1, context.rng, clock)
        partition.refine(_TRIAL_SWEEPS)
        partition.shrink(size)
        if len(chunks) > 1:
            partition.refine(_MOST_SWEEPS, _SAMPLE_TOLERANCE)
            codewords = partition.codewords
            if len(chunks) >= _CHUNKS_FOR_MINI_BATCHES:
                codewords = mini_batch_pass(chunks, codewords, clock)
            partition = Partition(chunks, codewords, size, clock)
        return self._refined(partition, size, _INITIAL_TOLERANCE, context, is_needed=number == 0)

    def child(
        self,
        father: Individual,
        mother: Individual | None,
        mutate: bool,
        context: GenerationContext,
    ) -> Individual:
        rng, (low, high) = context.rng, self.bounds
        codewords, size, n_new = father.blocks, len(father.blocks), 0
        if mother is not None:
            codewords = _recombine(codewords, mother.blocks, rng)
        if mutate:
            size = min(max(size + int(3 * rng.random()) - 1, low), high)
            n_new = 1 + int(rng.random() * max(_LEAST_ADDITIONS, size / _CODEWORDS_PER_ADDITION))
            if len(codewords) > 1 and rng.random() < _REMOVAL_CHANCE:
                codewords = np.delete(codewords, int(rng.random() * len(codewords)), axis=0)
        return self._resized(codewords, size, n_new + max(0, size - len(codewords)), context)

    def completed(
        self, found: dict[int, Individual], context: GenerationContext
    ) -> dict[int, Individual]:
        """The best of each size that a search `found`, and the others, made from neighbours."""
        (low, high), found = self.bounds, dict(found)
        if high - low > _MOST_COMPLETED_SIZES:
            return found
        for size in (*range(min(found) - 1, low - 1, -1), *range(min(found) + 1, high + 1)):
            source = found[size - 1 if size - 1 in found else size + 1]
            if context.clock.expired():
                break
            if size not in found or found[size].error >= source.error:
                n_new = 2 * max(0, size - len(source.blocks)) * _LEAST_ADDITIONS
                made = self._resized(source.blocks, size, n_new, context)
                found[size] = min(made, found.get(size, made), key=lambda one: one.error)
        return {size: one for size, one in found.items() if one.error < math.inf}

    def _partition(self, codewords: Array, room: int, clock: Clock) -> AnyPartition:
        return Partition(self.objective.chunks, codewords, room, clock)

    def _resized(
        self, codewords: Array, size: int, n_new: int, context: GenerationContext
    ) -> Individual:
        partition = self._partition(codewords, n_new, context.clock)
        if n_new:
            partition.grow(n_new, context.rng)
            partition.refine(_TRIAL_SWEEPS)
        partition.shrink(size)
        return self._refined(partition, size, _CHILD_TOLERANCE, context, context.index == 0)

    def _refined(
        self,
        partition: AnyPartition,
        size: int,
        tolerance: float,
        context: GenerationContext,
        is_needed: bool,
    ) -> Individual:
        """At exactly `size`. One that had no time to see all rows counts only if it is needed."""
        tolerance = max(tolerance, _CHILD_TOLERANCE / self._effort)
        partition.refine(_MOST_SWEEPS, tolerance)
        if self.dtype == np.float64 and not context.clock.expired():
            # Such data may span many orders, and a huge row that passes through a cluster leaves
            # its rounding in the running mean. So the means are taken afresh.
            partition = self._partition(partition.codewords, size, context.clock)
            partition.refine(_MOST_SWEEPS, tolerance)
        while (count := len(partition)) < size:
            partition.grow(size - count, context.rng)
            partition.refine(_MOST_SWEEPS, tolerance)
            if len(partition) == count:
                break
        codewords = repeated(partition.codewords, size)
        if not is_needed and context.clock.expired() and partition.n_rows < self._n_rows:
            return Individual(codewords, math.inf)
        error = partition.mean_error() * self.objective.error_unit
        if self.objective.is_spherical:
            codewords, error = self._on_the_sphere(partition, error, context.clock)
            codewords = repeated(codewords, size)
        return Individual(codewords, error, score=self.penalized(error, size, context.settings))

    def _on_the_sphere(
        self, partition: AnyPartition, error: float, clock: Clock
    ) -> tuple[Array, float]:
        """Hartigan's method has found means, which lie inside it. Lloyd's steps take over."""
        objective = self.objective
        means = objective.decode(partition.codewords)
        codewords = objective.projected(means)
        error += np.average(np.square(codewords - means).sum(axis=1), weights=partition.masses)
        for _ in range(self.most_spherical_steps):
            if clock.expired():
                break
            last, step = error, objective.lloyd_step(codewords)
            codewords, error = step.codewords, step.error
            if error > last * (1 - _SPHERICAL_TOLERANCE):
                break
        return objective.data.inputs.apply(codewords), error


def _recombine(father: Array, mother: Array, rng: np.random.Generator) -> Array:
    """The mother's codewords inside a random ball, and the father's outside it.

    A good codebook is good region by region, and this leaves all but the seam as it was.
    """
    both = np.concatenate((mother, father))
    gaps = both - mother[int(rng.random() * len(mother))]
    distances = np.vecdot(gaps, gaps)
    radius = np.sort(distances[: len(mother)])[int(len(mother) * rng.uniform(*_MOTHERS_SHARE))]
    is_mothers = np.arange(len(both)) < len(mother)
    return both.compress((distances <= radius) == is_mothers, axis=0)
