"""Data that Dask keeps on every worker. Importing this needs the `cluster` extra."""

from typing import Any

from distributed import WorkerPlugin, get_worker


class Depot(WorkerPlugin):  # type: ignore[misc]
    """Each worker gets a plugin once, also one that joins later.

    A future would do worse: Dask drops its copies between tasks, piles the tasks on the workers
    that hold one, and loses scattered data with them.
    """

    def __init__(self, data: Any) -> None:
        self.data = data


def fetch(name: str) -> Any:
    return get_worker().plugins[name].data
