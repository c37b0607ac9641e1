"""Hartigan's method for rows of many inputs, in which each row tries only a short list of clusters.

Here a vector holds some inputs of one row, so rows and means are padded to whole vectors. A row of
weight w at squared distance d from a cluster of mass m costs d·m / (m + w) to add, and saves
d·m / (m − w) to remove, as in `hartigan`.
"""

import numpy as np

from . import Array
from .jit import inline, parallel, serial
from .nearest import GROUP, group_costs
from .simd import Vector, filled, fma, minimum, total, vectors, where_equal, where_less
from .tiles import scratch
from .transposing import load_scaled

_BUCKETS = 32
_NEGLIGIBLE = 1e-4  # A row that outweighs the rest of its cluster by more is the cluster.


@inline
def _keep_cheaper(costs: tuple[Vector, ...], label: int, best: Array, labels: Array) -> None:
    for k in range(3):
        bucket = (label + k) % _BUCKETS
        labels[bucket] = where_less(costs[k], best[bucket], label + k, labels[bucket])
        best[bucket] = minimum(costs[k], best[bucket])


@inline
def _take_cheapest(best: Array, labels: Array, otherwise: Vector) -> Vector:
    least, winner = filled(best, np.inf), otherwise
    for bucket in range(_BUCKETS):
        winner = where_less(best[bucket], least, labels[bucket], winner)
        least = minimum(best[bucket], least)
    for bucket in range(_BUCKETS):
        best[bucket] = where_equal(labels[bucket], winner, np.inf, best[bucket])
    return winner


@parallel
def choose_lists(start: int, stop: int, rows: Array, groups: Array, lists: Array) -> None:
    """List cheap clusters for these tiles of `rows` (rows, padded inputs), the cheapest first.

    A cost is linear in a row's inputs and its squared length, by the terms in `groups`. Clusters
    are dealt into buckets, and only each bucket's cheapest can be listed, which spares the sorting.
    """
    n = groups.shape[1] - 2
    room, buckets = scratch(n + 2, groups), vectors(scratch(2 * _BUCKETS, groups))
    x, best, labels = vectors(room)[: n + 1], buckets[:_BUCKETS], buckets[_BUCKETS:]
    origin, one, width = np.zeros(n, rows.dtype), rows.dtype.type(1), room.shape[1]
    for tile in range(start, stop):
        own = slice(tile * width, (tile + 1) * width)
        load_scaled(rows[own], origin, one, room)
        length = filled(x, 0)
        for j in range(n):
            length = fma(x[j], x[j], length)
        x[n] = length
        for bucket in range(_BUCKETS):
            best[bucket], labels[bucket] = filled(x, np.inf), filled(x, -1)
        for number in range(len(groups)):
            low, high = group_costs(x, groups[number])
            _keep_cheaper(low, number * GROUP, best, labels)
            if GROUP == 6:
                _keep_cheaper(high, number * GROUP + 3, best, labels)
        winner = filled(x, 0)
        for place in range(lists.shape[1]):
            vectors(room)[n + 1] = winner = _take_cheapest(best, labels, winner)
            for lane in range(len(lists[own])):
                lists[own.start + lane, place] = room[n + 1, lane]


@inline
def _distance(x: Array, mean: Array) -> float:
    sums = filled(x, 0)
    for part in range(len(x)):
        gaps = x[part] - mean[part]
        sums = fma(gaps, gaps, sums)
    return float(total(sums))


@parallel
def measure(start: int, stop: int, rows: Array, labels: Array, means: Array, out: Array) -> None:
    """Each row's squared distance from the mean of its cluster."""
    for row in range(start, stop):
        out[row] = _distance(vectors(rows)[row], vectors(means)[labels[row]])


@parallel
def propose(
    start: int,
    stop: int,
    rows: Array,
    weights: Array,
    labels: Array,
    lists: Array,
    means: Array,
    masses: Array,
    is_changed: Array,
    wanted: Array,
) -> None:
    """Find each row's cheapest cluster. While its own stands still, it tries those that changed."""
    for row in range(start, stop):
        x, weight, own = vectors(rows)[row], weights[row], labels[row]
        wanted[row], least = own, -1.0
        for label in lists[row]:
            if label == own or not (masses[label] > 0 and (is_changed[own] or is_changed[label])):
                continue
            if least < 0:
                rest = max(masses[own] - weight, _NEGLIGIBLE * masses[own])
                least = _distance(x, vectors(means)[own]) * masses[own] / rest
            cost = _distance(x, vectors(means)[label]) * masses[label] / (masses[label] + weight)
            if cost < least:
                wanted[row], least = label, cost


@serial
def make_moves(
    rows: Array,
    weights: Array,
    labels: Array,
    wanted: Array,
    means: Array,
    masses: Array,
    moves: Array,
) -> float:
    """Make the proposed moves that still pay, count them by cluster, and return the gain."""
    gain = 0.0
    for row in range(len(rows)):
        source, target, weight = labels[row], wanted[row], weights[row]
        rest, joined = masses[source] - weight, masses[target] + weight
        if source == target or rest <= _NEGLIGIBLE * masses[source]:
            continue
        x, old, new = vectors(rows)[row], vectors(means)[source], vectors(means)[target]
        push, pull = weight / rest, weight / joined
        saved = _distance(x, old) * masses[source] * push
        cost = _distance(x, new) * masses[target] * pull
        if cost < saved * (1 - 1e-6):
            for part in range(len(x)):
                old[part] = fma(old[part] - x[part], push, old[part])
                new[part] = fma(x[part] - new[part], pull, new[part])
            masses[source], masses[target], labels[row] = rest, joined, target
            moves[source] += 1
            moves[target] += 1
            gain += saved - cost
    return gain


@serial
def accumulate(rows: Array, weights: Array, labels: Array, means: Array, masses: Array) -> None:
    """Add the rows to their clusters' means and masses."""
    for row in range(len(rows)):
        x, mean = vectors(rows)[row], vectors(means)[labels[row]]
        masses[labels[row]] += weights[row]
        pull = weights[row] / masses[labels[row]]
        for part in range(len(x)):
            mean[part] = fma(x[part] - mean[part], pull, mean[part])
