"""Rows in files and on a cluster: `python -m bench.beyond_memory [PART ...]`. It needs Linux."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
from dask_ml.cluster import KMeans
from distributed import Client, LocalCluster, wait

from bench.tools import run_parts, show, timed
from rbfga import RBFRegressor, VectorQuantizer
from rbfga.data.sources.dask import DaskSource

CAP = 1e9
N_COLUMNS, BLOCK_ROWS = 64, 2**17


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
            seconds, (_, status, usage) = timed(os.wait4, process.pid, 0)
        assert status == 0, name
        suffix = {"mapped": "npy"}.get(kind := name.split()[-1], kind.lower())
        return name, (folder / f"t.{suffix}").stat().st_size / 1e9, seconds, usage.ru_maxrss / 1e3

    with tempfile.TemporaryDirectory() as name:
        write_files(folder := Path(name), n_bytes)
        heads = "Job", "File, GB", "Seconds", "Peak resident MB"
        show(f"Under a cap of {CAP / 1e6:.0f} MB", heads, (measure(*job) for job in jobs.items()))


def cluster():
    n_blocks, block_rows, n, k = 16, 250_000, 16, 100
    blocks = [clustered(number, block_rows, n) for number in range(n_blocks)]
    X, y = np.vstack(blocks), np.concatenate([target(block) for block in blocks])
    unseen = clustered(n_blocks, block_rows, n)
    passes, total = [], DaskSource.total

    def counted_total(source, job):
        before = psutil.net_io_counters(pernic=True)["lo"].bytes_sent
        seconds, sums = timed(total, source, job)
        passes.append((seconds, psutil.net_io_counters(pernic=True)["lo"].bytes_sent - before))
        return sums

    def codebook_error(model):
        scorer = VectorQuantizer(k, n_generations=0).fit(X[:999])
        scorer.cluster_centers_ = np.asarray(model.cluster_centers_)
        return -scorer.score(X)

    def network_error(model):
        return np.sqrt(np.square(model.predict(unseen) - target(unseen)).mean())

    genetic = {"method": "genetic", "population_size": 50, "n_generations": 5, "random_state": 0}
    jobs = {
        "hybrid codebook": (VectorQuantizer(k, random_state=0), codebook_error),
        "default network": (RBFRegressor(random_state=0), network_error),
        "published GA, codebook": (VectorQuantizer(k, **genetic), codebook_error),
        "published GA, network": (RBFRegressor(32, **genetic), network_error),
    }

    def measure(n_workers):
        loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        with (
            LocalCluster(n_workers=n_workers, threads_per_worker=1, **loopback) as workers,
            Client(workers) as client,
        ):
            starts = da.arange(n_blocks, chunks=1)[:, None]
            shape = {"chunks": (block_rows, n), "dtype": float, "meta": np.empty((0, 0))}
            lazy = starts.map_blocks(
                lambda i: clustered(i.item(), block_rows, n), **shape
            ).persist()
            targets = lazy.map_blocks(target, drop_axis=1, meta=np.empty(0)).persist()
            wait([lazy, targets])
            for name, (model, error) in jobs.items():
                some = slice(None, None, 2000)
                model.fit(lazy[some], targets[some], client=client)  # It compiles on each worker.
                passes.clear()
                seconds = timed(model.fit, lazy, targets, client=client)[0]
                each, moved = passes[-1]
                ratio = error(model) / in_memory[name]
                yield name, n_workers, seconds, ratio, len(passes), each, moved / 1e6
            if n_workers == 2:
                seconds, peer = timed(KMeans(k, random_state=0).fit, lazy)
                ratio = codebook_error(peer) / in_memory["hybrid codebook"]
                yield "dask-ml's KMeans", n_workers, seconds, ratio, "", "", ""

    DaskSource.total = counted_total
    in_memory = {name: error(model.fit(X, y)) for name, (model, error) in jobs.items()}
    heads = (
        "Job",
        "Workers",
        "Seconds",
        "Error / in memory",
        "Passes",
        "Last pass, s",
        "Its MB moved",
    )
    rows = (row for n_workers in (1, 2) for row in measure(n_workers))
    show(f"{len(X):,} × {n} rows, {X.nbytes / 1e6:.0f} MB, on one-thread workers", heads, rows)


if __name__ == "__main__":
    run_parts([capped, cluster], needs_data=False)
