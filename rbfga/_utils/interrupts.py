"""Keeping Ctrl-C from losing work that is done."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator


@contextlib.contextmanager
def holding_ctrl_c(on_press: Callable[[], None] | None = None) -> Iterator[None]:
    """Raise Ctrl-C only once the block has ended. `on_press` hears of it at once, and may raise.

    A program that handles the signal itself is left to do so.
    """
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    was_pressed = False

    def hold(*_: object) -> None:
        nonlocal was_pressed
        was_pressed = True
        if on_press:
            on_press()

    signal.signal(signal.SIGINT, hold)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
    if was_pressed:
        raise KeyboardInterrupt
