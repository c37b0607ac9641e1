"""Keeping Ctrl-C out of the compiler.

LLVM calls back into Python, and an exception raised in a callback is printed and then lost.
"""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any


@contextlib.contextmanager
def defer_interrupts() -> Iterator[None]:
    """Hold back SIGINT, and pass it to the installed handler when this block or an inner one ends.

    Numba compiles a kernel's helpers inside the kernel's own compilation, so the wait is for one
    function, not for them all.
    """
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield  # No Python handler can run here.
        return
    deferred = handler if isinstance(handler, _DeferredHandler) else _DeferredHandler(handler)
    signal.signal(signal.SIGINT, deferred)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
        deferred.deliver()


class _DeferredHandler:
    """Counts signals for another handler."""

    def __init__(self, handler: Callable[[int, FrameType | None], Any]) -> None:
        self._handler = handler
        self._n_pending = 0

    def __call__(self, number: int, frame: FrameType | None) -> None:
        self._n_pending += 1

    def deliver(self) -> None:
        n_pending, self._n_pending = self._n_pending, 0
        for _ in range(n_pending):
            self._handler(signal.SIGINT, None)
