import numpy as np
import pytest
from sklearn.datasets import load_diabetes, load_iris, make_regression
from sklearn.linear_model import RidgeCV
from sklearn.metrics import log_loss

from rbfga import RBFClassifier, RBFRegressor
from tests import reference
from tests.reference import NORMS
from tests.samples import CODEBOOK_METHODS, NETWORK_METHODS, quick, wave

every_method = pytest.mark.parametrize("method", NETWORK_METHODS)
CENTRES = np.array([[-1.5, -1], [1.5, -1], [0, 1.5]])


def three_bumps(n_rows=600, noise=0.0):
    rng = np.random.default_rng(1)
    X = rng.uniform(-3, 3, (n_rows, 2))
    y = np.exp(-reference.squared_distances(X, CENTRES)) @ [1.5, -2.5, 1]
    return X, y + noise * rng.normal(size=n_rows)


@every_method
@pytest.mark.parametrize("norm", NORMS)
def test_the_fitted_arrays_are_the_model(method, norm, rng):
    X, y = wave()
    X, y, weights = X * [100, 0.01] + 7, np.column_stack((y, 50 * y**2 + 9)), rng.random(150)
    model = quick(RBFRegressor, method, 6, norm=norm).fit(X, y, weights)
    np.testing.assert_allclose(model.predict(X), reference.predict(model, X), rtol=1e-8, atol=1e-9)
    shapes = [
        getattr(model, name).shape
        for name in ("centers_", "widths_", "precisions_", "weights_", "intercept_", "linear_coef_")
    ]
    assert shapes == [(6, 2), (6,), (6, 2, 2), (6, 2), (2,), (2, 2)]
    assert (model.n_units_, model.norm_) == (6, norm)
    assert (model.widths_ > 0).all()
    assert model.precisions_[:, 0, 1].any() == (norm == "full")
    if method != "hybrid":
        sse = weights @ np.square(model.predict(X) - y).sum(axis=1)
        assert model.history_["best_error"][-1] == pytest.approx(sse, rel=1e-3)
    if method == "genetic":
        assert not model.linear_coef_.any()
        np.testing.assert_allclose(model.intercept_, np.average(y, axis=0, weights=weights))


@pytest.mark.parametrize("standardize", [False, True])
def test_what_euclidean_is_round_in(standardize):
    X, y = wave()
    X = X * [1, 10]
    model = quick(RBFRegressor, "genetic", norm="euclidean", standardize=standardize).fit(X, y)
    np.testing.assert_allclose(
        model.precisions_[0], np.diag(1 / X.var(axis=0)) if standardize else np.eye(2)
    )


@pytest.mark.parametrize("canonical", [False, True])
@pytest.mark.parametrize("size", [2, (1, 6)])
def test_the_published_ga_usually_recovers_a_known_network(size, canonical):
    # Two bumps: of three, most runs find only two.
    X, centres = np.random.default_rng(1).uniform(-3, 3, (200, 2)), np.array([[-1.5, -1], [1.5, 1]])
    y = np.exp(-reference.squared_distances(X, centres)) @ [2, -2]
    settings = {"norm": "euclidean", "method": "genetic", "canonical": canonical}

    def recovers(seed):
        model = RBFRegressor(size, n_generations=300, random_state=seed, **settings).fit(X, y)
        misses = reference.squared_distances(centres, model.centers_).min(axis=1)
        return model.score(X, y) > 0.98 and model.n_units_ <= 4 and misses.max() < 0.05

    assert sum(map(recovers, range(10))) >= 7


def test_the_hybrid_finds_a_small_accurate_network():
    X, y = three_bumps(noise=0.05)
    model = RBFRegressor(random_state=0).fit(X, y)
    assert model.score(*three_bumps(2000)) > 0.997
    assert model.n_units_ <= 8
    for size in model.tradeoff_["size"]:
        assert model.with_size(size).n_units_ == size
    smallest, largest = (model.with_size(size) for size in model.tradeoff_["size"][[0, -1]])
    assert not np.array_equal(smallest.predict(X), largest.predict(X))


@pytest.mark.parametrize("quantizer", CODEBOOK_METHODS)
def test_three_steps_with_each_quantizer(quantizer):
    model = RBFRegressor(method="three_step", quantizer=quantizer, random_state=0).fit(*wave(300))
    assert model.score(*wave(seed=1)) > 0.99


@pytest.mark.parametrize("method", ["three_step", "gradient"])
def test_the_classical_methods_choose_a_size(method):
    model = RBFRegressor((2, 24), method=method, random_state=0).fit(*three_bumps())
    assert model.tradeoff_["size"].tolist() == [2, 3, 4, 6, 8, 12, 16, 24]
    assert model.score(*three_bumps(2000)) > 0.9


def test_noise_and_wide_tables_are_not_overfitted(rng):
    X, y = load_diabetes(return_X_y=True)
    ridge = RidgeCV().fit(X[:300], y[:300]).score(X[300:], y[300:])
    assert RBFRegressor(random_state=0).fit(X[:300], y[:300]).score(X[300:], y[300:]) > ridge - 0.04
    noise = rng.normal(size=(600, 9))
    assert (
        RBFRegressor(random_state=0)
        .fit(noise[:100, 1:], noise[:100, 0])
        .score(noise[100:, 1:], noise[100:, 0])
        > -0.2
    )
    X, y = make_regression(260, 80, n_informative=4, noise=5, random_state=0)
    assert (
        RBFRegressor(random_state=0, n_generations=1).fit(X[:60], y[:60]).score(X[60:], y[60:])
        > 0.95
    )


