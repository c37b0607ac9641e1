"""Rows that are worked on in chunks: mapped arrays, Parquet files, long texts and Dask."""

import json
import os
import pickle
import warnings

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster
from sklearn.datasets import make_blobs
from sklearn.metrics import log_loss

import rbfga
from rbfga import RBFClassifier, RBFRegressor, VectorQuantizer
from rbfga.cli import main
from rbfga.codebook import passes as codebook_passes
from rbfga.data.cells import DataWarning
from rbfga.data.sources import as_source, files, opening, uniform_sample
from rbfga.io.tables import files as table_files
from rbfga.io.tables import read_pieces, read_table
from rbfga.network import passes as network_passes

N_ROWS, SAMPLE_ROWS = 12_000, 600
QUICK = {"random_state": 0, "n_generations": 1}


@pytest.fixture(autouse=True)
def little_memory(monkeypatch):
    for module in (files, opening):
        monkeypatch.setattr(module, "CHUNK_CELLS", 5000)
    monkeypatch.setattr(files, "MOST_CELLS_AT_ONCE", 5000)
    monkeypatch.setattr(files, "_MOST_RESULT_BYTES", 5000)
    monkeypatch.setattr(table_files, "MOST_TEXT_AT_ONCE", 5000)
    monkeypatch.setattr(table_files, "PIECE_BYTES", 5000)
    for module in (codebook_passes, network_passes):
        monkeypatch.setattr(module, "_USUAL_ROWS", SAMPLE_ROWS)
    monkeypatch.setattr(network_passes, "_LEAST_ROWS", SAMPLE_ROWS)


def blobs(n_rows=N_ROWS):
    """Sorted, so that no chunk is like the whole."""
    X = make_blobs(n_rows, 3, centers=12, cluster_std=1.5, random_state=0)[0]
    return X[X[:, 0].argsort()]


