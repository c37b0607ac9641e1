"""Users' parts in a spec, and when a stored run is used again."""

import importlib
import os
import subprocess
import sys
import types
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pytest
from distributed import Client

from rbfga import VectorQuantizer
from rbfga.evolution.loaded import check_loaded, loaded_code
from rbfga.experiments import Spec, fingerprints, run_experiment
from rbfga.experiments.fingerprints import fingerprint
from rbfga.experiments.trial import Trial
from rbfga.experiments.user_code import UserCode
from tests.test_docs import ROOT, examples

DEFAULTS = {"method": "genetic", "n_clusters": 4, "population_size": 8, "n_generations": 15}
FILES = {
    "study.toml": """
seeds = 2
[data.blobs]
rows = 64
[defaults]
method = "genetic"
n_clusters = 4
population_size = 8
n_generations = 15
[settings.plain]
[settings.mine]
mutation = "mine:shake"
""",
    "mine.py": """
def shake(blocks, context, times=1):
    from tools import noise
    return blocks + times * noise.draw(context.rng, blocks.shape)

class Shake:
    def __init__(self, times):
        self.times = times
    def __call__(self, blocks, context):
        return shake(blocks, context, self.times)
""",
    "tools/noise.py": """
from .steps import SCALE

def draw(rng, shape):
    return rng.normal(0, SCALE, shape)
""",
    "tools/steps.py": "SCALE = 0.1",
    "unused.py": "raise RuntimeError",
}


def write_study(folder):
    (folder / "tools").mkdir(parents=True)
    for name, text in FILES.items():
        (folder / name).write_text(text)
    return folder / "study.toml"


def edit(path, old, new):
    """Leave the time as it was, so that Python's own cache of bytecode would be fooled."""
    before = path.stat()
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def shake(blocks, context, scale):
    return blocks + context.rng.normal(0, scale, blocks.shape)


def direct_error(data, **settings):
    return VectorQuantizer(**DEFAULTS | settings, random_state=0).fit(data.X).inertia_ / len(data)


@pytest.fixture
def study(tmp_path):
    return write_study(tmp_path / "study")


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_an_edited_helper_is_run_and_the_rest_is_kept(study, tmp_path, n_jobs):
    spec = Spec.read(study)
    first = run_experiment(spec, tmp_path / "out", n_jobs=n_jobs).results
    edit(study.with_name("unused.py"), "Runtime", "Value")
    assert run_experiment(spec, tmp_path / "out", n_jobs=n_jobs).results.equals(first)

    edit(study.parent / "tools" / "steps.py", "0.1", "0.2")
    with pytest.warns(UserWarning, match="2 stored runs are from other code"):
        second = run_experiment(spec, tmp_path / "out", n_jobs=n_jobs, verbose=True).results
    assert (first["seconds"] == second["seconds"]).tolist() == [True, True, False, False]
    for results, scale in ((first, 0.1), (second, 0.2)):
        expected = direct_error(spec.data["blobs"], mutation=partial(shake, scale=scale))
        assert results["error"][2] == pytest.approx(expected)

    edit(study.parent / "tools" / "steps.py", "0.2", "0.1")
    assert run_experiment(spec, tmp_path / "out", n_jobs=n_jobs).results.equals(first)


def test_a_new_process_finds_the_stored_runs(study, tmp_path):
    run_experiment(study, tmp_path / "out", n_jobs=1)
    first = (tmp_path / "out" / "results.csv").read_bytes()
    code = "import sys, rbfga.experiments as e; e.run_experiment(*sys.argv[1:], n_jobs=1)"
    subprocess.run([sys.executable, "-c", code, study, tmp_path / "out"], check=True)
    assert (tmp_path / "out" / "results.csv").read_bytes() == first


def test_other_code_of_the_library_means_new_runs(study, tmp_path, monkeypatch):
    first = run_experiment(study, tmp_path / "out", n_jobs=1).results
    monkeypatch.setattr(fingerprints, "LIBRARY", "edited")
    second = run_experiment(study, tmp_path / "out", n_jobs=1).results
    assert (first["seconds"] != second["seconds"]).all()
    elsewhere = Trial(DEFAULTS, 0, 0.25, UserCode({}), library="another")
    assert "other code of rbfga" in elsewhere.run(Spec.read(study).data["blobs"])["failure"]


def test_the_librarys_fingerprint_covers_what_a_run_calls():
    sources = "".join(fingerprints._library_sources())
    assert all(text in sources for text in ("def spin_roulette", "class Trial", "def evolve"))


