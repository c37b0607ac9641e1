"""The region that the training rows fill, without the rows themselves."""

from typing import NamedTuple, Self

import numpy as np
import scipy.linalg

from rbfga.data.rows import Rows, are_two_valued
from rbfga.data.scaling import ROUNDING
from rbfga.kernels import Array

_MOST_ROWS, _MOST_CORRELATED_INPUTS = 4096, 256
# These flag about one new row in a thousand of real tables.
_RANGE_MARGIN, _TAIL_MARGIN, _TAIL_SHARE, _FEW_ROWS = 0.5, 3, 0.05, 20
_DISTANCE_MARGIN, _DISTANCE_QUANTILE = 2, 0.998
_CLIPPED_SHARE = 0.01
_BLUR = 0.02  # Of each input's range. Exact relations between inputs count as this loose.
_CONSTANT_MARGIN = 0.01  # Of the value.


class Domain(NamedTuple):
    """A box with margins, and an ellipsoid for the ways in which the inputs go together."""

    ranges: Array  # The least and the greatest value of each input, (2, inputs).
    margins: Array  # How far beyond those a value is still usual.
    core: Array  # The ellipsoid sees values clipped to this box, or long tails would inflate it.
    centre: Array
    axes: Array  # They take the ellipsoid to the unit ball: (inputs, inputs or 0).

    @classmethod
    def of(cls, rows: Rows) -> Self:
        x, ranges = rows.spread(_MOST_ROWS).x.astype(np.float64), rows.ranges.astype(np.float64)
        spans, sizes = np.ptp(ranges, axis=0), np.abs(ranges).max(axis=0)
        # A constant 0 or 1 is likely a rare flag, and its other value no great surprise.
        if_constant = np.where(np.isin(sizes, (0, 1)), 1, _CONSTANT_MARGIN * sizes) / _RANGE_MARGIN
        spans = np.where(spans > ROUNDING * sizes, spans, if_constant)
        tails = np.abs(ranges - np.quantile(x, [_TAIL_SHARE, 1 - _TAIL_SHARE], axis=0))
        doubt = 1 + _FEW_ROWS / len(x)
        margins = doubt * np.maximum(_RANGE_MARGIN * spans, _TAIL_MARGIN * tails)
        core = np.quantile(x, [_CLIPPED_SHARE, 1 - _CLIPPED_SHARE], axis=0, method="nearest")
        is_switch = are_two_valued(x)
        core[1, is_switch] = core[0, is_switch]  # Nor does it see categories, which may be rare.
        x = x.clip(*core)
        centre, axes = x.mean(axis=0), np.empty((len(spans), 0))
        if len(spans) <= _MOST_CORRELATED_INPUTS and len(x) > _FEW_ROWS:
            axes = _ellipsoid((x - centre) / spans) / (doubt * spans[:, None])
        return cls(ranges, margins, core, centre, axes)

    def excesses(self, x: Array) -> Array:
        """How far each value lies beyond its input's range, as a share of the margin."""
        (low, high), (below, above) = self.ranges, self.margins
        return np.asarray(np.maximum((low - x) / below, (x - high) / above).clip(0, 1e30))

    def novelty(self, x: Array) -> Array:
        """For each row, a measure that is above 1 outside the domain."""
        distances = np.linalg.norm((x.clip(*self.core) - self.centre) @ self.axes, axis=1)
        return np.asarray(np.maximum(self.excesses(x).max(axis=1), distances))


def _ellipsoid(centred: Array) -> Array:
    """Its size follows the Mahalanobis distance that each row has when it is left out."""
    count, n = centred.shape
    factor = np.linalg.cholesky(centred.T @ centred / count + _BLUR**2 * np.eye(n))
    axes: Array = scipy.linalg.solve_triangular(factor, np.eye(n), lower=True).T
    squares = np.square(centred @ axes).sum(axis=1)
    left_out = squares / np.maximum(1 - squares / count, 1e-9)
    radius = float(np.quantile(left_out, _DISTANCE_QUANTILE, method="higher")) ** 0.5
    return axes / (_DISTANCE_MARGIN * max(radius, 1.0))
