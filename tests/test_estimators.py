"""What holds for all three estimators."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import config_context
from sklearn.callback import FitCallback, ScoringMonitor
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from rbfga import RBFClassifier, RBFRegressor, VectorQuantizer
from tests.samples import (
    CODEBOOK_METHODS,
    answers,
    data_for,
    every_method,
    python,
    quick,
    same_run,
    wave,
)

KINDS = [RBFRegressor, RBFClassifier, VectorQuantizer]
every_kind = pytest.mark.parametrize("kind", KINDS)


@pytest.mark.filterwarnings("ignore:X has only")
@parametrize_with_checks(
    [
        RBFRegressor(n_generations=1, population_size=3),
        RBFClassifier(n_generations=1, population_size=3),
        VectorQuantizer(),
        *(
            kind(method=method, **effort)
            for kind in (RBFRegressor, RBFClassifier)
            for method, effort in [
                (
                    "genetic",
                    {"n_generations": 60, "population_size": 60, "selection": "tournament"},
                ),
                ("three_step", {}),
                ("gradient", {"n_generations": 2}),
            ]
        ),
        *(VectorQuantizer(method=method, n_generations=30) for method in CODEBOOK_METHODS[1:]),
    ],
    expected_failed_checks=lambda _: {
        "check_sample_weight_equivalence_on_dense_data": "the search is random"
    },
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@every_method
def test_threads_change_nothing_and_nothing_is_printed(kind, method, capfd):
    X, y = data_for(kind, 700)
    first, *others = (quick(kind, method, (2, 9), n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 2, 3))
    for other in others:
        assert same_run(first, other)
        assert np.array_equal(answers(first, X), answers(other, X))
    np.testing.assert_allclose(answers(first, X[5:6]), answers(first, X)[5:6], rtol=1e-12)
    assert np.array_equal(answers(pickle.loads(pickle.dumps(first)), X), answers(first, X))
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("canonical", [False, True])
def test_threads_change_nothing_in_a_large_population(canonical):
    settings = {"population_size": 6000, "n_generations": 3, "resize_rate": 0.5, "mutation_rate": 1}
    first, second = (
        quick(
            VectorQuantizer, "genetic", (2, 5), canonical=canonical, n_jobs=n_jobs, **settings
        ).fit(wave()[0])
        for n_jobs in (1, 3)
    )
    assert same_run(first, second)


def test_threads_change_nothing_in_a_large_codebook(rng):
    X = rng.normal(size=(40_000, 12))
    first, second = (
        quick(VectorQuantizer, size=64, n_generations=1, n_jobs=n_jobs).fit(X) for n_jobs in (1, 3)
    )
    assert np.array_equal(first.cluster_centers_, second.cluster_centers_)


@every_method
def test_any_array_is_as_good_as_a_float64_copy(kind, method, tmp_path, rng):
    X, y = rng.integers(200, size=(150, 2)).astype(float), data_for(kind)[1]
    np.save(tmp_path / "X.npy", X)
    expected = answers(quick(kind, method).fit(X, y), X)
    forms = [X.astype(dtype) for dtype in ("u1", "i8", "f4")]
    forms += [np.asfortranarray(X), X.repeat(2, axis=1)[:, ::2], np.load(tmp_path / "X.npy", "r")]
    for form in forms:
        np.testing.assert_allclose(
            answers(quick(kind, method).fit(form, y), form), expected, rtol=1e-9
        )
        assert np.array_equal(form, X)
    assert np.isfinite(answers(quick(kind, method, 2).fit(X > 99, y), X > 99)).all()


@every_kind
@pytest.mark.parametrize(
    "setting",
    [
        {"method": "magic"},
        {"population_size": 1},
        {"population_size": 2.5},
        {"mutation_rate": 2},
        {"elite_fraction": np.nan},
        {"selection": "lottery"},
        {"max_error": -1},
        {"n_generations": -1},
        {"patience": 0},
        {"max_time": 0},
        {"dtype": "int8"},
        {"n_jobs": 0},
        {"n_islands": 0},
        {"random_state": "x"},
        {"canonical": "yes"},
        {"device": "tpu"},
        {"device": "cuda"},
        {"init": "k-means++"},
    ],
    ids=str,
)
def test_a_wrong_setting_is_named(kind, setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        kind(**setting).fit(*data_for(kind))


@every_kind
@pytest.mark.parametrize("size", [0, 2.5, (3, 2), (1, 2, 3), "many", None])
def test_a_wrong_size_is_named(kind, size):
    with pytest.raises(ValueError, match=r"n_units|n_clusters"):
        kind(size).fit(*data_for(kind))


@every_kind
def test_a_failed_fit_loses_nothing(kind):
    X, y = data_for(kind)
    model = quick(kind).fit(X, y)
    before = answers(model, X)
    with pytest.raises(ValueError, match="sample_weight"):
        model.fit(np.ones((150, 5)), y, -np.ones(150))
    assert np.array_equal(answers(model, X), before)


def test_bad_data_is_refused_before_any_compiling():
    code = """
import numpy as np, pytest, rbfga
from numba.core import event
X = np.ones((9, 2))
kinds = rbfga.RBFRegressor, rbfga.RBFClassifier, rbfga.VectorQuantizer
with event.install_recorder("numba:compiler_lock") as recorder:
    for kind in kinds:
        for rows, cause in (X * np.nan, "NaN"), (X * np.inf, "infinity"), (X[:0], "0 sample"):
            with pytest.raises(ValueError, match=cause):
                kind().fit(rows, np.arange(len(rows)) % 2)
    with pytest.raises(ValueError, match="inconsistent"):
        rbfga.RBFRegressor().fit(X, X[1:])
