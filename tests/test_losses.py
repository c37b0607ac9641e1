"""Huber's and Poisson's losses."""

import numpy as np
import pytest
from sklearn.metrics import mean_poisson_deviance, root_mean_squared_error

import rbfga
from rbfga import RBFRegressor
from tests.samples import quick, wave

NEW, TRUTH = wave(500, seed=1)


def spoilt(rng, y, size):
    wild = y + 0.05 * rng.normal(size=y.shape)
    clean, chosen = wild.copy(), rng.random(y.shape) < 0.03
    wild[chosen] += size * rng.uniform(1, 3, chosen.sum())
    return clean, wild


def error(model, X, y):
    return root_mean_squared_error(TRUTH, model.fit(X, y).predict(NEW).reshape(500, -1)[:, 0])


@pytest.mark.parametrize(("method", "size"), [("hybrid", 3), ("hybrid", 1e7), ("three_step", 3)])
def test_huber_withstands_wild_targets(method, size, rng):
    X, y = wave(250)
    clean, wild = spoilt(rng, y, size)
    model = RBFRegressor(method=method, n_generations=1, random_state=0)
    usual = error(model, X, clean)
    assert error(model, X, wild) > 2 * usual
    assert error(model.set_params(loss="huber"), X, wild) < 1.5 * usual


def test_huber_keeps_the_good_targets_of_a_row(rng):
    X, y = wave(250)
    clean, wild = spoilt(rng, np.column_stack((y, X[:, 0] ** 2, X.prod(axis=1))), 5)
    model = RBFRegressor(n_generations=0, random_state=0)
    assert error(model, X, clean) > error(model.set_params(loss="huber"), X, wild) / 1.6


def test_huber_takes_a_target_that_is_nearly_always_the_same():
    X, _ = wave(100)
    y = 1.0 * (X[:, 0] > 1.8)
    assert RBFRegressor(loss="huber", n_generations=0, random_state=0).fit(X, y).score(X, y) > 0.5


def test_huber_finds_wild_targets_among_zeros(rng):
    X, _ = wave(300)
    y = 12 * np.maximum(X[:, 0] - 1.7, 0)
    y[:9] += 13 * rng.choice([-1, 1], 9)
    model = RBFRegressor(loss="huber", n_generations=0, random_state=0).fit(X, y)
    assert model.score(NEW, 12 * np.maximum(NEW[:, 0] - 1.7, 0)) > 0.95


@pytest.fixture(scope="module")
def counts():
    X, y = wave(400)
    y = np.random.default_rng(0).poisson(3 * np.exp(3 * y))
    return X, y, RBFRegressor(loss="poisson", n_generations=1, random_state=0).fit(X, y)


def test_poisson_learns_the_mean_of_counts(counts):
    X, y, model = counts
    means = 3 * np.exp(3 * TRUTH)
    assert mean_poisson_deviance(means, model.predict(NEW)) < 0.15
    assert model.predict(X).mean() == pytest.approx(y.mean(), rel=0.03)
    assert model.tradeoff_["error"].min() / len(X) == pytest.approx(1.1, abs=0.2)
    assert model.predict(100 * NEW).min() >= 0

    _, std = model.predict(NEW, return_std=True)
    assert np.median(std / np.sqrt(means)) == pytest.approx(1, abs=0.2)
    new, (low, high) = np.random.default_rng(1).poisson(means), model.predict_interval(NEW)
    assert low.min() == 0
    assert np.isfinite(model.predict_interval(1e9 * NEW)).all()
    far, std = model.predict(30 * NEW[np.abs(NEW).max(axis=1) > 1], return_std=True)
    assert (std > far).all()
    assert np.mean((low <= new) & (new <= high)) == pytest.approx(0.9, abs=0.05)


def test_poisson_predicts_the_exponential_of_the_network(counts, tmp_path):
    counts[2].save(tmp_path / "m")
    model = rbfga.load(tmp_path / "m").set_params(loss="squared_error")
    assert model.link_ == "log"
    np.testing.assert_allclose(np.log(model.predict(NEW)), model.network_.predict(NEW)[:, 0])
    slopes = (model.predict(NEW + np.array([1e-6, 0])) - model.predict(NEW)) / 1e-6
    np.testing.assert_allclose(model.jacobian(NEW)[:, 0, 0], slopes, atol=2e-3)


@pytest.mark.parametrize("method", ["hybrid", "gradient"])
def test_poisson_takes_targets_in_any_units(method):
    X, y = wave()
    Y = np.exp(y)[:, None] * [1e-9, 1e9, 0]
    predicted = quick(RBFRegressor, method, 8, loss="poisson").fit(X, Y).predict(X)
    assert np.median(np.abs(predicted[:, :2] / Y[:, :2] - 1)) < 0.03
    assert predicted[:, 2].max() < 1e-90


def test_what_a_loss_cannot_do_is_refused(tmp_path):
    X, y = wave()
    for settings, targets, cause in [
        ({"loss": "poisson"}, y, "targets of 0 or more"),
        ({"loss": "poisson", "method": "genetic"}, y + 1, "works with method="),
        ({"loss": "mae"}, y, "loss must be one of"),
    ]:
        with pytest.raises(ValueError, match=cause):
            RBFRegressor(**settings).fit(X, targets)
    model = quick(RBFRegressor, "gradient").fit(X, y + 1, checkpoint=tmp_path / "run")
    with pytest.raises(ValueError, match="made with loss='squared_error'"):
        model.set_params(loss="poisson").fit(X, y + 1, checkpoint=tmp_path / "run")
    with pytest.raises(ValueError, match="warm_start cannot change"):
        model.set_params(warm_start=True).fit(X, y + 1)
