"""The one compile policy, as decorators: `inline`, `serial` and `parallel`."""

import functools
from collections.abc import Callable
from types import FunctionType
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

import numba

from .cache import KernelCache
from .interrupts import defer_interrupts
from .threads import reserve_threads

P = ParamSpec("P")
F = TypeVar("F", bound=Callable[..., Any])

# No fastmath: it would rewrite the rounding tricks in `simd` and break tests for NaN.
_POLICY = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_LAUNCH_WORK = 2**33  # About a fifth of a second on one core.
MANY_INDIVIDUALS = 2048  # For fewer, waking the threads took longer than the GA's operators did.


def inline(function: F) -> F:
    """Compile a helper into the kernels that call it. It cannot allocate or return arrays."""
    # Without Numba's runtime, array views cost no atomic reference counts.
    return cast(F, _jit(function, forceinline=True, _nrt=False, no_cpython_wrapper=True))


def serial(function: F) -> F:
    """Compile a kernel that runs on the calling thread."""
    kernel = _jit(function)
    kernel._cache = KernelCache(f"{function.__module__}.{function.__name__}", function)
    return cast(F, kernel)


def parallel(
    worker: Callable[Concatenate[int, int, P], None], least_tasks: int = 2
) -> Callable[Concatenate[int, P], None]:
    """Turn `worker(start, stop, *args)` into `kernel(n_tasks, *args)`, which runs on all threads.

    A task's result must not depend on the range that it falls in. That is what makes results
    the same on any number of threads.
    """
    alone = serial(worker)
    driver = _driver(alone)

    @functools.wraps(worker)
    def kernel(n_tasks: int, /, *args: P.args, **kwargs: P.kwargs) -> None:
        if n_tasks >= least_tasks:
            with reserve_threads() as n_threads:
                if n_threads > 1:
                    driver(min(n_threads, n_tasks), n_tasks, args, **kwargs)
                    return
        alone(0, n_tasks, *args, **kwargs)

    return kernel


def parallel_from(
    least_tasks: int,
) -> Callable[[Callable[Concatenate[int, int, P], None]], Callable[Concatenate[int, P], None]]:
    """`parallel`, for tasks so short that fewer than these are better done by one thread."""
    return functools.partial(parallel, least_tasks=least_tasks)


def launches(count: int, work_each: int, multiple: int = 1) -> list[slice]:
    """Split `count` items, of that many multiply-adds each, so that Ctrl-C is heard in between."""
    size = multiple * max(1, _LAUNCH_WORK // (multiple * (work_each + 16)))
    return [slice(first, first + size) for first in range(0, count, size)]


_worker: Any = None  # Bound for each driver: Numba cannot cache a closure over a kernel.


def _share_out(n_threads: int, n_tasks: int, args: tuple[Any, ...]) -> None:
    for thread in numba.prange(n_threads):
        part = numba.int64(thread)
        _worker(n_tasks * part // n_threads, n_tasks * (part + 1) // n_threads, *args)


def _driver(worker: Any) -> Any:
    """A kernel that shares a range of tasks out among threads, each of which calls `worker`."""
    function = FunctionType(_share_out.__code__, {**globals(), "_worker": worker})
    # Numba names machine code after this, and the cache brings many drivers into one process.
    function.__qualname__ = f"{worker.__module__}.{worker.__name__}_driver"
    kernel = _jit(function, parallel=True)
    kernel._cache = KernelCache(function.__qualname__, worker.py_func)
    return kernel


def _jit(function: Callable[..., Any], **options: bool) -> Any:
    kernel = numba.njit(function, **_POLICY, **options)
    kernel.compile = defer_interrupts()(kernel.compile)  # This also loads from the cache.
    return kernel