print(len(recorder.buffer))
"""
    assert python(code) == "0\n"


@every_kind
def test_a_population_beyond_memory_is_refused(kind):
    with pytest.raises(ValueError, match=r"needs [\d,.]+ GB"):
        kind(50, method="genetic", population_size=10**10).fit(*data_for(kind))


def test_work_beyond_two_to_the_31(rng):
    X = rng.normal(size=(70_000, 64))
    model = VectorQuantizer(512, method="genetic", population_size=2, n_generations=0).fit(X)
    assert model.history_["best_error"][0] * len(X) == pytest.approx(model.inertia_, rel=1e-5)
    model = RBFRegressor(512, method="genetic", population_size=2, n_generations=0).fit(X, X[:, 0])
    assert model.history_["best_error"][0] == pytest.approx(
        np.square(model.predict(X) - X[:, 0]).sum(), rel=1e-5
    )


@every_kind
@pytest.mark.parametrize("library", [pd, pl])
def test_frames_keep_their_names(kind, library):
    X, y = data_for(kind)
    frame = library.DataFrame({"a": X[:, 0], "b": X[:, 1]})
    model = quick(kind).fit(frame, y)
    assert model.feature_names_in_.tolist() == ["a", "b"]
    assert np.array_equal(answers(model, frame), answers(quick(kind).fit(X, y), X))
    assert np.array_equal(answers(model, frame[["b", "a"]]), answers(model, frame))
    with pytest.raises(ValueError, match="needs the column 'a'"):
        model.predict(frame[["b"]])


@every_kind
def test_a_pipeline_in_a_parallel_grid_search(kind):
    pipeline = make_pipeline(StandardScaler(), quick(kind))
    name = f"{kind.__name__.lower()}__n_{'clusters' if kind is VectorQuantizer else 'units'}"
    serial, parallel = (
        GridSearchCV(pipeline, {name: [1, 6]}, cv=2, n_jobs=n_jobs).fit(*data_for(kind))
        for n_jobs in (1, 2)
    )
    assert np.array_equal(
        serial.cv_results_["mean_test_score"], parallel.cv_results_["mean_test_score"]
    )


def test_the_history_is_a_table():
    history = pd.DataFrame(quick(RBFRegressor, "genetic", (2, 6)).fit(*wave()).history_)
    assert history["generation"].tolist() == list(range(11))
    assert history["evaluations"].tolist() == list(range(30, 321, 29))
    assert history["best_score"].is_monotonic_decreasing
    assert history["seconds"].is_monotonic_increasing
    assert history["diversity"].iloc[-1] < history["diversity"].iloc[0] <= 1


class Stopper(FitCallback):
    def __init__(self, after):
        self.after, self.seen = after, []

    def setup(self, estimator, context):
        self.seen.clear()

    def on_fit_task_end(self, estimator, context, *, X, fitted_estimator):
        self.seen.append(answers(fitted_estimator, X))
        return len(self.seen) > self.after

    def on_fit_task_begin(self, estimator, context):
        """Not needed."""

    teardown = on_fit_task_begin


@every_kind
def test_a_callback_watches_and_stops_a_run(kind):
    (X, y), stopper = data_for(kind), Stopper(after=3)
    model = quick(kind, "genetic").set_callbacks(stopper).fit(X, y)
    assert same_run(model, quick(kind, "genetic", n_generations=3).fit(X, y))
    assert np.array_equal(stopper.seen[3], answers(model, X))


def test_a_callback_is_given_the_labels():
    class Scorer(Stopper):
        def on_fit_task_end(self, estimator, context, *, X, y, fitted_estimator):
            self.seen.append(fitted_estimator.score(X, y))

    scorer, (X, y) = Scorer(after=None), data_for(RBFClassifier)
    model = quick(RBFClassifier).set_callbacks(scorer).fit(X, y)
    assert scorer.seen[-1] == model.score(X, y) > 0.5


@pytest.mark.parametrize("routing", [False, True])
def test_a_callback_gets_weights_only_if_they_were_given(routing):
    X, y = wave()
    with config_context(enable_metadata_routing=routing):
        for scoring in ("r2", lambda model, X, y: {"r2": model.score(X, y)}):
            monitor = ScoringMonitor(scoring=scoring)
            model = quick(RBFRegressor, "genetic").set_callbacks(monitor).fit(X, y)
            assert len(monitor.get_logs(select="most_recent").data) == model.n_iter_ + 1

    class Scales(Stopper):
        def on_fit_task_end(self, estimator, context, *, metadata):
            self.seen.append(metadata["sample_weight"])

    scales, weights = Scales(after=None), np.arange(150)
    quick(RBFRegressor, "genetic").set_callbacks(scales).fit(X, y, weights)
    assert scales.seen[0] is weights


def test_a_table_too_wide_to_solve_is_refused_as_such():
    with pytest.raises(ValueError, match="weights of 300,000 inputs"):
        RBFRegressor(norm="euclidean").fit(np.eye(4, 300_000), np.arange(4))
    with pytest.raises(ValueError, match="100,000 units on 300,000 inputs"):
        RBFRegressor(100_000).fit(np.eye(4, 300_000), np.arange(4))


def test_no_progress_bar_goes_into_a_log(capfd):
    quick(RBFRegressor, "genetic", verbose=1).fit(*wave())
    assert capfd.readouterr() == ("", "")
