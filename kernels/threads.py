"""How many threads a kernel gets, safely across Python threads and forks."""

import contextlib
import functools
import os
import threading
from collections.abc import Iterator
from contextvars import ContextVar

import joblib
import numba
from numba.np.ufunc import parallel as numba_pool

_limit: ContextVar[int | None] = ContextVar("thread_limit", default=None)
# Numba's workqueue layer aborts on concurrent launches. Whoever finds the pool taken runs alone.
_pool_lock = threading.Lock()


def thread_count() -> int:
    """The threads that a kernel called from here may use."""
    count = _process_threads()
    if numba_pool._is_initialized:  # Only then can `numba.set_num_threads` have been called.
        # The public getter and setter take a lock that forked processes share, and can die with.
        count = min(count, numba_pool._get_num_threads())
    return min(count, _limit.get() or count)


@contextlib.contextmanager
def limit_threads(n_jobs: int | None) -> Iterator[None]:
    """Cap the threads of kernels called from this thread. None changes nothing; -1 means all."""
    if n_jobs is None:
        yield
        return
    available = thread_count()
    wanted = n_jobs if n_jobs > 0 else available + 1 + n_jobs
    token = _limit.set(max(1, min(wanted, available)))
    try:
        yield
    finally:
        _limit.reset(token)


class reserve_threads:
    """Reserve Numba's pool for one launch. Entering gives the number of threads that will run it.

    A generator would be plainer, but it adds microseconds to every launch.
    """

    def __enter__(self) -> int:
        self._count = _limit.get() or _process_threads()
        self._reserved = self._count > 1 and _pool_lock.acquire(blocking=False)
        if not self._reserved:
            return 1
        try:
            start_pool()
            self._callers_count: int = numba_pool._get_num_threads()
        except BaseException:
            _pool_lock.release()
            raise
        if self._count < self._callers_count:
            numba_pool._set_num_threads(self._count)  # Or the whole pool would wake, and spin.
        return min(self._count, self._callers_count)

    def __exit__(self, *_: object) -> None:
        if self._reserved:
            if self._count < self._callers_count:
                numba_pool._set_num_threads(self._callers_count)
            _pool_lock.release()


def start_pool() -> None:
    """Start Numba's threading layer, unless it is running."""
    if not numba_pool._is_initialized:
        numba.get_num_threads()


@functools.cache
def _process_threads() -> int:
    """NUMBA_NUM_THREADS if it is set. If not, the CPU quota or OMP_NUM_THREADS, if that is less."""
    count = int(numba.config.NUMBA_NUM_THREADS)
    if "NUMBA_NUM_THREADS" in os.environ:
        return count
    outermost = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()  # It may be a list.
    if outermost.isdecimal() and int(outermost) > 0:
        count = min(count, int(outermost))
    return min(count, int(joblib.cpu_count()))


def _retire_pool() -> None:
    """GNU OpenMP kills a forked child that uses its parent's pool, so leave it taken for good."""
    if numba_pool._is_initialized:
        _pool_lock.acquire(blocking=False)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_retire_pool)
