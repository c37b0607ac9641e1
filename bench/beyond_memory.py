"""Rows in files and on a cluster: `python -m bench.beyond_memory [PART ...]`. It needs Linux."""

import contextlib
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from dask_ml.cluster import KMeans
from distributed import Client, LocalCluster, wait
from sklearn import clone
from sklearn.metrics import pairwise_distances_argmin_min

from bench.tools import run_parts, show, timed
from rbfga import RBFRegressor, VectorQuantizer
from rbfga.data.sources.dask import DaskSource

CAP = 1.25e9
N_COLUMNS, BLOCK_ROWS = 64, 2**17
PARTITION = 250_000, 16


def clustered(number, n_rows, n_columns):
    """One block of 200 overlapping clusters of uneven sizes."""
    centres = np.random.default_rng(0).normal(size=(200, n_columns))
    rng = np.random.default_rng([1, number])
    return centres[(200 * rng.random(n_rows) ** 2).astype(int)] + rng.normal(
        size=(n_rows, n_columns)
    )


def target(X):
    noise = np.random.default_rng(int(abs(X[0, 0]) * 1e9)).normal(size=len(X))
    return np.sin(X[:, 0]) * X[:, 1] + np.tanh(X[:, 2] * X[:, 3]) + 0.3 * noise


def write_files(folder, n_bytes):
    n_blocks = int(n_bytes / (8 * N_COLUMNS * BLOCK_ROWS)) + 1
    names = [f"x{j}" for j in range(N_COLUMNS - 1)] + ["y"]
    schema = pa.schema(dict.fromkeys(names, pa.float64()))
    shape = n_blocks * BLOCK_ROWS, N_COLUMNS
    mapped = np.lib.format.open_memmap(folder / "t.npy", "w+", float, shape)
    with pq.ParquetWriter(folder / "t.parquet", schema, use_dictionary=False) as writer:
        for number, block in enumerate(np.split(mapped, n_blocks)):
            block[:] = clustered(number, BLOCK_ROWS, N_COLUMNS)
            block[:, -1] = target(block)
            writer.write_table(pa.table(list(block.T.copy()), schema=schema))
    mapped.flush()
    header, _, text = pd.DataFrame(block, columns=names).to_csv(index=False).partition("\n")
    with (folder / "t.csv").open("w") as file:
        file.writelines([header, "\n", *[text] * (int(n_bytes / 5 / len(text)) + 1)])


def peak_resident_bytes(process):
    """Wait for it to end. Its resource usage would include this process's own peak."""
    peak = 0
    while process.poll() is None:
        status = Path(f"/proc/{process.pid}/status").read_text()
        peak = max([peak, *(1024 * int(kb) for kb in re.findall(r"VmHWM:\s*(\d+)", status))])
        time.sleep(0.05)
    return peak


def capped(n_bytes=10 * CAP):
    """Each job is a process that the kernel refuses more than `CAP` bytes of data."""
    mapped = "import numpy as np, rbfga; X = np.load('t.npy', mmap_mode='r'); "
    jobs = {
        "`VectorQuantizer(100).fit`, mapped": mapped + "rbfga.VectorQuantizer(100).fit(X)",
        "`quantize -k 100 --labels`, Parquet": "quantize t.parquet -k 100 -o q --labels l.csv",
        "`fit --holdout 0`, Parquet": "fit t.parquet -o m --holdout 0",
        "`RBFRegressor.predict`, mapped": mapped + "rbfga.load('m').predict(X[:, :-1])",
        "`predict`, Parquet": "predict m t.parquet -o p.csv",
        "`predict`, CSV": "predict m t.csv -o p.csv",
    }

    def measure(name, job):
        arguments = ["-c", job] if job.startswith("import") else ["-m", "rbfga", *job.split()]
        limit = f'ulimit -d {CAP / 1024:.0f}; exec "$@"'
        command = ["sh", "-c", limit, "sh", sys.executable, *arguments]
        with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
            seconds, peak = timed(peak_resident_bytes, process)
        assert process.returncode == 0, name
        suffix = {"mapped": "npy"}.get(kind := name.split()[-1], kind.lower())
        return name, (folder / f"t.{suffix}").stat().st_size / 1e9, seconds, peak / 1e6

    with tempfile.TemporaryDirectory() as name:
        write_files(folder := Path(name), n_bytes)
        heads = "Job", "File, GB", "Seconds", "Peak resident MB"
        show(f"Under a cap of {CAP / 1e6:.0f} MB", heads, (measure(*job) for job in jobs.items()))


