"""Running the trials that are not done yet, and keeping each as soon as it is."""

import hashlib
import itertools
import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
from tqdm.auto import tqdm

from rbfga._utils.extras import require
from rbfga._utils.files import PathLike, atomic_write, check_writable
from rbfga.evolution.dask import broadcast, connect
from rbfga.io.dataset import Dataset
from rbfga.io.tables import write_csv

from .outcome import Outcome
from .spec import Spec
from .trial import Trial

_TABLES = ("results", "histories")
Jobs = dict[Path, tuple[str, Trial]]
"""The name of the data and the trial, by the file that keeps the result."""


def run_experiment(
    spec: Spec | PathLike | dict[str, Any],
    folder: PathLike,
    *,
    client: Any = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Outcome:
    """Write results.csv and histories.csv in `folder`. Runs that it already holds are skipped.

    `client` is a Dask client or a scheduler's address. With none, `n_jobs` local processes run.
    """
    plan = (
        spec
        if isinstance(spec, Spec)
        else Spec.of(spec)
        if isinstance(spec, dict)
        else Spec.read(spec)
    )
    tables = {name: Path(folder, f"{name}.csv") for name in _TABLES}
    for path in tables.values():
        if path.exists() and not Path(folder, "runs").is_dir():
            raise ValueError(f"{path} exists, and is not from an experiment: choose another folder")
        if any(path.resolve() == source.resolve() for source in plan.files):
            raise ValueError(f"cannot write {path}: the experiment reads it")
    Path(folder, "runs").mkdir(parents=True, exist_ok=True)
    check_writable(tables["results"])

    digests = {name: _digest(source) for name, source in plan.data.items()}
    files, jobs = {}, {}
    for data, (setting, params), seed in itertools.product(
        plan.data, plan.settings.items(), plan.seeds
    ):
        trial = Trial(params, seed, plan.holdout)
        key = hashlib.sha256(
            json.dumps([digests[data], trial], sort_keys=True, default=str).encode()
        )
        files[data, setting, seed] = path = Path(folder, "runs", f"{key.hexdigest()[:24]}.json")
        if not path.exists():
            jobs[path] = data, trial

    failures = {}
    finished = _locally(plan, jobs, n_jobs) if client is None else _on_cluster(plan, jobs, client)
    for path, row in tqdm(finished, total=len(jobs), unit="run", leave=False, disable=not verbose):
        if "failure" in row:  # Not kept, so that it is tried again next time.
            failures[path] = row
        else:
            with atomic_write(path) as file:
                file.write(json.dumps(row).encode())

    outcome = Outcome._of(
        {run: failures.get(path) or json.loads(path.read_bytes()) for run, path in files.items()}
    )
    for name, path in tables.items():
        with atomic_write(path) as file:
            file.write(write_csv(getattr(outcome, name)).encode())
    return outcome


def _digest(source: Dataset) -> str:
    digest = hashlib.sha256(repr((source.task, source.X.names, source.ignore)).encode())
    for cells in (source.X.frame, source.y):
        if cells is not None:
            digest.update(pd.util.hash_pandas_object(cells, index=False).to_numpy().data)
    return digest.hexdigest()


def _locally(plan: Spec, jobs: Jobs, n_jobs: int | None) -> Iterator[tuple[Path, dict[str, Any]]]:
    n_processes = max(1, min(n_jobs or joblib.cpu_count(), len(jobs)))
    calls = (
        joblib.delayed(_labelled)(path, trial, plan.data[data])
        for path, (data, trial) in jobs.items()
    )
    yield from joblib.Parallel(n_processes, return_as="generator_unordered", batch_size=1)(calls)


def _labelled(path: Path, trial: Trial, source: Dataset) -> tuple[Path, dict[str, Any]]:
    return path, trial.run(source)


def _on_cluster(plan: Spec, jobs: Jobs, client: Any) -> Iterator[tuple[Path, dict[str, Any]]]:
    distributed = require("distributed", "cluster")
    with connect(client) as dask, broadcast(dask, plan.data) as submit:
        paths = {submit(partial(_on_named, *job)): path for path, job in jobs.items()}
        for future in distributed.as_completed(paths, loop=dask.loop):
            path = paths.pop(future)
            try:
                row = future.result()
            except distributed.KilledWorker as error:
                row = jobs[path][1].failed(error)
            yield path, row


def _on_named(name: str, trial: Trial, sources: dict[str, Dataset]) -> dict[str, Any]:
    return trial.run(sources[name])
