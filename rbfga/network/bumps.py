"""Gaussians of one input. Any product of them is a unit with a diagonal norm."""

from typing import NamedTuple, Self

import numpy as np

from rbfga.kernels import Array

NEGLIGIBLE = 1e-7  # A smaller activation counts as 0, since denormal products are very slow.
_WIDTHS_PER_GAP = 1.5  # The narrowest bump leaves a tenth of its height to the next value.
_WIDTHS_PER_SWITCH = 2.5  # For an input of two values, it leaves next to nothing.
_WIDTH_PER_INTERVAL = 1.1
_MOST_EDGES = 16
_LEAST_GAP = 1e-9  # Closer values of a standardised input are one but for rounding.


class Bumps(NamedTuple):
    inputs: Array
    centres: Array
    precisions: Array
    values: Array  # (bumps, rows), in float32.
    squares: Array
    columns: Array  # (inputs, rows)

    @classmethod
    def of(cls, x: Array, levels: int) -> Self:
        """The narrowest cover about one row in 2 ** `levels`. An input gets four times as many."""
        parts = [_centres_and_widths(column, levels) for column in x.T]
        inputs = np.repeat(np.arange(len(parts)), [len(part) for part in parts])
        centres, widths = np.vstack(parts).T
        values, columns = np.empty((len(inputs), len(x)), np.float32), np.ascontiguousarray(x.T)
        for j, column in enumerate(columns):
            own = inputs == j
            values[own] = gaussians(column, centres[own], widths[own] ** -2)
        return cls(inputs, centres, widths**-2, values, np.square(values), columns)


def gaussians(x: Array, centres: Array, precisions: Array) -> Array:
    """In float32. The rows are the last axis of `x` and of the result."""
    exponents = np.square(x - centres[..., None]) * precisions[..., None]
    values: Array = np.exp(-np.minimum(exponents, 80).astype(np.float32))
    values *= values > NEGLIGIBLE
    return values


def _centres_and_widths(column: Array, levels: int) -> Array:
    """One for each interval between quantiles, and some that fall from either end, like steps."""
    distinct = np.unique(column)
    distinct = distinct[np.diff(distinct, prepend=-np.inf) > _LEAST_GAP]
    if len(distinct) <= 2:
        width = (np.ptp(distinct) or 1) / _WIDTHS_PER_SWITCH
        return np.column_stack((distinct, np.full(len(distinct), width)))

    n_parts = 2 ** (levels + 1)
    quantiles = np.quantile(column, np.linspace(0, 1, n_parts + 1), method="nearest")
    pairs = []
    for span in 2 ** np.arange(1, levels + 1):  # Intervals overlap by half.
        low, high = quantiles[: -span : span // 2], quantiles[span :: span // 2]
        pairs.append(((low + high) / 2, _WIDTH_PER_INTERVAL * (high - low)))
    edges = quantiles[:: max(2, n_parts // _MOST_EDGES)]
    pairs += [(np.full(len(edges), end), np.abs(edges - end)) for end in distinct[[0, -1]]]
    centres, widths = np.hstack(pairs)

    gaps = np.diff(distinct)
    nearest = np.minimum(np.append(gaps, np.inf), np.append(np.inf, gaps))
    least = np.interp(centres, distinct, nearest) / _WIDTHS_PER_GAP
    return np.unique(np.column_stack((centres, np.maximum(widths, least))), axis=0)
