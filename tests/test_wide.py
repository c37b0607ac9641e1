"""Tables with very many inputs or classes."""

import re

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import RidgeCV

import rbfga
from rbfga import RBFClassifier, RBFRegressor, plots
from rbfga.data.copies import merged
from rbfga.data.folds import split
from rbfga.data.rows import Batch
from rbfga.estimators.outliers import wild_inputs
from rbfga.network.algebra import round_units, take_inputs, with_more_inputs
from rbfga.network.algorithms.hybrid.screening import screen
from rbfga.network.design import tiled
from rbfga.network.least_squares import NormalEquations, solve_by_gcv


def two_inputs_matter(n_rows=500, n_inputs=300):
    X = np.random.default_rng(0).normal(size=(n_rows, n_inputs))
    return X, 2 * X[:, 7] + X[:, 200] ** 2


def test_screening_finds_slopes_bends_and_products(rng):
    x = rng.normal(size=(600, 1000))
    x[:, 9] = 1
    y = x[:, 1] + np.square(x[:, 2]) / 2 + 2 * x[:, 3] * x[:, 4]
    chosen = screen(Batch(x, y[:, None], np.ones(600)))
    assert {1, 2, 3, 4} <= set(chosen)
    assert len(chosen) <= 6


@pytest.mark.parametrize("n_rows", [1, 2, 5, 300])
@pytest.mark.parametrize("noise", [0, 1])
@pytest.mark.filterwarnings("error")
def test_screening_takes_few_inputs_if_none_matters(n_rows, noise, rng):
    rows = Batch(rng.random((n_rows, 500)), noise * rng.normal(size=(n_rows, 2)), np.ones(n_rows))
    assert 1 <= len(screen(rows)) <= 3


def test_screening_heeds_the_weights(rng):
    x, is_heavy = rng.normal(size=(400, 300)), np.arange(400) < 200
    y = np.where(is_heavy, x[:, 5], x[:, 6])[:, None]
    chosen = screen(Batch(x, y, np.where(is_heavy, 1, 1e-9)))
    assert (5 in chosen, 6 in chosen) == (True, False)


def test_inputs_can_be_added_and_taken_away(rng):
    network = round_units(1, rng.normal(size=(3, 2)), 1.5, 2)
    network.weights[:], network.linear[:] = rng.normal(size=(2, 3, 2))
    places, x = np.array([1, 4]), rng.normal(size=(9, 6))
    widened = with_more_inputs(network, places, 6)
    np.testing.assert_allclose(widened.predict(x), network.predict(x[:, places]))
    np.testing.assert_array_equal(take_inputs(widened, places).units, network.units)


def test_a_function_of_a_few_inputs_is_found_with_a_front_and_error_bars(tmp_path):
    X, y = two_inputs_matter()
    y += 0.1 * np.random.default_rng(1).normal(size=500)
    model = RBFRegressor(n_generations=0, random_state=0).fit(X[:100], y[:100])
    assert model.score(X[100:], y[100:]) > 0.98
    assert model.feature_importances_[[7, 200]].sum() > 0.98
    assert model.tradeoff_["size"][0] == 1
    model.save(tmp_path / "model")
    low, high = rbfga.load(tmp_path / "model").predict_interval(X[100:])
    assert 0.8 < np.mean((low < y[100:]) & (y[100:] < high)) < 0.995


def test_a_function_of_all_inputs_is_fitted_better_than_by_ridge(rng):
    hidden = rng.normal(size=(500, 4))
    X = hidden @ rng.normal(size=(4, 400)) + 3 * rng.normal(size=(500, 400))
    y = hidden[:, 0] + np.abs(hidden[:, 1])
    models = RBFRegressor(n_generations=0, random_state=0), RidgeCV(np.logspace(0, 5))
    ours, ridge = (model.fit(X[:120], y[:120]).score(X[120:], y[120:]) for model in models)
    assert ours > ridge + 0.03


def test_noise_is_not_fitted(rng):
    X, y = rng.normal(size=(600, 600)), rng.normal(size=600)
    model = RBFRegressor(n_generations=0, random_state=0).fit(X[:80], y[:80])
    assert model.score(X[80:], y[80:]) > -0.15


@pytest.mark.parametrize(
    "settings",
    [
        {"n_units": 3},
        {"n_units": (70, 80)},
        {"loss": "poisson"},
        {"loss": "huber"},
        {"n_islands": 2},
    ],
    ids=str,
)
def test_the_settings_hold(settings):
    X, y = two_inputs_matter()
    y -= y.min()
    model = RBFRegressor(n_generations=1, random_state=0, **settings).fit(X[:80], y[:80])
    assert model.score(X[80:], y[80:]) > 0.8
    bounds = np.atleast_1d(settings.get("n_units", (1, 2560)))
    assert bounds[0] <= model.tradeoff_["size"].min() <= model.tradeoff_["size"].max() <= bounds[-1]


