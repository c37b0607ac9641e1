"""Running islands on a Dask cluster."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from .dask import broadcast, connect
from .islands import Epoch, Fleet, Voyage, local_fleet
from .problem import Problem


@contextlib.contextmanager
def fleet(problem: Problem, client: Any = None) -> Iterator[Fleet]:
    """Carry out voyages on the cluster or, without a client, on the local cores."""
    if client is None:
        yield local_fleet(problem)
        return
    with connect(client) as dask, broadcast(dask, problem) as submit:

        def sail(voyages: Sequence[Voyage]) -> list[Epoch]:
            return list(dask.gather([submit(voyage) for voyage in voyages]))

        yield Fleet(sail, is_remote=True)
