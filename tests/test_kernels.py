"""Each kernel against plain float64 NumPy."""

import numba
import numpy as np
import pytest
from scipy.optimize import approx_fprime
from scipy.special import log_softmax

from rbfga.codebook.genetic import CodebookProblem
from rbfga.codebook.partition import Partition
from rbfga.data.rows import Batch
from rbfga.evolution.clock import Clock
from rbfga.kernels import adam, gradient, simd
from rbfga.kernels.centroids import add_deviations
from rbfga.kernels.deduplication import compacted
from rbfga.kernels.kohonen import pull_winners
from rbfga.kernels.losses import CROSS_ENTROPY, POISSON, SQUARED_ERROR
from rbfga.kernels.nearest import NO_LABEL, distances, nearest
from rbfga.kernels.pool import Pool
from rbfga.kernels.tiles import all_finite, column_ranges, tile_rows, untile
from rbfga.kernels.ward import merge_cheapest
from rbfga.network.algebra import coefficients, round_units
from rbfga.network.design import tiled, to_shapes
from rbfga.network.least_squares import NormalEquations
from tests import reference
from tests.reference import NORMS


@numba.njit
def exp_neg_in_place(tiles):
    for tile in range(len(tiles)):
        simd.vectors(tiles)[tile] = simd.exp_neg(simd.vectors(tiles)[tile])


@pytest.mark.parametrize(("dtype", "cap", "tolerance"), [("f4", 40, 2e-6), ("f8", 300, 1e-13)])
def test_decay_is_the_exponential(dtype, cap, tolerance):
    q = np.linspace(0, cap, 64 * 100, dtype=dtype)
    q[1:4] = 2 * cap, np.inf, np.nan
    values = q.copy()
    exp_neg_in_place(values.reshape(-1, simd.lanes(dtype)))
    np.testing.assert_allclose(values, np.exp(-np.minimum(q.astype(float), cap)), rtol=tolerance)


@pytest.mark.skipif(not numba.config.BOUNDSCHECK, reason="bounds checks were turned off")
def test_vector_loads_are_bounds_checked():
    with pytest.raises(IndexError):
        numba.njit(lambda tiles: simd.total(simd.vectors(tiles)[2]))(
            np.zeros((2, simd.lanes("f8")))
        )


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("norm", [None, *NORMS])
@pytest.mark.parametrize(
    ("n", "m", "n_rows", "size"),
    [(1, 1, 1, 1), (2, 3, 77, 40), (7, 1, 1201, 9), (9, 1, 40, 3), (4, 2, 65, 15_000)],
)
def test_population_errors(dtype, norm, n, m, n_rows, size):
    reference.check_scorer("cpu", dtype, norm, n, m, n_rows, size)


def test_distinct_blocks_are_counted(rng):
    blocks, lengths = rng.integers(4, size=(50, 6, 3)).astype("f4"), rng.integers(1, 7, 50)
    live = blocks[np.arange(6) < lengths[:, None]]
    pool = compacted(Pool.of(blocks), lengths)
    assert len(pool.blocks) == len(np.unique(live, axis=0))
    blocks[np.arange(6) >= lengths[:, None]] = 0
    np.testing.assert_array_equal(pool.padded(lengths), blocks)


@pytest.mark.parametrize("fault", [1e38, np.nan, -np.inf])
def test_the_search_for_values_that_are_not_finite(fault):
    values = np.ones((300_001, 3), "f4")
    values[-1, -1] = fault
    assert all_finite(values) == np.isfinite(fault)


def test_tiles_hold_the_rows(rng):
    rows = rng.normal(size=(131, 5))
    assert np.array_equal(untile(tile_rows(rows, "f8"), 131), rows)
    assert np.array_equal(column_ranges(rows), [rows.min(axis=0), rows.max(axis=0)])


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize(("n", "m", "n_rows"), [(1, 1, 1), (4, 3, 101), (5, 2, 64)])
def test_forward_pass_and_input_derivatives(rng, norm, n, m, n_rows):
    network, X = reference.random_network(rng, 6, n, m, norm), rng.normal(size=(n_rows, n))
    shapes = network.centers, reference.precisions(network.units, n, norm), network.widths

    def expected(X):
        return (
            reference.activations(X, *shapes) @ network.weights
            + X @ network.linear_coef
            + network.intercept
        )

    np.testing.assert_allclose(network.predict(X), expected(X), rtol=1e-11)
    np.testing.assert_allclose(
        network.strongest_activations(X), reference.activations(X, *shapes).max(axis=1)
    )
    slopes = [(expected(X + step) - expected(X - step)) / 2e-6 for step in 1e-6 * np.eye(n)]
    np.testing.assert_allclose(network.jacobian(X), np.stack(slopes, axis=2), atol=1e-7)


