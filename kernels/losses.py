"""The losses that training can minimise, each on one tile of samples.

A loss takes the network's `outputs` and the targets `y`, a vector for each output, and the samples'
`weight`. It returns the weighted sum of the losses, and overwrites `outputs` with that sum's
gradient. A new loss needs a code, such a function, and a branch in `tile_loss`.
"""

import math

from . import Array
from .jit import inline
from .simd import Vector, exp_neg, filled, fma, logarithm, maximum, total

SQUARED_ERROR = 0
CROSS_ENTROPY = 1
POISSON = 2

LARGEST_LOG_MEAN = 20  # Under Poisson's loss, of targets whose overall mean is 1.
_LARGEST_MEAN = math.exp(LARGEST_LOG_MEAN)


@inline
def tile_loss(loss: int, outputs: Array, y: Array, weight: Vector) -> float:
    """Apply the loss that has this code."""
    if loss == CROSS_ENTROPY:
        return _cross_entropy(outputs, y, weight)
    if loss == POISSON:
        return _poisson(outputs, y, weight)
    return _squared_error(outputs, y, weight)


@inline
def _squared_error(outputs: Array, y: Array, weight: Vector) -> float:
    loss = filled(y, 0)
    for s in range(len(y)):
        residual = outputs[s] - y[s]
        loss = fma(residual, residual, loss)
        outputs[s] = residual * (2 * weight)
    return float(total(loss * weight))


@inline
def _poisson(outputs: Array, y: Array, weight: Vector) -> float:
    """The deviance of the outputs' exponentials, less the terms that only the targets have."""
    loss = filled(y, 0)
    for s in range(len(y)):
        mean = exp_neg(maximum(LARGEST_LOG_MEAN - outputs[s], filled(y, 0))) * _LARGEST_MEAN
        loss += mean - y[s] * outputs[s]
        outputs[s] = (mean - y[s]) * (2 * weight)
    return float(total(loss * (2 * weight)))


@inline
def _cross_entropy(outputs: Array, y: Array, weight: Vector) -> float:
    """Of the outputs' softmax. They are taken relative to the largest, so nothing overflows."""
    largest, loss, denominator = outputs[0], filled(y, 0), filled(y, 0)
    for s in range(1, len(y)):
        largest = maximum(outputs[s], largest)
    for s in range(len(y)):
        gap = largest - outputs[s]
        loss = fma(y[s], gap, loss)
        outputs[s] = exp_neg(gap)
        denominator += outputs[s]
    normaliser = 1 / denominator
    for s in range(len(y)):
        outputs[s] = (outputs[s] * normaliser - y[s]) * weight
    return float(total((loss + logarithm(denominator)) * weight))
