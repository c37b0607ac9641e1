"""Scoring populations on the CPU, in whichever way should be the quickest. All give one result."""

from typing import Any

import numpy as np

from . import Array
from .deduplication import GROUP_BLOCKS, compacted, deduplicate, group_size, used_blocks
from .jit import launches
from .memo import Memo
from .pool import Pool
from .scoring import sum_errors
from .threads import thread_count
from .tiles import tile_rows, tile_weights

_PARTS = 16  # Rows are summed in this many parts, whatever the number of threads.
_BATCH_BLOCKS = 2**20  # Bounds the memory of the ids and the sums.
_TASK_BLOCKS = 1024  # Of individuals that share no table. Their genes stay in cache.
_SAMPLE = 48  # Individuals, among which to look for equal blocks before looking among all.
_NO_BLOCKS = np.empty(0, np.uint32)

# The costs for one block, in units of evaluating one gene on one tile, as measured on Zen 5.
_EVALUATING = 6  # On a tile, besides its genes.
_SHARING = 6  # On a tile: a row in a table that is too large for the first cache.
_SEARCHING = 50  # For its equals.
_FETCHING, _RECALLING = 42, 100  # From the memo: for each tile, and once.


class CpuScorer:
    """Keeps the samples as tiles, and gives each individual's weighted squared error."""

    def __init__(
        self, dtype: np.dtype[Any], rows: Array, weights: Array, targets: Array | None, norm: int
    ) -> None:
        self._x, self._weights = tile_rows(rows, dtype), tile_weights(weights, dtype)
        self._targets = None if targets is None else tile_rows(targets, dtype)
        self._norm, self._n_outputs = norm, 0 if targets is None else targets.shape[1]
        self._memo = Memo(self._x)

    def __call__(self, genes: Array | Pool, lengths: Array) -> Array:
        """`genes` is a pool, or (population, max length, genes). The errors are in float64."""
        if isinstance(genes, Pool):
            if len(genes.blocks) < min(GROUP_BLOCKS, genes.ids.size):
                return self._of_small_pool(genes, lengths)
            return self._of_any_pool(genes, lengths)
        size = max(1, _BATCH_BLOCKS // genes.shape[1])
        batches = [slice(first, first + size) for first in range(0, len(lengths), size)]
        return np.concatenate([self._of_any_pool(Pool.of(genes[b]), lengths[b]) for b in batches])

    def _cost(self, pool: Pool) -> int:
        """Of evaluating one block on all tiles."""
        return int(len(self._x) * (pool.blocks.shape[1] - self._n_outputs + _EVALUATING))

    def _of_any_pool(self, pool: Pool, lengths: Array) -> Array:
        """Equal blocks may have other ids here."""
        if self._cost(pool) < _SEARCHING or not _has_equal_blocks(pool, lengths):
            return self._errors(pool, lengths)
        size, errors = group_size(*pool.ids.shape), np.empty(len(lengths))
        for first in range(0, len(lengths), size):
            own = slice(first, first + size)
            group = compacted(Pool(pool.blocks, pool.ids[own]), lengths[own])
            errors[own] = self._by_table(group, lengths[own])
        return errors

    def _of_small_pool(self, pool: Pool, lengths: Array) -> Array:
        is_costly = self._cost(pool) > len(self._x) * _FETCHING + _RECALLING
        if is_costly and 2 * len(pool.blocks) < pool.ids.size:
            with self._memo.recalling(pool) as recalled:
                if recalled:
                    return self._errors(recalled.pool, lengths, recalled.missing, recalled.values)
        return self._by_table(pool, lengths)

    def _by_table(self, pool: Pool, lengths: Array) -> Array:
        """With a table of the whole pool, unless so few blocks are shared that it does not pay."""
        cost, needed = self._cost(pool), np.arange(len(pool.blocks), dtype=np.uint32)
        # Crossover's spare blocks, and those that mutants had, may be unused.
        if cost > _SEARCHING:
            needed = used_blocks(pool, lengths)
        # A table is work for only one thread on each part of the rows.
        idleness = max(1, thread_count() / min(_PARTS, len(self._x)))
        if idleness * len(needed) * (cost + len(self._x) * _SHARING) > cost * lengths.sum():
            return self._errors(pool, lengths)
        return self._errors(pool, lengths, needed)

    def _errors(
        self, pool: Pool, lengths: Array, needed: Array | None = None, kept: Array | None = None
    ) -> Array:
        """Without a list of the blocks that are `needed`, each individual evaluates its own."""
        (blocks, ids), x, errors = pool, self._x, np.zeros(len(lengths))
        members = group_size(len(ids), ids.shape[1], _TASK_BLOCKS) if needed is None else len(ids)
        # A compact copy, which spares each tile a walk through all the genes.
        out_weights = blocks[:, blocks.shape[1] - self._n_outputs :].T.copy()
        individuals = blocks, out_weights, ids, lengths, members
        sharing = needed is not None, _NO_BLOCKS if needed is None else needed
        for tiles in launches(len(x), ids.size * (blocks.shape[1] + 8) * x.shape[2], _PARTS):
            targets = None if self._targets is None else self._targets[tiles]
            samples = x[tiles], self._weights[tiles], targets, self._norm
            tables = x[:0] if kept is None else kept[tiles]
            sums = np.zeros((min(_PARTS, len(x[tiles])), len(ids)))
            n_tasks = len(sums) * -(-len(ids) // members)
            sum_errors(n_tasks, *(*samples, *individuals, *sharing), tables, sums)
            errors += sums.sum(axis=0)
        return errors


def _has_equal_blocks(pool: Pool, lengths: Array) -> bool:
    step = -(-len(lengths) // _SAMPLE)
    sample, own_lengths = Pool(pool.blocks, pool.ids[::step].copy()), lengths[::step].copy()
    return bool(len(deduplicate(sample, own_lengths)[0]) < own_lengths.sum())
