"""Giving each column of numbers the same say in a distance."""

import numpy as np

from rbfga.data.scaling import ROUNDING, Scaling
from rbfga.kernels import Array

from .encoder import Encoder
from .numbers import NumberColumn


def standardization(encoder: Encoder, inputs: Array, weights: Array) -> Scaling:
    """A category's input stays 0 or 1."""
    scaling = Scaling.identity(inputs.shape[1])
    numeric = [column.position for column in encoder.columns if isinstance(column, NumberColumn)]
    for j in np.flatnonzero(np.isin(encoder.positions, numeric)):
        values = inputs[:, j].astype(np.float64)
        scaling.offset[j] = mean = np.average(values, weights=weights)
        deviation = np.sqrt(np.average(np.square(values - mean), weights=weights))
        scaling.scale[j] = deviation if deviation > ROUNDING * abs(mean) else 1.0
    return scaling
