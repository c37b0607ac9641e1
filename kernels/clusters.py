"""Bookkeeping around Hartigan's method: means, errors, new clusters and merged ones."""

import numpy as np

from . import Array
from .hartigan import Clusters, Members, Samples, make_moves
from .jit import serial
from .simd import total, vectors


@serial
def summed_costs(samples: Samples, members: Members) -> float:
    """The weighted sum of the latest costs, which is close to the error."""
    result = 0.0
    for tile in range(len(members.costs)):
        result += total(vectors(members.costs)[tile] * vectors(samples.weights)[tile])
    return result


@serial
def accumulate(samples: Samples, members: Members, clusters: Clusters) -> float:
    """Add the samples to their clusters' means and masses, and return their summed costs."""
    means, masses = clusters.means, clusters.masses
    shifts = np.zeros_like(means)
    for tile in range(len(samples.x)):
        for lane in range(samples.x.shape[2]):
            label, weight = int(members.labels[tile, lane]), np.float64(samples.weights[tile, lane])
            if masses[label] == 0 and weight > 0:  # Then equal samples give exactly their value.
                for j in range(means.shape[1]):
                    means[label, j] = samples.x[tile, j, lane]
            masses[label] += weight
            for j in range(means.shape[1]):
                shifts[label, j] += weight * (samples.x[tile, j, lane] - means[label, j])
    for label in range(len(means)):
        for j in range(means.shape[1] if masses[label] > 0 else 0):
            means[label, j] += shifts[label, j] / masses[label]
    return summed_costs(samples, members)


@serial
def squared_error(samples: Samples, members: Members, means: Array) -> float:
    """The weighted sum of squared distances from the samples to their clusters, in float64."""
    error = 0.0
    for tile in range(len(samples.x)):
        for lane in range(samples.x.shape[2]):
            label, distance = int(members.labels[tile, lane]), 0.0
            for j in range(means.shape[1]):
                distance += (samples.x[tile, j, lane] - means[label, j]) ** 2
            error += samples.weights[tile, lane] * distance
    return error


@serial
def seed_clusters(
    samples: Samples, members: Members, clusters: Clusters, draws: Array, sweep: int
) -> None:
    """For each of the sorted uniform `draws`, give a sample a free slot. Chance follows cost."""
    costs, weights = members.costs, samples.weights
    whole, passed, k, slot = summed_costs(samples, members), 0.0, 0, 0
    for tile in range(len(costs)):
        for lane in range(costs.shape[1]):
            passed += costs[tile, lane] * weights[tile, lane]
            if k < len(draws) and passed > draws[k] * whole:
                while slot < len(clusters.masses) and clusters.masses[slot] > 0:
                    slot += 1
                if slot < len(clusters.masses) and costs[tile, lane] * weights[tile, lane] > 0:
                    members.wanted[tile, lane], costs[tile, lane] = slot, 0
                    k, slot = k + 1, slot + 1
    make_moves(samples, members, clusters, sweep)


@serial
def relabel(members: Members, merged_into: Array) -> None:
    labels, wanted = members.labels, members.wanted
    for tile in range(len(labels)):
        for lane in range(labels.shape[1]):
            wanted[tile, lane] = labels[tile, lane] = merged_into[int(labels[tile, lane])]
