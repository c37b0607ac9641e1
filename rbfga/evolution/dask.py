"""Running jobs on a Dask cluster, with their data sent to each worker once.

A worker dies if it cannot unpickle a plugin or a task. So whatever needs rbfga travels as bytes,
which only a running task opens, and the code around those bytes is defined inside functions, which
makes Dask send it by value.
"""

import contextlib
import pickle
import threading
import uuid
import warnings
import weakref
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from rbfga._utils.blas import serial_blas
from rbfga._utils.extras import require
from rbfga.kernels.threads import limit_threads

from .loaded import Loaded, check_loaded

Job = Callable[[Any], Any]
"""Takes the broadcast data."""

_unpickling = threading.Lock()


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
def broadcast(client: Any, data: Any, code: Loaded | None = None) -> Iterator[Callable[[Job], Any]]:
    """Send `data` to each worker once, and give `submit(job)`, which returns a Dask future.

    The data and the jobs leave the cluster when the block ends, or when the client dies. A job
    fails on a worker where the data leads to other `code`.
    """
    name = f"rbfga-{uuid.uuid4()}"
    futures: weakref.WeakSet[Any] = weakref.WeakSet()

    def submit(job: Job) -> Any:
        future = _submit(client, partial(_run, job, name))
        futures.add(future)
        return future

    try:
        client.register_plugin(_cleanup_plugin(name, client.id), name=name)
        client.register_plugin(_data_plugin(data, code or {}), name=name)
        yield submit
    finally:
        for undo in (
            partial(client.cancel, list(futures)),
            partial(client.unregister_worker_plugin, name),
            partial(client.unregister_scheduler_plugin, name),
        ):
            # Losing a worker or the scheduler now must not hide the block's result, or its error.
            with contextlib.suppress(Exception):
                undo()


def _data_plugin(data: Any, code: Loaded) -> Any:
    """A worker plugin that holds the data. Each worker gets it once, also one that joins later.

    A future would do worse: Dask drops its copies between tasks, piles the tasks on the workers
    that hold one, and loses scattered data with them.
    """
    from distributed import WorkerPlugin
    from distributed.protocol.pickle import dumps

    plugin = WorkerPlugin()
    plugin.pickled_data, plugin.code = dumps(data), code
    return plugin


def _cleanup_plugin(name: str, client_id: str) -> Any:
    """A scheduler plugin that removes the data plugin, and itself, if the client goes away."""
    from distributed import SchedulerPlugin

    class Cleanup(SchedulerPlugin):  # type: ignore[misc]
        def remove_client(self, scheduler: Any, client: str) -> None:
            if client == client_id:
                scheduler.remove_plugin(name)
                if name in scheduler.worker_plugins:
                    scheduler.loop.add_callback(scheduler.unregister_worker_plugin, None, name)

    return Cleanup()


def _submit(client: Any, task: Callable[[], Any]) -> Any:
    from distributed import get_worker
    from distributed.protocol.pickle import dumps

    def unpickle_and_call(pickled_task: bytes) -> Any:
        try:
            task = pickle.loads(pickled_task)
        except (ImportError, AttributeError) as error:
            raise ImportError(
                f"the Dask worker at {get_worker().address} cannot load its task ({error}): "
                "every worker needs the same version of rbfga, and any module that defines "
                "a part of the task"
            ) from error
        return task()

    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return client.submit(unpickle_and_call, dumps(task), key=f"rbfga-{uuid.uuid4()}")


def _run(job: Job, plugin_name: str) -> Any:
    """Run a job on a worker, on the one thread that Dask expects a task to use."""
    from distributed import get_worker

    plugin = get_worker().plugins[plugin_name]
    with _unpickling:
        if hasattr(plugin, "pickled_data"):
            plugin.data = pickle.loads(plugin.pickled_data)
            check_loaded(plugin.data, plugin.code)
            del plugin.pickled_data
    with limit_threads(1), serial_blas():
        return job(plugin.data)
