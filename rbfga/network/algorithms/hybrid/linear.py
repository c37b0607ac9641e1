"""For a few rows with long tails: a ridge regression that trusts its noisier rows less.

Such tables often have noise in proportion to the target. A few large rows then steer every fit
that weighs all rows alike, and this network is the hedge against that.
"""

import numpy as np
from scipy.optimize import nnls

from rbfga.data.rows import Batch
from rbfga.kernels import Array
from rbfga.network.algebra import round_units

from .sample import Candidate, Sample

_LEAST_ROWS, _MOST_ROWS, _MOST_INPUTS = 8, 512, 256
_RIDGES = np.logspace(-3, 3, 13)
_LEAST_NOISE = 0.2  # As a share of the mean miss.


def linear_candidate(sample: Sample, norm: int) -> Candidate | None:
    """None, unless the rows are few, and an input has a long tail. Its one unit is silent."""
    x, y, weights = sample.first(_MOST_ROWS + 1)
    is_small = _LEAST_ROWS <= len(x) <= _MOST_ROWS and x.shape[1] <= _MOST_INPUTS
    if not (is_small and y.shape[1] == 1 and sample.has_long_tail):
        return None

    _, left_out = _ridge(Batch(x, y, weights))
    predictions, misses = (y - left_out)[:, 0], np.abs(left_out[:, 0])
    terms = np.column_stack((np.ones(len(x)), predictions - predictions.min()))
    noises = terms @ nnls(terms, misses)[0] + _LEAST_NOISE * misses.mean() + 1e-100
    weights = weights / np.square(noises / noises.min())

    network = round_units(norm, x[:1], 1.0, 1)
    network.linear[:], left_out = _ridge(Batch(x, y, weights / weights.mean()))
    return sample.candidate(network, left_out)


def _ridge(rows: Batch) -> tuple[Array, Array]:
    """The slopes and the intercept, and each row's residual when it is left out, at their least."""
    x, y, weights = rows
    x_mean, y_mean = (np.average(values, axis=0, weights=weights) for values in (x, y))
    roots = np.sqrt(weights)[:, None]
    left, values, right = np.linalg.svd((x - x_mean) * roots, full_matrices=False)
    loadings = left.T @ ((y - y_mean) * roots)

    gains = values[:, None] / (np.square(values)[:, None] + _RIDGES)  # A column for each ridge.
    slopes = right.T @ (gains * loadings)
    leverages = np.square(left) @ (values[:, None] * gains) + weights[:, None] / weights.sum()
    left_out = (y - y_mean - (x - x_mean) @ slopes) / np.maximum(1 - leverages, 1e-9)
    best = [np.argmin(weights @ np.square(left_out))]
    return np.vstack((slopes[:, best], y_mean - x_mean @ slopes[:, best])), left_out[:, best]
