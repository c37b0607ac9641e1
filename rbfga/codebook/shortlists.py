"""A clustering of rows of many inputs, such as embeddings, with the steps of a `Partition`.

No box or bound can rule a cluster out in so many dimensions. But a row seldom moves to any but its
few cheapest clusters, so one matrix product lists those, and many quick sweeps try only them.
"""

from functools import partial
from typing import NamedTuple, Self

import numpy as np

from rbfga.data.rows import draw_indices
from rbfga.data.training import TrainingData
from rbfga.evolution.clock import Clock
from rbfga.evolution.threads import map_on_threads
from rbfga.kernels import Array, shortlists
from rbfga.kernels.jit import launches
from rbfga.kernels.nearest import in_groups
from rbfga.kernels.simd import lanes
from rbfga.kernels.tiles import scratch

_WIDTH = lanes(np.float32)
_BLOCK_ROWS = 1024
_LOOKS_PER_LAUNCH = 16  # At the clock.
_BATCH_ROWS = 4096  # Their moves are proposed on all threads, and made before the next batch's.
# These were tuned on embeddings, with other seeds and sizes than the benchmark's.
_LIST_LENGTH = 8
_STALE = 0.1  # Lists are made anew once a sweep gains this share of what the first with them did.
_LISTING_SWEEPS = 10  # About what making them costs.
_MERGING_SHARE = 0.15  # Of the clusters, at most, before partners are looked for again.
_MERGING_SLACK = 1.1
_SEED_PULL = 0.3  # Seeds this near the centre share the rows out by direction, and so evenly.
_ROWS_PER_CELL, _CELL_SWEEPS = 128, 8


