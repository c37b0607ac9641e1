"""A run's time, which leaves out compiling."""

import functools
import math
import time
from typing import Any

from numba.core import event

SLOW_FLOPS = 1e10  # What a slow core does in a second, for judging what there is time for.


class _CompileTimer(event.Listener):  # type: ignore[misc]
    """Counts the seconds in which some thread holds or awaits Numba's compiler."""

    def __init__(self) -> None:
        self._open: list[None] = []
        self._closed_seconds = self._opened_at = 0.0

    def on_start(self, _: Any) -> None:
        if not self._open:
            self._opened_at = time.perf_counter()
        self._open.append(None)

    def on_end(self, _: Any) -> None:
        if len(self._open) == 1:
            self._closed_seconds += time.perf_counter() - self._opened_at
        del self._open[-1:]

    def other_seconds(self) -> float:
        return (self._opened_at if self._open else time.perf_counter()) - self._closed_seconds


@functools.cache
def _timer() -> _CompileTimer:
    timer = _CompileTimer()
    event.register("numba:compiler_lock", timer)
    return timer


class Clock:
    """Tells long operators when to wrap up. A pickled copy gets the time that is left."""

    def __init__(self, max_time: float | None = None) -> None:
        self.max_time = math.inf if max_time is None else max_time
        self._started = _timer().other_seconds()

    def __reduce__(self) -> tuple[Any, ...]:
        return Clock, (self.left(),)

    def elapsed(self) -> float:
        return _timer().other_seconds() - self._started

    def left(self) -> float:
        return self.max_time - self.elapsed()

    def expired(self) -> bool:
        return self.left() <= 0

    @property
    def is_stopped(self) -> bool:
        return self.max_time == -math.inf

    def stop(self) -> None:
        self.max_time = -math.inf