@contextlib.contextmanager
def persisted(n_workers, n_blocks):
    """A client, and blocks and targets that were made on its one-thread workers."""
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=n_workers, threads_per_worker=1, **loopback) as workers,
        Client(workers) as client,
    ):
        shape = {"chunks": PARTITION, "dtype": float, "meta": np.empty((0, 0))}
        numbers = da.arange(n_blocks, chunks=1)[:, None]
        X = numbers.map_blocks(
            lambda number: clustered(number.item(), *PARTITION), **shape
        ).persist()
        y = X.map_blocks(target, drop_axis=1, meta=np.empty(0)).persist()
        wait([X, y])
        yield client, X, y


def gathered(n_blocks):
    blocks = [clustered(number, *PARTITION) for number in range(n_blocks)]
    return np.vstack(blocks), np.concatenate([target(block) for block in blocks])


def cluster(n_blocks=16):
    (X, y), unseen = gathered(n_blocks), clustered(n_blocks, *PARTITION)
    passes, total = [], DaskSource.total

    def counted_total(source, job):
        before = psutil.net_io_counters(pernic=True)["lo"].bytes_sent
        seconds, sums = timed(total, source, job)
        passes.append((seconds, psutil.net_io_counters(pernic=True)["lo"].bytes_sent - before))
        return sums

    def error(model):
        if isinstance(model, VectorQuantizer):
            return -model.score(X)
        return np.sqrt(np.square(model.predict(unseen) - target(unseen)).mean())

    genetic = {"method": "genetic", "population_size": 20, "n_generations": 5, "random_state": 0}
    models = {
        "hybrid codebook": VectorQuantizer(100, random_state=0),
        "default network": RBFRegressor(random_state=0),
        "published GA, codebook": VectorQuantizer(100, **genetic),
        "published GA, network": RBFRegressor(32, **genetic),
    }

    def measure(n_workers):
        with persisted(n_workers, n_blocks) as (client, lazy, targets):
            for name, model in models.items():
                warming = clone(model).set_params(n_generations=0)
                warming.fit(lazy[::2000], targets[::2000], client=client)
                passes.clear()
                seconds = timed(model.fit, lazy, targets, client=client)[0]
                each, moved = np.median(passes, axis=0)
                ratio = f"{error(model) / in_memory[name]:.4f}"
                yield name, n_workers, seconds, ratio, len(passes), each, moved / 1e6

    DaskSource.total = counted_total
    in_memory = {name: error(model.fit(X, y)) for name, model in models.items()}
    heads = "Job", "Workers", "Seconds", "Error / in memory", "Passes", "A pass, s", "MB moved"
    rows = (row for n_workers in (1, 2) for row in measure(n_workers))
    show(f"{X.shape} rows, {X.nbytes / 1e6:.0f} MB", heads, rows)


def dask_ml(n_blocks=2):
    """On fewer rows, since the peer did not finish those of `cluster` in four minutes."""
    X = gathered(n_blocks)[0]
    with persisted(2, n_blocks) as (client, lazy, _):
        ours = VectorQuantizer(100, random_state=0).fit(lazy[::2000], client=client)
        seconds = timed(ours.fit, lazy, client=client)[0]
        its_seconds, peer = timed(KMeans(100, random_state=0).fit, lazy)
    its_error = pairwise_distances_argmin_min(X, peer.cluster_centers_)[1] ** 2
    print(f"Seconds: {seconds:.1f} and {its_seconds:.1f}")
    print(f"SSE / dask-ml's: {ours.inertia_ / its_error.sum():.4f}")


if __name__ == "__main__":
    run_parts([capped, cluster, dask_ml], needs_data=False)
