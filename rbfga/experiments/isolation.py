"""What a run changes in its whole process: the modules, and where warnings go.

The threads of a Dask worker share both, so the first run to start makes the change, and the last
to end undoes it.
"""

import contextlib
import threading
import warnings
from collections.abc import Iterator
from typing import Any

from rbfga.data.cells import DataWarning

from .user_code import UserCode

_turn = threading.Condition()
_changes = contextlib.ExitStack()
_running: dict[int, tuple[UserCode, list[str]]] = {}  # By thread.


@contextlib.contextmanager
def isolated(code: UserCode) -> Iterator[list[str]]:
    """Make the user's code importable, and list this thread's warnings."""
    messages: list[str] = []
    with _turn:
        _turn.wait_for(lambda: all(other == code for other, _ in _running.values()))
        if not _running:
            _changes.enter_context(code.importable())
            _changes.enter_context(_listing_warnings())
        _running[threading.get_ident()] = code, messages
    try:
        yield messages
    finally:
        with _turn:
            del _running[threading.get_ident()]
            if not _running:
                _changes.close()
                _turn.notify_all()


@contextlib.contextmanager
def _listing_warnings() -> Iterator[None]:
    usual = warnings.showwarning

    def show(message: Any, *details: Any) -> None:
        if (own := _running.get(threading.get_ident())) is None:
            usual(message, *details)
        elif (text := " ".join(str(message).split())) not in own[1]:
            own[1].append(text)

    with warnings.catch_warnings():
        warnings.simplefilter("always", UserWarning)
        warnings.simplefilter("ignore", DataWarning)  # Those came when the data was read.
        warnings.showwarning = show  # type: ignore[assignment]
        yield
