"""What a Dask cluster on the loopback address is left with when something goes wrong."""

import contextlib
import os
import subprocess
import sys
import time

import pytest
from distributed import Client, LocalCluster

from rbfga.evolution.dask import broadcast

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs signals")

WORKER = """
import asyncio, sys
from distributed import Worker
if sys.argv[2] == "False":
    sys.modules["rbfga"] = None
async def serve():
    async with Worker(sys.argv[1], host="127.0.0.1", dashboard_address="127.0.0.1:0") as worker:
        await worker.finished()
asyncio.run(serve())
"""


@pytest.fixture
def client():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=0, **loopback) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@contextlib.contextmanager
def new_worker(client, has_rbfga=True):
    n_workers = len(client.nthreads())
    command = [sys.executable, "-c", WORKER, client.scheduler.address, str(has_rbfga)]
    with subprocess.Popen(command) as process:
        try:
            client.wait_for_workers(n_workers + 1, timeout=120)
            yield process
        finally:
            process.kill()


def leftovers(client):
    scheduler = client.cluster.scheduler
    names = [*scheduler.plugins, *scheduler.worker_plugins]
    for plugins in client.run(lambda dask_worker: list(dask_worker.plugins)).values():
        names += plugins
    return [name for name in [*names, *scheduler.tasks] if "rbfga" in name]


def assert_left_with(client, names):
    deadline = time.monotonic() + 60
    while leftovers(client) != names and time.monotonic() < deadline:
        time.sleep(0.05)
    assert leftovers(client) == names


def test_a_worker_that_joins_later_gets_the_data(client):
    with broadcast(client, [1, 2, 3]) as submit, new_worker(client):
        assert submit(sum).result() == 6


def test_workers_without_rbfga_are_named_and_survive(client):
    with new_worker(client, has_rbfga=False):
        with broadcast(client, [1, 2, 3]) as submit, new_worker(client, has_rbfga=False):
            future = submit(sum)
            with pytest.raises(ImportError, match=r"worker at tcp://127.*same version of rbfga"):
                future.result()
            assert len(client.run(os.getpid)) == 2
        assert_left_with(client, [])


def test_a_killed_client_leaves_nothing_behind(client):
    code = """
import os, sys
from rbfga.evolution.dask import broadcast, connect
with connect(sys.argv[1]) as client, broadcast(client, [1, 2, 3]) as submit:
    assert submit(sum).result() == 6
    os.kill(os.getpid(), 9)
"""
    with new_worker(client), broadcast(client, [4]) as submit:
        mine = leftovers(client)
        assert subprocess.run([sys.executable, "-c", code, client.scheduler.address]).returncode < 0
        assert_left_with(client, mine)
        assert submit(sum).result() == 4


def test_a_worker_lost_during_clean_up_costs_no_result(client):
    def die_on_clean_up(dask_worker):
        dask_worker.handlers["plugin-remove"] = lambda name: os._exit(1)

    with new_worker(client) as worker:
        client.run(die_on_clean_up)
        with broadcast(client, [1, 2, 3]) as submit:
            result = submit(sum).result()
        assert (result, worker.wait(60)) == (6, 1)
        assert not client.cluster.scheduler.worker_plugins.keys() - {"shuffle"}
