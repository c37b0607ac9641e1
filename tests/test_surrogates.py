"""What the default regressor makes of exact samples, and the smaller networks that it offers."""

import itertools

import numpy as np
import pytest
from scipy.interpolate import CubicSpline
from sklearn.datasets import load_digits, make_friedman1
from sklearn.metrics import log_loss

import rbfga
from rbfga import RBFClassifier, RBFRegressor
from rbfga.data.rows import Batch
from rbfga.evolution.clock import Clock
from rbfga.network.algorithms.hybrid.averaging import _hedged
from rbfga.network.algorithms.hybrid.grouped.likelihood import Block, Likelihood
from rbfga.network.algorithms.hybrid.grouped.structure import Structure
from rbfga.network.architecture import size_ladder
from rbfga.network.model import Network
from rbfga.network.newton import minimise
from tests import reference
from tests.samples import wave


def fit(X, y, **settings):
    return RBFRegressor(random_state=0, **settings).fit(X, y)


def relative_error(model, X, y):
    return np.sqrt(np.square(model.predict(X) - y).mean()) / y.std()


def test_a_sum_of_parts_is_learnt_from_few_rows():
    model = fit(*make_friedman1(100, random_state=0))
    assert relative_error(model, *make_friedman1(1000, random_state=1)) < 1e-3
    assert model.feature_importances_[5:].sum() < 1e-6


def test_tame_weights_keep_the_formula_true(rng):
    X = rng.uniform(-1, 1, (1030, 3))
    y = X[:, 0] ** 4 + X[:, 1] * X[:, 2]  # A polynomial calls for ever wider, stronger units.
    model = fit(X[:30], y[:30])
    assert relative_error(model, X, y) < 0.01
    assert np.abs(reference.predict(model, X)[:, 0] - model.predict(X)).max() < 1e-6 * y.std()


@pytest.mark.parametrize("n_rows", [7, 12, 25])
@pytest.mark.parametrize(
    ("curve", "spacing", "low", "high"),
    [(np.sin, np.linspace, 0, 6), (np.exp, np.linspace, 0, 4), (np.log, np.geomspace, 1, 100)],
)
def test_few_points_of_a_curve_do_as_well_as_a_spline(curve, spacing, low, high, n_rows):
    x, new = spacing(low, high, n_rows), np.linspace(low, high, 500)
    spline = np.sqrt(np.square(CubicSpline(x, curve(x))(new) - curve(new)).mean())
    error = relative_error(fit(x[:, None], curve(x)), new[:, None], curve(new))
    assert error * curve(new).std() < 2 * spline


def test_noisy_points_of_a_line_are_not_interpolated(rng):
    x, errors = np.linspace(0, 1, 20), []
    for noise in 0.1 * rng.normal(size=(5, 20)):
        errors.append(np.square(fit(x[:, None], x + noise).predict(x[:, None]) - x).mean())
    assert np.mean(errors) < 0.1**2 / 3


@pytest.mark.parametrize("n_rows", [10, 25])
def test_noise_on_close_points_makes_no_wild_curve(n_rows):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=n_rows + 300)
        y = x + 0.5 * rng.normal(size=len(x))
        assert np.abs(fit(x[:n_rows, None], y[:n_rows]).predict(x[:, None]) - x).max() < 6


def test_a_fast_wave_is_not_taken_for_noise(rng):
    X = rng.random((1720, 1))
    y = np.sin(2 * np.pi * 60 * X[:, 0])
    assert fit(X[:720], y[:720]).score(X[720:], y[720:]) > 0.9999


def test_a_known_network_is_recovered(rng):
    X, factors = rng.uniform(-2, 2, (1400, 3)), rng.normal(size=(4, 3, 3))
    precisions = factors @ factors.mT / 3 + 0.3 * np.eye(3)
    truth = Network.of(X[:4] * 0.7, np.ones(4), [[1], [-2], [1.5], [-1]], precisions)
    y = truth.predict(X)[:, 0]
    model = fit(X[:400], y[:400])
    assert model.n_units_ in (4, 5)
    assert relative_error(model, X[400:], y[400:]) < 1e-4


def test_a_fixed_size_is_refined_by_second_order_steps():
    assert relative_error(fit(*wave(600), n_units=8), *wave(seed=1)) < 2e-3