def loss_and_slopes(norm, parameters, tiles, loss):
    work = gradient.workspace(tiles, len(parameters[0]), norm)
    slopes = tuple(map(np.empty_like, parameters))
    gradient.fill_design(tiles.x, parameters[0], norm, work.design)
    return gradient.loss_and_gradient(tiles, parameters, norm, loss, work, slopes), *slopes


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("loss", [SQUARED_ERROR, CROSS_ENTROPY, POISSON])
@pytest.mark.parametrize(("n", "h"), [(1, 2), (3, 35), (4, 3)])
def test_gradients_match_finite_differences(rng, norm, loss, n, h):
    network = reference.random_network(rng, h, n, 3, norm)
    # Large outputs would take exponentials beyond what finite differences can check.
    start = to_shapes(network), coefficients(network) * (0.1 if loss == POISSON else 1)
    X, y, weights = rng.normal(size=(75, n)), np.eye(3)[rng.integers(3, size=75)], rng.random(75)

    def expected(shapes, output_weights):
        answers = reference.activations(
            X, shapes[:, :n], reference.precisions(shapes, n, norm), 1 / shapes[:, -1]
        )
        outputs = np.column_stack((answers, X, np.ones(75))) @ output_weights
        losses = {SQUARED_ERROR: (outputs - y) ** 2, CROSS_ENTROPY: -y * log_softmax(outputs, 1)}
        losses[POISSON] = 2 * (np.exp(outputs) - y * outputs)
        return np.average(losses[loss].sum(axis=1), weights=weights)

    value, on_shapes, on_weights = loss_and_slopes(
        network.norm, start, tiled(Batch(X, y, weights), "f8"), loss
    )
    assert value == pytest.approx(expected(*start), rel=1e-11)
    by_shapes = approx_fprime(
        start[0].ravel(), lambda s: expected(s.reshape(h, -1), start[1])
    ).reshape(h, -1)
    by_shapes[:, -1] *= norm == "euclidean"
    by_weights = approx_fprime(start[1].ravel(), lambda w: expected(start[0], w.reshape(-1, 3)))
    np.testing.assert_allclose(on_shapes, by_shapes, atol=1e-5)
    np.testing.assert_allclose(on_weights.ravel(), by_weights, atol=1e-5)


def test_descent_is_adam(rng):
    network = reference.random_network(rng, 3, 2, 1, "full")
    table = tiled(Batch(rng.normal(size=(70, 2)), rng.normal(size=(70, 1)), np.ones(70)), "f8")
    start = np.concatenate((to_shapes(network), coefficients(network)), axis=None)
    decays = np.full(len(start), 0.01)
    decays[5:18:6] = 0

    values, mean, square = start.copy(), 0, 0
    for step in range(1, 6):
        current = values[:18].reshape(3, 6), values[18:].reshape(-1, 1)
        slope = (
            np.concatenate(
                loss_and_slopes(network.norm, current, table, SQUARED_ERROR)[1:], axis=None
            )
            + 2 * decays * values
        )
        mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope**2
        values = values - 0.01 * mean / (1 - 0.9**step) / (
            np.sqrt(square / (1 - 0.99**step)) + 1e-10
        )

    parameters = adam.AdamState(start, decays, *np.zeros((2, len(start))))
    schedule = adam.Schedule(
        np.tile(np.arange(len(table.x)), (5, 1)), 0.01 * adam.bias_correction(5), np.zeros(5, int)
    )
    silence = adam.Noise(*np.empty((2, 0, simd.lanes("f8"))))
    room = gradient.Tiles(*map(np.empty_like, table)), gradient.workspace(table, 3, network.norm)
    adam.descend(table, parameters, schedule, silence, network.norm, SQUARED_ERROR, *room)
    np.testing.assert_allclose(parameters.values, values, atol=1e-6)


def test_least_squares_survives_equal_units(rng):
    X, centres = rng.normal(size=(200, 2)), np.array([[0.0, 0], [0, 0], [1, 1]])
    answers = reference.activations(X, centres, np.tile(np.eye(2), (3, 1, 1)), np.ones(3))
    y = answers @ [[2], [0], [-1]] + X[:, :1] + 5
    tiles = tiled(Batch(X, y, rng.random(200)), "f8")
    equations = NormalEquations.of(round_units(0, centres, 1.0, 1), tiles)
    np.testing.assert_allclose(
        coefficients(equations.solve(200)[0])[:, 0], [1, 1, -1, 1, 0, 5], atol=1e-4
    )
    np.testing.assert_allclose(
        coefficients(equations.prune(2, 0.0))[:, 0], [2, -1, 1, 0, 5], atol=1e-4
    )


@pytest.mark.parametrize(
    ("n_rows", "n", "k"),
    [(1, 3, 5), (333, 1, 1), (500, 2, 70), (129, 40, 7), (100, 16, 9), (700, 2, 1201)],
)
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_nearest_codewords(rng, n_rows, n, k, dtype):
    X, codewords, errors = (
        rng.normal(size=(n_rows, n)).astype(dtype),
        rng.normal(size=(k, n)),
        np.empty(n_rows),
    )
    expected = reference.squared_distances(X, codewords)
    assert np.array_equal(nearest(X, codewords), expected.argmin(axis=1))
    assert np.array_equal(nearest(X, codewords, errors), expected.argmin(axis=1))
    np.testing.assert_allclose(errors, expected.min(axis=1), rtol=1e-12)
    np.testing.assert_allclose(distances(X, codewords) ** 2, expected, rtol=1e-12)