@every_method
@pytest.mark.parametrize(("scale", "offset"), [([1e5, 1e-7], [1.7e9, 1e-6]), (1e-30, 0), (1e30, 0)])
def test_scale_does_not_matter(method, scale, offset):
    X, y = wave()
    expected = quick(RBFRegressor, method).fit(X, y).score(X, y)
    X, y = X * scale + offset, y * np.max(scale)
    assert quick(RBFRegressor, method).fit(X, y).score(X, y) == pytest.approx(expected, abs=0.02)


@every_method
def test_degenerate_columns_and_targets(method):
    X, y = wave()
    X = np.column_stack((X, np.full(150, 1.7e9 + 0.1), X[:, 0], X.sum(axis=1)))
    assert quick(RBFRegressor, method, 8).fit(X, y).score(X, y) > 0.3
    np.testing.assert_allclose(
        quick(RBFRegressor, method).fit(X, np.full(150, 0.1)).predict(X + 1), 0.1
    )


@every_method
@pytest.mark.parametrize(
    ("shape", "size"),
    [((5, 2), 9), ((6, 40), "auto"), ((30, 1), 1), ((1, 1), "auto"), ((2, 3), (1, 3))],
)
def test_odd_sizes_give_a_valid_fit(method, shape, size, rng):
    X, y = rng.normal(size=shape), rng.normal(size=shape[0])
    model = quick(RBFRegressor, method, size, population_size=2).fit(X, y)
    assert np.isfinite(model.predict(X)).all()
    assert model.predict(X).shape == y.shape
    assert not isinstance(size, int) or model.n_units_ == size


@every_method
def test_rows_without_weight_do_not_count(method):
    X, y = wave(300)
    spoilt, weights = np.where(np.arange(300) % 2, 50, y), np.arange(300) % 2 == 0
    expected = quick(RBFRegressor, method).fit(X[::2], y[::2])
    assert np.array_equal(
        quick(RBFRegressor, method).fit(X, spoilt, weights).predict(X), expected.predict(X)
    )
    model = quick(RBFRegressor, method, 8).fit(X, spoilt, np.where(weights, 1e8, 1e-8))
    assert model.score(X, y) > 0.4


def test_writing_a_fitted_array_changes_the_model(rng):
    X, y = wave()
    model, factors = quick(RBFRegressor, "genetic").fit(X, y), rng.normal(size=(4, 2, 2))
    model.precisions_, model.weights_ = factors.mT @ factors, np.ones((4, 1))
    np.testing.assert_allclose(model.precisions_, factors.mT @ factors)
    np.testing.assert_allclose(model.predict(X), reference.predict(model, X)[:, 0])
    with pytest.raises(ValueError, match="read-only"):
        model.widths_[0] = 1
    with pytest.raises(ValueError, match="semi-definite"):
        model.precisions_ = np.tile([[1, 2], [2, 1]], (4, 1, 1))


def test_the_jacobian_is_in_the_users_units():
    X, y = wave()
    model = quick(RBFRegressor, size=8).fit(X * 10, y * 3)
    assert (
        np.abs(model.jacobian(X * 10)[:, 0, 0] - 0.3 * np.cos(X[:, 0]) * np.cos(X[:, 1])).mean()
        < 0.03
    )


@every_method
def test_classes_of_any_kind(method):
    X, y = load_iris(return_X_y=True)
    labels = np.array(["a", "b", "c"], object)[y]
    labels[0] = "alone"
    model = RBFClassifier(method=method, random_state=0).fit(X, labels)
    assert model.classes_.tolist() == ["a", "alone", "b", "c"]
    assert model.score(X, labels) > 0.9
    probabilities = model.predict_proba(np.vstack((X, [[1e12, -1e12, 0, 0]])))
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)
    assert np.array_equal(model.classes_[probabilities[:-1].argmax(axis=1)], model.predict(X))


@every_method
def test_probabilities_are_calibrated(method, rng):
    X = rng.uniform(-2, 2, (6000, 2))
    truth = 1 / (1 + np.exp(-3 * np.sin(X[:, 0]) * np.cos(X[:, 1])))
    y = rng.random(6000) < truth
    model = RBFClassifier(method=method, random_state=0).fit(X[:1000], y[:1000])
    assert (
        log_loss(y[1000:], model.predict_proba(X[1000:])) < log_loss(y[1000:], truth[1000:]) + 0.06
    )


def test_class_weights_shift_the_odds(rng):
    X, y = rng.normal(size=(500, 2)), np.arange(500) % 5 == 0
    for class_weight, share in [(None, 0.2), ("balanced", 0.5), ({True: 16}, 0.8)]:
        model = quick(RBFClassifier, class_weight=class_weight).fit(X, y)
        assert model.predict_proba(X)[:, 1].mean() == pytest.approx(share, abs=0.06)
