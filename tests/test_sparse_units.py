"""The species whose units look at a few inputs, and the averaging of networks."""

import numpy as np
import pytest
from scipy.special import softmax
from sklearn.datasets import load_digits, make_moons
from sklearn.linear_model import Ridge
from sklearn.metrics import log_loss

from rbfga import RBFClassifier, RBFRegressor
from rbfga.data.rows import ArrayRows, Batch
from rbfga.evolution import GenerationContext, Settings
from rbfga.evolution.clock import Clock
from rbfga.network.algebra import round_units
from rbfga.network.algorithms.hybrid import HybridSearch, linear
from rbfga.network.algorithms.hybrid.averaging import best_average
from rbfga.network.algorithms.hybrid.sparse.growth import Growth, Habit
from rbfga.network.bumps import Bumps
from rbfga.network.losses import CrossEntropy, PoissonDeviance, SquaredError
from rbfga.network.objective import NetworkObjective


@pytest.mark.parametrize(
    ("loss", "link"),
    [
        (SquaredError(), lambda outputs: outputs),
        (PoissonDeviance(), np.exp),
        (CrossEntropy(), lambda outputs: softmax(outputs, axis=1)),
    ],
)
def test_growth_ends_at_the_least_penalised_loss_of_a_plain_network(loss, link, rng):
    x = np.column_stack((rng.normal(size=(200, 2)), rng.random(200) < 0.3, np.zeros(200)))
    y, weights = np.eye(2)[1 * (x[:, 0] * x[:, 1] > x[:, 2] - 0.3)], rng.integers(0, 3, 200)
    growth = Growth(Batch(x, y, weights), loss, Bumps.of(x, 2), Habit(2, 2, 3, 0.3), 30)
    for _ in range(5):
        growth.solve(1.0)
        growth.grow(6, 1.0, rng)
    solution = [growth.solve(1.0) for _ in range(30)][-1]

    network = growth.network(solution)
    np.testing.assert_allclose(network.predict(x), growth.outputs, atol=1e-3)
    assert 1 < np.count_nonzero(network.factors, axis=1).max() <= 3
    # The intercept has no ridge, and the linear term has one on the standardised inputs.
    residuals = weights[:, None] * (y - link(network.predict(x)))
    np.testing.assert_allclose(residuals.sum(axis=0), 0, atol=0.02)
    pulls = 2 * network.linear_coef * x.var(axis=0)[:, None]
    np.testing.assert_allclose(x.T @ residuals, pulls, atol=0.02)


def test_its_held_out_rows_are_not_learnt(rng):
    objective = NetworkObjective(ArrayRows(rng.random((200, 20)), rng.random(200)), SquaredError())
    species = HybridSearch(objective).species["sparse"]
    individual = species.initial(0, None, GenerationContext(0, Settings(), rng, Clock()))
    network, _, losses = species.candidate(individual, Clock())
    x, y, _ = species.sample.held_out
    assert np.square(network.predict(x) - y).mean() < 0.95 < 1 < losses[0]


def test_inputs_that_span_six_decades_are_learnt(rng):
    logs = rng.uniform(-3, 3, (1400, 3))
    X, y = 10**logs, logs[:, 0] * logs[:, 1] + np.sin(logs[:, 2])
    model = RBFRegressor(n_generations=0, random_state=0).fit(X[:500], y[:500])
    assert model.score(X[500:], y[500:]) > 0.99


def test_an_input_that_spans_decades_is_no_more_important_for_that(rng):
    even = rng.random((300, 2))
    X = np.column_stack((10 ** (5 * even[:, 0]), even[:, 1]))
    model = RBFRegressor(n_generations=0, random_state=0).fit(
        X, even @ [1, 3] + 0.3 * rng.normal(size=300)
    )
    assert model.feature_importances_ == pytest.approx([0.1, 0.9], abs=0.05)


@pytest.mark.parametrize("n_columns", [3, 70])
def test_a_linear_targets_importances_are_its_terms_variances(n_columns, rng):
    X = rng.normal(size=(2000, n_columns)) * np.arange(1, n_columns + 1)
    model = RBFRegressor(2, method="three_step", random_state=0).fit(X, X[:, 0] + X[:, 1])
    assert model.feature_importances_[:3] == pytest.approx([0.2, 0.8, 0], abs=0.05)


@pytest.mark.filterwarnings("error")
def test_one_class_gives_no_warning(rng):
    assert not RBFClassifier().fit(rng.random((60, 2)), [0] * 60).predict([[0, 0]]).any()


