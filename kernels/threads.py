"""How many threads a kernel gets, safely across Python threads and forks."""

import contextlib
import os
import threading
from collections.abc import Iterator
from contextvars import ContextVar

import numba

_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)
# Numba's workqueue layer aborts on concurrent launches. Whoever finds the pool taken runs alone.
_pool = threading.Lock()


def thread_count() -> int:
    """The threads that a kernel called from here may use."""
    return _limit.get() or int(numba.config.NUMBA_NUM_THREADS)


@contextlib.contextmanager
def limit_threads(n_jobs: int | None) -> Iterator[None]:
    """Cap the threads of kernels called from this thread. None changes nothing; -1 means all."""
    available = thread_count()
    wanted = available if n_jobs is None else n_jobs if n_jobs > 0 else available + 1 + n_jobs
    token = _limit.set(max(1, min(wanted, available)))
    try:
        yield
    finally:
        _limit.reset(token)


class reserve_threads:
    """Reserve Numba's pool for one launch; entering gives the number of threads to use."""

    def __init__(self, n_tasks: int) -> None:
        self._size = min(n_tasks, thread_count())

    def __enter__(self) -> int:
        self._reserved = self._size > 1 and _pool.acquire(blocking=False)
        return self._size if self._reserved else 1

    def __exit__(self, *_: object) -> None:
        if self._reserved:
            _pool.release()


def _retire_pool() -> None:
    """GNU OpenMP kills a forked child that uses its parent's pool, so leave it taken for good."""
    with contextlib.suppress(ValueError):  # The parent never started one.
        numba.threading_layer()
        _pool.acquire(blocking=False)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_retire_pool)
