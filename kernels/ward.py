"""Ward's method: merge the two clusters whose union adds the least error, again and again.

Merging masses a and b at squared distance d adds d · ab / (a + b). Each cluster remembers its
cheapest partner, and looks again only when its own turn comes and that partner has changed.

Ward, "Hierarchical Grouping to Optimize an Objective Function", JASA, 1963.
"""

import numpy as np

from . import Array
from .jit import inline, serial
from .nearest import least_lane
from .simd import lanes_less, lowest, vectors, where_less
from .tiles import tiled
from .units import squared_distance


@inline
def _cheapest_partner(tiles: Array, mean: Array, slot: int) -> tuple[int, float]:
    """`tiles` holds the clusters: their coordinates, then their mass."""
    n, (own_tile, own_lane) = len(mean), divmod(slot, tiles.shape[2])
    mass, tiles[own_tile, n, own_lane] = tiles[own_tile, n, own_lane], 0
    partner, least = slot, np.inf
    for tile in range(len(tiles)):
        clusters = vectors(tiles)[tile]
        costs = squared_distance(clusters[:n], mean) * (clusters[n] * mass / (clusters[n] + mass))
        costs = where_less(0, clusters[n], costs, np.inf)
        if lanes_less(costs, least):
            partner, least = tile * tiles.shape[2] + least_lane(costs), lowest(costs)
    tiles[own_tile, n, own_lane] = mass
    return partner, least


@inline
def _least(table: Array) -> int:
    slot, least = 0, np.inf
    for tile in range(len(table)):
        costs = vectors(table)[tile]
        if lanes_less(costs, least):
            slot, least = tile * table.shape[1] + least_lane(costs), lowest(costs)
    return slot


@serial
def merge_cheapest(means: Array, masses: Array, merged_into: Array, costs: Array) -> None:
    """Make one merge for each entry of `costs`, in place, and note there the error it adds.

    An absorbed cluster is left with no mass, and `merged_into` tells where each one ended up.
    """
    (n_slots, n), like = means.shape, np.empty((0, 0, 0))
    clusters = np.zeros((n_slots + 1, n + 1))  # The last row pads the last tile with free slots.
    for slot in range(n_slots):
        for j in range(n):
            clusters[slot, j] = means[slot, j]
        clusters[slot, n], merged_into[slot] = masses[slot], slot
    tiles = tiled(clusters, like)
    width = tiles.shape[2]

    # Merging never makes a partner cheaper, so a stale cost is a lower bound and can wait.
    table = np.full((len(tiles), width), np.inf)
    partner_costs, partners, partner_masses = (
        table.reshape(-1),
        np.empty(n_slots, np.int64),
        np.empty(n_slots),
    )
    for slot in range(n_slots):
        if masses[slot] > 0:
            partner_costs[slot], partners[slot], partner_masses[slot] = -1, slot, -1

    done = 0
    while done < len(costs):
        slot = _least(table)
        partner = partners[slot]
        if masses[partner] == partner_masses[slot]:
            costs[done] = partner_costs[slot]
            done += 1
            share = masses[partner] / (masses[slot] + masses[partner])
            for j in range(n):
                means[slot, j] += share * (means[partner, j] - means[slot, j])
                tiles[slot // width, j, slot % width] = means[slot, j]
            masses[slot] += masses[partner]
            tiles[slot // width, n, slot % width] = masses[slot]
            masses[partner] = tiles[partner // width, n, partner % width] = 0
            partner_costs[partner], merged_into[partner] = np.inf, slot
        partners[slot], partner_costs[slot] = _cheapest_partner(tiles, means[slot], slot)
        partner_masses[slot] = masses[partners[slot]]

    for slot in range(n_slots):
        while merged_into[merged_into[slot]] != merged_into[slot]:
            merged_into[slot] = merged_into[merged_into[slot]]
