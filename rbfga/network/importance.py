"""How much a network depends on each of its inputs."""

import numpy as np

from rbfga.kernels import Array
from rbfga.kernels.threads import limit_threads

from .model import Network
from .objective import NetworkObjective

# A mean of this many squares is good to a few percent. Wide networks get fewer rows.
_MOST_ROWS, _LEAST_ROWS = 512, 16
_MOST_DERIVATIVES = 2**20
_NEAR_SHARE = 0.1
_NORMAL_SPAN = 2.0  # In standard deviations. At its densest, a normal input would span 2.5.


def mean_squared_derivatives(network: Network, objective: NetworkObjective) -> Array:
    """For each input, over a sample of the rows, in standard deviations of inputs and targets."""
    data, deviations = objective.data, np.sqrt(objective.input_variances)
    affordable = _MOST_DERIVATIVES // (network.n_inputs * network.n_outputs)
    n_rows = min(max(affordable, _LEAST_ROWS), _MOST_ROWS)
    if data.rows.n_rows <= n_rows:
        sample = data.rows.spread(n_rows)
        weights = sample.weights
    else:  # Random rows, since evenly spaced ones could fall in step with a grid.
        sample = data.rows.take(data.rows.draw(np.random.default_rng(0), n_rows))
        weights = np.ones(n_rows)
    with limit_threads(1):  # Too little work to repay compiling the kernel for several threads.
        slopes = network.jacobian(sample.x)
    slopes *= _steps(sample.x, deviations)[:, None] / objective.outputs.divisor[:, None]
    return np.average(np.square(slopes).sum(axis=1), axis=0, weights=weights)


def _steps(x: Array, deviations: Array) -> Array:
    """For each cell, its input's standard deviation, or less where the values lie far denser.

    A logarithm is very steep among the small values, but a step there is very short too.
    """
    order, reach = np.argsort(x, axis=0), 1 + int(_NEAR_SHARE * len(x))
    ordered, places = np.take_along_axis(x, order, axis=0), np.arange(len(x))
    spans = np.full(x.shape, np.inf)
    for others in (places - reach).clip(0), (places + reach).clip(0, len(x) - 1):
        gaps = np.abs(ordered[others] - ordered)
        shares = np.maximum(np.abs(others - places), 1)[:, None] / len(x)
        is_telling = (gaps > 0) & (shares >= _NEAR_SHARE)
        spans = np.where(is_telling, np.minimum(spans, gaps / shares), spans)
    steps = np.empty(x.shape)
    np.put_along_axis(steps, order, spans / _NORMAL_SPAN, axis=0)
    return np.minimum(steps, deviations)
