"""A second network, which learns where the first one's misses are large.

Its outputs are the logarithms of factors on the variances. It is a sum of bumps of one input each,
fitted by Fisher scoring with Student's t for the misses, so that a few wild ones do not shape it.
"""

import itertools

import numpy as np

from rbfga.data.rows import Batch
from rbfga.kernels import Array, cholesky
from rbfga.kernels.units import DIAGONAL
from rbfga.network.bumps import Bumps
from rbfga.network.design import from_shapes
from rbfga.network.model import Network

# These were tuned on validation rows of the benchmark tables.
_FREEDOM = 20.0
_STEPS = 12
_MAIN_RIDGES, _OTHER_RIDGES = (12.0, 120.0), (40.0, 400.0, 4e4)
_LEVELS, _MOST_FINE_INPUTS, _MOST_OTHER_INPUTS = 2, 16, 64
_LEAST_SQUARE = 1e-3  # Of a row's variance. Exact hits would otherwise drive it to 0.


def fit_spread(rows: Batch, n_main: int) -> tuple[Network, Array]:
    """The network, and its outputs for each row when that is left out.

    The targets are squared misses. The first `n_main` inputs are expected to matter most.
    """
    n, main = rows.x.shape[1], Bumps.of(rows.x[:, :n_main], _LEVELS)
    bumps, n_others = main, 0
    if n - n_main <= _MOST_OTHER_INPUTS:
        others = Bumps.of(rows.x[:, n_main:], _LEVELS if n - n_main <= _MOST_FINE_INPUTS else 1)
        others, n_others = others._replace(inputs=others.inputs + n_main), len(others.inputs)
        bumps = Bumps(*map(np.concatenate, zip(main, others, strict=True)))
    design = np.column_stack((bumps.values.T, np.ones(len(rows.x))))
    gram = design.T @ (design * rows.weights[:, None])

    fits = []
    for ridges in itertools.product(_MAIN_RIDGES, _OTHER_RIDGES):
        penalties = np.repeat([*ridges, 1e-6], [len(main.inputs), n_others, 1])
        fits.append(_scored(design, gram, penalties, rows))
    _, weights, left_out = min(fits, key=lambda fit: fit[0])

    shapes, units = np.zeros((len(bumps.inputs), 2 * n + 1)), np.arange(len(bumps.inputs))
    shapes[units, bumps.inputs] = bumps.centres
    shapes[units, n + bumps.inputs] = np.sqrt(bumps.precisions)
    return from_shapes(DIAGONAL, shapes, np.insert(weights, [-1] * n, 0, axis=0)), left_out


def _scored(design: Array, gram: Array, ridges: Array, rows: Batch) -> tuple[float, Array, Array]:
    """The loss of rows that are left out, the weights, and the outputs for those rows."""
    factor, row_weights = cholesky.factorise(gram + np.diag(ridges)), rows.weights[:, None]
    weights = np.zeros((len(ridges), rows.y.shape[1]))
    weights[-1] = np.log(np.average(np.sqrt(rows.y), axis=0, weights=rows.weights) ** 2 + 1e-100)
    for _ in range(_STEPS):
        logs = design @ weights
        ratios = rows.y * np.exp(-logs) + _LEAST_SQUARE
        slopes = row_weights * ((_FREEDOM + 1) * ratios / (_FREEDOM + ratios) - 1)
        weights += cholesky.solve(factor, slopes.T @ design - ridges * weights.T).T
    reach = np.square(cholesky.whiten(factor, design)).sum(axis=1, keepdims=True)
    logs = design @ weights - slopes * reach / np.maximum(1 - row_weights * reach, 0.1)
    ratios = rows.y * np.exp(-logs) + _LEAST_SQUARE
    losses = logs + (_FREEDOM + 1) * np.log1p(ratios / _FREEDOM)
    return float((row_weights * losses).sum()), weights, logs
