"""The one compile policy, as three decorators: `inline`, `serial` and `parallel`."""

import contextlib
import functools
import hashlib
import re
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

import numba

from .threads import reserve_threads

P = ParamSpec("P")
F = TypeVar("F", bound=Callable[..., Any])

# No fastmath: it would rewrite the rounding tricks in `simd` and break tests for NaN.
_POLICY = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_LAUNCH_WORK = 2**33  # About a fifth of a second on one core.


def inline(function: F) -> F:
    """Compile a helper into the kernels that call it. It cannot allocate or return arrays."""
    # Without Numba's runtime, array views cost no atomic reference counts.
    options = {"forceinline": True, "_nrt": False, "no_cpython_wrapper": True}
    return cast(F, numba.njit(function, **_POLICY, **options))


def serial(function: F) -> F:
    """Compile a kernel that runs on the calling thread."""
    return cast(F, _cached(function, _cache_name(function), function.__globals__))


def parallel(
    worker: Callable[Concatenate[int, int, P], None],
) -> Callable[Concatenate[int, P], None]:
    """Turn `worker(start, stop, *args)` into `kernel(n_tasks, *args)`, which runs on all threads.

    A task's result must not depend on the range that it falls in. That is what makes results
    the same on any number of threads.
    """
    alone = serial(worker)
    scope = {**globals(), "_worker": alone}
    driver = _cached(_share_out, f"{_cache_name(worker)}_driver", scope, parallel=True)

    @functools.wraps(worker)
    def kernel(n_tasks: int, /, *args: P.args, **kwargs: P.kwargs) -> None:
        with reserve_threads(n_tasks) as n_threads:
            if n_threads <= 1:
                alone(0, n_tasks, *args, **kwargs)
            else:
                driver(n_threads, n_tasks, args, **kwargs)

    return kernel


def launches(count: int, work_each: int, multiple: int = 1) -> list[slice]:
    """Split `count` items, of that many multiply-adds each, so that Ctrl-C is heard in between."""
    size = multiple * max(1, _LAUNCH_WORK // (multiple * (work_each + 16)))
    return [slice(first, first + size) for first in range(0, count, size)]


_worker: Any = None  # Bound for each driver: Numba cannot cache a closure over a kernel.


def _share_out(n_threads: int, n_tasks: int, args: tuple[Any, ...]) -> None:
    for thread in numba.prange(n_threads):
        part = numba.int64(thread)
        _worker(n_tasks * part // n_threads, n_tasks * (part + 1) // n_threads, *args)


def _cached(function: Any, name: str, scope: dict[str, Any], **options: bool) -> Any:
    renamed = FunctionType(function.__code__, scope, function.__name__, function.__defaults__)
    renamed.__qualname__ = name
    kernel = numba.njit(renamed, **_POLICY, **options)
    with contextlib.suppress(RuntimeError):  # No folder is writable: run uncached.
        kernel.enable_caching()
    return kernel


def _cache_name(function: Callable[..., Any]) -> str:
    """Numba's cache overlooks changed callees and bounds checks, so the name carries both."""
    checked = "_checked" if numba.config.BOUNDSCHECK else ""
    return f"{function.__name__}_{_digest(Path(function.__code__.co_filename))}{checked}"


@functools.cache
def _digest(module: Path) -> str:
    source = module.read_text(encoding="utf-8")
    siblings = re.findall(r"^from \.(\w+) import", source, re.MULTILINE)
    source += "".join(_digest(module.with_stem(name)) for name in siblings)
    return hashlib.sha256(source.encode()).hexdigest()[:8]
