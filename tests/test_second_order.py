"""The likelihood and the Levenberg–Marquardt fit, and their kernels, against plain NumPy."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbfga.data.rows import Batch
from rbfga.evolution.clock import Clock
from rbfga.kernels import cholesky
from rbfga.network.algebra import round_units
from rbfga.network.algorithms.hybrid.grouped import structure as operators
from rbfga.network.algorithms.hybrid.grouped.likelihood import Block, Likelihood
from rbfga.network.algorithms.hybrid.grouped.structure import Structure
from rbfga.network.algorithms.hybrid.grouped.units import solve_network
from rbfga.network.design import tiled, to_shapes
from rbfga.network.least_squares import NormalEquations
from rbfga.network.marquardt import Fit, FittingRows, refine
from rbfga.network.norms import NORMS

GROUPS = np.array([[0.3, 0.0, 0.2, 1.5], [0.0, 2.0, 0.0, 0.4]])
STRUCTURE = Structure(GROUPS, linear=0.2, noise=0.05)


def rows(n_rows, n_outputs=2, noise=0.2):
    rng = np.random.default_rng(n_rows)
    x, weights = rng.normal(size=(n_rows, 3)), rng.uniform(0.5, 1.5, n_rows)
    y = np.sin(x[:, :n_outputs] + x[:, 2:]) + noise * rng.normal(size=(n_rows, n_outputs))
    return Batch(x, y, weights / weights.mean())


def covariance(structure, a, b):
    squares = np.square(a[:, None] - b)
    groups = (group[-1] * np.exp(-squares @ group[:-1]) for group in structure.groups)
    return sum(groups) + structure.linear * (1 + a @ b.T / a.shape[1])


def noisy_covariance(structure, batch):
    return covariance(structure, batch.x, batch.x) + np.diag(structure.noise / batch.weights)


def slopes(function, size, step=1e-6):
    return [(function(step * unit) - function(-step * unit)) / (2 * step) for unit in np.eye(size)]


def test_cholesky_agrees_with_numpy(rng):
    b = rng.normal(size=(9, 7))
    a = b.T @ b
    factor = cholesky.factorise(a.copy())
    np.testing.assert_allclose(np.tril(factor), np.linalg.cholesky(a))
    np.testing.assert_allclose(cholesky.solve(factor, b), b @ np.linalg.inv(a))
    np.testing.assert_allclose(cholesky.whiten(factor, b) @ np.tril(factor).T, b)
    np.testing.assert_allclose(np.tril(factor) @ cholesky.whiten_columns(factor, b.T.copy()), b.T)
    np.testing.assert_allclose(cholesky.unwhiten(factor, b) @ np.tril(factor), b)
    updated = cholesky.subtract_products(cholesky.inverse(factor), 3, b)
    np.testing.assert_allclose(np.tril(updated), np.tril(3 * np.linalg.inv(a) - a))
    with pytest.raises(np.linalg.LinAlgError):
        cholesky.factorise(-a)
    with pytest.raises(TypeError):
        cholesky.factorise(b[:7, ::-1])


@pytest.mark.parametrize("n_rows", [1, 17, 70])
def test_the_likelihood_is_that_of_a_gaussian_process(n_rows):
    batch = rows(n_rows)
    fitted = Likelihood(STRUCTURE, [Block.of(batch)], is_round=False)
    matrix = noisy_covariance(fitted.structure, batch)
    misfit = np.vdot(batch.y, np.linalg.solve(matrix, batch.y))
    price = fitted.gene_price + np.log1p(STRUCTURE.precisions).sum()
    assert misfit == pytest.approx(batch.y.size)  # Which makes the common factor the best.
    assert fitted.value == pytest.approx(misfit / 2 + np.linalg.slogdet(matrix)[1] + price)


@pytest.mark.parametrize("is_round", [False, True])
def test_the_likelihoods_gradient_is_its_slope(is_round):
    structure = STRUCTURE._replace(groups=GROUPS[:, [1, 1, 1, 3]] + 0.1) if is_round else STRUCTURE
    point = Likelihood(structure, [Block.of(rows(40)), Block.of(rows(70))], is_round)
    gradient = point.derivatives()[0]
    expected = slopes(lambda step: point.moved(step).value, len(gradient))
    np.testing.assert_allclose(gradient, expected, rtol=1e-4, atol=1e-5)


def test_the_curvature_is_the_average_information():
    batch = rows(70, n_outputs=1)
    point = Likelihood(STRUCTURE, [Block.of(batch)], is_round=False)
    fitted = point.structure

    def moved(step):
        groups = fitted.groups.copy()
        groups[groups > 0] *= np.exp(step[:-2])
        return noisy_covariance(Structure(groups, *fitted[1:] * np.exp(step[-2:])), batch)

    inverse = np.linalg.inv(noisy_covariance(fitted, batch))
    products = np.array(slopes(moved, 7)) @ inverse @ batch.y[:, 0]
    is_off_diagonal = ~np.eye(7, dtype=bool)  # The diagonal has the priors too.
    expected = products @ inverse @ products.T / 2
    np.testing.assert_allclose(
        point.derivatives()[1][is_off_diagonal], expected[is_off_diagonal], rtol=1e-5, atol=1e-7
    )


@pytest.mark.parametrize("n_rows", [30, 1100], ids=["dual", "primal"])
def test_a_grouped_network_is_the_mean_of_its_process(n_rows):
    batch, new = rows(n_rows), rows(50).x.clip(-1.5, 1.5)
    network, left_out = solve_network(STRUCTURE, batch, 999, n_rows, Clock())
    inverse = np.linalg.inv(noisy_covariance(STRUCTURE, batch))
    mean = covariance(STRUCTURE, new, batch.x) @ inverse @ batch.y
    np.testing.assert_allclose(network.predict(new), mean, atol=0.02)
    np.testing.assert_allclose(left_out, inverse @ batch.y / np.diag(inverse)[:, None], atol=0.05)
    assert network.n_units < min(2 * n_rows, 100)
    assert solve_network(STRUCTURE, batch, 7, n_rows, Clock())[0].n_units == 7


@given(st.integers(0, 2**32 - 1), st.integers(1, 15))
def test_operators_keep_a_structure_valid_and_leave_the_parents_alone(seed, n):
    rng = np.random.default_rng(seed)
    pilot = operators.first_structure(0, n, 0.1, None, rng)
    parents = [operators.first_structure(number, n, 0.1, pilot, rng) for number in range(2, 8)]
    for _ in range(20):
        father, mother = (parents[k] for k in rng.integers(len(parents), size=2))
        before = father.groups.copy()
        parents.append(operators.mutated(operators.united(father, mother, rng), 0.01, rng))
        groups = parents[-1].groups
        assert np.array_equal(father.groups, before)
        assert 1 <= len(groups) <= operators.MOST_GROUPS
        assert (groups >= 0).all()
        assert (groups[:, -1] > 0).all()


def some_units(norm, count, rng):
    network = round_units(NORMS[norm], rng.normal(size=(count, 3)), 2.0, 2)
    network.factors[:] += 0.2 * rng.normal(size=network.factors.shape)
    return network


@pytest.mark.parametrize("norm", NORMS)
def test_the_fits_gradient_is_its_slope(norm, rng):
    data, shapes = FittingRows.of(rows(70)), to_shapes(some_units(norm, 3, rng))
    point = Fit(NORMS[norm], shapes, data, 0.0)
    for _ in range(9):  # Until the weights' ridge is the one that the error calls for.
        point = Fit(NORMS[norm], shapes, data, point.variance)
    gradient = point.derivatives()[0]
    expected = slopes(lambda step: point.moved(step).value, len(gradient))
    np.testing.assert_allclose(gradient, expected, rtol=1e-4, atol=1e-5)


def test_leaving_a_row_out_to_first_order_is_close_to_doing_it(rng):
    batch = rows(120, n_outputs=1)
    fit = refine(some_units("diagonal", 2, rng), FittingRows.of(batch), 200, Clock())
    estimated, actual = fit.left_out()[0][:40], []
    for row in range(40):
        others = FittingRows.of(Batch(*(np.delete(column, row, axis=0) for column in batch)))
        network = refine(fit.network, others, 20, Clock()).network
        actual.append(batch.y[row] - network.predict(batch.x[[row]])[0])
    trained = (batch.y - fit.network.predict(batch.x))[:40]
    assert np.abs(estimated - actual).mean() < np.abs(trained - actual).mean() / 3


def test_forward_selection_takes_the_unit_that_helps_most_each_time(rng):
    batch, pool = rows(90), some_units("euclidean", 12, rng)
    equations = NormalEquations.of(pool, tiled(batch, np.float64))
    activations = np.exp(-np.square(batch.x[:, None] - pool.centers).sum(axis=2) / 4)

    def error(units):
        design = np.column_stack((activations[:, units], batch.x, np.ones(90)))
        roots = np.sqrt(batch.weights)[:, None]
        return np.linalg.lstsq(roots * design, roots * batch.y)[1].sum()

    chosen = [0, 1]
    while len(chosen) < 6:
        chosen.append(min(set(range(12)) - set(chosen), key=lambda unit: error([*chosen, unit])))
    assert equations.forward_order(6, n_given=2).tolist() == chosen
    residuals = equations.subset(np.array(chosen), 0.0).predict(batch.x) - batch.y
    assert batch.weights @ np.square(residuals).sum(axis=1) == pytest.approx(error(chosen))