def surface(n_rows=N_ROWS, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.uniform(-2, 2, (n_rows, 3))
    truth = np.sin(2 * X[:, 0]) * X[:, 1] + X[:, 2]
    return X, truth, truth + rng.normal(size=n_rows)


def frame_of(X):
    return pd.DataFrame(X, columns=list("abc"))


@pytest.fixture(params=["mapped", "npy", "parquet", "dask array", "dask frame"])
def stored(request, tmp_path):
    def store(X):
        if request.param == "dask array":
            return da.from_array(X, (1700, 2))
        if request.param == "dask frame":
            return dd.from_pandas(frame_of(X), npartitions=11)
        if request.param == "parquet":
            frame_of(X).to_parquet(tmp_path / "X.parquet", row_group_size=2500)
            return tmp_path / "X.parquet"
        np.save(path := tmp_path / "X.npy", X)
        return np.load(path, mmap_mode="r") if request.param == "mapped" else str(path)

    return store


def test_a_sample_is_the_same_wherever_the_rows_lie(stored):
    X = blobs()
    sample = uniform_sample(as_source(stored(X)), SAMPLE_ROWS)
    chosen = np.random.default_rng(0).random(N_ROWS) < SAMPLE_ROWS / N_ROWS
    np.testing.assert_array_equal(getattr(sample.X, "frame", sample.X), X[chosen])
    np.testing.assert_allclose(sample.weights, N_ROWS / SAMPLE_ROWS)


def test_a_codebook_is_as_good_as_in_memory_and_its_attributes_are_exact(stored, tmp_path):
    X, weights = blobs(), np.random.default_rng(0).integers(3, size=N_ROWS)
    source = stored(X)
    model = VectorQuantizer(12, random_state=0).fit(source, sample_weight=weights)
    whole = VectorQuantizer(12, random_state=0).fit(X, sample_weight=weights)
    squares = np.square(X[:, None] - model.cluster_centers_).sum(axis=2)
    assert model.inertia_ < 1.01 * whole.inertia_
    assert model.inertia_ == pytest.approx(weights @ squares.min(axis=1), rel=1e-12)
    assert model.score(source, sample_weight=weights) == pytest.approx(-model.inertia_)
    np.testing.assert_array_equal(model.labels_, squares.argmin(axis=1))
    np.testing.assert_array_equal(model.predict(source), squares.argmin(axis=1))
    np.testing.assert_allclose(model.transform(source), np.sqrt(squares))

    model.save(tmp_path / "model.rbfga")
    for other in rbfga.load(tmp_path / "model.rbfga"), pickle.loads(pickle.dumps(model)):
        np.testing.assert_array_equal(other.predict(X), squares.argmin(axis=1))


def test_a_few_far_rows_get_their_codeword():
    X = blobs()
    missed = np.flatnonzero(np.random.default_rng(0).random(N_ROWS) > 0.9)[:2]
    X[missed] += 1000
    model = VectorQuantizer(13, random_state=0).fit(da.from_array(X, 2000))
    assert model.inertia_ < 1.01 * VectorQuantizer(13, random_state=0).fit(X).inertia_


@pytest.mark.parametrize(
    "settings",
    [{"metric": "cosine"}, {"standardize": True}, {"method": "lloyd"}, {"n_clusters": (2, 20)}],
)
def test_a_codebooks_settings_hold_on_a_source(settings):
    X = blobs()
    model = VectorQuantizer(**{"n_clusters": 12} | settings, canonical=True, random_state=0)
    model.fit(da.from_array(X, 2000))
    assert model.inertia_ == pytest.approx(-model.score(X))
    np.testing.assert_array_equal(model.labels_, model.predict(X))
    assert (np.diff(model.cluster_centers_[:, 0]) >= 0).all()


def test_the_published_gas_sum_their_errors_over_all_rows(stored):
    X, _, y = surface()
    settings = {"method": "genetic", "population_size": 20, "dtype": "float64", **QUICK}
    codebook = VectorQuantizer(5, **settings).fit(stored(X))
    assert codebook.history_["best_error"][-1] == pytest.approx(-codebook.score(X) / N_ROWS)
    network = RBFRegressor(4, **settings).fit(stored(X), y)
    assert network.history_["best_error"][-1] == pytest.approx(
        np.square(network.predict(X) - y).sum()
    )
    assert network.intercept_ == pytest.approx(y.mean())


@pytest.mark.parametrize("kind", [VectorQuantizer, RBFRegressor, RBFClassifier])
def test_a_published_ga_takes_the_same_course_on_shards(kind):
    X, _, y = surface(500)
    y = y > 0 if kind is RBFClassifier else y
    settings = {"method": "genetic", "dtype": "float64", "n_generations": 8, "random_state": 0}
    local = kind((2, 6), **settings).fit(X, y)
    sharded = kind((2, 6), **settings).fit(da.from_array(X, 120), da.from_array(y, 77))
    for name in "best_error", "mean_error":
        np.testing.assert_allclose(sharded.history_[name], local.history_[name], rtol=1e-9)


def test_a_networks_weights_are_solved_on_all_rows(stored):
    X, _, y = surface()
    source = stored(X)
    model = RBFRegressor(8, **QUICK).fit(source, y)
    gaps = X[:, None] - model.centers_
    squares = np.einsum("rui,uij,ruj->ru", gaps, model.precisions_, gaps) / model.widths_**2
    design = np.column_stack((np.exp(-squares), X, np.ones(N_ROWS)))
    least = np.square(design @ np.linalg.lstsq(design, y)[0] - y).sum()
    assert np.square(model.predict(X) - y).sum() < 1.001 * least

    np.testing.assert_allclose(model.predict(source), model.predict(X))
    np.testing.assert_allclose(model.jacobian(source), model.jacobian(X))
    np.testing.assert_array_equal(model.extrapolates(source), model.extrapolates(X))
    for lazy, eager in zip(model.predict_interval(source), model.predict_interval(X), strict=True):
        np.testing.assert_allclose(lazy, eager)


@pytest.mark.parametrize("loss", ["huber", "poisson"])
def test_all_rows_help_under_other_losses(loss, monkeypatch):
    X, truth, y = surface()
    if loss == "poisson":
        y = np.random.default_rng(0).poisson(truth := np.exp(truth / 2))
    else:
        y[::30] += 300

    def error():
        model = RBFRegressor(8, loss=loss, **QUICK).fit(da.from_array(X, 3000), y)
        return np.square(model.predict(X) - truth).mean()

    solved = error()
    monkeypatch.setattr(network_passes, "solve_on_all_rows", lambda network, *_: network)
    assert solved < 0.95 * error()


def test_a_classifier_meets_a_rare_class_and_gains_from_all_rows(tmp_path, monkeypatch):
    X, _, noisy = surface()
    table = frame_of(X).assign(kind=np.where(noisy > 0, "up", "down"))
    table.loc[[5, 7000], "kind"] = "rare"
    table.to_parquet(path := tmp_path / "table.parquet")

    def loss():
        model = RBFClassifier(8, **QUICK).fit(path, "kind")
        assert model.classes_.tolist() == ["down", "rare", "up"]
        assert model.target_names_.tolist() == ["kind"]
        np.testing.assert_array_equal(model.predict(path), model.predict(table))
        return log_loss(table["kind"], model.predict_proba(path))

    solved = loss()
    monkeypatch.setattr(network_passes, "solve_on_all_rows", lambda network, *_: network)
    assert solved < loss()


def test_a_code_for_a_missing_target_spoils_no_solution():
    X, truth, y = surface()
    y[np.flatnonzero(np.random.default_rng(0).random(N_ROWS) > 0.9)[:3]] = -9999
    with pytest.warns(DataWarning, match="in rows 1 to 3,000, and perhaps elsewhere: left out 3"):
        model = RBFRegressor(8, **QUICK).fit(da.from_array(X, 3000), y)
    assert np.square(model.predict(X) - truth).mean() < 0.2


def test_a_frame_may_hold_words_gaps_and_empty_partitions():
    X, _, y = surface()
    table = frame_of(X).assign(side=np.where(X[:, 1] > 0, "left", "right"), y=y)
    table.loc[::50, "c"] = np.nan
    lazy, table = dd.from_pandas(table, npartitions=6), table[2500:]
    lazy = lazy.map_partitions(lambda part: part[part.index >= 2500])
    model = RBFRegressor(8, **QUICK).fit(lazy.drop(columns="y"), lazy["y"])
    assert model.input_names_.tolist() == ["a", "b", "c", "c is missing", "side=left", "side=right"]
    assert model.target_names_.tolist() == ["y"]
    np.testing.assert_allclose(model.predict(lazy), model.predict(table))


def test_predicting_computes_nothing():
    def refuse(*_, **__):
        raise AssertionError("it was computed")

    X = blobs()
    model = VectorQuantizer(3, random_state=0).fit(X)
    for lazy in da.from_array(X, 999), dd.from_pandas(pd.DataFrame(X), npartitions=3):
        with dask.config.set(scheduler=refuse):
            labels = model.predict(lazy)
        np.testing.assert_array_equal(labels.compute(), model.labels_)


def test_bad_rows_and_settings_are_named(tmp_path):
    X = blobs()
    lazy = da.from_array(X, 2000)
    with pytest.raises(ValueError, match="X has 12,000 rows, but y has 5"):
        RBFRegressor().fit(lazy, np.arange(5))
    with pytest.raises(ValueError, match="y names the column 'price'"):
        RBFRegressor().fit(dd.from_pandas(frame_of(X), npartitions=2), "price")
    with pytest.raises(ValueError, match="method='kohonen' needs its rows in memory"):
        VectorQuantizer(method="kohonen").fit(lazy)
    with pytest.raises(ValueError, match=r"must be Parquet or \.npy"):
        VectorQuantizer().fit(tmp_path / "table.csv")
    X[4321] = 0
    with pytest.raises(ValueError, match=r"in rows 4,001 to 6,000: .* first in row 322"):
        VectorQuantizer(metric="cosine").fit(da.from_array(X, 2000))


def test_a_copy_on_write_mapping_keeps_its_changes(tmp_path):
    np.save(tmp_path / "X.npy", blobs())
    X = np.load(tmp_path / "X.npy", mmap_mode="c")
    X[:] = blobs() + 100
    assert VectorQuantizer(2, random_state=0).fit(X).cluster_centers_.min() > 50
    np.testing.assert_array_equal(X, blobs() + 100)


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_a_cluster_keeps_its_rows_and_outlives_a_worker(monkeypatch):
    X = blobs(200_000)
    expected = VectorQuantizer(12, random_state=0).fit(da.from_array(X, 20_000))
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        lazy, refine = client.persist(da.from_array(X, 20_000)), codebook_passes.refine
        gather, gathered = client.gather, []

        def counting(*arguments, **options):
            gathered.append(len(pickle.dumps(results := gather(*arguments, **options))))
            return results

        def with_a_worker_killed(*arguments):
            os.kill(min(client.run(os.getpid).values()), 9)
            return refine(*arguments)

        monkeypatch.setattr(client, "gather", counting)
        monkeypatch.setattr(codebook_passes, "refine", with_a_worker_killed)
        model = VectorQuantizer(12, random_state=0).fit(lazy, client=client)
        assert 0 < sum(gathered) < 0.03 * X.nbytes
    np.testing.assert_allclose(model.cluster_centers_, expected.cluster_centers_)


@pytest.mark.parametrize("suffix", [".parquet", ".npy"])
def test_the_command_fits_labels_and_predicts_a_large_file(suffix, tmp_path, capsys):
    X, truth, y = surface()
    data, model, out = (str(tmp_path / name) for name in (f"t{suffix}", "m.rbfga", "out.csv"))
    table = frame_of(X).assign(y=np.where(np.arange(N_ROWS) % 1000, y, np.nan))
    table.to_parquet(data) if suffix == ".parquet" else np.save(data, table)

    assert main(["fit", data, "-o", model, "--units", "8", "--generations", "1", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["rows"] == N_ROWS
    assert main(["predict", model, data, "-o", out]) == 0
    assert np.square(pd.read_csv(out).iloc[:, 0] - truth).mean() < 0.2

    assert main(["quantize", data, "-k", "4", "--ignore", "4", "-o", model, "--labels", out]) == 0
    np.testing.assert_array_equal(pd.read_csv(out)["label"], rbfga.load(model).predict(X))


@pytest.mark.parametrize("classes", [["low", "high"], [3, 7], [False, True]])
def test_the_command_reads_classes_alike_in_all_chunks(classes, tmp_path):
    X, truth, _ = surface()
    table = frame_of(X).assign(kind=np.array(classes)[1 * (truth > 0)]).sort_values("kind")
    table.to_parquet(data := str(tmp_path / "t.parquet"), index=False)
    arguments = ["--task", "classification", "--holdout", "0", "--generations", "0"]
    assert main(["fit", data, "-o", model := str(tmp_path / "m.rbfga"), *arguments]) == 0
    assert rbfga.load(model).classes_.tolist() == sorted(classes)
    assert rbfga.load(model).score(table, table["kind"]) > 0.9


def long_text(separator=",", decimal="."):
    X = np.round(blobs(3000), 3)
    table = frame_of(X).assign(remark=np.where(np.arange(3000) % 7, "plain", 'two\n"lines", here'))
    lines = [
        table[k : k + 1].to_csv(index=False, header=k == 0, sep=separator, decimal=decimal)
        + ("\n\n" if k % 199 == 197 or 390 < k < 410 else "")
        for k in range(len(table))
    ]
    return "Survey of 2020\n\n" + "".join(lines) + "\nSource: our own measurements\n"


@pytest.mark.parametrize(
    ("marks", "encoding", "newline"),
    [(",.", "utf-8", "\n"), (";,", "utf-8-sig", "\r\n"), ("\t.", "utf-16", "\r")],
)
def test_the_pieces_of_a_text_make_up_its_table(marks, encoding, newline, tmp_path):
    (path := tmp_path / "long.csv").write_text(long_text(*marks), encoding, newline=newline)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        pieces, whole = list(read_pieces(path)), read_table(path)
    assert len(pieces) > 3
    pd.testing.assert_frame_equal(pd.concat([piece.frame for piece in pieces]), whole.frame)
    lined_up = pd.concat([piece.aligned(piece.frame[["a"]]) for piece in pieces])
    pd.testing.assert_frame_equal(lined_up, whole.aligned(whole.frame[["a"]]), check_dtype=False)


def test_a_streamed_prediction_is_the_whole_one_and_a_late_fault_loses_nothing(
    tmp_path, capsys, monkeypatch
):
    data, model, out = tmp_path / "long.csv", str(tmp_path / "m.rbfga"), tmp_path / "out.csv"
    data.write_text(long_text())
    VectorQuantizer(5, random_state=0).fit(frame_of(blobs(3000))).save(model)

    def printed(*options):
        assert main(["predict", model, str(data), *options]) == 0
        return capsys.readouterr().out

    streamed = printed(), printed("--json")
    with monkeypatch.context() as patch:
        patch.setattr(table_files, "MOST_TEXT_AT_ONCE", 2**26)
        assert streamed == (printed(), printed("--json"))

    data.write_text("a,b,c\n" + "1.5,2,3\n" * 5000 + "1,oops,3\n1,2,3\n")
    out.write_text("earlier")
    assert main(["predict", model, str(data), "-o", str(out)]) == 1
    assert "row 5002, column 'b': 'oops'" in capsys.readouterr().err
    assert out.read_text() == "earlier"


def test_targets_stay_with_their_rows_after_a_shuffle():
    X, truth, _ = surface()
    table = frame_of(X).assign(y=truth, key=np.arange(N_ROWS) % 50)
    for lazy in (getattr(dd.from_pandas(table, 5), way)("key") for way in ("shuffle", "set_index")):
        model = RBFRegressor(8, **QUICK).fit(lazy[list("abc")], lazy["y"])
        assert model.score(lazy[list("abc")], lazy["y"]) == pytest.approx(model.score(table, truth))
        assert model.score(table, truth) > 0.9


def test_a_whole_chunk_of_codes_for_missing_targets_is_left_out():
    X, truth, y = surface()
    y[-1000:] = -9999
    with pytest.warns(DataWarning, match="-9999"):
        model = RBFRegressor(8, **QUICK).fit(da.from_array(X, 1000), y)
    assert np.square(model.predict(X) - truth).mean() < 0.2


def test_scores_are_those_of_all_rows(stored):
    X, _, y = surface()
    weights, quick = (np.arange(N_ROWS) > 4000) * np.arange(N_ROWS), {"method": "three_step"}
    for model, targets in (
        (RBFRegressor(4, **quick), np.column_stack((y, X[:, 0] + np.arange(N_ROWS) / 4000))),
        (RBFClassifier(4, **quick), y > 0),
    ):
        expected = model.fit(X, targets).score(X, targets, weights)
        assert model.score(stored(X), targets, weights) == pytest.approx(expected)


def test_the_few_rows_that_have_weight_are_all_in_the_sample():
    X, weights = blobs(), np.zeros(N_ROWS)
    weights[[5, 700, 9000]] = 1, 2, 1e-9
    sample = uniform_sample(as_source(da.from_array(X, 999)).with_columns(None, weights), 600)
    np.testing.assert_array_equal(sample.X, X[weights > 0])
    np.testing.assert_array_equal(sample.weights, weights[weights > 0])


def test_a_pickled_codebook_holds_no_training_rows():
    X = blobs()
    model = VectorQuantizer(3, random_state=0).fit(da.from_array(X, 999).map_blocks(lambda x: x))
    assert len(pickle.dumps(model)) < X.nbytes / 10


def test_a_named_range_index_is_a_column_in_every_chunk(tmp_path):
    table = frame_of(blobs()).rename_axis("t")
    table.to_parquet(path := tmp_path / "t.parquet", row_group_size=2500)
    model = VectorQuantizer(4, random_state=0).fit(path)
    assert model.input_names_.tolist() == ["t", "a", "b", "c"]
    np.testing.assert_array_equal(model.predict(path), model.predict(table.reset_index()))


def test_a_late_row_settles_the_order_of_all_dates(tmp_path):
    times = pd.date_range("2024-03-01", periods=6000, freq="5min")
    model = RBFRegressor(4, method="three_step", random_state=0)
    model.fit(pd.DataFrame({"when": times.strftime("%d/%m/%Y %H:%M")}), times.day)
    model.save(saved := str(tmp_path / "m.rbfga"))
    table = pd.DataFrame({"when": times.strftime("%m/%d/%Y %H:%M"), "other": 1})
    table.to_parquet(tmp_path / "t.parquet", row_group_size=1000)
    table.to_csv(text := str(tmp_path / "t.csv"), index=False)
    assert main(["predict", saved, text, "-o", str(tmp_path / "out.csv")]) == 0
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out.csv").iloc[:, 0], model.predict(table))
    np.testing.assert_allclose(model.predict(tmp_path / "t.parquet"), model.predict(table))


def test_a_stream_may_end_in_many_empty_rows_and_start_with_an_empty_column(tmp_path):
    (path := tmp_path / "t.csv").write_text(
        "1.5,2,\n" * 2000 + "1.5,2,3\n" * 2000 + "Source: our own measurements\n" + ",,\n" * 3000
    )
    with pytest.warns(DataWarning, match="left out row 4001"):
        pieces = list(read_pieces(path, n_columns=3))
    assert {piece.frame.shape[1] for piece in pieces} == {3}
    assert sum(len(piece.frame) for piece in pieces) == 4000
