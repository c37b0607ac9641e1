"""A codebook for rows that do not fit in memory: a sample to search on, then passes over all."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from rbfga.data.rows import ArrayRows
from rbfga.data.sources import Chunk, Source, as_batch
from rbfga.evolution.clock import Clock
from rbfga.kernels import Array
from rbfga.kernels.nearest import nearest

from .objective import ClusterSums, CodebookObjective, assign, cluster_sums
from .partition import seed_partition

_USUAL_ROWS, _USUAL_VALUES, _ROWS_PER_CODEWORD = 2**18, 2**22, 32  # Of a sample.
_PILOT_SIZE = 64
_MOST_PASSES, _TOLERANCE = 12, 3e-4


class Refined(NamedTuple):
    codewords: Array
    sums: ClusterSums  # Over all rows, for these very codewords.


def sample_size(n_inputs: int, n_codewords: int) -> int:
    return max(min(_USUAL_ROWS, _USUAL_VALUES // n_inputs), _ROWS_PER_CODEWORD * n_codewords)


def sampling_chances(uniform: ArrayRows, size: int) -> Callable[[Array, Array], Array]:
    """From rows and their weights to their chances of being in a sample of about `size`.

    Half of it goes to the rows that a rough codebook serves badly, so that a few far rows are not
    missed. Bachem, Lucic and Krause, "Practical Coreset Constructions", 2017.
    """
    objective = CodebookObjective(uniform, _PILOT_SIZE, np.float64)
    pilot = seed_partition(objective.chunks[0], _PILOT_SIZE, np.random.default_rng(0), Clock())
    codewords = objective.decode(pilot.codewords)
    usual_error = max(float(objective.assign(codewords).errors.mean()), 1e-300)
    return partial(_chances, codewords, usual_error, size / uniform.total_weight)


def _chances(codewords: Array, usual_error: float, rate: float, x: Array, weights: Array) -> Array:
    errors = np.empty(len(x))
    nearest(x, codewords, errors)
    ratios = np.minimum(errors, 1e100 * usual_error) / usual_error
    return np.asarray(rate * weights * (1 + ratios) / 2)


def refine(
    objective: CodebookObjective, codewords: Array, source: Source, clock: Clock, may_move: bool
) -> Refined:
    """Take Lloyd's steps on all rows, while they pay and leave time to label the rows."""
    for passes_left in reversed(range(_MOST_PASSES if may_move else 1)):
        began = clock.elapsed()
        sums = source.total(partial(_sums, codewords))
        means, error = objective.moved(codewords, sums)
        is_late = clock.left() < 2 * (clock.elapsed() - began)
        if is_late or not passes_left or error >= (1 - _TOLERANCE) * sums.error:
            break
        codewords = means
    return Refined(codewords, sums)


def _sums(codewords: Array, chunk: Chunk) -> ClusterSums:
    batch = as_batch(chunk)
    return cluster_sums(batch, codewords, assign(batch, codewords))


def label_all(codewords: Array, source: Source) -> Array:
    labels: Array = source.rowwise(partial(_labels, codewords), np.empty(1, np.int32))
    return labels


def _labels(codewords: Array, chunk: Chunk) -> Array:
    return nearest(chunk.X, codewords)
