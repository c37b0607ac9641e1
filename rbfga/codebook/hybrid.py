"""The hybrid GA for codebooks: join the parents, add codewords, merge the cheapest, and settle."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from rbfga.evolution import Individual, Settings, Turn
from rbfga.evolution.hybrid import HybridProblem
from rbfga.evolution.settings import Limits
from rbfga.kernels import Array
from rbfga.kernels.nearest import nearest

from .data import CodebookData
from .partition import Partition, drift, seed_partition

_USUAL_WORK = 8e5  # About 1,300 points in the plane, with 100 codewords.
_SURPLUS = 1.5  # A founder starts with this many codewords for each that it keeps.
_TRIAL_SWEEPS = 2  # New codewords get these to gather samples before the merging judges them.
_MOST_SWEEPS = 100
_MANY_CHUNKS = 12
_GOLDEN = 0.618034  # Its multiples spread evenly over [0, 1).


class HybridCodebookProblem(CodebookData, HybridProblem):
    def _default_dtype(self) -> Any:
        """float32, unless it would blur tight clusters far apart, or lose the lightest rows."""
        rows = self.scaled(self.typical_rows)
        probes, errors = rows[1::2], np.empty(len(rows) // 2)
        nearest(probes, rows[::2], errors)
        blurred = (errors > 0) & (errors < 1e-9 * np.square(probes).sum(axis=1) + 1e-24)
        lopsided = self.weights.max() > 1e7 * self.weights.min()
        return np.float64 if lopsided or blurred.sum() > 0.05 * len(probes) else np.float32

    @property
    def _work(self) -> int:
        """Multiply-adds in one pass over the data."""
        return len(self.rows) * self.bounds[1] * (self.n_inputs + 4)

    @cached_property
    def _effort(self) -> float:
        """The larger the problem, the fewer the individuals, generations and sweeps."""
        return float(min(2, (_USUAL_WORK / self._work) ** 0.3))

    @property
    def worth_threads(self) -> bool:
        return self._work > 2**21

    @property
    def default_settings(self) -> Settings:
        return Settings(
            population_size=2 * max(2, round(16 * self._effort)),
            elite_fraction=0.5,
            selection="tournament",
            tournament_size=2,
            crossover_rate=1,
            mutation_rate=1,
            migration_interval=3,
        )

    @property
    def default_limits(self) -> Limits:
        patience = math.ceil(min(8, 2 + self.bounds[1] / 4) * self._effort**0.5)
        return Limits(n_generations=math.ceil(40 * self._effort), patience=patience, tolerance=1e-5)

    def founder(self, number: int, leader: Individual | None, turn: Turn) -> Individual:
        low, high = self.bounds
        # Every third founder has the suggested size. The others spread over the range.
        spread = low + int(number * _GOLDEN % 1 * (high - low + 1))
        size = spread if number % 3 else self.elbow.size
        partition = seed_partition(self.chunks[0], int(_SURPLUS * size) + 1, turn.rng, turn.clock)
        partition.settle(_TRIAL_SWEEPS)
        partition.shrink(size)
        if len(self.chunks) > 1:
            partition.settle(_MOST_SWEEPS, 2e-3)
            codewords = partition.codewords
            if len(self.chunks) >= _MANY_CHUNKS:
                codewords = drift(self.chunks, codewords, turn.clock)
            partition = Partition(self.chunks, codewords, size, turn.clock)
        return self._settled(partition, size, 1e-4, turn, needed=number == 0)

    def child(
        self, father: Individual, mother: Individual | None, mutate: bool, turn: Turn
    ) -> Individual:
        rng, (low, high) = turn.rng, self.bounds
        codewords, size, n_new = father.blocks, len(father.blocks), 0
        if mother is not None:
            codewords = _recombine(codewords, mother.blocks, rng)
        if mutate:
            size = min(max(size + int(3 * rng.random()) - 1, low), high)
            n_new = 1 + int(rng.random() * max(3, size / 10))
            if len(codewords) > 1 and rng.random() < 0.5:  # Merging never tries a costly removal.
                codewords = np.delete(codewords, int(rng.random() * len(codewords)), axis=0)
        n_new += max(0, size - len(codewords))

        partition = Partition(self.chunks, codewords, n_new, turn.clock)
        if n_new:
            partition.grow(n_new, rng)
            partition.settle(_TRIAL_SWEEPS)
        partition.shrink(size)
        return self._settled(partition, size, 1e-5, turn, needed=turn.index == 0)

    def _settled(
        self, partition: Partition, size: int, tolerance: float, turn: Turn, needed: bool
    ) -> Individual:
        """At exactly `size`. One that had no time to see all rows counts only if `needed`."""
        tolerance = max(tolerance, 1e-5 / self._effort)
        partition.settle(_MOST_SWEEPS, tolerance)
        while (count := len(partition)) < size:
            partition.grow(size - count, turn.rng)
            partition.settle(_MOST_SWEEPS, tolerance)
            if len(partition) == count:
                break
        codewords = partition.codewords[np.arange(size) % len(partition)]
        counts = needed or len(partition.parts) == len(self.chunks)
        return Individual(codewords, partition.mean_error() * self.scale**2 if counts else math.inf)


def _recombine(father: Array, mother: Array, rng: np.random.Generator) -> Array:
    """The mother's codewords inside a random ball, and the father's outside it.

    A good codebook is good region by region, and this leaves all but the seam as it was.
    """
    both = np.concatenate((mother, father))
    gaps = both - mother[int(rng.random() * len(mother))]
    reach = np.vecdot(gaps, gaps)
    inside = reach <= np.sort(reach[: len(mother)])[int(len(mother) * rng.uniform(0.1, 0.65))]
    return both.compress(inside == (np.arange(len(both)) < len(mother)), axis=0)
