"""The hybrid GA for large codebooks of many inputs, on short lists of clusters.

One individual comes within a few tenths of a percent of a whole search here, so by default there is
no more. Its constants were tuned on embeddings and blobs, with other sizes than the benchmark's.
"""

import math
from dataclasses import replace
from functools import cached_property

import numpy as np

from rbfga._utils.pickling import state_without_caches
from rbfga.codebook.objective import CodebookObjective
from rbfga.codebook.precision import suits_products
from rbfga.codebook.shortlists import ListPartition, WideRows
from rbfga.evolution import GenerationContext, Individual, Limits, Settings
from rbfga.evolution.clock import Clock
from rbfga.kernels import Array

from .hybrid import HybridCodebookProblem

_LEAST_INPUTS, _LEAST_CODEWORDS, _LEAST_WORK = 65, 64, 1e9
_SURPLUS, _TRIAL_SWEEPS, _MOST_SWEEPS = 1.5, 3, 100
_SAMPLE_TOLERANCE, _TOLERANCE = 2e-3, 4e-4
_LEAST_SAMPLE_ROWS, _MOST_SAMPLE_ROWS = 8, 64  # For each codeword.
# Lists are chosen within cells if a pass has more multiply-adds than this, or if time is short.
_MOST_WORK_WITHOUT_CELLS, _CODEWORDS_PER_CELL, _LEAST_CELLS = 1e12, 128, 32
_CELL_COST = 12  # A pass then costs as much as if each row tried the codewords of this many cells.
_ADDED_SHARE, _LEAST_GAIN = 0.25, 0.002  # Of the codewords, and of the error.
# In passes over all rows: the time that a surplus needs, that relocating needs, and that a row
# needs to be of any use.
_UNHURRIED_PASSES, _RELOCATING_PASSES, _LEAST_PASSES = 12, 6, 2


def is_wide(objective: CodebookObjective) -> bool:
    rows, (low, high) = objective.data.rows, objective.bounds
    is_large = low >= _LEAST_CODEWORDS and rows.n_rows * rows.n_inputs * low >= _LEAST_WORK
    is_wanted = (
        low == high and rows.n_inputs >= _LEAST_INPUTS and objective.data.dtype == np.float32
    )
    return is_wanted and is_large and suits_products(rows)


class WideCodebookProblem(HybridCodebookProblem):
    __getstate__ = state_without_caches
    least_island_size = 2
    most_spherical_steps = 2
    is_worth_polishing = False

    @property
    def default_settings(self) -> Settings:
        return replace(super().default_settings, population_size=2)

    @property
    def default_limits(self) -> Limits:
        return replace(super().default_limits, n_generations=0)

    @cached_property
    def _rows(self) -> WideRows:
        return WideRows.of(self.objective.data)

    def initial(
        self, number: int, best_pilot: Individual | None, context: GenerationContext
    ) -> Individual:
        if number == 1 and best_pilot:
            return best_pilot
        rows, size, clock = self._rows, self.bounds[0], context.clock
        passes, n_cells = self._passes_left(clock), size // _CODEWORDS_PER_CELL
        is_slow = self._work > _MOST_WORK_WITHOUT_CELLS or passes < _RELOCATING_PASSES
        if is_slow and n_cells >= _LEAST_CELLS:
            rows = rows.in_cells(n_cells, context.rng)
            passes = self._passes_left(clock) * n_cells / _CELL_COST
        count = _MOST_SAMPLE_ROWS * size if len(rows.x) > 2 * _MOST_SAMPLE_ROWS * size else math.inf
        count = min(count, len(rows.x) * min(passes / _LEAST_PASSES, 1))
        sample = rows.first(max(round(count), _LEAST_SAMPLE_ROWS * size))

        n_seeds = min(round(_SURPLUS * size) if passes > _UNHURRIED_PASSES else size, len(sample.x))
        seeds = sample.seeds(n_seeds, context.rng)
        # The least sample is worth one sweep even when late: raw rows make very poor codewords.
        is_least = len(sample.x) > count + 1
        partition = ListPartition(sample, seeds, size, Clock() if is_least else clock)
        if is_least:
            partition.refine(1)
            partition.clock = clock
        partition.refine(_TRIAL_SWEEPS)
        partition.shrink(size)
        if passes > _RELOCATING_PASSES:
            _relocate(partition, size, context)
        if len(sample.x) < len(rows.x) and passes > _LEAST_PASSES:
            partition.refine(_MOST_SWEEPS, _SAMPLE_TOLERANCE)
            if self._passes_left(clock) > 1:
                partition = ListPartition(rows, partition.codewords, size, clock)
        return self._refined(partition, size, _TOLERANCE, context, is_needed=number == 0)

    def _passes_left(self, clock: Clock) -> float:
        left = max(clock.left(), 0)
        return left if left == math.inf else left / self.objective.assignment_seconds

    def _partition(self, codewords: Array, room: int, clock: Clock) -> ListPartition:
        return ListPartition(self._rows, codewords, room, clock)


def _relocate(partition: ListPartition, size: int, context: GenerationContext) -> None:
    """Add clusters and merge others, while that pays. On clear clusters, it finds those missed."""
    error, last = partition.mean_error(), math.inf
    while error < (1 - _LEAST_GAIN) * last and not context.clock.expired():
        partition.grow(size - len(partition) + round(_ADDED_SHARE * size), context.rng)
        partition.refine(_TRIAL_SWEEPS)
        partition.shrink(size)
        error, last = partition.mean_error(), error
