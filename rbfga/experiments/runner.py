"""Running the trials that are not done yet, and keeping each as soon as it is."""

import contextlib
import itertools
import json
import warnings
from collections.abc import Callable, Generator
from concurrent.futures import BrokenExecutor
from functools import partial
from pathlib import Path
from typing import Any

import joblib
from tqdm.auto import tqdm

from rbfga._utils.checks import check_n_jobs
from rbfga._utils.extras import require
from rbfga._utils.files import PathLike, atomic_write, check_writable
from rbfga.evolution.dask import broadcast, connect
from rbfga.evolution.loaded import loaded_code
from rbfga.io.dataset import Dataset
from rbfga.io.tables import write_csv

from . import fingerprints, parts
from .isolation import isolated
from .outcome import Outcome
from .processes import run_in_processes
from .spec import Spec
from .trial import Trial
from .user_code import UserCode

_WRITERS: dict[str, Callable[[Outcome], str]] = {
    "results.csv": lambda outcome: write_csv(outcome.results),
    "histories.csv": lambda outcome: write_csv(outcome.histories),
    "summary.md": Outcome.to_markdown,
    "summary.tex": Outcome.to_latex,
}
Run = tuple[str, str, int]
"""The names of the data and of the setting, and the seed."""
Jobs = dict[Path, tuple[str, Trial]]
"""The name of the data and the trial, by the file that keeps the result."""
Rows = Generator[tuple[Path, dict[str, Any]], None, None]
"""Each job's file and its row of results, as the runs end."""


def run_experiment(
    spec: Spec | PathLike | dict[str, Any],
    folder: PathLike,
    *,
    client: Any = None,
    n_jobs: int | None = None,
    verbose: bool = False,
) -> Outcome:
    """Run every setting on every data set with every seed, and keep the results in a folder.

    Each run is stored as soon as it ends. A run that the folder already holds is skipped, unless
    the code of rbfga or of your own parts has changed since. A run that fails, or whose process is
    killed, is recorded in the column `failure` while the others go on. It is tried again at the
    next call.

    Parameters
    ----------
    spec : Spec, path or dict
        The experiment: a `Spec`, the path of a TOML file, the name of a ready spec, or a dict with
        such a file's keys.
    folder : path
        Where to write `results.csv`, `histories.csv`, `summary.md`, `summary.tex` and, in `runs/`,
        a file for each run. It is made if it does not exist.
    client : distributed.Client or str, optional
        A Dask client or a scheduler's address. By default, the runs use the local cores.
    n_jobs : int, optional
        How many local runs go on at a time, each in a process of its own. None and -1 mean one
        for each core, -2 one fewer, and so on. With 1, they run in this process. It has no effect
        on a cluster.
    verbose : bool, default=False
        Whether to show a progress bar, if standard error is a terminal, and to warn if stored runs
        are from other code.

    Returns
    -------
    Outcome
        The two tables, with methods to summarise and draw them.

    Raises
    ------
    ValueError
        If the spec or `n_jobs` is invalid, or `folder` is not writable or holds other files of
        those names.
    ImportError
        If a module of your parts, other than those beside the spec, was edited after an earlier
        call used it, and has not been reloaded.

    Examples
    --------
    >>> import tempfile
    >>> from rbfga.experiments import run_experiment
    >>> spec = {"seeds": 2, "data": {"sin_cos": {"rows": 50}}, "defaults": {"n_generations": 1}}
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     len(run_experiment(spec, folder, n_jobs=1).results)
    2
    """
    check_n_jobs(n_jobs)
    plan = _as_spec(spec)
    _prepare_folder(Path(folder), plan)
    files, jobs = _list_runs(plan, Path(folder, "runs"))
    if verbose:
        _warn_of_other_code(Path(folder, "runs"), jobs)

    failures = {}
    finished = _locally(plan, jobs, n_jobs) if client is None else _on_cluster(plan, jobs, client)
    disable = None if verbose else True  # None leaves the bar out unless there is a terminal.
    with contextlib.closing(finished):
        for path, row in tqdm(finished, total=len(jobs), unit="run", leave=False, disable=disable):
            if "failure" in row:  # Not kept, so that it is tried again next time.
                failures[path] = row
            else:
                with atomic_write(path) as file:
                    file.write(json.dumps(row).encode())

    rows = {run: failures.get(path) or json.loads(path.read_bytes()) for run, path in files.items()}
    outcome = Outcome._of(rows, plan._design)
    for name, write in _WRITERS.items():
        with atomic_write(Path(folder, name)) as file:
            file.write(write(outcome).encode())
    for setting, runs in outcome.results.dropna(subset="warning").groupby("setting", sort=False):
        first = runs["warning"].iloc[0]
        warnings.warn(f"{len(runs)} runs of {setting} warned: {first}", stacklevel=2)
    return outcome


