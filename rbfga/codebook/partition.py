"""A clustering of the samples, with the three steps that improve it: refine, grow and shrink."""

from collections.abc import Iterable

import numpy as np

from rbfga.data.rows import draw_indices
from rbfga.evolution.clock import Clock
from rbfga.kernels import Array, clusters, hartigan
from rbfga.kernels.hartigan import Clusters, Members, Samples
from rbfga.kernels.ward import merge_cheapest

_SWEEP_WORK = 2**24  # Above this many multiply-adds, a sweep is worth sharing among threads.
_CALL_WORK = 2**28  # Sweeps below that are run together, up to this, between looks at the clock.
_FORGETTING = 24  # Chunk t keeps t / (t + this) of the earlier masses. A rule of thumb.


class Partition:
    """Assigns the chunks to `codewords`, as many as time allows, and leaves `room` for more."""

    def __init__(
        self, chunks: Iterable[Samples], codewords: Array, room: int, clock: Clock
    ) -> None:
        self._clock, self._sweep = clock, 1
        self.parts: list[tuple[Samples, Members]] = []
        codewords, n_slots = np.array(codewords, np.float64, order="C"), len(codewords) + room
        self._clusters = Clusters(
            np.zeros((n_slots, codewords.shape[1])), np.zeros(n_slots), np.zeros(n_slots)
        )
        self._rough_error = 0.0
        for chunk in chunks:
            self.parts.append((chunk, hartigan.assign(chunk, codewords)))
            self._rough_error += clusters.accumulate(*self.parts[-1], self._clusters)
            if clock.expired():
                break

    def __len__(self) -> int:
        return int(np.count_nonzero(self._clusters.masses))

    @property
    def codewords(self) -> Array:
        return self._clusters.means[self._clusters.masses > 0]

    @property
    def n_rows(self) -> int:
        """Those that there was time to assign."""
        return sum(int(np.count_nonzero(chunk.weights)) for chunk, _ in self.parts)

    @property
    def masses(self) -> Array:
        return self._clusters.masses[self._clusters.masses > 0]

    @property
    def mass(self) -> float:
        return float(self._clusters.masses.sum())

    def mean_error(self) -> float:
        means = self._clusters.means
        return sum(clusters.squared_error(*part, means) for part in self.parts) / self.mass

    def refine(self, max_sweeps: int, tolerance: float = 0.0) -> None:
        """Move samples between clusters until a sweep gains under `tolerance` of the error."""
        last, least_gain = self._sweep + max_sweeps, tolerance * self._rough_error
        work = self.parts[0][0].weights.size * self._clusters.means.size
        is_converged = False
        while self._sweep < last and not is_converged and not self._clock.expired():
            if len(self.parts) == 1 and work < _SWEEP_WORK:
                sweeps = self._sweep, min(last, self._sweep + _CALL_WORK // work)
                is_converged = hartigan.sweep_until_converged(
                    *self.parts[0], self._clusters, sweeps, least_gain
                )
                self._sweep = sweeps[1]
            else:
                is_converged = self._sweep_chunks() <= least_gain

    def _sweep_chunks(self) -> float:
        gain = 0.0
        for chunk, members in self.parts:
            if not self._clock.expired():
                hartigan.propose_moves(chunk, members, self._clusters, self._sweep)
                gain += hartigan.make_moves(chunk, members, self._clusters, self._sweep)
        self._sweep += 1
        return gain

    def grow(self, count: int, rng: np.random.Generator) -> None:
        """Start up to `count` clusters on samples drawn in proportion to their errors."""
        counts: Iterable[int] = [count]
        if len(self.parts) > 1:
            shares = np.cumsum([clusters.summed_costs(*part) for part in self.parts])
            counts = np.bincount(draw_indices(shares, rng, count), minlength=len(shares))
        for part, share in zip(self.parts, counts, strict=False):
            draws = rng.random(share)
            draws.sort()
            clusters.seed_clusters(*part, self._clusters, draws, self._sweep)

    def shrink(self, size: int) -> None:
        """Merge the cheapest pairs down to `size` clusters."""
        costs = np.empty(max(0, len(self) - size))
        if len(costs):
            means, masses, changed = self._clusters
            before, merged_into = masses.copy(), np.empty(len(masses), np.int64)
            merge_cheapest(means, masses, merged_into, costs)
            changed[masses != before] = self._sweep
            for _, members in self.parts:
                clusters.relabel(members, merged_into)


def mini_batch_pass(chunks: Iterable[Samples], codewords: Array, clock: Clock) -> Array:
    """Move the codewords after each chunk, and forget the earlier chunks ever more slowly.

    On data without clear clusters, this one pass goes as far as dozens of sweeps.
    """
    means, masses = np.array(codewords, np.float64), np.zeros(len(codewords))
    for number, chunk in enumerate(chunks):
        masses *= number / (number + _FORGETTING)
        clusters.accumulate(chunk, hartigan.assign(chunk, means), Clusters(means, masses, masses))
        if clock.expired():
            break
    return means


def seed_partition(chunk: Samples, size: int, rng: np.random.Generator, clock: Clock) -> Partition:
    """A rough partition into about `size` clusters, grown in rounds where the error is."""
    firsts = draw_indices(np.cumsum(chunk.weights, dtype=np.float64), rng, -(-size // 4))
    tiles, lanes = np.divmod(firsts, chunk.x.shape[2])
    partition = Partition([chunk], chunk.x[tiles, :, lanes], size - len(firsts), clock)
    for rounds_left in (3, 2, 1):
        partition.grow(-(-(size - len(partition)) // rounds_left), rng)
        partition.refine(1)
    return partition
