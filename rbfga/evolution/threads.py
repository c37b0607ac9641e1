"""Running independent jobs, such as children or islands, on the local cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from rbfga._utils.blas import serial_blas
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
        with limit_threads(1), serial_blas():  # Some BLAS libraries keep a limit for each thread.
            return job(item)

    with ThreadPoolExecutor(n_threads) as pool:
        try:
            return list(pool.map(alone, items))
        except BaseException:
            clock.stop()  # Ctrl-C reaches only this thread; the others watch the clock.
            raise
