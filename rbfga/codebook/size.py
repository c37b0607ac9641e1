"""The default length penalty, from a pilot clustering.

No fixed share of the variance suits all data: the last true cluster may save 15 % of it or 0.5 %.
So the pilot finds the size after which one more codeword saves much less than the last one did,
and sets the penalty between those two savings.
"""

from typing import NamedTuple

import numpy as np

from rbfga.evolution.clock import Clock
from rbfga.kernels.hartigan import Samples

from .partition import seed_partition

_CLEAR_DROP = 4.0  # Splitting one round cluster again and again gives drops of less than this.
_ROUGH_SWEEPS, _FINE_SWEEPS = 3, 10  # Rules of thumb: the pilot must be quick, and may be rough.


class Elbow(NamedTuple):
    size: int
    price: float  # Of one codeword, as a scaled mean squared distance.


def find_elbow(chunk: Samples, bounds: tuple[int, int]) -> Elbow:
    low, high = bounds
    partition = seed_partition(chunk, 3 * high + 8, np.random.default_rng(0), Clock())
    partition.refine(_ROUGH_SWEEPS)
    partition.shrink(high + 1)
    partition.refine(_FINE_SWEEPS)
    residual = partition.mean_error()
    # savings[k] is what codeword k + 1 saves.
    savings = np.zeros(high + 1)
    merges = np.sort(partition.shrink(1))[::-1] / partition.mass
    savings[1 : len(merges) + 1] = merges
    if not savings.any():
        return Elbow(low, 1.0)
    savings = np.maximum(savings, 1e-12 * savings[1])
    savings[0] = savings[1]

    sizes = np.arange(low, high + 1)
    drops = savings[sizes - 1] / savings[sizes]
    # A last few samples can all be split off, so a drop near as many sizes as samples means little.
    clear = (drops >= _CLEAR_DROP) & (sizes <= partition.mass / 3)
    if clear.any():
        size = sizes[clear][-1]
    else:  # Calinski and Harabasz's ratio of variance between clusters to variance within.
        between = np.cumsum(savings[1:])
        errors = residual + between[-1] - between[sizes - 2] + 1e-12 * savings[1]
        ratios = between[sizes - 2] / np.maximum(sizes - 1, 1) * (partition.mass - sizes) / errors
        size = sizes[np.where(sizes > 1, ratios, 0).argmax()]
    return Elbow(int(size), float(np.sqrt(savings[size - 1] * savings[size])))