def test_a_run_resumes_and_a_model_starts_another(tmp_path):
    X, y = two_inputs_matter(120)
    whole = RBFRegressor(n_generations=2, random_state=0).fit(X[:60], y[:60])
    for n_generations in 0, 2:
        model = RBFRegressor(n_generations=n_generations, random_state=0)
        model.fit(X[:60], y[:60], checkpoint=tmp_path / "run")
    np.testing.assert_array_equal(model.predict(X), whole.predict(X))
    model.set_params(warm_start=True, n_generations=0).fit(X[60:], y[60:])
    assert model.score(X[:60], y[:60]) > 0.9


def test_classes_are_told_apart_by_a_few_inputs():
    X, y = two_inputs_matter()
    model = RBFClassifier(n_generations=0, random_state=0).fit(X[:150], y[:150] > 1)
    assert model.score(X[150:], y[150:] > 1) > 0.88


def test_round_units_are_pruned_without_solving(rng):
    X = rng.normal(size=(12, 1100))
    settings = {"n_units": (1, 4), "norm": "euclidean", "population_size": 2, "n_generations": 1}
    model = RBFRegressor(random_state=0, **settings).fit(X, X[:, :200].sum(axis=1))
    assert (model.norm_, np.isfinite(model.predict(X)).all()) == ("euclidean", True)


def test_more_features_than_rows_give_the_same_ridge_solution(rng):
    x, weights = rng.normal(size=(50, 300)), rng.uniform(0.5, 2, 50)
    x[25:] = x[:25]  # Twins with other targets leave an error that is more than rounding.
    y = x[:, :40].reshape(50, 2, -1).sum(axis=2) + rng.normal(size=(50, 2))
    tiles = tiled(Batch(x, y, weights), np.float64)
    network = round_units(0, x[:5], 20.0, 2)
    ours, estimate = solve_by_gcv(network, tiles)
    usual, expected = NormalEquations.of(network, tiles).solve(
        weights.sum() ** 2 / (weights @ weights)
    )
    np.testing.assert_allclose(ours.linear, usual.linear, atol=1e-6)
    assert estimate == pytest.approx(expected, rel=1e-5)


def test_the_discriminant_is_scikit_learns(rng):
    y = rng.integers(4, size=4000)
    x = (rng.normal(size=(4, 3))[y] + rng.normal(size=(4000, 3))) @ np.tri(3)
    tiles = tiled(Batch(x, np.eye(4)[y], np.ones(4000)), np.float64)
    network = NormalEquations.of(round_units(0, x[:1], 1e12, 4), tiles).discriminant(0)
    expected = LinearDiscriminantAnalysis(solver="lsqr").fit(x, y).predict_proba(x)
    np.testing.assert_allclose(softmax(network.predict(x), axis=1), expected, atol=0.02)


def test_hundreds_of_classes_with_few_rows_each(rng):
    y = np.concatenate((np.arange(600) % 200, [200], np.arange(400) % 200))
    X = rng.normal(size=(201, 12))[y] + 0.4 * rng.normal(size=(1001, 12))
    model = RBFClassifier(n_generations=0, population_size=2, random_state=0).fit(X[:601], y[:601])
    assert model.score(X[601:], y[601:]) > 0.93


def test_thousands_of_columns_with_empty_cells_give_few_notes(rng):
    X = rng.normal(size=(30, 400))
    X[rng.integers(30, size=400), np.arange(400)] = np.nan
    model = RBFRegressor(1, method="three_step")
    for call in (lambda: model.fit(X, rng.random(30)), lambda: model.predict(X)):
        with pytest.warns(UserWarning, match="training median") as notes:
            call()
        assert len(notes) == 21
        assert re.search(r"likewise for \d+ more columns", str(notes[-1].message))


def test_one_far_cell_among_thousands_costs_no_row(rng):
    X = rng.normal(size=(40, 300))
    X[3, 5] = 200
    assert wild_inputs(X[:, :10], np.arange(40.0)[:, None] % 7)
    assert not wild_inputs(X, np.arange(40.0)[:, None] % 7)


def test_replicates_are_merged_however_many(rng):
    rows = Batch(rng.random((10, 300)), rng.random(10), np.ones(10)).part(np.arange(60) % 10)
    assert merged(rows).weights.tolist() == [6] * 10


def test_the_only_row_of_a_class_is_never_held_out():
    classes = np.append(np.arange(40) % 3, [3, 4])
    folds = split(Batch(classes[:, None], np.eye(5)[classes], np.ones(42)), stratify=True)
    assert sorted(np.concatenate([fold.held_out.x[:, 0] for fold in folds])) == sorted(classes[:40])
    assert all({3, 4} <= set(fold.training.x[:, 0]) for fold in folds)


def test_a_wide_network_is_drawn_and_edited_without_its_matrices(rng, monkeypatch):
    X = rng.normal(size=(12, 3000))
    model = RBFRegressor(2, method="three_step", norm="diagonal").fit(X, X[:, 0])
    monkeypatch.setattr("rbfga._utils.memory.free_memory", lambda: 10**8)
    with pytest.raises(ValueError, match="precisions needs"):
        _ = model.precisions_
    assert len(plots.units(model, X, inputs=(7, 2)).lines) == 3
    before = model.predict(X)
    model.intercept_ = model.intercept_ + 1
    np.testing.assert_allclose(model.predict(X), before + 1)
