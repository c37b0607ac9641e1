"""Running calls in local processes, such that a process that is killed costs only its own call."""

import signal
from collections import deque
from collections.abc import Callable, Generator, Hashable, Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from typing import Any, TypeVar, cast

from joblib.externals.loky import ProcessPoolExecutor

K = TypeVar("K", bound=Hashable)
R = TypeVar("R")

_IDLE_SECONDS = 300  # As in joblib. It ends the processes that a killed parent leaves behind.


def run_in_processes(
    calls: Mapping[K, Callable[[], R]], n_processes: int
) -> Generator[tuple[K, Future[R]], None, None]:
    """Give each call's key and future as it ends. A killed call's future holds a BrokenExecutor."""
    workers = [_Worker() for _ in range(min(n_processes, len(calls)))]
    waiting, idle = deque(calls), list(workers)
    running: dict[Future[R], tuple[K, _Worker]] = {}
    try:
        while waiting or running:
            while waiting and idle:
                key, worker = waiting.popleft(), idle.pop()
                running[worker.submit(calls[key])] = key, worker
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                key, worker = running.pop(future)
                idle.append(worker)
                yield key, future
    finally:
        for worker in workers:
            worker.stop()


class _Worker:
    """One process, replaced if it dies. In a pool of several, one death would fail every call."""

    def __init__(self) -> None:
        self._executor = _new_executor()

    def submit(self, call: Callable[[], R]) -> Future[R]:
        try:
            future = self._executor.submit(call)
        except BrokenExecutor:
            self.stop()
            self._executor = _new_executor()
            future = self._executor.submit(call)
        return cast("Future[R]", future)

    def stop(self) -> None:
        self._executor.shutdown(kill_workers=True)


def _new_executor() -> Any:
    return ProcessPoolExecutor(
        max_workers=1,
        timeout=_IDLE_SECONDS,
        initializer=signal.signal,  # Ctrl-C is for the parent, which then stops the processes.
        initargs=(signal.SIGINT, signal.SIG_IGN),
        env={"OMP_NUM_THREADS": "1"},
    )
