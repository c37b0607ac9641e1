"""Keeping blocks' values on all rows from one generation to the next.

Only a mutant's block is new. If a block has many genes, fetching the others' values is quicker than
evaluating them again. They are found by their genes, so the memo never changes a result.
"""

import contextlib
import threading
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from . import Array
from .deduplication import deduplicate
from .pool import Pool
from .tiles import aligned

_MOST_BYTES = 2**28
_HEADROOM = 1.3  # The number of distinct blocks wavers, but unused room would be fetched too.
_NO_SLOTS = np.empty(0, np.intp)


class Recalled(NamedTuple):
    pool: Pool  # The population, with the memo's own numbers for its blocks.
    missing: Array  # The blocks whose values must be filled in.
    values: Array  # (tiles, blocks, lanes)


class Memo:
    """For the tiles `x`. One thread at a time has the use of it."""

    def __init__(self, x: Array) -> None:
        self._x, self._lock = x, threading.Lock()
        self._most_blocks = _MOST_BYTES // x[:, 0].nbytes
        self._was_asked = False
        self._forget()

    def _forget(self) -> None:
        self._known, self._blocks, self._values = _NO_SLOTS, self._x[:0, 0], self._x[:0]

    def _allocate(self, count: int, n_genes: int) -> None:
        self._forget()  # The old values go first.
        values = aligned((len(self._x), count, self._x.shape[2]), self._x.dtype)
        self._blocks, self._values = np.zeros((count, n_genes), self._x.dtype), values

    @contextlib.contextmanager
    def recalling(self, pool: Pool) -> Iterator[Recalled | None]:
        """None if the pool is too large, or another thread has the memo.

        It is None the first time too, since rows that are read in passes are scored only once.
        """
        is_useful, self._was_asked = self._was_asked and len(pool.blocks) <= self._most_blocks, True
        if not (is_useful and self._lock.acquire(blocking=False)):
            yield None
            return
        try:
            if not len(pool.blocks) <= len(self._blocks) <= _HEADROOM**2 * len(pool.blocks):
                count = min(int(_HEADROOM * len(pool.blocks)), self._most_blocks)
                self._allocate(count, pool.blocks.shape[1])
            known, self._known = self._known, _NO_SLOTS  # In case the values are never filled in.
            slots, missing = self._place(pool.blocks, known)
            own = Pool(self._blocks, slots.take(pool.ids, mode="clip"))
            yield Recalled(own, missing, self._values)
            self._known = np.flatnonzero(np.bincount(slots))
        finally:
            self._lock.release()

    def _place(self, blocks: Array, known: Array) -> tuple[Array, Array]:
        """Each block's slot, and the slots that have got a new block."""
        n_known = len(known)
        both = np.concatenate((self._blocks[known], blocks))[None]
        # The known blocks are distinct and come first, so they keep their places.
        sources, (numbers,) = deduplicate(Pool.of(both), np.array([both.shape[1]]), both.size)
        numbers, is_free = numbers[n_known:], np.ones(len(self._blocks), bool)
        is_free[known[numbers[numbers < n_known]]] = False
        missing = np.flatnonzero(is_free)[: len(sources) - n_known].astype(np.uint32)
        self._blocks[missing] = both[0, sources[n_known:]]
        return np.concatenate((known, missing)).astype(np.uint32)[numbers], missing
