"""Hartigan's method: move a sample to another cluster whenever that lowers the summed error.

A sample of weight w at squared distance d from a cluster of mass m costs d·m / (m + w) to add
and saves d·m / (m − w) to remove. No move is left only where Lloyd's algorithm would stop too,
but not the other way round. Vectors propose the moves; scalar float64 code checks and makes them.
"""

from typing import NamedTuple

import numpy as np

from . import Array
from .jit import inline, parallel, serial
from .simd import (
    Vector,
    align_stack,
    filled,
    first_lane,
    fma,
    lanes_less,
    lanes_unequal,
    lowest,
    maximum,
    minimum,
    vectors,
    where_equal,
    where_less,
)
from .tiles import tiled

_NEGLIGIBLE = 1e-7  # A sample that outweighs the rest of its cluster by more is the cluster.
_UNMOVABLE = 1e30  # As a mass, this makes every cost a plain distance.


class Samples(NamedTuple):
    """Tiled samples. The closer together a tile's samples lie, the more clusters it can skip."""

    x: Array  # (tiles, inputs, lanes)
    weights: Array  # (tiles, lanes)
    boxes: Array  # (tiles, 2, inputs): each tile's least and greatest coordinates


class Members(NamedTuple):
    """Where the samples belong. Labels are floats, to share vectors with the distances."""

    labels: Array  # (tiles, lanes); -1 until assigned
    wanted: Array  # (tiles, lanes): the cheapest cluster
    costs: Array  # (tiles, lanes): its cost
    visited: Array  # (tiles,): the sweep that last looked at the tile


class Clusters(NamedTuple):
    """Slots for clusters, in float64. A slot without mass is free."""

    means: Array  # (slots, inputs)
    masses: Array  # (slots,)
    changed: Array  # (slots,): the sweep that last changed the cluster


@inline
def _offer(
    distance: Vector, label: int, mass: float, tile: tuple[Vector, ...]
) -> tuple[Vector, ...]:
    labels, weights, best, wanted = tile
    rest = where_equal(labels, label, maximum(mass - weights, _NEGLIGIBLE * mass), mass + weights)
    cost = distance * (mass / rest)
    return labels, weights, minimum(cost, best), where_less(cost, best, label, wanted)


@inline
def _compare(
    x: Array, centres: Array, masses: Array, candidates: Array, tile: tuple[Vector, ...]
) -> tuple[Vector, ...]:
    """Offer each candidate to the tile. Two share each load."""
    for k in range(0, len(candidates), 2):
        a, b = candidates[k], candidates[min(k + 1, len(candidates) - 1)]
        centre_a, centre_b = centres[a], centres[b]
        to_a = to_b = filled(x, 0)
        for j in range(len(x)):
            gap_a, gap_b = x[j] - centre_a[j], x[j] - centre_b[j]
            to_a, to_b = fma(gap_a, gap_a, to_a), fma(gap_b, gap_b, to_b)
        tile = _offer(to_b, b, masses[b], _offer(to_a, a, masses[a], tile))
    return tile


@inline
def _distance_to_box(centres: Array, box: Array) -> Vector:
    distance = filled(centres, 0)
    for j in range(len(centres)):
        gap = maximum(maximum(box[0, j] - centres[j], centres[j] - box[1, j]), 0)
        distance = fma(gap, gap, distance)
    return distance


@inline
def _list_own(labels: Array, tile: int, out: Array) -> int:
    """List the clusters that a tile's samples are in."""
    count, pending = 0, lanes_less(-1, vectors(labels)[tile])
    while pending:
        out[count] = label = labels[tile, first_lane(pending)]
        pending &= lanes_unequal(vectors(labels)[tile], label)
        count += 1
    return count


@inline
def _list_candidates(
    tiled_clusters: Array,
    box: Array,
    terms: tuple[float, float, float],
    listed: Array,
    tile: int,
    out: Array,
) -> int:
    """List the clusters, not yet listed, that changed lately and might cost less than the worst.

    `tiled_clusters` tiles the clusters: their coordinates, then their mass and when they changed.
    """
    worst, heaviest, since = terms
    count, n = 0, box.shape[1]
    for group in range(len(tiled_clusters)):
        clusters = vectors(tiled_clusters)[group]
        pending = lanes_less(since, clusters[n + 1]) & lanes_less(0, clusters[n])
        if pending:
            least_cost = _distance_to_box(clusters[:n], box) * (
                clusters[n] / (clusters[n] + heaviest)
            )
            pending &= ~lanes_less(worst, least_cost)
        while pending:
            label = group * tiled_clusters.shape[2] + first_lane(pending)
            pending &= pending - 1
            if label < len(listed) and listed[label] != tile:
                listed[label], out[count] = tile, label
                count += 1
    return count


@serial
def _propose(
    start: int, stop: int, samples: Samples, members: Members, clusters: Clusters, sweep: int
) -> None:
    """Find the cheapest cluster for each sample in these tiles."""
    align_stack()
    x, (n_slots, n) = samples.x, clusters.means.shape
    centres = np.empty((n_slots, n + 2), x.dtype)
    for slot in range(n_slots):
        for j in range(n):
            centres[slot, j] = clusters.means[slot, j]
        centres[slot, n], centres[slot, n + 1] = clusters.masses[slot], clusters.changed[slot]
    tiled_clusters = tiled(centres, x)
    listed, candidates = np.full(n_slots, -1), np.empty(n_slots, np.int64)
    for tile in range(start, stop):
        _propose_in_tile(
            tile, samples, members, clusters, (centres, tiled_clusters, listed, candidates)
        )
        members.visited[tile] = sweep


