import numpy as np
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import load_iris, make_blobs
from sklearn.exceptions import ConvergenceWarning

from rbfga import VectorQuantizer
from rbfga.codebook.objective import CodebookObjective
from rbfga.codebook.partition import mini_batch_pass
from rbfga.data.rows import ArrayRows
from rbfga.evolution.clock import Clock
from rbfga.kernels.tiles import untile
from tests import reference
from tests.samples import CODEBOOK_METHODS, quick, wave

every_method = pytest.mark.parametrize("method", CODEBOOK_METHODS)
CORNERS = np.array([[0, 0], [0, 10], [10, 0], [10, 10], [5, 20]])


def corners():
    return make_blobs([40, 80, 200, 30, 50], centers=CORNERS, cluster_std=0.6, random_state=0)[0]


def assert_exact(model, X, weights=None):
    gaps = reference.squared_distances(X, model.cluster_centers_)
    assert np.array_equal(model.labels_, gaps.argmin(axis=1))
    assert model.inertia_ == pytest.approx(
        gaps.min(axis=1) @ (np.ones(len(X)) if weights is None else weights), rel=1e-12
    )


@every_method
@pytest.mark.parametrize("size", [5, (2, 12)])
@pytest.mark.parametrize("canonical", [False, True])
def test_a_known_codebook_is_recovered(method, size, canonical):
    X = corners()
    model = VectorQuantizer(size, method=method, canonical=canonical, random_state=0).fit(X)
    assert len(model.cluster_centers_) == 5
    assert reference.squared_distances(CORNERS, model.cluster_centers_).min(axis=1).max() < 0.15
    assert not canonical or model.cluster_centers_.tolist() == sorted(
        model.cluster_centers_.tolist()
    )
    assert_exact(model, X)


def test_the_hybrid_reaches_proven_optima_and_beats_kmeans():
    X = load_iris().data
    assert VectorQuantizer(10, random_state=0).fit(X).inertia_ == pytest.approx(25.8340, rel=2e-5)
    X = wave(1500)[0]
    assert (
        VectorQuantizer(60, random_state=0).fit(X).inertia_
        < 0.97 * KMeans(60, n_init=10, random_state=0).fit(X).inertia_
    )


def test_each_size_met_can_be_taken():
    X = corners()
    model = VectorQuantizer((2, 9), random_state=0).fit(X)
    assert model.tradeoff_["size"].tolist() == list(range(2, 10))
    assert (np.diff(model.tradeoff_["error"]) < 0).all()
    assert -model.with_size(3).score(X) == pytest.approx(model.tradeoff_["error"][1], rel=1e-5)
    assert model.n_clusters_ == 5
    with pytest.raises(ValueError, match="size must be one of"):
        model.with_size(10)


@every_method
def test_the_methods_of_kmeans(method, rng):
    X, weights = corners(), rng.integers(3, size=400)
    model = quick(VectorQuantizer, method)
    assert np.array_equal(model.fit_predict(X, sample_weight=weights), model.predict(X))
    assert_exact(model, X, weights)
    assert model.score(X, sample_weight=weights) == pytest.approx(-model.inertia_)
    np.testing.assert_allclose(
        model.transform(X).min(axis=1), np.linalg.norm(X - model.decode(model.labels_), axis=1)
    )
    with pytest.raises(ValueError, match="from 0 to 3"):
        model.decode([-1])


def test_lloyd_from_given_centres_is_lloyd():
    X = wave(500)[0]
    ours = VectorQuantizer(6, method="lloyd", init=X[:6], n_generations=4).fit(X)
    theirs = KMeans(6, init=X[:6], max_iter=5, tol=0).fit(X)
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)


@every_method
def test_a_start_is_never_lost(method):
    X = wave(500)[0]
    good = VectorQuantizer(20, random_state=0).fit(X)
    model = VectorQuantizer(20, method=method, init=good.cluster_centers_, n_generations=0).fit(X)
    assert model.inertia_ <= good.inertia_ * (1 + 1e-6)


@every_method
@pytest.mark.parametrize("centres", [[100_000, 100_001], [0, 100_000, 100_001]])
def test_float32_far_from_the_origin(method, centres, rng):
    X = (np.repeat(centres, 50)[:, None] + rng.normal(0, 0.05, (50 * len(centres), 2))).astype("f4")
    model = quick(VectorQuantizer, method, len(centres)).fit(X)
    assert_exact(model, X)
    assert method != "hybrid" or model.inertia_ < 1


def test_tight_clusters_far_apart(rng):
    X = np.repeat([0, 1e10, 1e10 + 1, 1e10 + 2], 50)[:, None] + rng.normal(0, 0.01, (200, 2))
    assert VectorQuantizer(4, random_state=0).fit(X).inertia_ < 0.1


def test_a_tiny_inertia_is_not_zero():
    X = np.array([[-1.0001], [-0.9999], [0.9999], [1.0001]], "f4")
    assert VectorQuantizer(2, random_state=0).fit(X).inertia_ == pytest.approx(4e-8, rel=0.01)


@pytest.mark.parametrize("scale", [1e-30, 1e30])
def test_scale_does_not_matter(scale):
    X = corners()
    expected = VectorQuantizer(5, random_state=0).fit(X).inertia_
    assert VectorQuantizer(5, random_state=0).fit(X * scale).inertia_ / scale**2 == pytest.approx(
        expected
    )


def test_millions_of_small_terms_after_a_large_one():
    X = np.resize(np.float32([-0.25, 0.25]), (3_000_000, 1))
    X[0] = 1e4
    model = VectorQuantizer(
        1, method="genetic", init=[[0.0]], population_size=2, n_generations=0, random_state=0
    ).fit(X)
    assert_exact(model, X)
    assert model.history_["best_error"][0] * len(X) == pytest.approx(model.inertia_, rel=1e-6)