def _as_spec(spec: Spec | PathLike | dict[str, Any]) -> Spec:
    if isinstance(spec, Spec):
        return spec
    return Spec.of(spec) if isinstance(spec, dict) else Spec.read(spec)


def _prepare_folder(folder: Path, plan: Spec) -> None:
    for path in (folder / name for name in _WRITERS):
        if path.exists() and not (folder / "runs").is_dir():
            raise ValueError(f"{path} exists, and is not from an experiment: choose another folder")
        if any(path.resolve() == source.resolve() for source in plan.files):
            raise ValueError(f"cannot write {path}: the experiment reads it")
    (folder / "runs").mkdir(parents=True, exist_ok=True)
    check_writable(folder / "results.csv")


def _list_runs(plan: Spec, folder: Path) -> tuple[dict[Run, Path], Jobs]:
    """Each run's file, named after what is run and by which code, and the jobs still to do."""
    code = UserCode.read(parts.modules_of(plan.settings.values()), plan.folder)
    libraries = fingerprints.LIBRARY, fingerprints.VERSIONS
    ordered = {name: dict(sorted(params.items())) for name, params in plan.settings.items()}
    with isolated(code):
        given = {name: parts.imported(params) for name, params in ordered.items()}
        codes = {name: fingerprints.fingerprint([libraries, one]) for name, one in given.items()}
        loaded = {name: loaded_code(one) for name, one in given.items()}
    settings = {name: fingerprints.fingerprint(params) for name, params in ordered.items()}
    data_sets = {name: fingerprints.of_data(data) for name, data in plan.data.items()}

    files, jobs = {}, []
    for data, setting, seed in itertools.product(plan.data, plan.settings, plan.seeds):
        run = fingerprints.fingerprint([data_sets[data], settings[setting], seed, plan.holdout])
        files[data, setting, seed] = path = folder / f"{run}-{codes[setting]}.json"
        if not path.exists():
            params = plan.settings[setting]
            trial = Trial(params, seed, plan.holdout, code, fingerprints.LIBRARY, loaded[setting])
            jobs.append((path, (data, trial)))
    # Seed by seed, so that a change in the machine's load slows all settings alike.
    return files, dict(sorted(jobs, key=lambda job: job[1][1].seed))


def _warn_of_other_code(folder: Path, jobs: Jobs) -> None:
    stored = {path.stem.partition("-")[0] for path in folder.glob("*.json")}
    if count := sum(path.stem.partition("-")[0] in stored for path in jobs):
        warnings.warn(f"{count} stored runs are from other code, and are run again", stacklevel=3)


def _locally(plan: Spec, jobs: Jobs, n_jobs: int | None) -> Rows:
    calls = {path: partial(trial.run, plan.data[data]) for path, (data, trial) in jobs.items()}
    n_processes = joblib.effective_n_jobs(-1 if n_jobs is None else n_jobs)
    if n_processes == 1:
        for path, call in calls.items():
            yield path, call()
        return
    with contextlib.closing(run_in_processes(calls, n_processes)) as finished:
        for path, future in finished:
            try:
                row = future.result()
            except BrokenExecutor:
                killed = ChildProcessError(
                    "the run's process was killed, perhaps for lack of memory"
                )
                row = jobs[path][1].failed(killed)
            yield path, row


def _on_cluster(plan: Spec, jobs: Jobs, client: Any) -> Rows:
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
