"""Rows whose one wild input would spoil a network for all others."""

import numpy as np

from rbfga.data.rows import MANY_INPUTS
from rbfga.kernels import Array

from .encoding.fill_values import has_far_values
from .encoding.numbers import RARE_SHARE

# A value this many times the others' range away from them squeezes them all into one point of the
# standardised input, and takes over the linear term.
_GAP = 10
_LEAST_ROWS = 20  # In fewer, there is no telling what is usual.
_MOST_SHARE = 0.05  # If more rows are wild in some input, that is the nature of the data.
# Wild rows that hold more of a target's variance than this are what the user wants to predict.
_MOST_VARIANCE_SHARE = 0.15
_ORDINARY_DEVIATIONS = 3  # Standard errors, for the mean target of several wild rows.


def wild_inputs(inputs: Array, targets: Array) -> dict[int, Array]:
    """By input, the few rows that lie far beyond all others, though their targets are ordinary."""
    # In a wide table, one input counts for little, and each row for much.
    if len(inputs) < _LEAST_ROWS or inputs.shape[1] > max(MANY_INPUTS, len(inputs) / 8):
        return {}
    wild = {}
    for j in np.flatnonzero(has_far_values(inputs)).tolist():
        rows = _beyond_a_gap(inputs[:, j].astype(np.float64))
        if len(rows) and _are_ordinary(targets, rows):
            wild[j] = rows
    n_wild = len({row for rows in wild.values() for row in rows})
    return wild if n_wild <= _MOST_SHARE * len(inputs) else {}


def _beyond_a_gap(values: Array) -> Array:
    n_rare, ordered = max(1, int(RARE_SHARE * len(values))), np.sort(values)
    tails = ordered[n_rare::-1], ordered[-n_rare - 1 :]  # Each from the inside out.
    usual_range, limits = tails[1][0] - tails[0][0], []
    if not usual_range:
        return np.empty(0, int)
    for tail in tails:
        gaps = np.flatnonzero(np.abs(np.diff(tail)) > _GAP * usual_range)
        limits.append(tail[gaps[0] if len(gaps) else -1])
    return np.flatnonzero((values < limits[0]) | (values > limits[1]))


def _are_ordinary(targets: Array, rows: Array) -> bool:
    """Whether the rows' targets are neither extreme, nor all off in the same way."""
    deviations = targets - targets.mean(axis=0)
    squares = np.square(deviations)
    # Among few rows, one ordinary row may hold much of the variance.
    most = max(_MOST_VARIANCE_SHARE, min(_ORDINARY_DEVIATIONS**2 / len(targets), 0.4))
    if (squares[rows].sum(axis=0) > most * squares.sum(axis=0)).any():
        return False
    bound = _ORDINARY_DEVIATIONS * np.sqrt(squares.mean(axis=0) / len(rows))
    return len(rows) == 1 or bool((np.abs(deviations[rows].mean(axis=0)) <= bound).all())
