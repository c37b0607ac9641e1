"""The species whose units look at a few inputs, and the averaging of networks."""

import numpy as np
import pytest
from scipy.special import softmax

from rbfga import RBFClassifier, RBFRegressor
from rbfga.data.rows import ArrayRows, Batch
from rbfga.evolution import GenerationContext, Settings
from rbfga.evolution.clock import Clock
from rbfga.network.algebra import round_units
from rbfga.network.algorithms.hybrid import HybridSearch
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