def test_a_module_of_the_same_name_is_left_alone(study, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "mine", older := types.ModuleType("mine"))
    assert run_experiment(study, tmp_path / "out", n_jobs=1).results["failure"].isna().all()
    assert (sys.modules["mine"], "tools.noise" in sys.modules) == (older, False)


def test_threads_of_two_studies_each_get_their_own_code(tmp_path):
    studies = [write_study(tmp_path / name) for name in "ab"]
    edit(tmp_path / "b" / "tools" / "steps.py", "0.1", "0.2")
    data, params = Spec.read(studies[0]).data["blobs"], DEFAULTS | {"mutation": "mine:shake"}
    codes = [UserCode.read(["mine"], study.parent) for study in studies]
    trials = [Trial(params, 0, 0.25, code, fingerprints.LIBRARY) for code in codes] * 6
    with ThreadPoolExecutor(4) as pool:
        errors = [row["error"] for row in pool.map(lambda trial: trial.run(data), trials)]
    expected = [direct_error(data, mutation=partial(shake, scale=scale)) for scale in (0.1, 0.2)]
    assert errors == pytest.approx(expected * 6)


def test_parts_take_arguments_also_in_a_grid(study, tmp_path):
    values = [{"import": f"mine:{name}", "times": 2} for name in ("shake", "Shake")]
    spec = {"seeds": 1, "data": {"blobs": {}}, "defaults": DEFAULTS, "grid": {"mutation": values}}
    spec = Spec.of(spec, study.parent)
    results = run_experiment(spec, tmp_path / "out", n_jobs=1).results
    assert results["setting"][1] == "mutation=mine:Shake(times=2)"
    expected = direct_error(spec.data["blobs"], mutation=partial(shake, scale=0.2))
    assert results["error"].tolist() == pytest.approx([expected] * 2)


def test_a_class_needs_no_arguments(study, tmp_path):
    edit(study.with_name("mine.py"), "self, times)", "self, times=1)")
    first = run_experiment(study, tmp_path / "out", n_jobs=1).results["error"]
    edit(study, "mine:shake", "mine:Shake")
    assert run_experiment(study, tmp_path / "out", n_jobs=1).results["error"].equals(first)


def test_a_users_error_and_algorithm_are_judged_by_the_usual_error(tmp_path):
    (tmp_path / "mine.py").write_text(
        "def huge(codewords, X, weights):\n"
        "    return 1e6 * ((X[:, None] - codewords) ** 2).sum(axis=2).min(axis=1).mean()"
    )
    own = {"method": "rbfga.evolution:GeneticAlgorithm", "error": "mine:huge"}
    spec = {
        "seeds": 1,
        "data": {"blobs": {}},
        "defaults": DEFAULTS,
        "settings": {"a": {}, "b": own},
    }
    outcome = run_experiment(Spec.of(spec, tmp_path), tmp_path / "out", n_jobs=1)
    usual, mine = (own["error"].tolist() for _, own in outcome.histories.groupby("setting"))
    assert mine == pytest.approx(usual, rel=1e-4)


def test_a_fault_in_the_users_code_is_placed(study, tmp_path):
    edit(study.parent / "tools" / "noise.py", "SCALE, shape", "SCALE / 0, shape")
    failures = run_experiment(study, tmp_path / "out", n_jobs=1).results["failure"]
    assert failures[2].endswith("by zero (noise.py, line 5)")
    edit(study.with_name("mine.py"), "class Shake:", "class Shake")
    with pytest.raises(ValueError, match=r"cannot import 'mine:shake'.*mine.py, line 6"):
        Spec.read(study)


def test_a_runs_warning_comes_back_from_its_process(tmp_path):
    spec = {"seeds": 2, "data": {"blobs": {}}, "defaults": DEFAULTS | {"max_error": 1e-9}}
    for _ in ("run", "stored"):
        with pytest.warns(UserWarning, match="2 runs of default warned: .*max_error=1e-09"):
            run_experiment(spec, tmp_path, n_jobs=2)


@pytest.mark.parametrize("name", ["study.toml", "versus.toml"])
def test_the_manuals_specs_run(name, tmp_path):
    for _, text in examples(ROOT / "docs" / "experiments.md"):
        if text.startswith("# "):  # Its first line is a comment with its name.
            (tmp_path / text.split()[1]).write_text(text, "utf-8")
    spec = Spec.read(tmp_path / name)
    spec.seeds[1:] = []
    errors = run_experiment(spec, tmp_path / "out", n_jobs=1).results["error"]
    assert errors.nunique() == len(spec.settings)


