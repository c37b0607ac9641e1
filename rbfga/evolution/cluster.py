"""Running jobs on a Dask cluster."""

import contextlib
import uuid
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from rbfga._utils.blas import serial_blas
from rbfga._utils.extras import require
from rbfga.kernels.threads import limit_threads

from .islands import Epoch, Fleet, Voyage, local_fleet
from .problem import Problem

Job = Callable[[Any], Any]
"""Takes the shared data."""


@contextlib.contextmanager
def connect(client: Any) -> Iterator[Any]:
    """A Dask client, given one or a scheduler's address."""
    if isinstance(client, str):
        with require("distributed", "cluster").Client(client, set_as_default=False) as own:
            yield own
    elif hasattr(client, "register_plugin"):
        yield client
    else:
        raise ValueError(f"client must be a Dask client or a scheduler's address, not {client!r}")


@contextlib.contextmanager
def sharing(client: Any, data: Any) -> Iterator[Callable[[Job], Any]]:
    """Send `data` to each worker once, and give a function that starts a job on it."""
    from .depot import Depot

    def submit(job: Job) -> Any:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return client.submit(_Task(job, name), pure=False)

    name = f"rbfga-{uuid.uuid4()}"
    client.register_plugin(Depot(data), name=name)
    try:
        yield submit
    finally:
        client.unregister_worker_plugin(name)


@contextlib.contextmanager
def fleet(problem: Problem, client: Any = None) -> Iterator[Fleet]:
    """Carry out voyages on the cluster or, without a client, on the local cores."""
    if client is None:
        yield local_fleet(problem)
        return
    with connect(client) as dask, sharing(dask, problem) as submit:

        def sail(voyages: Sequence[Voyage]) -> list[Epoch]:
            return list(dask.gather([submit(voyage) for voyage in voyages]))

        yield Fleet(sail, is_remote=True)


class _Task:
    """Uses one thread, as Dask expects of a task."""

    def __init__(self, job: Job, depot: str) -> None:
        self._job, self._depot, self.__name__ = job, depot, "rbfga"

    def __call__(self) -> Any:
        from .depot import fetch

        with limit_threads(1), serial_blas():
            return self._job(fetch(self._depot))
