"""Numbers such as −9999, which instruments and databases write where they have no value."""

import itertools
import re

import numpy as np

from rbfga.kernels import Array
from rbfga.kernels.tiles import as_rows, column_ranges

# −99, 999.9, 8888, 9998, 1e10 and the like, as `%g` spells them.
_CODE = re.compile(r"(-99|-?(\d)\2\2+|-?99+[5-8])(\.9+|\.25)?|-?1e\+\d\d")
_INTEGER_LIMITS = {
    sign * 2**bits + step for sign in (1, -1) for bits in (15, 16, 31, 32) for step in (-1, 0, 1)
}
_HUGE = 1e20
# A code must lie this many times the others' range away. A 999 may well be a price, and any other
# value must be repeated exactly, and much further out.
_NEGATIVE_GAP, _POSITIVE_GAP, _REPEATED_GAP = 2, 10, 100
_LEAST_REPEATS = 3
_MOST_CODES = 4  # At each end of a column.
_MANY_VALUES = 20  # Beside fewer, a far value may be just one more level.
_MOST_TARGET_SHARE = 0.1  # A positive target in more rows is what the user wants to predict.
_SCREENING_ROWS, _UNUSUAL_SHARE = 255, 0.15
FILL_TOLERANCE = 1e-7  # float32's precision, since a fill value may have passed through it.


def may_be_fill_value(value: float) -> bool:
    return abs(value) >= _HUGE or value in _INTEGER_LIMITS or bool(_CODE.fullmatch(f"{value:.7g}"))


def find_fill_values(values: Array) -> list[float]:
    """The least and greatest values, as far as they look like codes and lie far from all others."""
    known = values[~np.isnan(values)]
    if not len(known):
        return []
    # No kernel here: targets come first, and bad inputs must not wait for the compiler.
    ranges = np.array([[known.min()], [known.max()]], np.float64)
    if not _has_far_ends(known[:, None], ranges)[0]:
        return []
    distinct, counts = np.unique(known, return_counts=True)
    may_repeat = len(distinct) > _MANY_VALUES

    def needed_gap(i: int) -> float:
        if may_be_fill_value(distinct[i]):
            return _NEGATIVE_GAP if distinct[i] < 0 else _POSITIVE_GAP
        return _REPEATED_GAP if may_repeat and counts[i] >= _LEAST_REPEATS else np.inf

    ends = range(min(_MOST_CODES, len(distinct)) + 1)
    gaps = {i: needed_gap(i) for count in ends[1:] for i in (count - 1, -count)}
    # The most values at the two ends that all lie far enough from the rest.
    for n_low, n_high in sorted(itertools.product(ends, ends), key=sum, reverse=True):
        rest, suspects = (
            distinct[n_low : max(len(distinct) - n_high, 0)],
            [*range(n_low), *range(-n_high, 0)],
        )
        if len(rest) > 1:
            distances = [
                max(rest[0] - distinct[i], distinct[i] - rest[-1]) / (rest[-1] - rest[0])
                for i in suspects
            ]
            if all(distance > gaps[i] for i, distance in zip(suspects, distances, strict=True)):
                return [float(distinct[i]) for i in suspects]
    return []


def is_filled_target(values: Array) -> Array:
    """Their rows will be lost, so a positive code must also be rare, and among many values."""
    fills = [
        value
        for value in find_fill_values(values)
        if may_be_fill_value(value)
        and (value < 0 or value >= _HUGE or _is_rare_among_many(value, values))
    ]
    return is_among(values, fills)


def _is_rare_among_many(value: float, values: Array) -> bool:
    return bool(
        np.mean(values == value) <= _MOST_TARGET_SHARE and len(np.unique(values)) > _MANY_VALUES
    )


def is_among(values: Array, fill_values: list[float]) -> Array:
    matches = np.isclose(values[:, None], fill_values, rtol=FILL_TOLERANCE, atol=0)
    return np.asarray(matches.any(axis=1))


def has_far_values(matrix: Array) -> Array:
    """Which columns range far beyond their usual values, or end in what may be a fill value.

    It is quick, and spares most tables a closer look.
    """
    return _has_far_ends(matrix, column_ranges(as_rows(matrix)))


def _has_far_ends(matrix: Array, ranges: Array) -> Array:
    sample = np.sort(matrix[:: -(-len(matrix) // _SCREENING_ROWS)], axis=0).astype(np.float64)
    n_unusual = int(_UNUSUAL_SHARE * len(sample))
    usual_ranges = sample[-1 - n_unusual] - sample[n_unusual]
    is_wide = np.ptp(ranges, axis=0) > _POSITIVE_GAP * usual_ranges
    return np.asarray(is_wide | [any(map(may_be_fill_value, ends)) for ends in ranges.T.tolist()])
