"""Stopping, resuming, and running beside other threads and processes."""

import errno
import itertools
import math
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from rbfga import RBFRegressor, VectorQuantizer
from rbfga.estimators.codebook_results import CodebookResults
from rbfga.evolution.clock import Clock
from tests.samples import answers, data_for, every_method, python, quick, same_run, wave
from tests.test_estimators import Stopper

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and fork")


@every_method
@pytest.mark.parametrize("n_islands", [1, 2])
def test_a_resumed_run_is_the_run_that_never_stopped(kind, method, n_islands, tmp_path):
    X, y = data_for(kind)
    settings = {
        "size": (2, 5),
        "n_islands": n_islands,
        "migration_interval": 2,
        "population_size": 6,
        "patience": None,
    }
    whole, stopped, resumed = (quick(kind, method, n_generations=5, **settings) for _ in range(3))
    whole.fit(X, y)
    stopped.set_callbacks(Stopper(after=1)).fit(X, y, checkpoint=tmp_path / "run")
    resumed.set_callbacks(watcher := Stopper(after=99)).fit(X, y, checkpoint=tmp_path / "run")
    assert stopped.n_iter_ == 2 < whole.n_iter_
    assert len(watcher.seen) == whole.n_iter_ - 1  # The generations that were left, and the end.
    assert same_run(whole, resumed)
    assert np.array_equal(answers(whole, X), answers(resumed, X))


@every_method
def test_a_warm_start_goes_on(kind, method):
    X, y = data_for(kind)
    settings = {"size": (2, 5), "n_generations": 5, "patience": None}
    whole = quick(kind, method, **settings).set_callbacks(Stopper(after=3)).fit(X, y)
    model = quick(kind, method, warm_start=True, **settings).set_callbacks(Stopper(after=1))
    assert (model.fit(X, y).n_iter_, model.fit(X, y).n_iter_) == (2, 4)
    assert same_run(model, whole)
    before = model.score(X, y)
    assert model.fit(X[1:], y[1:]).score(X, y) > before - 0.1 * abs(before)


def test_a_warm_three_step_fit_keeps_the_centres_on_other_rows():
    X, y = wave()
    model = quick(RBFRegressor, "three_step", warm_start=True).fit(X, y)
    centres = model.centers_
    np.testing.assert_allclose(model.fit(X[50:], -y[50:]).centers_, centres)
    assert model.score(X, -y) > 0.5