@every_method
@pytest.mark.parametrize("copies", [1, 200])
def test_fewer_distinct_rows_than_codewords(method, copies, rng):
    X = np.tile(rng.normal(size=(9, 3)), (copies, 1))
    with pytest.warns(ConvergenceWarning, match="only 9 distinct") as caught:
        model = VectorQuantizer(10, method=method).fit(X)
    assert (len(caught), model.inertia_, len(model.cluster_centers_)) == (1, 0, 10)


def test_no_codeword_of_thousands_is_unused(rng):
    model = VectorQuantizer(2000, random_state=0, n_generations=1).fit(rng.random((10_000, 2)))
    assert len(set(model.labels_)) == 2000


@every_method
def test_extreme_and_zero_weights(method, rng):
    X = np.vstack((rng.normal(size=(300, 2)) + 100, corners(), [[1e9, 1e9]]))
    weights = np.concatenate((np.full(300, 1e-8), np.full(400, 1e8), [0]))
    model = VectorQuantizer(5, method=method, random_state=0).fit(X, sample_weight=weights)
    assert np.abs(model.cluster_centers_).max() < 25
    assert_exact(model, X, weights)


def test_a_weight_counts_as_that_many_rows(rng):
    X, weights = corners(), rng.integers(4, size=400)
    weighted = VectorQuantizer(5, random_state=0).fit(X, sample_weight=weights)
    assert weighted.inertia_ == pytest.approx(
        VectorQuantizer(5, random_state=0).fit(X.repeat(weights, axis=0)).inertia_
    )


def test_large_data_is_searched_in_chunks():
    X, _, centres = make_blobs(
        70_000, 3, centers=12, cluster_std=0.2, random_state=0, return_centers=True
    )
    model = VectorQuantizer(12, n_generations=1, population_size=4, random_state=0).fit(X)
    assert model.inertia_ <= reference.codebook_sse(centres, X, np.ones(len(X)))
    assert model.history_["best_error"][-1] * len(X) == pytest.approx(model.inertia_, rel=1e-5)


@pytest.mark.parametrize("fill", [1e20, -9999.0, 9.96921e36, -1e30, 1e100])
@pytest.mark.parametrize("count", [1, 5, 7, 300])
@pytest.mark.parametrize("seed", range(3))
def test_a_fill_value_is_one_more_cluster(fill, count, seed):
    X = np.array([0, 1, 10, 11] + [fill] * count)[:, None]
    model = VectorQuantizer(3, random_state=seed).fit(X)
    assert sorted(model.cluster_centers_[:, 0]) == sorted([0.5, 10.5, fill])
    assert model.inertia_ == 1


@pytest.mark.parametrize("share", [0.002, 0.3, 0.9])
def test_fill_values_in_one_column_leave_the_other_clusters_alone(share):
    X = corners()
    filled = np.tile([1e20, 3.0], (round(len(X) * share / (1 - share)), 1))
    expected = VectorQuantizer(5, random_state=0).fit(X).inertia_
    model = VectorQuantizer(6, random_state=0).fit(np.vstack((X, filled)))
    assert model.inertia_ == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("method", ["hybrid", "lloyd"])
def test_codewords_are_float64_means(method, rng):
    X = np.vstack((corners() / 7, [[450, 0.1]]))
    weights = rng.uniform(0.5, 2, len(X))
    model = VectorQuantizer(6, method=method, random_state=0).fit(X, sample_weight=weights)
    assert model.decode(model.labels_[-1]).tolist() == [450, 0.1]
    for label, codeword in enumerate(model.cluster_centers_):
        own = model.labels_ == label
        np.testing.assert_allclose(codeword, np.average(X[own], 0, weights[own]), rtol=1e-13)


def test_standardizing_changes_distances_but_not_units():
    X = corners()
    plain = VectorQuantizer(5, canonical=True, random_state=0).fit(X / X.std(axis=0))
    X = X * [1000, 0.001] + 7
    model = VectorQuantizer(5, standardize=True, canonical=True, random_state=0).fit(X)
    assert np.array_equal(model.predict(X), plain.labels_)
    assert -model.score(X) == pytest.approx(plain.inertia_)
    np.testing.assert_allclose(model.cluster_centers_, plain.cluster_centers_ * X.std(axis=0) + 7)


def test_one_mini_batch_pass_goes_further_than_one_round_of_lloyd(rng):
    X = rng.uniform(size=(200_000, 2))
    objective = CodebookObjective(ArrayRows(X), 20, "float32")
    start = X[:20] / 3
    moved = mini_batch_pass(objective.chunks, objective.data.inputs.apply(start), Clock())
    after_lloyd = objective.assign(objective.lloyd_step(start).codewords).errors.mean()
    assert len(objective.chunks) == 12
    assert objective.assign(objective.decode(moved)).errors.mean() < 0.7 * after_lloyd


def test_a_mini_batch_pass_weighs_later_chunks_more(rng):
    chunks = CodebookObjective(ArrayRows(rng.normal(size=(50_000, 2))), 1, "float64").chunks
    mean, mass = np.zeros(2), 0.0
    for number, chunk in enumerate(chunks):
        weights = chunk.weights.ravel()
        kept = mass * number / (number + 24)
        mass = kept + weights.sum()
        mean = (kept * mean + weights @ untile(chunk.x)) / mass
    np.testing.assert_allclose(
        mini_batch_pass(chunks, np.ones((1, 2)), Clock()), [mean], atol=1e-12
    )
