"""Holding BLAS to one thread, since its rounding varies with the number of threads."""

import contextlib
import functools
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from threadpoolctl import OpenBLASController, ThreadpoolController

from rbfga.kernels.threads import start_pool


@dataclass
class _Limit:
    """One library's limit, which overlapping fits share."""

    n_users: int = 0
    # The count to restore. A 1 is never restored: it may be a limit that is lifted by then.
    original: int | None = None


_limits: dict[tuple[Any, int | None], _Limit] = {}  # By library, and by thread where that matters.
_lock = threading.Lock()


@contextlib.contextmanager
def serial_blas() -> Iterator[None]:
    """Hold BLAS to one thread. Some limits are per thread, so each working thread must enter."""
    with contextlib.ExitStack() as stack:
        for library in _libraries():
            stack.enter_context(_one_thread(library))
        yield


@functools.cache
def _libraries() -> list[Any]:
    import scipy.linalg  # noqa: F401  SciPy's own BLAS must be loaded to be found.

    return list(ThreadpoolController().select(user_api="blas").lib_controllers)


@contextlib.contextmanager
def _one_thread(library: Any) -> Iterator[None]:
    uses_openmp = library.internal_api == "openblas" and library.threading_layer == "openmp"
    if uses_openmp:
        start_pool()  # Numba resets OpenMP's limit when it starts, so that must come first.
    per_thread = uses_openmp or library.internal_api == "mkl"
    key = library, threading.get_ident() if per_thread else None
    with _lock:
        limit = _limits.setdefault(key, _Limit())
        limit.n_users += 1
    try:
        with _lock:
            if library.num_threads != 1:
                limit.original = library.num_threads
                _set_threads(library, 1)
        yield
    finally:
        with _lock:
            limit.n_users -= 1
            if limit.n_users == 0:
                del _limits[key]
                if limit.original is not None:
                    _set_threads(library, limit.original)


def _set_threads(library: Any, count: int) -> None:
    # threadpoolctl gives OpenBLAS to the first thread that sets it, and ignores all others. Here
    # the last thread to leave must restore it, so no thread may keep it.
    OpenBLASController.clear_controlling_thread(force=True)
    library.set_num_threads(count)
    OpenBLASController.clear_controlling_thread()
