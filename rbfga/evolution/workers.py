"""Running independent jobs, such as children or islands, on the local cores."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from threadpoolctl import ThreadpoolController

from rbfga.kernels.threads import limit_threads, thread_count

from .clock import Clock

T = TypeVar("T")
R = TypeVar("R")


def map_on_threads(job: Callable[[T], R], items: Sequence[T], clock: Clock) -> list[R]:
    """Give each item a thread or, if there are too few for that to pay, all threads in turn."""
    n_threads = thread_count()
    if n_threads == 1 or 2 * len(items) <= n_threads:
        return [job(item) for item in items]

    def alone(item: T) -> R:
        with limit_threads(1):
            return job(item)

    with ThreadPoolExecutor(n_threads) as pool:
        try:
            return list(pool.map(alone, items))
        except BaseException:
            clock.stop()  # Ctrl-C reaches only this thread; the others watch the clock.
            raise


class _SerialBlas:
    """Holds BLAS to one thread while any fit runs, since its rounding varies with the count."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._limit: Any = None

    @functools.cached_property
    def _libraries(self) -> Any:
        import scipy.linalg  # noqa: F401  SciPy's own BLAS must be loaded to be found.

        return ThreadpoolController()

    @contextlib.contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if self._users == 0:
                self._limit = self._libraries.limit(limits=1, user_api="blas")
            self._users += 1
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if self._users == 0:
                    self._limit.restore_original_limits()


serial_blas = _SerialBlas()
