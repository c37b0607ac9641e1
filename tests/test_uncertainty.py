"""Error bars, and the check for rows unlike the training rows."""

import io
import json
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import rbfga
from rbfga import RBFClassifier, RBFRegressor, plots
from rbfga.data.copies import merged
from rbfga.data.rows import Batch
from rbfga.network.uncertainty.posterior import Kernel, Posterior
from tests.samples import data_for, quick, wave

pytestmark = pytest.mark.filterwarnings("ignore::rbfga.data.cells.DataWarning")


def noisy(n_rows, seed):
    """The noise grows tenfold along the second input, on which the mean does not depend."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 1, (n_rows, 2))
    deviations = 5 * 10 ** X[:, 1]
    return X, 200 * np.sin(5 * X[:, 0]) + deviations * rng.normal(size=n_rows), deviations


@pytest.fixture(scope="module")
def model():
    return RBFRegressor(random_state=0).fit(*noisy(600, 0)[:2])


def covered(model, X, y, coverage=0.9):
    low, high = model.predict_interval(X, coverage)
    return ((low <= y) & (y <= high)).mean(axis=0)


def test_the_posterior_is_a_gaussian_process(rng):
    X, new, weights = rng.normal(size=(21, 3)), rng.normal(size=(600, 3)), rng.uniform(0.5, 2, 21)
    kernel = Kernel(np.array([[0.3, 0, 1, 2], [0, 2, 0, 0.5]]), linear=0.2, noise=0.1)

    def covariance(a, b):
        parts = [g[3] * np.exp(-cdist(a, b, "sqeuclidean", w=g[:3])) for g in kernel.groups]
        return sum(parts) + 0.2 * (a @ b.T / 3 + 1)

    def variances(rows, points):
        known = covariance(X[rows], X[rows]) + np.diag(0.1 / weights[rows])
        cross = covariance(X[rows], points)
        return np.diag(covariance(points, points) - cross.T @ np.linalg.solve(known, cross)) + 0.1

    posterior, every = Posterior.of(kernel, Batch(X, X, weights)), np.arange(21)
    np.testing.assert_allclose(posterior.variances(new), variances(every, new))
    left_out = [variances(every != k, X[[k]])[0] for k in every]
    np.testing.assert_allclose(posterior.left_out_variances(), left_out)


def test_deviations_follow_noise_that_varies(model):
    X, _, truth = noisy(1000, 1)
    mean, std = model.predict(X, return_std=True)
    assert np.array_equal(mean, model.predict(X))
    assert np.quantile(np.abs(np.log(std / truth)), 0.9) < np.log(1.4)


@pytest.mark.parametrize("coverage", [0.5, 0.9, 0.99])
def test_intervals_cover_what_they_promise(model, coverage):
    chance = 3 * np.sqrt(coverage * (1 - coverage) / 600)  # Of the rows that calibrate them.
    assert covered(model, *noisy(4000, 1)[:2], coverage) == pytest.approx(coverage, abs=chance)


def test_intervals_widen_with_the_coverage(model):
    shares = [1e-9, 0.3, 0.9, 0.999, 0.9999, 1 - 1e-12]
    highs = [model.predict_interval([[0.5, 0.5]], share)[1][0] for share in shares]
    assert np.isfinite(highs).all()
    assert (np.diff(highs) > 0).all()


@pytest.mark.parametrize("coverage", [0, 1, 90, -0.1, "0.9", np.nan])
def test_a_coverage_must_be_a_share(model, coverage):
    with pytest.raises(ValueError, match="coverage must"):
        model.predict_interval([[0.5, 0.5]], coverage)


def test_a_smaller_network_owns_up_to_its_larger_error():
    smallest, (X, y) = RBFRegressor(random_state=0).fit(*wave(100)).with_size(1), wave(1000, 1)
    assert smallest.score(X, y) < 0.9
    assert covered(smallest, X, y) > 0.88


def test_exact_samples_leave_doubt_only_between_and_beyond_them():
    x = np.append(np.linspace(0, 2, 12), np.linspace(6, 8, 12))[:, None]
    model = RBFRegressor(random_state=0).fit(x, np.sin(2 * x[:, 0]) * x[:, 0])
    on_a_row, in_the_gap, beyond, far = model.predict([[2], [4], [11], [40]], return_std=True)[1]
    assert 30 * on_a_row < in_the_gap < beyond < far
    assert far > 3


def test_even_a_perfect_fit_is_unsure_far_from_its_rows():
    X, _ = wave(200)
    std = RBFRegressor(random_state=0).fit(X, X[:, 0]).predict([[0, 0], [0, 50]], True)[1]
    assert std[0] < 1e-4 < 1 < std[1]


@pytest.mark.parametrize("copies", [np.arange(300) // 2, np.random.default_rng(0).choice(200, 200)])
def test_copies_of_rows_do_not_vouch_for_each_other(copies):
    X, y, _ = noisy(200, 0)
    model = RBFRegressor(random_state=0).fit(X[copies], y[copies])
    assert covered(model, *noisy(2000, 1)[:2]) == pytest.approx(0.9, abs=0.075)


def test_rows_that_repeat_by_nature_are_not_merged(rng):
    codes, effects = rng.integers(12, size=(400, 2)), rng.normal(size=(12, 12))
    for y in effects[*codes.T], rng.integers(2, size=400):
        rows = Batch(1.0 * codes, y, np.ones(400))
        assert merged(rows) is rows


def test_a_column_that_was_constant_keeps_the_bars_in_scale(rng):
    X = np.column_stack((rng.random(200), np.zeros(200), np.full(200, 2007)))
    model = RBFRegressor(random_state=0).fit(X, X[:, 0] + 0.1 * rng.normal(size=200))
    new = [[0.5, 1e-9, 2007], [0.5, 1, 2008], [0.5, 0, 2100], [0.5, 9, 2007]]
    assert model.extrapolates(new).tolist() == [False, False, True, True]
    assert (model.predict(new, return_std=True)[1] < [0.15, 1, 5, 5]).all()


def test_each_target_has_bars_in_its_own_units():
    def table(n_rows, seed):
        X, y, _ = noisy(n_rows, seed)
        small = 1e-6 * (X[:, 1] + 0.1 * np.random.default_rng(seed + 9).normal(size=n_rows))
        return X, np.column_stack((y, small, np.full(n_rows, 7.0)))

    model = RBFRegressor(n_generations=0, random_state=0).fit(*table(300, 0))
    assert covered(model, *table(2000, 1)) == pytest.approx([0.9, 0.9, 1], abs=0.05)


@pytest.mark.parametrize("n_rows", [1, 2, 3, 6])
def test_very_few_rows_give_finite_bars(n_rows):
    X, y = wave(n_rows)
    assert np.isfinite(RBFRegressor(random_state=0).fit(X, y).predict_interval(X + 0.1)).all()


def test_bars_survive_saving_and_pickling(model, tmp_path):
    X = 3 * noisy(20, 1)[0]
    model.save(tmp_path / "m")
    for copy in rbfga.load(tmp_path / "m"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_allclose(copy.predict_interval(X), model.predict_interval(X), rtol=1e-9)
        assert np.array_equal(copy.extrapolates(X), model.extrapolates(X))


def test_a_model_without_bars_says_why():
    X, y = wave()
    with pytest.raises(ValueError, match="method='three_step' gives none"):
        quick(RBFRegressor, "three_step").fit(X, y).predict(X, return_std=True)
    old = rbfga.load(Path(__file__).parent / "stored" / "v1-targets.rbfga")
    for call in old.predict_interval, old.extrapolates:
        with pytest.raises(ValueError, match="saved before"):
            call(X)


def birds(n_rows, seed):
    rng = np.random.default_rng(seed)
    length = rng.normal(200, 14, n_rows)
    return pd.DataFrame(
        {
            "length": length,
            "span": 2 * length + rng.normal(0, 2, n_rows),
            "year": rng.choice([2007, 2008, 2009], n_rows),
            "range": rng.lognormal(0, 1, n_rows),
            "island": rng.choice(["a", "b", "c"], n_rows, p=[0.6, 0.39, 0.01]),
            "mass": 20 * length + rng.normal(0, 100, n_rows),
        }
    )


@pytest.mark.parametrize("kind", [RBFRegressor, RBFClassifier])
def test_only_rows_unlike_the_training_rows_are_flagged(kind):
    table = birds(300, 0)
    y = table.pop("mass")
    model = quick(kind, "three_step").fit(table, y if kind is RBFRegressor else y > 4000)
    assert not model.extrapolates(table).any()
    assert model.extrapolates(birds(5000, 1)).mean() < 0.003
    for odd in {"year": 2100}, {"range": -500}, {"length": 175, "span": 450}:
        assert model.extrapolates(table[:20].assign(**odd)).all()


def test_the_command_gives_intervals_and_names_what_is_unusual(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = birds(100, 0)
    table.to_csv("t.csv", index=False)
    table[:3].assign(year=[2008, 2100, 2008]).to_csv("new.csv", index=False)
    assert run("fit", "t.csv", "-o", "m", "--holdout", 0, "--generations", 0)[0] == 0
    assert "unlike" not in run("predict", "m", "t.csv")[2]

    _, printed, notes = run("predict", "m", "new.csv", "--interval", 0.8)
    assert "1 of 3 rows are unlike" in notes
    assert "row 3: 'year' is 2100, and was 2007 to 2009" in notes
    frame, model = pd.read_csv(io.StringIO(printed)), rbfga.load("m")
    assert list(frame) == ["mass", "mass (low)", "mass (high)"]
    expected = model.predict_interval(pd.read_csv("new.csv"), 0.8)
    np.testing.assert_allclose(frame.iloc[:, 1:].T, expected)

    shown = json.loads(run("show", "m", "--json")[1])
    assert shown["rmse_by_size"][str(model.n_units_)] == pytest.approx(100, rel=0.2)
    assert "RMSE by size" in run("show", "m")[1]

    quick(RBFClassifier, "three_step").fit(*data_for(RBFClassifier)).save("c")
    assert "no intervals" in run("predict", "c", "t.csv", "--interval", 0.9)[2]


def test_the_plots_draw_the_intervals(rng):
    x = rng.uniform(0, 1, (150, 1))
    y = np.sin(5 * x[:, 0]) + 0.1 * rng.normal(size=150)
    model = RBFRegressor(n_generations=0, random_state=0).fit(x, y)
    for ax in plots.units(model, x, y), plots.effects(model, x).axes[0]:
        outline = ax.collections[0].get_paths()[0].vertices
        gaps = np.abs(outline[:, 1] - model.predict(outline[:, :1]))
        assert np.median(gaps) == pytest.approx(0.165, rel=0.25)
    assert len(plots.predictions(model, x, y).collections[0].get_segments()) == 150
