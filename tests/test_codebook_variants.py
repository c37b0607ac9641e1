"""Cosine codebooks, streams of chunks, and the choice of a size."""

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import MiniBatchKMeans
from sklearn.datasets import load_digits, make_blobs

import rbfga
from rbfga import VectorQuantizer
from tests.samples import quick


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@pytest.fixture
def directions(rng):
    """Loose clusters, whose means lie well inside the sphere, at lengths over many decades."""
    rows = rng.normal(size=(6, 12))[rng.integers(6, size=500)] + rng.normal(size=(500, 12))
    return rows * 10 ** rng.uniform(-20, 20, (500, 1))


@pytest.mark.parametrize("method", ["hybrid", "lloyd", "kohonen"])
def test_cosine_codewords_are_directions(method, directions, tmp_path):
    VectorQuantizer(6, method=method, metric="cosine", random_state=0).fit(directions).save(
        tmp_path / "m"
    )
    model = rbfga.load(tmp_path / "m")
    codewords = model.cluster_centers_
    cosines = unit(directions) @ codewords.T
    np.testing.assert_allclose(np.linalg.norm(codewords, axis=1), 1)
    assert np.array_equal(model.labels_, cosines.argmax(axis=1))
    assert np.array_equal(model.labels_, model.predict(1e100 * directions))
    np.testing.assert_allclose(model.transform(directions) ** 2, 2 - 2 * cosines)
    assert model.inertia_ == pytest.approx((2 - 2 * cosines.max(axis=1)).sum())
    assert model.inertia_ == pytest.approx(500 * model.history_["best_error"][-1], rel=1e-3)
    sums = np.eye(6)[model.labels_].T @ unit(directions)
    np.testing.assert_allclose(codewords, unit(sums), atol=0.05 if method == "kohonen" else 1e-9)


def test_opposite_and_parallel_rows_get_unit_codewords():
    for rows, size, inertia in ([[1, 0], [-2, 0]], 1, 4), ([[1, 1], [3, 3], [0, 2]], 2, 0):
        model = VectorQuantizer(size, metric="cosine").fit(rows)
        np.testing.assert_allclose(np.linalg.norm(model.cluster_centers_, axis=1), 1)
        assert model.inertia_ == pytest.approx(inertia)


def test_what_has_no_cosine_is_refused(directions):
    model = quick(VectorQuantizer, metric="cosine").fit(directions)
    directions[[2, 7]] = 0
    for call in model.fit, model.predict, model.partial_fit:
        with pytest.raises(ValueError, match="all zeros in 2 of its rows, first in row 3"):
            call(directions)
    for settings in {"standardize": True}, {"method": "genetic"}:
        with pytest.raises(ValueError, match="metric='cosine'"):
            VectorQuantizer(metric="cosine", **settings).fit(directions[8:])


def test_the_command_takes_the_metric(run, tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n1,0\n9,0\n0,1\n0,7\n")
    printed = run("quantize", tmp_path / "t.csv", "-k", 2, "--metric", "cosine", "--canonical")[1]
    assert printed.split() == ["a,b", "0.0,1.0", "1.0,0.0"]


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_sorted_chunks_end_close_to_a_whole_fit(metric):
    X, _ = make_blobs(20_000, 3, centers=12, random_state=0)
    whole = VectorQuantizer(16, metric=metric, random_state=0).fit(X).inertia_
    model, rival = VectorQuantizer(16, metric=metric, random_state=0), MiniBatchKMeans(16)
    for chunk in np.array_split(X[X[:, 0].argsort()], 10):
        model.partial_fit(chunk)
        rival.partial_fit(chunk)
    assert -model.score(X) < 1.03 * whole < -rival.score(X)
    assert np.array_equal(model.labels_, model.predict(chunk))
    assert len(model._summary.points) <= 8192
    assert model._summary.masses.sum() == pytest.approx(len(X))


def test_lloyd_is_not_stuck_where_a_sorted_stream_began():
    X, _ = make_blobs(2000, 8, centers=10, random_state=0)
    model = VectorQuantizer(10, method="lloyd", random_state=0)
    for chunk in np.array_split(X[X[:, 0].argsort()], 5):
        model.partial_fit(chunk)
    assert -model.score(X) < 1.03 * VectorQuantizer(10, random_state=0).fit(X).inertia_


@pytest.mark.parametrize("first", ["fit", "partial_fit"])
def test_a_stream_remembers_its_weights_through_a_file(first, tmp_path):
    model = getattr(VectorQuantizer(2, canonical=True), first)(
        pd.DataFrame({"x": [0, 100]}), sample_weight=[3, 1]
    )
    model.save(tmp_path / "m")
    model = rbfga.load(tmp_path / "m").partial_fit(pd.DataFrame({"other": [1], "x": [4]}))
    assert model.cluster_centers_.tolist() == [[1], [100]]
    with pytest.raises(ValueError, match="cannot change"):
        model.set_params(metric="cosine").partial_fit(pd.DataFrame({"x": [4]}))


@pytest.mark.parametrize("n_inputs", [2, 8])
def test_small_clusters_count_beside_large_ones(n_inputs):
    centres = np.pad([[0, 0], [12, 0], [0, 12], [12, 12], [24, 6]], ((0, 0), (0, n_inputs - 2)))
    X, _ = make_blobs([2000, 2000, 30, 30, 30], centers=centres, random_state=0)
    assert VectorQuantizer((2, 12), random_state=0).fit(X).n_clusters_ == 5


def test_overlapping_clusters_are_counted_roughly():
    assert 9 <= VectorQuantizer((2, 20), random_state=0).fit(load_digits().data).n_clusters_ <= 11


def test_every_size_of_a_range_has_a_codebook(rng):
    X = rng.normal(size=(300, 2))
    model = VectorQuantizer((1, 64), population_size=2, n_generations=0, random_state=0).fit(X)
    assert model.tradeoff_["size"].tolist() == list(range(1, 65))
    assert (np.diff(model.tradeoff_["error"]) < 0).all()
    best = VectorQuantizer(40, random_state=0).fit(X).inertia_
    assert -model.with_size(40).score(X) < 1.1 * best