def test_a_fit_is_kept_if_its_checkpoint_cannot_be_written(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", full_disk)
    model = quick(RBFRegressor, "genetic")
    with (
        pytest.warns(UserWarning, match=r"my\.checkpoint"),
        pytest.raises(OSError, match=r"my\.checkpoint"),
    ):
        model.fit(*wave(), checkpoint=tmp_path / "my.checkpoint")
    assert same_run(model, quick(RBFRegressor, "genetic").fit(*wave()))


@pytest.mark.parametrize("method", ["genetic", "hybrid"])
@pytest.mark.parametrize("n_islands", [1, 2])
def test_a_run_that_ran_out_of_time_resumes_exactly(method, n_islands, tmp_path, monkeypatch):
    X, y = wave()
    settings = {
        "n_islands": n_islands,
        "migration_interval": 2,
        "n_generations": 12,
        "patience": None,
        "n_jobs": 1,
    }
    with monkeypatch.context() as patch:
        looks, deadline = itertools.count(), math.inf
        patch.setattr(Clock, "expired", lambda _: next(looks) > deadline)
        whole = quick(RBFRegressor, method, **settings).fit(X, y)
        looks, deadline = itertools.count(), 0.7 * next(looks)
        assert (
            1
            < quick(RBFRegressor, method, **settings).fit(X, y, checkpoint=tmp_path / "run").n_iter_
            < 13
        )
    assert same_run(
        whole, quick(RBFRegressor, method, **settings).fit(X, y, checkpoint=tmp_path / "run")
    )


def test_a_checkpoint_refuses_other_data_or_settings(tmp_path):
    (X, y), path = wave(), tmp_path / "run"
    quick(RBFRegressor, "genetic").fit(X, y, checkpoint=path)
    stored = path.read_bytes()
    with pytest.raises(ValueError, match="different data"):
        quick(RBFRegressor, "genetic").fit(X, y + 1e-9, checkpoint=path)
    with pytest.raises(ValueError, match="mutation_rate=None, not 1"):
        quick(RBFRegressor, "genetic", mutation_rate=1).fit(X, y, checkpoint=path)
    with pytest.raises(ValueError, match="cannot write"):
        quick(RBFRegressor, "genetic").fit(X, y, checkpoint=tmp_path / "no" / "run")
    assert path.read_bytes() == stored


@posix
def test_a_kill_in_the_middle_of_a_write(tmp_path):
    code = """
import os, sys, numpy as np
from rbfga.evolution import checkpoint
from tests.samples import *
checkpoint._LEAST_INTERVAL = checkpoint._WORK_PER_WRITE = 0
write, calls = np.lib.format.write_array, iter(range(30))
def write_or_die(*args, **options):
    if next(calls, None) is None:
        os.kill(os.getpid(), 9)
    write(*args, **options)
np.lib.format.write_array = write_or_die
quick(RBFRegressor, "genetic").fit(*wave(), checkpoint=sys.argv[1])
"""
    assert subprocess.run([sys.executable, "-c", code, tmp_path / "run"]).returncode == -9
    assert (
        0
        < quick(RBFRegressor, "genetic", n_generations=0)
        .fit(*wave(), checkpoint=tmp_path / "run")
        .n_iter_
        - 1
        < 10
    )
    resumed = quick(RBFRegressor, "genetic").fit(*wave(), checkpoint=tmp_path / "run")
    assert same_run(resumed, quick(RBFRegressor, "genetic").fit(*wave()))


def when_exists(path, action):
    def wait():
        deadline = time.monotonic() + 300
        while not path.exists() and time.monotonic() < deadline:
            time.sleep(0.02)
        action()

    threading.Thread(target=wait, daemon=True).start()


@posix
@pytest.mark.parametrize("method", ["genetic", "hybrid"])
def test_ctrl_c_keeps_the_best_model(method, tmp_path):
    (X, y), path = wave(), tmp_path / "run"
    quick(RBFRegressor, method).fit(X, y)  # So that the signal does not land in the compiler.
    model = quick(RBFRegressor, method, n_generations=10**9, patience=None)
    when_exists(path, lambda: os.kill(os.getpid(), signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, y, checkpoint=path)
    unbroken = quick(RBFRegressor, method, n_generations=model.n_iter_ - 1, patience=None).fit(X, y)
    assert np.array_equal(model.predict(X), unbroken.predict(X))


@posix
def test_ctrl_c_after_the_search_does_not_cost_the_model(monkeypatch):
    decode = CodebookResults.attributes

    def pressing(*arguments):
        os.kill(os.getpid(), signal.SIGINT)
        return decode(*arguments)

    monkeypatch.setattr(CodebookResults, "attributes", pressing)
    model = quick(VectorQuantizer)
    with pytest.raises(KeyboardInterrupt):
        model.fit(wave()[0])
    assert model.n_iter_ == 3


@every_method
def test_a_run_with_no_time_still_gives_a_model(kind, method):
    X, y = data_for(kind)
    model = quick(kind, method, max_time=1e-6, n_generations=10**9, patience=None).fit(X, y)
    assert model.n_iter_ == 1
    assert np.isfinite(answers(model, X)).all()


def test_patience_ends_a_run():
    history = (
        VectorQuantizer(2, method="genetic", mutation_rate=0, patience=7, random_state=0)
        .fit(wave()[0])
        .history_
    )
    assert history["best_error"][-9] > history["best_error"][-8] == history["best_error"][-1]


def test_fitting_in_python_threads():
    def fit(_):
        return quick(RBFRegressor, "genetic").fit(*wave(500))

    with ThreadPoolExecutor(4) as pool:
        assert all(same_run(fit(0), model) for model in pool.map(fit, range(8)))


@posix
@pytest.mark.parametrize("layer", ["default", "workqueue"])
def test_fitting_in_threads_and_after_a_fork(layer):
    code = """
import multiprocessing
from concurrent.futures import ThreadPoolExecutor
from tests.samples import *
def fit(method):
    return quick(RBFRegressor, method).fit(*wave(500)).predict(wave()[0]).tolist()
methods = ["genetic", "hybrid", "genetic"]
first = list(ThreadPoolExecutor(3).map(fit, methods))
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(first == pool.map_async(fit, methods).get(200))
"""
    assert python(code, env={**os.environ, "NUMBA_THREADING_LAYER": layer}) == "True\n"
