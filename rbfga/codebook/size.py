"""The default length penalty, from a pilot clustering.

No fixed share of the variance suits all data: the last true cluster may save 15 % of it or 0.5 %.
So the pilot finds the number of clusters, and sets the penalty between what the last of them saves
and what one more codeword would.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from rbfga.data.rows import Batch
from rbfga.evolution.clock import Clock
from rbfga.kernels import Array
from rbfga.kernels.hartigan import Samples
from rbfga.kernels.tiles import untile

from .partition import seed_partition

# Rules of thumb: the pilot must be quick, and may be rough.
_ROUGH_SWEEPS, _FINE_SWEEPS, _TOLERANCE = 3, 10, 1e-4
_MOST_JUDGED_SIZES = 128
_LEAST_JUDGING_ROWS, _JUDGING_ROWS_PER_CODEWORD = 4096, 8

_CLEAR_DROP = 4.0  # Splitting one round cluster again and again gives drops of less than this.
_CLEAR_GAP = 5.0  # In standard deviations. The halves of a uniform cluster lie 3.5 apart.
_LEAST_CLEAR_ROWS, _CHANCE_GAP = 8, 4.0  # The latter counts a mean's squared standard errors.
_SILHOUETTE_TIE = 0.01


class Elbow(NamedTuple):
    size: int
    price: float  # Of one codeword, as a scaled mean squared distance.


class _Verdict(NamedTuple):
    silhouette: float
    is_separated: bool


def find_elbow(chunk: Samples, bounds: tuple[int, int]) -> Elbow:
    """The largest size whose clusters are plain to see, unless the silhouette asks for more."""
    low, high = bounds
    judged = np.arange(low, high + 1)
    if len(judged) > _MOST_JUDGED_SIZES:
        judged = np.unique(np.geomspace(low, high, _MOST_JUDGED_SIZES).round().astype(int))
    # Neighbours lie together in a chunk, so evenly spaced rows cover it well.
    step = -(-chunk.weights.size // max(_LEAST_JUDGING_ROWS, _JUDGING_ROWS_PER_CODEWORD * high))
    x, weights = untile(chunk.x)[::step], chunk.weights.ravel()[::step]
    rows = Batch(x[weights > 0].astype(np.float64), np.empty(0), weights[weights > 0])

    partition = seed_partition(chunk, 3 * high + 8, np.random.default_rng(0), Clock())
    partition.refine(_ROUGH_SWEEPS)
    sizes, errors, verdicts = np.array([low - 1, *judged, high + 1]), [], []
    for size in sizes[::-1]:
        partition.shrink(max(size, 1))
        partition.refine(_FINE_SWEEPS, _TOLERANCE)
        errors.append(partition.mean_error())
        verdicts.append(_judge(rows, partition.codewords))
    silhouettes, is_separated = np.array(verdicts[-2:0:-1]).T

    savings = -np.diff(errors[::-1]) / np.diff(sizes)
    if not savings.max() > 0:
        return Elbow(low, 1.0)
    savings = np.maximum(savings, 1e-12 * savings.max())
    if low == 1:
        savings[0] = savings[1]
    last, following = savings[:-1], savings[1:]
    # A last few samples can all be split off, so a drop near as many sizes as samples means little.
    drops = (last >= _CLEAR_DROP * following) & (judged <= partition.mass / 3)
    by_silhouette = np.argmax(silhouettes >= silhouettes.max() - _SILHOUETTE_TIE)
    best = max([by_silhouette, *np.flatnonzero(drops | (is_separated > 0))])
    return Elbow(int(judged[best]), float(np.sqrt(last[best] * following[best])))


def _judge(rows: Batch, codewords: Array) -> _Verdict:
    """Rousseeuw's silhouette (1987), from root mean squared distances, which need no pairs of rows.

    Clusters are separated if each lies far from its nearest, along the line between the two.
    """
    if (k := len(codewords)) == 1:
        return _Verdict(-1.0, is_separated=False)
    squares, weights = cdist(rows.x, codewords, "sqeuclidean"), rows.weights
    labels, numbers = squares.argmin(axis=1), np.arange(len(squares))
    counts, own = np.bincount(labels, minlength=k), squares[numbers, labels]

    def means(values: Array) -> Array:
        sums = np.bincount(labels, weights * values, k)
        return np.asarray(sums / (np.bincount(labels, weights, k) + 1e-300))

    variances, gaps = means(own), cdist(codewords, codewords, "sqeuclidean")
    np.fill_diagonal(gaps, np.inf)
    neighbours, gaps = gaps.argmin(axis=1), gaps.min(axis=1) + 1e-300
    along = means(np.square(own - squares[numbers, neighbours[labels]] + gaps[labels])) / (4 * gaps)
    chance = _CHANCE_GAP * variances / np.maximum(counts, 1)
    are_apart = gaps - chance - chance[neighbours] > _CLEAR_GAP**2 * (along + along[neighbours]) / 2

    # A row is no neighbour of its own.
    within = np.sqrt((own + variances[labels]) * (counts / np.maximum(counts - 1, 1))[labels])
    squares += variances
    squares[numbers, labels] = np.inf
    between = np.sqrt(squares.min(axis=1))
    widths = (counts[labels] > 1) * (between - within) / (np.maximum(within, between) + 1e-300)
    is_separated = bool(are_apart.all() and counts.min() >= _LEAST_CLEAR_ROWS)
    return _Verdict(float(np.average(widths, weights=weights)), is_separated)