NOTEBOOK = """
import functools, numba, threading
CONFIG, LOCK = {"scale": 1}, threading.Lock()
@numba.njit
def kernel(x):
    return x + 2
@functools.cache
def helper():
    return 3
class Base:
    @staticmethod
    def shift():
        return 4
class Part(Base):
    def __init__(self, size):
        self.size = size
    def __call__(self, blocks, context, *, factor=5):
        with LOCK:
            return [kernel(one) * helper() * CONFIG["scale"] for one in blocks]
part = Part(6)
"""


@pytest.mark.parametrize("digit", "123456")
def test_a_notebooks_part_goes_by_all_that_it_uses(digit):
    def of(source):
        exec(source, names := {"__name__": "notebook"})
        return fingerprint(names["part"])

    assert of(NOTEBOOK) == of(f"\n# Moved down.\n{NOTEBOOK}unrelated = 7")
    assert of(NOTEBOOK) != of(NOTEBOOK.replace(digit, "9"))


def test_all_of_a_large_array_counts():
    assert fingerprint(np.arange(5000) == 2500) != fingerprint(np.arange(5000) == 2501)


FAR = """
STEPS = {"scale": 0.1}
def shake(blocks, context):
    return blocks + 1.0 * context.rng.normal(0, STEPS["scale"], blocks.shape)
"""


@pytest.fixture
def far(tmp_path, monkeypatch):
    """The file of a module that is on the path, and not beside a spec."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "far.py").write_text(FAR)
    yield tmp_path / "far.py"
    sys.modules.pop("far", None)


def test_a_module_that_a_scripts_part_imports_when_called_counts(far, tmp_path):
    def lazy(blocks, context):
        from far import shake

        return shake(blocks, context)

    spec = {"seeds": 1, "data": {"blobs": {}}, "defaults": DEFAULTS | {"mutation": lazy}}
    run_experiment(spec, tmp_path / "out", n_jobs=1)
    edit(far, "0.1", "0.2")
    with pytest.raises(ImportError, match="far has changed since this process imported it"):
        run_experiment(spec, tmp_path / "out", n_jobs=1)
    importlib.reload(sys.modules["far"])
    expected = direct_error(Spec.of(spec).data["blobs"], mutation=partial(shake, scale=0.2))
    results = run_experiment(spec, tmp_path / "out", n_jobs=1).results
    assert results["error"][0] == pytest.approx(expected)


def test_an_edit_before_the_first_use_is_seen_in_the_loaded_code(far):
    module = importlib.import_module("far")
    edit(far, "1.0", "2.0")
    old = loaded_code(module.shake)
    check_loaded(module.shake, old)
    with pytest.raises(ImportError, match="another version of the module far"):
        check_loaded(importlib.reload(module).shake, old)


def test_workers_with_an_older_module_refuse_until_they_restart(far, tmp_path):
    spec = {"seeds": 1, "data": {"blobs": {}}, "defaults": DEFAULTS | {"mutation": "far:shake"}}

    def fit(client):
        model = VectorQuantizer(**DEFAULTS, mutation=module.shake, random_state=0)
        return model.fit(np.arange(40.0).reshape(20, 2), client=client).inertia_

    module = importlib.import_module("far")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with Client(n_workers=1, set_as_default=False, **loopback) as client:
        old = fit(client)
        edit(far, "0.1", "0.2")
        with pytest.raises(ImportError, match="far has changed"):
            fit(client)
        importlib.reload(module)
        with pytest.raises(ImportError, match="restart the workers"):
            fit(client)
        failure = run_experiment(spec, tmp_path / "out", client=client).results["failure"][0]
        assert "restart the workers" in failure
        assert not list((tmp_path / "out" / "runs").iterdir())
        client.restart()
        assert fit(client) == fit(None) != old


def test_a_first_run_is_timed_after_the_libraries_have_started():
    code = """
import rbfga.experiments as e, rbfga._utils.blas as blas, numba.core.entrypoints as numba
def fit(*given):
    print(blas._libraries.cache_info().currsize, numba._already_initialized)
e.trial._fit_ours = fit
e.trial.Trial({}, 0, 0.25, e.user_code.UserCode({}), e.fingerprints.LIBRARY).run(
    e.Spec.of({"data": {"blobs": {}}}).data["blobs"])
"""
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"1", b"True"]