@inline
def _propose_in_tile(
    tile: int, samples: Samples, members: Members, clusters: Clusters, room: tuple[Array, ...]
) -> None:
    centres, tiled_clusters, listed, candidates = room
    x, box = vectors(samples.x)[tile], samples.boxes[tile]
    labels, weights = vectors(members.labels)[tile], vectors(samples.weights)[tile]
    heaviest = -lowest(0 - weights)

    count = _list_own(members.labels, tile, candidates)
    since = members.visited[tile] - 0.5
    for label in candidates[:count]:
        listed[label] = tile
        if clusters.changed[label] > since:
            since = -1.0
    # While its own clusters stand still, a tile need only look at those that changed.
    costs = filled(x, np.inf) if since < 0 else vectors(members.costs)[tile]
    state: tuple[Vector, ...] = labels, weights, costs, labels
    if since >= 0:
        count = 0
    elif count == 0:  # With no labels yet, the clusters inside the box give a first bound.
        count = _list_candidates(
            tiled_clusters, box, (0.0, heaviest, since), listed, tile, candidates
        )

    for stage in range(2):
        state = _compare(x, centres, clusters.masses, candidates[:count], state)
        if stage == 0:
            worst = np.float64(-lowest(0 - state[2]))
            count = _list_candidates(
                tiled_clusters, box, (worst, heaviest, since), listed, tile, candidates
            )
    vectors(members.costs)[tile], vectors(members.wanted)[tile] = state[2], state[3]


@parallel
def _propose_on_threads(
    start: int,
    stop: int,
    sweep: int,
    x: Array,
    weights: Array,
    boxes: Array,
    labels: Array,
    wanted: Array,
    costs: Array,
    visited: Array,
    means: Array,
    masses: Array,
    changed: Array,
) -> None:
    # With `*arrays`, Numba would load this from the cache again at every call.
    samples, members = Samples(x, weights, boxes), Members(labels, wanted, costs, visited)
    _propose(start, stop, samples, members, Clusters(means, masses, changed), sweep)


def propose_moves(samples: Samples, members: Members, clusters: Clusters, sweep: int) -> None:
    """Fill in `members.wanted` and `members.costs`. Sweeps count from 1."""
    # Numba's parallel loops cannot take nested tuples.
    _propose_on_threads(len(samples.x), sweep, *samples, *members, *clusters)


def assign(samples: Samples, codewords: Array) -> Members:
    """Put each sample with its nearest codeword."""
    labels, costs = np.empty((2, *samples.weights.shape), samples.x.dtype)
    masses, changed = np.zeros((2, len(codewords)))
    labels.fill(-1)
    masses.fill(_UNMOVABLE)
    visited = np.zeros(len(labels))
    # The proposals are written straight over the labels.
    propose_moves(
        samples, Members(labels, labels, costs, visited), Clusters(codewords, masses, changed), 0
    )
    return Members(labels, labels.copy(), costs, visited)


@inline
def _move(x: Array, weight: float, source: int, target: int, clusters: Clusters) -> float:
    """Move the sample if that still pays, and return the gain."""
    means, masses = clusters.means, clusters.masses
    rest, joined = masses[source] - weight, masses[target] + weight
    if rest <= _NEGLIGIBLE * masses[source]:
        return 0.0
    to_source = to_target = 0.0
    for j in range(len(x)):
        to_source += (x[j] - means[source, j]) ** 2
        to_target += (x[j] - means[target, j]) ** 2
    push, pull = weight / rest, weight / joined
    saved, cost = to_source * masses[source] * push, to_target * masses[target] * pull
    if not cost < saved * (1 - 1e-12):
        return 0.0
    for j in range(len(x)):
        means[source, j] -= push * (x[j] - means[source, j])
        moved = means[target, j] + pull * (x[j] - means[target, j])
        means[target, j] = moved if masses[target] > 0 else x[j]
    masses[source], masses[target] = rest, joined
    return float(saved - cost)


@serial
def make_moves(samples: Samples, members: Members, clusters: Clusters, sweep: int) -> float:
    """Make the proposed moves that pay, one after another, and return the fall in error."""
    labels, wanted, gain = members.labels, members.wanted, 0.0
    for tile in range(len(labels)):
        pending = lanes_unequal(vectors(labels)[tile], vectors(wanted)[tile])
        while pending:
            lane = first_lane(pending)
            pending &= pending - 1
            source, target = int(labels[tile, lane]), int(wanted[tile, lane])
            weight = samples.weights[tile, lane]
            step = _move(samples.x[tile, :, lane], weight, source, target, clusters)
            if step > 0:
                clusters.changed[source] = clusters.changed[target] = sweep
            if step > 0 or weight == 0:
                labels[tile, lane] = target
            wanted[tile, lane] = labels[tile, lane]
            gain += step
    return gain


@serial
def sweep_until_converged(
    samples: Samples,
    members: Members,
    clusters: Clusters,
    sweeps: tuple[int, int],
    least_gain: float,
) -> bool:
    """Run a range of sweeps on one thread, and return whether one gained too little to go on."""
    for sweep in range(*sweeps):
        _propose(0, len(samples.x), samples, members, clusters, sweep)
        if make_moves(samples, members, clusters, sweep) <= least_gain:
            return True
    return False
