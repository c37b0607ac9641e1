"""A unit of measure, a rounding error or a fill value must not change a network."""

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.metrics import r2_score

import rbfga
from rbfga import RBFClassifier, RBFRegressor, VectorQuantizer
from rbfga.data.cells import DataWarning
from tests.samples import NETWORK_METHODS, quick, wave

every_method = pytest.mark.parametrize("method", NETWORK_METHODS)
X_NEW, Y_NEW = wave(200, seed=1)


@pytest.mark.parametrize("method", ["hybrid", "three_step", "gradient"])
@pytest.mark.parametrize(("scale", "offset"), [([1000, 1], 0), ([3000, 1e-3], [1e5, 0.01])])
def test_each_target_is_fitted_as_if_all_had_one_scale(method, scale, offset):
    X = wave(300)[0]
    Y = np.column_stack((np.sin(X[:, 0]), np.cos(2 * X[:, 1])))
    plain, scaled = (quick(RBFRegressor, method, 24).fit(X, y) for y in (Y, Y * scale + offset))
    np.testing.assert_allclose((scaled.predict(X) - offset) / scale, plain.predict(X), atol=0.02)
    assert r2_score(Y * scale + offset, scaled.predict(X), multioutput="raw_values").min() > 0.95


def test_the_published_ga_keeps_the_plain_sse():
    X, y = wave()
    history = quick(RBFRegressor, "genetic").fit(X, np.column_stack((1000 * y, y**2))).history_
    assert np.array_equal(history["best_score"], history["best_error"])


def test_a_constant_target_beside_another_comes_back_exactly():
    X, y = wave()
    rounded = np.where(y > 0, 0.3, 0.1 + 0.2)
    model = quick(RBFRegressor, size=8).fit(X, np.column_stack((y, rounded)))
    np.testing.assert_allclose(model.predict(3 * X)[:, 1], 0.3, rtol=1e-15)


@every_method
@pytest.mark.parametrize("value", [0.3, -7e5 / 3, 1e-9 / 3])
def test_a_column_that_varies_by_rounding_is_constant(method, value):
    X, y = wave()
    wobbly = np.column_stack((X, np.where(np.arange(150) % 3, value, np.nextafter(value, 1))))
    expected = quick(RBFRegressor, method).fit(np.column_stack((X, np.full(150, value))), y)
    model = quick(RBFRegressor, method).fit(wobbly, y)
    assert model.score(wobbly.astype("f4"), y) == pytest.approx(expected.score(wobbly, y), abs=0.02)


@every_method
@pytest.mark.parametrize("wild", [-9999, 99999, 9.96921e36, -32768, 1234.5])
@pytest.mark.parametrize("count", [1, 4])
def test_a_few_wild_inputs_are_as_if_their_rows_were_not_there(method, wild, count):
    X, y = wave(400)
    expected = quick(RBFRegressor, method).fit(X[count:], y[count:])
    X[:count, 1] = wild
    with pytest.warns(DataWarning, match="left out"):
        model = quick(RBFRegressor, method).fit(X, y)
    assert np.array_equal(model.predict(X_NEW), expected.predict(X_NEW))


@pytest.mark.parametrize("kind", [RBFRegressor, RBFClassifier])
def test_many_fill_values_are_empty_cells_also_in_new_rows(kind):
    X, y = wave(400)
    y, is_missing = y > 0, np.arange(400)[:, None] % [1000, 5] == [-1, 0]
    expected = quick(kind).fit(np.where(is_missing, np.nan, X), y)
    filled = np.where(is_missing, -999.9, X)
    with pytest.warns(DataWarning, match="80 cells of -999.9"):
        predicted = quick(kind).fit(filled, y).predict(filled)
    assert np.array_equal(predicted, expected.predict(np.where(is_missing, np.nan, X)))


def test_a_fill_value_as_target_leaves_its_row_out():
    X, y = wave(400)
    expected = quick(RBFRegressor).fit(X[30:], y[30:])
    y[:30] = -9999
    with pytest.warns(DataWarning, match="left out 30 rows"):
        assert np.array_equal(quick(RBFRegressor).fit(X, y).predict(X), expected.predict(X))


@pytest.mark.filterwarnings("error")
def test_far_rows_that_matter_are_kept(rng):
    X = rng.normal(size=(400, 2))
    X[:3, 0] = 500, 520, 540
    assert (
        RBFRegressor(random_state=0, n_generations=1).fit(X, 3 * X[:, 0]).score(X, 3 * X[:, 0])
        > 0.99
    )
    assert quick(RBFClassifier).fit(X, X[:, 0] > 100).predict(X[:4]).tolist() == [True] * 3 + [
        False
    ]
    prices = rng.choice([199, 499, 799, 999], size=(400, 1))
    assert quick(RBFRegressor).fit(prices, prices[:, 0]).score(prices, prices[:, 0]) > 0.99


