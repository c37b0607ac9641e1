"""Rows whose one wild input would spoil a network for all others."""

import numpy as np

from rbfga.kernels import Array
from rbfga.kernels.tiles import as_rows, column_ranges

from .encoding.numbers import RARE_SHARE

# A value this many times the others' range away from them squeezes them all into one point of the
# standardised input, and takes over the linear term.
_GAP = 10
_LEAST_ROWS = 20  # In fewer, there is no telling what is usual.
_MOST_SHARE = 0.05  # If more rows are wild in some input, that is the nature of the data.
# Wild rows that hold more of a target's variance than this are what the user wants to predict.
_MOST_VARIANCE_SHARE = 0.15
_SCREENING_ROWS = 1024


def wild_inputs(inputs: Array, targets: Array) -> dict[int, Array]:
    """By input, the few rows that lie far beyond all others, though their targets are ordinary."""
    if len(inputs) < _LEAST_ROWS:
        return {}
    sample = np.sort(inputs[:: -(-len(inputs) // _SCREENING_ROWS)], axis=0).astype(np.float64)
    usual_ranges = sample[-1 - len(sample) // 20] - sample[len(sample) // 20]
    suspects = np.ptp(column_ranges(as_rows(inputs)), axis=0) > _GAP * usual_ranges

    wild = {}
    for j in np.flatnonzero(suspects).tolist():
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
    squares = np.square(targets - targets.mean(axis=0))
    # Among few rows, one ordinary row may hold as much as a deviation of three sigmas does.
    most = max(_MOST_VARIANCE_SHARE, min(9 / len(targets), 0.4))
    return bool((squares[rows].sum(axis=0) <= most * squares.sum(axis=0)).all())