@pytest.mark.parametrize("n_rows", [3, 200])
@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e200])
def test_a_row_without_finite_distances_has_no_label(rng, n_rows, value):
    X = rng.normal(size=(n_rows, 20))
    X[1, 17] = value
    for k in (1, 9):
        assert np.flatnonzero(nearest(X, rng.normal(size=(k, 20))) == NO_LABEL).tolist() == [1]


@pytest.mark.parametrize("k", [40, 1500])
def test_labels_are_exact_where_float32_cannot_tell(rng, k):
    codewords = np.vstack((rng.normal(size=(k, 3)), [[1e5, 0, 0]]))
    codewords[7] = codewords[3]
    a, b = rng.integers(k + 1, size=(2, 3000))
    X = (codewords[a] + codewords[b]) / 2 + 1e-9 * rng.normal(size=(3000, 3))
    X[0] = 1e100
    gaps = reference.squared_distances(X, codewords)
    labels = nearest(X, codewords)
    assert (gaps[np.arange(3000), labels] <= gaps.min(axis=1) * (1 + 1e-15)).all()
    assert 7 not in labels


def test_deviations_are_summed_by_label(rng):
    X, weights, labels = rng.normal(size=(90, 3)), rng.random(90), rng.integers(4, size=90)
    codewords, sums, masses = rng.normal(size=(5, 3)), np.zeros((5, 3)), np.zeros(5)
    add_deviations(X, weights, labels, codewords, sums, masses)
    membership = (labels == np.arange(5)[:, None]) * weights
    np.testing.assert_allclose(masses, membership.sum(axis=1))
    np.testing.assert_allclose(sums, membership @ (X - codewords[labels]))


def test_kohonen_moves_the_winner(rng):
    X, expected = rng.normal(size=(90, 3)), rng.normal(size=(simd.lanes("f8"), 3))
    book, order = tile_rows(expected, "f8"), rng.permutation(90)
    for row in X[order]:
        winner = reference.squared_distances([row], expected).argmin()
        expected[winner] += 0.2 * (row - expected[winner])
    pull_winners(book, X, order, 0.2)
    np.testing.assert_allclose(untile(book), expected)


def test_ward_merges_the_cheapest_pair(rng):
    means, masses = rng.normal(size=(45, 3)), rng.uniform(1, 9, 45) * (np.arange(45) != 4)
    live, expected = [(m, w) for m, w in zip(means.copy(), masses, strict=True) if w], []
    while len(live) > 5:
        pairs = [
            (wa * wb / (wa + wb) * np.square(a - b).sum(), i, j)
            for i, (a, wa) in enumerate(live)
            for j, (b, wb) in enumerate(live[:i])
        ]
        cost, i, j = min(pairs)
        (a, wa), (b, wb) = live.pop(i), live.pop(j)
        live.append(((wa * a + wb * b) / (wa + wb), wa + wb))
        expected.append(cost)

    before, merged_into, costs = masses.copy(), np.empty(45, int), np.empty(39)
    merge_cheapest(means, masses, merged_into, costs)
    np.testing.assert_allclose(costs, expected)
    np.testing.assert_allclose(np.sort(means[masses > 0, 0]), sorted(mean[0] for mean, _ in live))
    np.testing.assert_allclose(np.bincount(merged_into, before, 45), masses)


@pytest.mark.parametrize(("n_rows", "n", "k"), [(700, 2, 70), (333, 9, 6), (34_000, 2, 5)])
def test_hartigan_leaves_no_move_that_pays(rng, n_rows, n, k):
    X, weights = rng.normal(size=(n_rows, n)), rng.uniform(0.2, 3, n_rows)
    data = CodebookProblem(X, k, sample_weight=weights, dtype="float64")
    partition = Partition(data.objective.chunks, data.scaled(X[:k]), 4, Clock())
    partition.grow(4, rng)
    assert len(partition) == k + 4
    partition.refine(2)
    partition.shrink(k)
    partition.refine(10_000)

    gaps = reference.squared_distances(data.scaled(X), partition.codewords)
    labels, rows, weights = gaps.argmin(axis=1), np.arange(n_rows), weights / weights.mean()
    masses = np.bincount(labels, weights, k)
    means = [
        np.average(data.scaled(X)[labels == j], axis=0, weights=weights[labels == j])
        for j in range(k)
    ]
    np.testing.assert_allclose(partition.codewords, means, atol=1e-10)
    assert partition.mean_error() == pytest.approx(np.average(gaps[rows, labels], weights=weights))
    saved = gaps[rows, labels] * masses[labels] / np.maximum(masses[labels] - weights, 1e-6)
    costs = gaps * masses / (masses + weights[:, None])
    costs[rows, labels] = np.inf
    assert (costs.min(axis=1) >= saved * (1 - 1e-9)).all()
