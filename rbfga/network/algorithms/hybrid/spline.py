"""For a few points of a curve: a network that follows the cubic spline through them.

Its units are as wide as the gaps between the points. So it copes with a logarithm sampled over
decades, which units of one width cannot follow, and which has too few points to train free units.
"""

import numpy as np
from scipy.interpolate import CubicSpline

from rbfga.data.rows import Batch
from rbfga.kernels import Array
from rbfga.network.algebra import round_units
from rbfga.network.design import tiled
from rbfga.network.least_squares import NormalEquations

from .sample import Candidate, Sample

_LEAST_ROWS, _MOST_ROWS = 4, 64
_UNITS_PER_GAP, _POINTS_PER_GAP = 2, 12
_WIDTH = 1.5  # In gaps.
_BEYOND = 2  # Units past each end, without which the ends would be followed less well.
_RIDGE = 1e-14
_CHECKED_POINTS, _MOST_SWING = 256, 30  # The latter is in standard deviations of the targets.


def spline_candidate(sample: Sample, norm: int) -> Candidate | None:
    """None, unless one input has a few values that never repeat, and their curve is tame."""
    x, y, _ = sample.first(_MOST_ROWS + 1)
    order = np.argsort(x[:, 0])
    knots, values = x[order, 0], y[order]
    if x.shape[1] > 1 or not _LEAST_ROWS <= len(x) <= _MOST_ROWS or np.diff(knots).min() < 1e-9:
        return None

    # Where the spacing follows the curve, leaving a point out makes a gap unlike any other. The
    # values by their rank then show better that they have little noise.
    estimates = _left_out(knots, values), _left_out(np.arange(len(x)), values)
    left_out = min(estimates, key=lambda residuals: np.square(residuals).sum())[np.argsort(order)]

    points = _subdivided(knots, _POINTS_PER_GAP)
    centres = np.pad(_subdivided(knots, _UNITS_PER_GAP), _BEYOND, "reflect", reflect_type="odd")
    widths = _WIDTH * _UNITS_PER_GAP * np.gradient(centres)
    units = round_units(norm, centres[:, None], widths, y.shape[1])
    curve = Batch(points[:, None], CubicSpline(knots, values)(points), np.ones(len(points)))
    equations = NormalEquations.of(units, tiled(curve, np.float64))
    network = equations.subset(np.arange(len(centres)), _RIDGE)

    # Through noise on close points, a spline swings widely, and its network far more beyond them.
    margin = np.ptp(knots) / 2
    around = np.append(points, np.linspace(knots[0] - margin, knots[-1] + margin, _CHECKED_POINTS))
    if np.abs(network.predict(around[:, None])).max() > _MOST_SWING:
        return None
    return sample.candidate(network, left_out)


def _left_out(knots: Array, values: Array) -> Array:
    residuals = np.empty(values.shape)
    for k, knot in enumerate(knots):
        others = CubicSpline(np.delete(knots, k), np.delete(values, k, axis=0))
        residuals[k] = values[k] - others(knot)
    return residuals


def _subdivided(knots: Array, parts: int) -> Array:
    places = np.arange(parts * (len(knots) - 1) + 1) / parts
    return np.asarray(np.interp(places, np.arange(len(knots)), knots))
