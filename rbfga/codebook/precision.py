"""The units and the precision in which a codebook search loses nothing that matters."""

import numpy as np

from rbfga.data.rows import Rows
from rbfga.data.scaling import Scaling
from rbfga.kernels import Array
from rbfga.kernels.nearest import nearest

_TYPICAL_ROWS = 256  # Enough to find the middle of the data, and how densely it lies.
# Squared distances that float32 keeps to three digits: relative to a row's squared length, and in
# all, since their own squares must not underflow.
_FLOAT32_RESOLUTION, _FLOAT32_LEAST = 1e-9, 1e-24
_PRODUCT_RESOLUTION = 1e-5
_FLOAT32_WEIGHT_RATIO = 1e7
_BLURRED_SHARE = 0.05


def centred_scaling(rows: Rows) -> Scaling:
    """From the middle of the data, by a power of two, which rounds nothing."""
    typical = rows.spread(_TYPICAL_ROWS).x.astype(np.float64)
    offset = np.sort(typical, axis=0)[len(typical) // 2]
    scale = 2.0 ** np.frexp(np.abs(rows.ranges - offset).max())[1]
    return Scaling(offset, np.full(rows.n_inputs, scale))


def lossless_scaling(rows: Rows) -> Scaling:
    """Shifts only the columns whose values all lie within a factor of 2 of their middle.

    Subtraction is exact there. Elsewhere a middle of 1e20, say, would wipe out the small values.
    """
    offset, scale = centred_scaling(rows)
    low, high = np.sort((offset / 2, offset * 2), axis=0)
    offset = np.where((low <= rows.ranges[0]) & (rows.ranges[1] <= high), offset, 0)
    return Scaling(offset, scale)


def needs_float64(rows: Rows) -> bool:
    """Whether float32 would blur tight clusters far apart, or lose the lightest rows."""
    if rows.weights.max() > _FLOAT32_WEIGHT_RATIO * rows.weights.min():
        return True
    lengths, gaps = _lengths_and_gaps(rows)
    is_blurred = gaps < _FLOAT32_RESOLUTION * lengths + _FLOAT32_LEAST
    return bool(is_blurred.sum() > _BLURRED_SHARE * len(is_blurred))


def suits_products(rows: Rows) -> bool:
    """Whether distances may be taken from float32 products, and means be kept in float32.

    That loses far more than differences do, and one huge row would spoil each mean that it passes.
    """
    lengths, gaps = _lengths_and_gaps(rows)
    longest = lengths.max(initial=1)  # Some scaled value is about 1.
    return bool(np.sum(gaps < _PRODUCT_RESOLUTION * longest) < 2 * _BLURRED_SHARE * len(gaps))


def _lengths_and_gaps(rows: Rows) -> tuple[Array, Array]:
    """Of some scaled rows, the squared lengths, and squared distances to the nearest other."""
    typical, scaling = rows.spread(_TYPICAL_ROWS).x.astype(np.float64), centred_scaling(rows)
    probes, gaps = typical[1::2], np.empty(len(typical) // 2)
    nearest(probes, typical[::2], gaps)
    lengths = np.square(scaling.apply(probes)).sum(axis=1)
    return lengths[gaps > 0], gaps[gaps > 0] / scaling.scale[0] ** 2
