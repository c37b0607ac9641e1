"""Rows that are copies of each other, as in a bootstrap sample or a table that was appended twice.

A row that is left out of training is no test of a network that has seen its copy.
"""

import numpy as np
import pandas as pd

from rbfga.kernels import Array

from .rows import MANY_INPUTS, Batch

# These are rules of thumb.
_MOST_ROWS = 100_000  # With more, the samples that a search takes seldom hold both of a pair.
_LEAST_SHARE = 1 / 3  # With fewer copied rows, the others are test enough.
_MOST_COPIES = 4  # For each distinct row. With more, new rows will be copies too.
_LEAST_AGREEMENT = 0.9
_SPARSENESS = 1.5  # Twins are no coincidence among the rows to this power of possible ones.


def merged(rows: Batch) -> Batch:
    """With each set of copies as one row of their summed weight, if there are many."""
    x, y, weights = rows
    if len(x) > _MOST_ROWS:
        return rows
    of_inputs = _digests(x)
    both = of_inputs + 3 * _digests(y.reshape(len(y), -1))
    _, firsts, places, counts = np.unique(both, True, True, True)
    # In a wide table, copies are replicates, however many.
    is_repetitive = counts.mean() > _MOST_COPIES and x.shape[1] <= MANY_INPUTS
    if np.mean(counts[places] > 1) <= _LEAST_SHARE or is_repetitive:
        return rows
    # Equal inputs with other targets show that rows repeat by the nature of the data.
    do_agree = len(np.unique(of_inputs)) >= _LEAST_AGREEMENT * len(firsts)
    if not (do_agree and _are_sparse(x[firsts])):
        return rows
    order = np.argsort(firsts)
    return Batch(x[firsts[order]], y[firsts[order]], np.bincount(places, weights)[order])


def _digests(values: Array) -> Array:
    cells = pd.util.hash_array(values.ravel().astype(np.float64)).reshape(values.shape)
    factors = 2 * np.random.default_rng(values.shape[1]).integers(2**62, size=values.shape[1]) + 1
    return np.asarray(cells @ factors.astype(np.uint64))


def _are_sparse(x: Array) -> bool:
    """Whether these distinct rows are only a few of those that their columns' values allow."""
    n_values = 1 + np.count_nonzero(np.diff(np.sort(x, axis=0), axis=0), axis=0)
    is_measured = (2 * n_values > len(x)) & (x % 1).any(axis=0)
    return bool(
        is_measured.any() or np.log(n_values[n_values > 2]).sum() > _SPARSENESS * np.log(len(x))
    )
