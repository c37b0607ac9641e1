"""Experiments and islands, on the local cores and on a real cluster on the loopback address."""

import json
import os
import threading

import cloudpickle
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from scipy.stats import wilcoxon
from sklearn.callback import FitCallback

from rbfga import RBFRegressor, VectorQuantizer
from rbfga.experiments import Spec, run_experiment
from rbfga.experiments.spec import READY_SPECS
from tests.samples import answers, quick, same_run, wave
from tests.test_runs import posix
from tests.test_user_code import edit, write_study

SPEC = """
seeds = 6
[data.sin_cos]
rows = 80
[data.mine]
path = "mine.csv"
target = "label"
[defaults]
method = "genetic"
n_units = 4
population_size = 30
[grid]
n_generations = [0, 30]
"""


@pytest.fixture
def spec(tmp_path):
    X, y = wave(80)
    pd.DataFrame({"label": y > 0, "a": X[:, 0], "b": X[:, 1]}).to_csv(
        tmp_path / "mine.csv", index=False
    )
    (tmp_path / "spec.toml").write_text(SPEC)
    return tmp_path / "spec.toml"


@pytest.fixture(scope="module")
def client():
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_an_experiment_from_the_command(run, spec, tmp_path):
    folder = tmp_path / "out"
    status, out, _ = run(
        "experiment", spec, "-o", folder, "--json", "--plot", tmp_path / "p.png", "--jobs", 2
    )
    results, histories = (pd.read_csv(folder / f"{name}.csv") for name in ("results", "histories"))
    assert (status, len(results), len(histories)) == (0, 24, 12 * 32)
    assert results["numba"].notna().all()
    short, long = (runs["error"].to_numpy() for _, runs in results[:12].groupby("setting"))
    summary = json.loads(out)[1]
    assert summary["low"] <= summary["median"] == pytest.approx(np.median(long))
    assert wilcoxon(long, short).pvalue <= summary["p"] < 0.1
    assert "against the baseline n_generations=0" in (folder / "summary.md").read_text("utf-8")
    assert (folder / "summary.tex").exists()

    pictures = "--plot", tmp_path / "p.pdf", "--plot", tmp_path / "p.svg"
    status, out, _ = run(
        "experiment", spec, "-o", folder, "--baseline", "n_generations=30", *pictures
    )
    assert (status, len(list(tmp_path.glob("p.*")))) == (0, 3)
    assert "against the baseline n_generations=30" in out


def test_finished_runs_are_skipped_and_failures_survived(spec, tmp_path):
    first = run_experiment(spec, tmp_path / "out", n_jobs=1).results
    spec.write_text(SPEC.replace("[0, 30]", "[0, -1, 30]"))
    outcome = run_experiment(spec, tmp_path / "out", n_jobs=1)
    failed = outcome.results["failure"].notna()
    assert outcome.results.loc[~failed, "seconds"].tolist() == first["seconds"].tolist()
    assert outcome.results.loc[failed, "failure"].str.contains("n_generations must be").sum() == 12
    assert len(outcome.summary()) == 4


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("seeds", "seed"),
        ("rows", "row"),
        ("n_units", "n_unit"),
        ("n_generations", "generations"),
        ("path", "paht"),
    ],
)
def test_a_misspelt_key_is_named(spec, old, new):
    spec.write_text(SPEC.replace(old, new))
    with pytest.raises(ValueError, match=f"unknown key '{new}'; did you mean '{old}'"):
        Spec.read(spec)


@pytest.mark.parametrize("path", sorted(READY_SPECS.glob("*.toml")), ids=lambda path: path.stem)
def test_each_ready_spec_runs(path, tmp_path):
    spec = Spec.read(path.stem)
    spec.seeds[1:] = []
    for params in spec.settings.values():
        params["n_generations"] = 1
    results = run_experiment(spec, tmp_path, n_jobs=1).results
    assert results["error"].notna().sum() == len(spec.data) * len(spec.settings)


def test_an_experiment_is_the_same_on_a_cluster(client, spec, tmp_path):
    here = run_experiment(spec, tmp_path / "here", n_jobs=1)
    there = run_experiment(spec, tmp_path / "there", client=client.scheduler.address)
    for table in ("results", "histories"):
        pd.testing.assert_frame_equal(
            *(getattr(one, table).drop(columns="seconds") for one in (here, there))
        )


def test_a_cluster_gets_the_users_code_as_it_is_now(client, tmp_path):
    spec, errors = write_study(tmp_path), []
    for scale in (0.1, 0.2):
        edit(tmp_path / "tools" / "steps.py", "SCALE = 0.1", f"SCALE = {scale}")
        there = run_experiment(spec, tmp_path / "there", client=client).results["error"]
        assert there.equals(run_experiment(spec, tmp_path / "here", n_jobs=1).results["error"])
        errors.append(there.tolist())
    assert errors[0] != errors[1]


@pytest.mark.parametrize("kind", [RBFRegressor, VectorQuantizer])
@pytest.mark.parametrize("method", ["genetic", "hybrid"])
def test_islands_are_the_same_on_a_cluster(client, kind, method):
    X, y = wave()
    settings = {"n_islands": 3, "population_size": 10, "migration_interval": 2, "n_generations": 5}
    here, there = (
        quick(kind, method, (2, 5), **settings).fit(X, y, client=where) for where in (None, client)
    )
    assert same_run(here, there)
    assert np.array_equal(answers(here, X), answers(there, X))


def test_tasks_carry_no_data_and_none_stays_behind(client, monkeypatch):
    sizes, submit = [], client.submit

    def measured(*task, **options):
        sizes.append(len(cloudpickle.dumps(task)))
        return submit(*task, **options)

    monkeypatch.setattr(client, "submit", measured)
    X = wave(50_000)[0]
    quick(VectorQuantizer, "genetic", n_islands=4, migration_interval=1).fit(X, client=client)
    assert len(sizes) == 4 * 11
    assert max(sizes) < X.nbytes / 100
    assert "rbfga" not in str(client.run(lambda dask_worker: list(dask_worker.plugins)))


@posix
def test_killing_workers_changes_no_result(client):
    class Killer(FitCallback):
        """Kills a worker during the second epoch, and the other during the fourth."""

        def setup(self, estimator, context):
            self.victims, self.epoch = list(client.run(os.getpid).values()), 0

        def on_fit_task_end(self, estimator, context):
            self.epoch += 1
            if self.epoch in (1, 3):
                threading.Timer(0.02, os.kill, (self.victims.pop(), 9)).start()

        def on_fit_task_begin(self, estimator, context):
            """Not needed."""

        teardown = on_fit_task_begin

    settings, killer = {"n_islands": 4, "population_size": 400, "n_generations": 160}, Killer()
    there = (
        quick(RBFRegressor, "genetic", **settings)
        .set_callbacks(killer)
        .fit(*wave(3000), client=client)
    )
    assert not killer.victims
    assert same_run(there, quick(RBFRegressor, "genetic", **settings).fit(*wave(3000)))
