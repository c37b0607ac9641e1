"""Islands on a Dask cluster."""

import contextlib
import itertools
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from rbfga.extras import require
from rbfga.kernels.threads import limit_threads

from .islands import Epoch, Fleet, Voyage, local_fleet
from .problem import Problem
from .workers import serial_blas


@contextlib.contextmanager
def connect(client: Any) -> Iterator[Any]:
    """A Dask client, given one or a scheduler's address."""
    if isinstance(client, str):
        with require("distributed", "cluster").Client(client, set_as_default=False) as own:
            yield own
    elif hasattr(client, "submit"):
        yield client
    else:
        raise ValueError(f"client must be a Dask client or a scheduler's address, not {client!r}")


def share(client: Any, data: Any) -> Any:
    """A future for `data`, which each worker fetches once.

    Scattered data would be lost with the workers that hold it. The scheduler keeps a task's input.
    """
    return submit(client, [(_unwrap, _Sealed(data))])[0]


def submit(client: Any, calls: Sequence[tuple[Callable[[Any], Any], Any]]) -> list[Any]:
    """Start each `job(argument)` as a task that uses one thread, as Dask expects of a task."""
    # Left alone, Dask piles the tasks on the worker that got the data first.
    threads: list[Any] = [
        [worker] for worker, count in client.nthreads().items() for _ in range(count)
    ]
    places = itertools.cycle(threads or [None])
    options = {"pure": False, "allow_other_workers": bool(threads)}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return [
            client.submit(_on_one_thread, _Sealed(job), argument, workers=next(places), **options)
            for job, argument in calls
        ]


@contextlib.contextmanager
def fleet(problem: Problem, client: Any = None) -> Iterator[Fleet]:
    """Carry out voyages on the cluster or, without a client, on the local cores."""
    if client is None:
        yield local_fleet(problem)
        return
    with connect(client) as dask:
        shared = share(dask, problem)

        def sail(voyages: Sequence[Voyage]) -> list[Epoch]:
            return list(dask.gather(submit(dask, [(voyage, shared) for voyage in voyages])))

        yield Fleet(sail, is_remote=True)


class _Sealed:
    """Keeps Dask from searching a value for futures, and from rebuilding its dataclasses."""

    def __init__(self, value: Any) -> None:
        self.value = value


def _unwrap(sealed: _Sealed) -> Any:
    return sealed.value


def _on_one_thread(job: _Sealed, argument: Any) -> Any:
    with limit_threads(1), serial_blas():
        return job.value(argument)
