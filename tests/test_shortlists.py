"""Hartigan's method on short lists, for rows of many inputs."""

import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

from rbfga import VectorQuantizer
from rbfga.codebook import shortlists
from rbfga.codebook.algorithms import wide
from rbfga.codebook.objective import CodebookObjective
from rbfga.codebook.shortlists import ListPartition, WideRows
from rbfga.data.rows import ArrayRows
from rbfga.evolution.clock import Clock
from tests import reference
from tests.samples import same_run


def wide_rows(X, weights=None):
    return WideRows.of(CodebookObjective(ArrayRows(X, sample_weight=weights), 2, np.float32).data)


@pytest.fixture
def any_size(monkeypatch):
    monkeypatch.setattr(wide, "_LEAST_WORK", 0)


@pytest.mark.parametrize("n_clusters", [1, 5, 31, 100])
def test_lists_hold_the_cheapest_of_each_bucket(n_clusters, rng):
    rows, factors = wide_rows(rng.normal(size=(150, 70))), rng.uniform(0.8, 1, n_clusters)
    lists = shortlists._cheapest(rows.x, 70, rows.x[:n_clusters] / 3, factors, Clock())
    x = rows.values(slice(None)).astype(float)
    costs = reference.squared_distances(x, x[:n_clusters] / 3) * factors
    for row, own in zip(lists, costs, strict=True):
        order = np.argsort(own)
        firsts = order[np.sort(np.unique(order % 32, return_index=True)[1])][:8]
        np.testing.assert_allclose(own[row[: len(firsts)]], own[firsts], rtol=1e-4)
        assert set(row) <= set(range(n_clusters))


def test_each_step_keeps_true_means_and_no_move_is_left(rng):
    rows = wide_rows(rng.normal(size=(400, 70)), rng.uniform(0.5, 2, 400))
    x, weights = rows.values(slice(None)).astype(float), rows.weights
    partition, sizes = ListPartition(rows, x[:6] / 3, 4, Clock()), []
    for step in (
        lambda: partition.grow(4, rng),
        lambda: partition.refine(2),
        lambda: partition.shrink(7),
        lambda: partition.refine(200),
    ):
        step()
        labels = np.unique(partition._labels, return_inverse=True)[1]
        members = np.eye(len(partition))[labels].T * weights
        masses, means = members.sum(axis=1), members @ x / members.sum(axis=1)[:, None]
        squares = reference.squared_distances(x, means)
        own = squares[np.arange(400), labels]
        np.testing.assert_allclose(partition.masses, masses)
        np.testing.assert_allclose(partition.codewords, means, atol=1e-5)
        assert partition.mean_error() == pytest.approx(np.average(own, weights=weights), rel=1e-5)
        sizes.append(len(partition))
    assert sizes == [10, 10, 7, 7]

    costs = squares * masses / (masses + weights[:, None])
    costs[np.arange(400), labels] = np.inf
    assert (costs.min(axis=1) > own * masses[labels] / (masses[labels] - weights) * 0.9999).all()


def test_every_blob_is_found(any_size):
    X, _, centres = make_blobs(3000, 80, centers=70, random_state=0, return_centers=True)
    model = VectorQuantizer(70, random_state=0).fit(X)
    assert model.n_iter_ == 1
    assert model.inertia_ < reference.codebook_sse(centres, X, np.ones(len(X)))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_it_beats_lloyd_and_evolves_alike_on_any_threads(metric, any_size, rng):
    X = rng.normal(size=(9000, 66)).astype("f4")
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    one, two = (
        VectorQuantizer(64, metric=metric, n_generations=2, n_jobs=n, random_state=0).fit(X)
        for n in (1, 2)
    )
    assert same_run(one, two)
    assert one.history_["best_error"][-1] * 9000 == pytest.approx(one.inertia_, rel=1e-3)
    rival = VectorQuantizer(64, metric=metric, method="lloyd", random_state=0).fit(X)
    assert one.inertia_ < rival.inertia_


@pytest.mark.parametrize("fault", ["outliers", "a far group"])
def test_rows_that_products_would_blur_lose_nothing(fault, any_size):
    X, _ = make_blobs(1500, 70, centers=40, random_state=0)
    if fault == "outliers":
        X[:3] *= 1e9
    else:
        X[:600, 0] += 3e4
    errors = [
        VectorQuantizer(96, dtype=dtype, n_generations=0, random_state=0).fit(X).inertia_
        for dtype in (None, "float64")
    ]
    assert errors[0] < 1.01 * errors[1]


def test_with_no_time_it_still_gives_means_of_several_rows(any_size, rng):
    X = rng.normal(size=(4000, 100)).astype("f4")
    model = VectorQuantizer(64, max_time=1e-6, random_state=0).fit(X)
    assert np.bincount(model.labels_, minlength=64).min() > 1
    assert model.inertia_ < 1.12 * KMeans(64, random_state=0).fit(X).inertia_


def test_lists_within_cells_start_with_the_nearest_of_the_clusters_near_the_cell(rng):
    rows = wide_rows(make_blobs(3000, 70, centers=60, random_state=0)[0]).in_cells(20, rng)
    x, (centres, labels) = rows.values(slice(None)).astype(float), rows.cells
    lists = rows.cheapest(rows.x[:200], np.ones(200), Clock())
    near = np.argsort(reference.squared_distances(x[:200], centres[:, :70]), axis=1)[:, :8]
    is_tried = (near == labels[:, None, None]).any(axis=2)
    is_tried[~is_tried.any(axis=1)] = True
    costs = np.where(is_tried, reference.squared_distances(x, x[:200]), np.inf)
    assert not is_tried.all()
    assert np.take_along_axis(is_tried, lists, axis=1).all()
    np.testing.assert_allclose(costs[np.arange(3000), lists[:, 0]], costs.min(axis=1), atol=1e-3)


def test_cells_cost_little_error_and_no_thread_changes_the_result(any_size, monkeypatch):
    X = make_blobs(6000, 70, centers=100, cluster_std=4, random_state=0)[0].astype("f4")
    whole = VectorQuantizer(256, random_state=0).fit(X)
    monkeypatch.setattr(wide, "_MOST_WORK_WITHOUT_CELLS", 0)
    monkeypatch.setattr(wide, "_CODEWORDS_PER_CELL", 8)
    one, two = (VectorQuantizer(256, random_state=0, n_jobs=n).fit(X) for n in (1, 2))
    assert whole.inertia_ != one.inertia_ < 1.01 * whole.inertia_
    np.testing.assert_array_equal(one.cluster_centers_, two.cluster_centers_)
