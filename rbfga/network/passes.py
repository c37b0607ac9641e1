"""Solving a network's weights on all rows of a source, once a search on a sample has shaped it.

A pass sums the normal equations of a correction to the weights. So the ridge pulls towards the
sample's solution, and the weights of nearly dependent units keep their digits. Under the squared
error one pass is exact; under another loss it is a Newton step.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from rbfga.data.rows import Batch, add
from rbfga.data.scaling import Scaling
from rbfga.data.sources import Chunk, Source, as_batch
from rbfga.evolution.clock import Clock
from rbfga.evolution.threads import map_on_threads
from rbfga.kernels import Array

from .algebra import coefficients, with_coefficients
from .design import tiled
from .least_squares import NormalEquations, moments_of
from .losses import Loss
from .model import Network
from .objective import NetworkObjective
from .robust import usual_thresholds, weighed

_USUAL_ROWS, _USUAL_VALUES, _LEAST_ROWS = 2**18, 2**21, 2**14  # Of a sample.
_MOST_PASSES, _TOLERANCE = 5, 1e-3
_PART_ROWS = 2**14
_LEAST_CURVATURE = 1e-3


class _Sums(NamedTuple):
    moments: Array
    loss: float
    weight: float
    squared_weight: float


def sample_size(n_columns: int) -> int:
    return max(min(_USUAL_ROWS, _USUAL_VALUES // n_columns), _LEAST_ROWS)


def solve_on_all_rows(
    network: Network, objective: NetworkObjective, source: Source, clock: Clock
) -> Network:
    """The network is in the units of the search, and the source's numbers in the user's."""
    data, loss, thresholds = objective.data, objective.loss, None
    if loss.is_robust:
        x, y, _ = data.scaled(data.rows.spread(_USUAL_ROWS))
        thresholds = usual_thresholds(y, network.predict(x))
    best, least = network, np.inf
    for _ in range(0 if clock.expired() else _MOST_PASSES):
        began, job = clock.elapsed(), partial(_sums_of_part, network, loss, thresholds)
        sums = source.total(partial(_sums, job, data.inputs, data.targets))
        if not sums.loss < least:
            break
        best, gain, least = network, least - sums.loss, sums.loss
        equations = NormalEquations.from_moments(network, sums.moments)
        correction, _ = equations.solve(sums.weight**2 / sums.squared_weight)
        network = with_coefficients(network, coefficients(network) + coefficients(correction))
        if loss.is_quadratic:
            return network
        if gain < _TOLERANCE * least or clock.left() < clock.elapsed() - began:
            break
    return best


def _sums(job: "partial[_Sums]", inputs: Scaling, targets: Scaling, chunk: Chunk) -> _Sums:
    x, y, weights = as_batch(chunk)
    parts = [slice(first, first + _PART_ROWS) for first in range(0, len(x), _PART_ROWS)]

    def of_part(part: slice) -> _Sums:
        return job(Batch(inputs.apply(x[part]), targets.apply(y[part]), weights[part]))

    return add(*map_on_threads(of_part, parts, Clock()))


def _sums_of_part(network: Network, loss: Loss, thresholds: Array | None, rows: Batch) -> _Sums:
    outputs = network.predict(rows.x)
    if thresholds is not None:
        rows = weighed(rows, outputs, thresholds)
    curvatures = np.maximum(loss.curvature(outputs), _LEAST_CURVATURE)
    weights = rows.weights * curvatures
    steps = Batch(rows.x, (rows.y - loss.expected(outputs)) / curvatures[:, None], weights)
    moments = weights.sum() * moments_of(network, tiled(steps, np.float64))
    return _Sums(moments, loss.total(outputs, rows), weights.sum(), weights @ weights)
