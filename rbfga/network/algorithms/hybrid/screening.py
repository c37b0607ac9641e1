"""Finding the few inputs, among thousands, that clearly tell something about the targets."""

import numpy as np
from scipy.stats import beta

from rbfga.data.rows import Batch
from rbfga.kernels import Array

_MOST_ROWS, _MOST_INPUTS, _MOST_DIRECTIONS = 2048, 64, 16
_DEGREE, _FARTHEST = 3, 2.5  # Values beyond so many standard deviations are clipped.
_FALSE_ALARMS = 0.3  # How many idle inputs may be expected to pass the test.


def screen(rows: Batch) -> Array:
    """Some inputs, in rising order, and at least one. The rows are in random order.

    They are those that shift the targets, and then those that widen what is left of them, as an
    input does that matters only in a product with another.
    """
    x, y, weights = rows.part(slice(_MOST_ROWS))
    roots = np.sqrt(weights / weights.sum())[:, None]
    powers = _powers(x, roots)
    chosen, residuals = _select(powers, roots, y * roots, [])
    sizes = np.linalg.norm(residuals, axis=1, keepdims=True)
    return np.sort(_select(powers, roots, sizes, chosen)[0])


def _select(
    powers: Array, roots: Array, targets: Array, given: list[int]
) -> tuple[list[int], Array]:
    """Add the input with a power that best fits the residuals, until chance would do as well."""
    chosen, (_, n_rows, _) = list(given), powers.shape
    while True:
        basis = _main_directions(np.hstack((roots, *powers[..., chosen])), at_most=n_rows)
        residuals = targets - basis @ (basis.T @ targets)
        directions = _main_directions(residuals, _MOST_DIRECTIONS)
        n_directions = directions.shape[1]
        freedom = n_rows - basis.shape[1] - n_directions
        # The share of each power's variance that the residuals explain.
        shares = np.square(directions.T.astype(np.float32) @ powers).sum(axis=1).max(axis=0)
        shares[chosen] = 0
        # This is NaN once nothing is left to explain.
        chance = beta.isf(_FALSE_ALARMS / powers[:, 0].size, n_directions / 2, freedom / 2)
        if len(chosen) == _MOST_INPUTS or (chosen and not shares.max() > chance):
            return chosen, residuals
        chosen.append(int(shares.argmax()))


def _powers(x: Array, roots: Array) -> Array:
    """(degrees, rows, inputs): weighted, centred, and of length 1 unless they are constant."""
    shares = np.square(roots[:, 0])
    centred = x - shares @ x
    spreads = np.sqrt(shares @ np.square(centred))
    scores = (centred / np.where(spreads > 0, spreads, 1)).clip(-_FARTHEST, _FARTHEST)
    powers = np.cumprod(np.broadcast_to(scores, (_DEGREE, *x.shape)), axis=0, dtype=np.float32)
    powers -= shares.astype(np.float32)[None] @ powers
    powers *= roots
    lengths = np.linalg.norm(powers, axis=1, keepdims=True)
    powers /= np.where(lengths > 1e-3, lengths, np.inf)
    return powers


def _main_directions(columns: Array, at_most: int) -> Array:
    """Orthonormal columns that span these, but for rounding."""
    left, values, _ = np.linalg.svd(columns, full_matrices=False)
    return np.asarray(left[:, values > 1e-5][:, :at_most])