@pytest.mark.parametrize(
    "codes", [[-32767], [-9999, -8888], [9998, 9999], [1e10], [-999, 999], [4321.5]]
)
def test_any_fill_values_are_found(codes):
    X, y = wave(400)
    filled, holed = X.copy(), X.copy()
    filled[:12, 0], holed[:12, 0] = np.resize(codes, 12), np.nan
    with pytest.warns(DataWarning, match="12 cells"):
        model = quick(RBFRegressor).fit(filled, y)
    assert np.array_equal(model.predict(X_NEW), quick(RBFRegressor).fit(holed, y).predict(X_NEW))


def test_two_fill_values_in_a_target():
    X, y = wave(400)
    y[:2] = -999, -9999
    with pytest.warns(DataWarning, match="-9999 or -999"):
        assert quick(RBFRegressor, size=8).fit(X, y).score(X_NEW, Y_NEW) > 0.99


@pytest.mark.filterwarnings("error")
def test_a_real_999_and_rows_that_share_a_rare_class_are_kept(rng):
    tiers = rng.integers(3, size=(300, 1))
    prices = np.array([9, 49, 999])[tiers[:, 0]]
    assert quick(RBFRegressor).fit(tiers, prices).score(tiers, prices) > 0.99
    amounts, is_fraud = rng.uniform(1, 100, (1000, 1)), rng.random(1000) < 0.08
    amounts[:8, 0], is_fraud[:8] = rng.uniform(5000, 9000, 8), True
    assert quick(RBFClassifier).fit(amounts, is_fraud).predict([[7000]])


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_rounding_about_zero_or_one_is_constant_too(dtype, rng):
    X, y = wave(300)
    a, b = rng.uniform(1, 90, (2, 300)).round(2).astype(dtype)
    balance, whole = (a + b).round(2) - a - b, a / (a + b) + b / (a + b)
    assert np.ptp(balance) > 0 < np.ptp(whole)
    model = quick(RBFRegressor, size=8).fit(np.column_stack((X, balance, whole)), y)
    assert model.score(np.column_stack((X_NEW, [[0.01, 1.001]] * 200)), Y_NEW) > 0.99


def test_a_mask_is_honoured_or_refused():
    X, y = wave()
    hidden = np.arange(150)[:, None] % [9, 1000] == [0, -1]
    masked, holed = np.ma.array(np.where(hidden, 5, X), mask=hidden), np.where(hidden, np.nan, X)
    expected = quick(RBFRegressor).fit(holed, y).predict(holed)
    assert np.array_equal(quick(RBFRegressor).fit(masked, y).predict(masked), expected)
    for model, arguments in [
        (RBFRegressor(), (X, masked[:, 0])),
        (RBFRegressor(), (X, y, np.ma.array(np.ones(150), mask=hidden[:, 0]))),
        (RBFClassifier(), (X, np.ma.array(y > 0, mask=hidden[:, 0]))),
        (RBFClassifier(), (X, np.ma.array(np.where(y > 0, "a", "b"), mask=hidden[:, 0]))),
        (VectorQuantizer(), (masked,)),
    ]:
        with pytest.raises(ValueError, match="NaN"):
            model.fit(*arguments)


@pytest.mark.parametrize("kind", [RBFRegressor, RBFClassifier])
def test_feature_selectors_keep_the_column_that_matters(kind, rng):
    X = rng.normal(size=(200, 5)) * [1, 1, 1000, 1, 0.001]
    y = 3 * X[:, 2] if kind is RBFRegressor else np.abs(X[:, 2]) > 700
    for selector in (RFE(quick(kind), n_features_to_select=1), SelectFromModel(quick(kind))):
        assert selector.fit(X, y).get_support(indices=True).tolist() == [2]


def test_importances_are_shares_of_the_users_columns(rng, tmp_path):
    frame = pd.DataFrame(rng.normal(size=(600, 3)) * [100, 1, 1], columns=["a", "b", "idle"])
    frame = frame.assign(kind=rng.choice(list("xyz"), 600), ignored=1)
    y = 2 * frame["a"] / 100 + frame["b"]
    model = RBFRegressor((1, 4), ignore=["ignored"], n_generations=1, random_state=0).fit(frame, y)
    np.testing.assert_allclose(model.feature_importances_, [0.8, 0.2, 0, 0, 0], atol=0.03)
    model.save(tmp_path / "m")
    for size in model.tradeoff_["size"]:
        loaded = rbfga.load(tmp_path / "m").with_size(size)
        assert np.array_equal(
            loaded.feature_importances_, model.with_size(size).feature_importances_
        )
    with pytest.raises(AttributeError, match="linear_coef_"):
        model.coef_ = np.zeros((6, 1))
    model.linear_coef_ = np.zeros((6, 1))
    assert not hasattr(model, "feature_importances_")