def _padded(count: int, n_inputs: int) -> Array:
    parts = -(-n_inputs // _WIDTH)
    return scratch(count * parts, np.empty((0, 0, 0), np.float32)).reshape(count, parts, _WIDTH)


def _flat(padded: Array) -> Array:
    return padded.reshape(len(padded), -1)


def _as_means(codewords: Array, n_slots: int) -> Array:
    means = _padded(n_slots, codewords.shape[1])
    means.fill(0)
    _flat(means)[: len(codewords), : codewords.shape[1]] = codewords
    return means


def _blocks(count: int, size: int) -> list[slice]:
    return [slice(first, min(first + size, count)) for first in range(0, count, size)]


class Cells(NamedTuple):
    """A coarse clustering. A row's list is chosen only among the clusters near its cell."""

    centres: Array
    labels: Array


class WideRows(NamedTuple):
    """Scaled rows in float32 and in random order."""

    x: Array  # (rows, parts, lanes), padded with zeros.
    weights: Array
    n_inputs: int
    cells: Cells | None = None

    @classmethod
    def of(cls, data: TrainingData) -> Self:
        count, n = data.rows.n_rows, data.rows.n_inputs
        order, (offset, scale) = np.random.default_rng(0).permutation(count), data.inputs
        x = _padded(count, n)

        def fill(block: slice) -> None:
            given, out = data.rows.take(order[block]).x, _flat(x[block])
            given -= offset.astype(given.dtype)  # The offset is a row's value, so this is exact.
            np.divide(given, scale[0], out=out[:, :n], casting="same_kind")
            out[:, n:] = 0

        map_on_threads(fill, _blocks(count, _BLOCK_ROWS), Clock())
        return cls(x, data.rows.weights[order], n)

    def values(self, which: Array) -> Array:
        return _flat(self.x[which])[:, : self.n_inputs]

    def first(self, count: int) -> "WideRows":
        return self._replace(x=self.x[:count], weights=self.weights[:count])

    def seeds(self, count: int, rng: np.random.Generator) -> Array:
        rows = self.values(chosen := rng.choice(len(self.x), count, replace=False))
        centres = rows.mean(axis=0)
        if self.cells:
            centres = self.cells.centres[self.cells.labels[chosen], : self.n_inputs]
        return np.asarray(rows + (1 - _SEED_PULL) * (centres - rows))

    def in_cells(self, count: int, rng: np.random.Generator) -> "WideRows":
        sample = self.first(_ROWS_PER_CELL * count)
        coarse = ListPartition(sample, sample.seeds(count, rng), 0, Clock())
        coarse.refine(_CELL_SWEEPS)
        centres = _flat(_as_means(coarse.codewords, len(coarse)))
        lists = _cheapest(self.x, self.n_inputs, centres, np.ones(len(centres)), Clock())
        return self._replace(cells=Cells(centres, lists[:, 0].copy()))

    def cheapest(self, means: Array, factors: Array, clock: Clock) -> Array:
        """Lists for as many rows as there is time for."""
        if self.cells is None:
            return _cheapest(self.x, self.n_inputs, means, factors, clock)
        centres, labels = self.cells
        near = _cheapest(means, self.n_inputs, centres, np.ones(len(centres)), Clock())
        lists = np.empty((len(self.x), _LIST_LENGTH), np.int32)

        def fill(block: slice, cell: int) -> None:
            members = block.start + np.flatnonzero(labels[block] == cell)
            tried = np.flatnonzero((near == cell).any(axis=1))
            tried = tried if len(tried) else np.arange(len(means))
            own = _cheapest(self.x[members], self.n_inputs, means[tried], factors[tried], Clock())
            lists[members] = tried[own]

        for block in _blocks(len(self.x), _BLOCK_ROWS * len(centres)):
            map_on_threads(partial(fill, block), range(len(centres)), Clock())
            if clock.expired():
                return lists[: block.stop]
        return lists


def _cheapest(x: Array, n_inputs: int, means: Array, factors: Array, clock: Clock) -> Array:
    """Lists for as many rows as there is time for. A cost is a squared distance times a factor."""
    means, factors = _flat(means)[:, :n_inputs], factors.astype(np.float32)
    constants = factors * np.vecdot(means, means)
    groups = in_groups(np.column_stack((means * (-2 * factors)[:, None], factors)), constants)
    lists = np.empty((len(x), _LIST_LENGTH), np.int32)
    for part in launches(len(x), _LOOKS_PER_LAUNCH * groups.size, 8 * _WIDTH):
        shortlists.choose_lists(-(-len(x[part]) // _WIDTH), _flat(x[part]), groups, lists[part])
        if clock.expired():
            return lists[: part.stop]
    return lists


class ListPartition:
    """Assigns the rows to `codewords`, as many as time allows, and leaves `room` for more."""

    def __init__(self, rows: WideRows, codewords: Array, room: int, clock: Clock) -> None:
        self.clock, n_slots = clock, len(codewords) + room
        self._means, self._masses = _as_means(codewords, n_slots), np.zeros(n_slots)
        self._lists = rows.cheapest(self._means[: len(codewords)], np.ones(len(codewords)), clock)
        self._rows, self._labels = rows.first(len(self._lists)), self._lists[:, 0].copy()
        shortlists.accumulate(*self._rows[:2], self._labels, self._means, self._masses)
        self._is_changed = np.ones(n_slots, bool)

    def __len__(self) -> int:
        return int(np.count_nonzero(self._masses))

    @property
    def codewords(self) -> Array:
        return _flat(self._means)[self._masses > 0, : self._rows.n_inputs]

    @property
    def n_rows(self) -> int:
        """Those that there was time to assign."""
        return len(self._labels)

    @property
    def masses(self) -> Array:
        return self._masses[self._masses > 0]

    def mean_error(self) -> float:
        return float(self._errors().sum() / self._masses.sum())

    def refine(self, max_sweeps: int, tolerance: float = 0.0) -> None:
        """Move rows between clusters until new lists would gain under `tolerance` a sweep."""
        least_gain = tolerance * self._errors().sum() if tolerance else 0.0
        gains: list[float] = []  # Since the lists were made.
        are_new = False
        for sweep in range(max_sweeps):
            if self.clock.expired():
                return
            gains.append(self._sweep())
            if gains[-1] <= max(_STALE * gains[0], least_gain) and sweep < max_sweeps - 1:
                if are_new and sum(gains) <= _LISTING_SWEEPS * least_gain:
                    return
                self._list_again()
                gains, are_new = [], True

    def grow(self, count: int, rng: np.random.Generator) -> None:
        """Start up to `count` clusters, on rows with large errors."""
        errors, labels = self._errors(), self._labels
        # Distances in many inputs are much alike, so it takes their cubes to tell the rows apart.
        errors *= np.square(errors / self._rows.weights)
        if not errors.any():
            return
        free = np.flatnonzero(self._masses == 0)
        chosen = np.unique(draw_indices(errors.cumsum(), rng, min(count, len(free))))
        slots, parents = free[: len(chosen)].astype(np.int32), labels[chosen]
        (x, weights, *_), moved = self._rows, parents.copy()
        self._means[slots] = x[chosen]
        arrays = self._means, self._masses, np.zeros(len(self._masses), np.int64)
        shortlists.make_moves(x[chosen], weights[chosen], moved, slots, *arrays)
        labels[chosen] = moved
        # Until the next lists, a new cluster is offered to the rows of the one that it left.
        offered = np.full(len(self._masses), -1)
        offered[parents] = slots
        self._lists[:, -1] = np.where(offered[labels] < 0, self._lists[:, -1], offered[labels])
        self._is_changed[:] = True

    def shrink(self, size: int) -> None:
        """Merge cheap pairs, by Ward's costs, down to `size` clusters."""
        means, masses, merged_into = self._means, self._masses, np.arange(len(self._masses))
        while (surplus := len(self) - size) > 0:
            is_free = masses > 0
            surplus = min(surplus, 1 + int(_MERGING_SHARE * len(self)))
            for one, other in self._cheap_pairs(surplus).tolist():
                if surplus and is_free[one] and is_free[other]:
                    masses[one] += masses[other]
                    means[one] += (means[other] - means[one]) * (masses[other] / masses[one])
                    masses[other], merged_into[other], surplus = 0, one, surplus - 1
                    is_free[one] = is_free[other] = False
            self._labels[:], self._lists[:] = merged_into[self._labels], merged_into[self._lists]
            self._is_changed[:] = True

    def _cheap_pairs(self, count: int) -> Array:
        """Those about as cheap to merge as the best pairs of `count` clusters, cheapest first."""
        slots, masses = np.flatnonzero(self._masses), self.masses
        means, factors = self._means[slots], masses / (masses + np.median(masses))
        lists = _cheapest(means, self._rows.n_inputs, means, factors, Clock())
        costs = np.empty(lists.T.shape)
        for partners, distances in zip(lists.T, costs, strict=True):
            shortlists.measure(len(means), means, partners.copy(), means, distances)
            distances *= masses * masses[partners] / (masses + masses[partners])
        costs[np.arange(len(slots)) == lists.T] = np.inf
        places, ones = np.nonzero(costs <= _MERGING_SLACK * np.sort(costs.min(axis=0))[count - 1])
        order = np.argsort(costs[places, ones], kind="stable")
        return np.asarray(slots[np.column_stack((ones, lists[ones, places]))[order]])

    def _errors(self) -> Array:
        errors = np.empty(len(self._labels))
        shortlists.measure(len(errors), self._rows.x, self._labels, self._means, errors)
        errors *= self._rows.weights
        return errors

    def _list_again(self) -> None:
        slots, masses = np.flatnonzero(self._masses), self.masses
        lists = slots[self._rows.cheapest(self._means[slots], masses / (masses + 1), self.clock)]
        self._lists[: len(lists)], self._is_changed[:] = lists, True

    def _sweep(self) -> float:
        clusters, moves = (self._means, self._masses), np.zeros(len(self._masses), np.int64)
        gain, wanted = 0.0, np.empty(_BATCH_ROWS, np.int32)
        for batch in _blocks(len(self._labels), _BATCH_ROWS):
            if self.clock.expired():
                break
            rows = self._rows.x[batch], self._rows.weights[batch], self._labels[batch]
            is_changed = self._is_changed | (moves > 0)
            shortlists.propose(
                len(rows[0]), *rows, self._lists[batch], *clusters, is_changed, wanted
            )
            gain += shortlists.make_moves(*rows, wanted, *clusters, moves)
        self._is_changed = moves > 0
        return gain