def test_a_classifier_learns_thresholds_on_skewed_inputs(rng):
    X = rng.lognormal(0, 2.5, (1500, 4))
    y = (X[:, 0] > 0.3) & (X[:, 1] < 4)
    model = RBFClassifier(n_generations=0, random_state=0).fit(X[:500], y[:500])
    assert model.score(X[500:], y[500:]) > 0.97


def test_nearly_collinear_inputs_do_not_mislead_the_smaller_networks(rng):
    """Points off the few directions that such rows span say nothing of the units."""
    hidden = rng.normal(size=(400, 3))
    X = hidden @ rng.normal(size=(3, 60)) + 1e-3 * rng.normal(size=(400, 60))
    y = np.sin(hidden[:, 0]) + hidden[:, 1] ** 2
    model = RBFRegressor(n_generations=0, random_state=0).fit(X[:120], y[:120])
    for size, error in zip(*model.tradeoff_.values(), strict=True):
        actual = np.square(model.with_size(size).predict(X[:120]) - y[:120]).sum()
        assert actual < 3 * error


def test_an_average_weighs_by_the_errors_and_keeps_to_its_size(rng):
    objective = NetworkObjective(ArrayRows(rng.random((1000, 1)), rng.random(1000)), SquaredError())
    sample, candidates = HybridSearch(objective).sample, []
    for deviation in (1, 2**0.5, 30):
        network = round_units(0, np.zeros((4, 1)), 1, 1)
        network.weights[:] = 1
        candidates.append(sample.candidate(network, deviation * rng.normal(size=(1000, 1))))
    mean = best_average(candidates, sample, 8)
    assert mean.network.weights[::4, 0] == pytest.approx([2 / 3, 1 / 3], abs=0.05)
    assert mean.losses == pytest.approx([2 / 3], abs=0.08)
    assert best_average(candidates, sample, 7) is None


def test_bumps_are_halved_to_follow_a_sharp_step(rng):
    x = np.sort(rng.uniform(-2, 2, (1000, 1)), axis=0)
    y, bumps = (x > 0.37) + 0.02 * rng.normal(size=x.shape), Bumps.of(x, 3)
    growth = Growth(Batch(x, y, np.ones(1000)), SquaredError(), bumps, Habit(1, 1, 1, 0.2), 80)
    for _ in range(10):
        growth.solve(0.001)
        growth.grow(8, 0.001, rng)
    network = growth.network(growth.solve(0.001))
    precisions = network.precisions[:, 0, 0] / network.widths**2
    at_step = precisions[np.abs(network.centers[:, 0] - 0.37) < 0.1]
    assert at_step.max() > 15 * bumps.precisions[np.abs(bumps.centres) < 1.5].max()
    np.testing.assert_allclose(network.predict(x), growth.outputs, atol=1e-3)


def test_the_linear_candidate_leaves_each_row_out_exactly(rng):
    rows = Batch(rng.normal(size=(30, 4)), rng.normal(size=(30, 1)), rng.uniform(0.5, 1.5, 30))
    coefficients, left_out = linear._ridge(rows)
    peers = [Ridge(ridge).fit(*rows) for ridge in linear._RIDGES]
    [peer] = [one for one in peers if np.allclose(one.coef_, coefficients[:-1].T)]
    assert peer.intercept_ == pytest.approx(coefficients[-1])
    without_first = peer.fit(*rows.part(slice(1, None))).predict(rows.x[:1])
    assert left_out[0] == pytest.approx(rows.y[0] - without_first)


def test_few_rows_with_proportional_noise_get_a_linear_candidate(rng):
    x = rng.lognormal(0, 1.2, (100, 2))
    y = (1 + x[:, 0]) * rng.lognormal(0, 0.2, 100)
    objective = NetworkObjective(ArrayRows(x, y), SquaredError())
    candidate = HybridSearch(objective)._linear
    network = objective.decode(candidate.network)
    assert network.linear.ravel() == pytest.approx([1, 0, 1], abs=0.12)
    assert not HybridSearch(NetworkObjective(ArrayRows(np.tanh(x), y), SquaredError()))._linear


def test_a_classifier_takes_a_unit_for_each_row_only_if_that_pays():
    X, y = load_digits(return_X_y=True)
    usual, small = (
        RBFClassifier(size, n_generations=0, random_state=0).fit(X[::6], y[::6])
        for size in ("auto", (1, 48))
    )
    assert usual.tradeoff_["size"].max() >= 300
    assert log_loss(y, usual.predict_proba(X)) < log_loss(y, small.predict_proba(X))
    X, y = make_moons(300, noise=0.3, random_state=0)
    assert RBFClassifier(n_generations=0, random_state=0).fit(X, y).tradeoff_["size"].max() < 200