def test_the_front_has_every_rung_and_tells_their_errors(tmp_path):
    X, y = make_friedman1(2300, 5, noise=0.1, random_state=0)
    fit(X[:300], y[:300]).save(tmp_path / "model")
    model = rbfga.load(tmp_path / "model")
    sizes, errors = model.tradeoff_["size"], model.tradeoff_["error"]
    assert set(size_ladder((1, model.n_units_))) <= set(sizes)
    assert (np.diff(errors) <= 0).all()
    for size, error in zip(sizes, errors, strict=True):
        smaller = model.with_size(size)
        assert smaller.n_units_ == size
        actual = np.sqrt(np.square(smaller.predict(X[300:]) - y[300:]).mean())
        assert 0.5 < actual / np.sqrt(error / 300) < 2
    assert relative_error(model.with_size(8), X[300:], y[300:]) < 0.05


def test_a_classifier_has_a_front_too():
    X, y = load_digits(n_class=5, return_X_y=True)
    model = RBFClassifier((1, 12), n_generations=1, random_state=0).fit(X[::2], y[::2])
    assert set(size_ladder((1, model.n_units_))) <= set(model.tradeoff_["size"])
    assert log_loss(y[1::2], model.with_size(1).predict_proba(X[1::2])) < 0.3


def test_a_price_for_each_unit_chooses_from_the_front():
    X, y = wave(200)
    model = fit(X, y, length_penalty=0.01)
    costs = model.tradeoff_["error"] + 0.01 * model.tradeoff_["size"]
    assert model.n_units_ == model.tradeoff_["size"][costs.argmin()] < 12


def test_a_large_network_can_start_a_fit_on_other_rows():
    model = fit(*wave(200), warm_start=True)
    assert model.n_units_ > 32  # More than any species but the grouped one holds.
    assert relative_error(model.fit(*wave(150, seed=2)), *wave(seed=1)) < 1e-3


def surface(X):
    return np.sin(3 * X[:, 0]) * np.cos(2 * X[:, 1]) + X[:, 0] * X[:, 1]


@pytest.fixture
def samples(rng):
    X, new = rng.random((40, 2)), rng.random((400, 2))
    return X, surface(X), new, surface(new)


def test_twins_on_a_grid_do_not_vouch_for_a_wild_network(rng):
    grid = np.array(list(itertools.product(np.linspace(0, 1, 5), repeat=3)))
    new = rng.random((400, 3))
    assert relative_error(fit(grid, surface(grid)), new, surface(new)) < 0.01


def test_repeated_rows_do_no_harm(samples):
    X, y, *new = samples
    once, thrice = (fit(X[:20].repeat(count, axis=0), y[:20].repeat(count)) for count in (1, 3))
    assert relative_error(thrice, *new) < 2 * relative_error(once, *new)


def test_a_noisy_target_does_not_spoil_an_exact_one(samples, rng):
    X, y, new, expected = samples
    model = fit(X, np.column_stack((y, X[:, 0] + 0.3 * rng.normal(size=40))))
    assert np.abs(model.predict(new)[:, 0] - expected).mean() < 1e-3


def test_a_fixed_size_learns_from_a_larger_network_if_rows_are_few(samples):
    X, y, *new = samples
    assert relative_error(fit(X, y, n_units=8), *new) < 0.005


def test_neither_a_heavy_row_nor_unscaled_inputs_spoil_a_fit(samples):
    X, y, new, expected = samples
    pinned = RBFRegressor(random_state=0).fit(X, y, np.append(1e6, np.ones(39)))
    assert relative_error(pinned, new, expected) < 1e-3
    assert relative_error(fit(X * [1, 300], y, standardize=False), new * [1, 300], expected) < 1e-3


@pytest.mark.parametrize("is_long_tailed", [False, True])
def test_the_linear_term_keeps_its_variance_only_beside_a_long_tail(is_long_tailed, rng):
    x = rng.uniform(-1.7, 1.7, (80, 2))
    x[0, 0] = 6 if is_long_tailed else 1
    rows = Batch(x, np.cos(2 * x[:, 1:]) + 0.05 * rng.normal(size=(80, 1)), np.ones(80))
    start = Likelihood(Structure(np.array([[0.1, 1, 1]]), 0.1, 0.01), [Block.of(rows)], False)
    linear = minimise(start, 30, 0.01, Clock()).structure.linear
    assert linear > 1 if is_long_tailed else linear < 0.05


def test_an_average_is_hedged_only_if_few_rows_favour_one_network(rng):
    misses = 0.1 * rng.normal(size=(400, 3)) * [1, 1, 50]
    misses[0, :2] = 8, 16
    assert _hedged(np.array([1.0, 0, 0]), misses)[1:] == pytest.approx([0.3, 0], abs=0.05)
    misses = rng.normal(size=(400, 3)) * [1, 2, 50]
    assert _hedged(np.array([1.0, 0, 0]), misses).tolist() == [1, 0, 0]
