"""An experiment's runs in local processes."""

import os
import time

import joblib
import pytest

from rbfga.experiments import run_experiment, runner
from rbfga.experiments.trial import Trial

SPEC = {
    "seeds": 5,
    "data": {"sin_cos": {"rows": 40}},
    "defaults": {"method": "genetic", "n_units": 2, "population_size": 4, "n_generations": 1},
}


def replace_runs(monkeypatch, action):
    """Have each run do `action(seed)` in its process, in place of a fit."""

    class Replaced(Trial):
        def run(self, source):
            return self.failed(RuntimeError(action(self.seed)))

    monkeypatch.setattr(runner, "Trial", Replaced)


def test_minus_one_means_a_process_for_each_core(tmp_path, monkeypatch):
    def process_id(seed):
        return os.getpid()

    replace_runs(monkeypatch, process_id)
    failures = run_experiment(SPEC, tmp_path, n_jobs=-1).results["failure"]
    assert failures.nunique() == min(joblib.cpu_count(), SPEC["seeds"])


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_killed_process_costs_only_its_own_run(tmp_path, monkeypatch):
    dying = tmp_path / "dying"

    def die_while_another_runs(seed):
        if seed == 1:
            dying.touch()
            os.kill(os.getpid(), 9)
        deadline = time.monotonic() + 120
        while not dying.exists() and time.monotonic() < deadline:
            time.sleep(0.02)
        return "ran to its end"

    replace_runs(monkeypatch, die_while_another_runs)
    failures = run_experiment(SPEC, tmp_path, n_jobs=2).results["failure"]
    assert failures.str.contains("was killed").tolist() == [False, True, False, False, False]


@pytest.mark.parametrize("n_jobs", [0, 1.5, "2"])
def test_a_wrong_number_of_jobs_is_refused_at_once(n_jobs, tmp_path):
    with pytest.raises(ValueError, match="n_jobs must be a whole number other than 0"):
        run_experiment(SPEC, tmp_path, n_jobs=n_jobs)
    assert not any(tmp_path.iterdir())


def test_no_progress_bar_is_written_to_a_log(tmp_path, capfd):
    run_experiment(SPEC, tmp_path, n_jobs=1, verbose=True)
    assert capfd.readouterr().err == ""
