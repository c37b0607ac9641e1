"""The minibatch species: its folds, and each kind of regularization."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbfga import RBFRegressor
from rbfga.data.folds import count_folds, split
from rbfga.data.rows import ArrayRows, Batch
from rbfga.evolution import GenerationContext, Settings, evolve
from rbfga.evolution.clock import Clock
from rbfga.kernels.units import DIAGONAL
from rbfga.network.adam import Regularization, TrainingSettings, train
from rbfga.network.algebra import round_units, take_units
from rbfga.network.algorithms.hybrid import MinibatchProblem
from rbfga.network.design import tiled
from rbfga.network.losses import CrossEntropy, SquaredError
from rbfga.network.objective import NetworkObjective
from tests.samples import wave


@given(st.integers(2, 4000), st.booleans())
def test_folds_hold_out_rows_of_their_own_and_train_on_the_rest(n_rows, stratify):
    classes = np.arange(n_rows) % 7 == 0
    rows = Batch(np.arange(n_rows)[:, None], np.eye(2)[classes * 1], np.ones(n_rows))
    folds = split(rows, stratify)
    held_out = np.concatenate([fold.held_out.x for fold in folds])
    assert len(np.unique(held_out)) == len(held_out) > 0
    for training, own in folds:
        assert sorted([*training.x[:, 0], *own.x[:, 0]]) == list(range(n_rows))
    assert not stratify or np.ptp([fold.held_out.y[:, 1].sum() for fold in folds]) <= 1


def fold_networks(X, one_hot):
    """Of a grandchild, by way of crossover, pruning and training."""
    problem = MinibatchProblem(NetworkObjective(ArrayRows(X, one_hot), CrossEntropy()), 4)
    context = GenerationContext(0, problem.default_settings, np.random.default_rng(0), Clock())
    father, mother = (problem.initial(0, None, context) for _ in range(2))
    models = [problem.genome.unpack_models(parent) for parent in (father, mother)]
    networks = problem._inherited(models, models[0].hyperparameters, context)
    child = problem.validator.cross_validate(
        networks, models[0].regularization, context, None, True
    )
    return problem, child.models.networks


def test_a_folds_network_never_learns_from_its_held_out_rows():
    X, y = wave(200)
    one_hot = np.eye(2)[(y > 0) * 1]
    problem, before = fold_networks(X, one_hot)
    scaled = problem.objective.data.inputs.apply(X)
    is_held_out = np.isin(scaled[:, 0], problem.validator.held_out[0].x[:, 0])
    one_hot[is_held_out] = 0.6 * one_hot[is_held_out] + 0.2  # Other targets, in the same strata.
    _, after = fold_networks(X, one_hot)
    is_unchanged = [np.array_equal(a.units, b.units) for a, b in zip(before, after, strict=True)]
    assert (is_held_out.sum(), is_unchanged) == (40, [True] + [False] * 5)


def test_the_estimate_for_pure_noise_stays_at_the_noise(rng):
    X, y = rng.normal(size=(120, 6)), rng.normal(size=120)
    model = RBFRegressor(32, n_generations=6, patience=None, random_state=0).fit(X, y)
    assert model.history_["best_error"][-1] > 0.9 * np.square(y - y.mean()).sum()


def test_a_large_table_holds_out_one_part_and_then_learns_from_it_too():
    X, y = wave(12_000)
    problem = MinibatchProblem(NetworkObjective(ArrayRows(X, y), SquaredError()), 8)
    assert count_folds(len(X)) == len(problem.validator.held_out) == 1
    # Only the held-out rows tell of this shift, so only the last training can learn it.
    held_out = problem.validator.held_out[0].x[:, 0]
    y = y + 2.0 * np.isin(problem.objective.data.inputs.apply(X)[:, 0], held_out)
    objective = NetworkObjective(ArrayRows(X, y), SquaredError())
    problem = MinibatchProblem(objective, 8)
    best = next(evolve(problem, Settings(population_size=2))).best
    network = objective.decode(problem.genome.unpack(best))
    X_new, y_new = wave(500, seed=1)
    assert np.mean(network.predict(X_new)[:, 0] - y_new) == pytest.approx(0.2, abs=0.05)
    assert best.error / len(X) == pytest.approx(4, rel=0.05)


def trained(X, y, size=12, **regularization):
    rng = np.random.default_rng(0)
    tiles = tiled(Batch(X, y[:, None], np.ones(len(X))), np.float32)
    settings = TrainingSettings(
        SquaredError(), 1500, regularization=Regularization(**regularization)
    )
    return train(round_units(DIAGONAL, X[:size], 1.0, 1), tiles, settings, rng, Clock())


def test_dropout_makes_a_network_depend_less_on_any_one_unit():
    X, y = wave(400)

    def worst_loss_of_a_unit(network):
        others = (take_units(network, np.arange(12) != unit) for unit in range(12))
        return max(np.square(other.predict(X)[:, 0] - y).mean() for other in others)

    plain, robust = trained(X, y), trained(X, y, dropout=0.3)
    assert worst_loss_of_a_unit(robust) < worst_loss_of_a_unit(plain) / 2
    # Its outputs are scaled up in training, so that it needs no correction afterwards.
    assert np.polyfit(robust.predict(X)[:, 0], y, 1)[0] == pytest.approx(1, abs=0.15)


def test_jitter_smooths_as_a_convolution_with_its_noise_would(rng):
    X = rng.uniform(-6, 6, (2000, 1))
    grid = np.linspace(-3, 3, 200)[:, None]
    for jitter in (0, 0.5):
        outputs = trained(X, np.sin(2 * X[:, 0]), 16, jitter=jitter).predict(grid)[:, 0]
        amplitude = np.polyfit(np.sin(2 * grid[:, 0]), outputs, 1)[0]
        assert amplitude == pytest.approx(np.exp(-2 * jitter**2), abs=0.05)


def test_sparsity_silences_the_inputs_that_do_not_matter(rng):
    X = rng.normal(size=(200, 8))
    y = np.sin(2 * X[:, 0]) + 0.3 * rng.normal(size=200)

    def idle_use(**regularization):
        network = trained(X, y, ridge=0.001, smoothing=0.001, **regularization)
        uses = np.square(network.jacobian(X)).mean(axis=(0, 1))
        return np.median(uses[1:]) / uses[0]

    assert idle_use(sparsity=2) < idle_use() / 10
