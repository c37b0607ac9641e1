"""Exported models, compiled or run, against `predict`."""

import ctypes
import shutil
import subprocess

import numpy as np
import onnxruntime
import pandas as pd
import pytest

from rbfga import RBFClassifier, RBFRegressor, VectorQuantizer
from rbfga.io.c_source import export_c
from rbfga.io.onnx import export_onnx
from tests.reference import NORMS
from tests.samples import answers, data_for, quick

pytestmark = pytest.mark.filterwarnings("ignore::rbfga.data.cells.DataWarning")
needs_compiler = pytest.mark.skipif(not shutil.which("cc"), reason="there is no C compiler")
HOSTILE = ['*/ int x = 1; "', "back\\", "??/\nnew line", "Zürich 1", "%s{0}"]


def compiled(source):
    library = source.with_suffix(".so")
    flags = "-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror", "-O2", "-shared", "-fPIC"
    subprocess.run(["cc", *flags, source, "-o", library, "-lm"], check=True)
    return ctypes.CDLL(str(library))


def in_c(model, rows, n_outputs, folder):
    export_c(model, folder / "m.c")
    library, rows = compiled(folder / "m.c"), np.array(rows, float, order="C")
    outputs = np.zeros((len(rows), n_outputs))
    for row, output in zip(rows, outputs, strict=True):
        library.rbfga_predict(row.ctypes, output.ctypes)
    return outputs, library


def texts(library, name, count):
    return [text.decode() for text in (ctypes.c_char_p * count).in_dll(library, name)]


@needs_compiler
@pytest.mark.parametrize(("kind", "n_outputs"), [(RBFRegressor, 1), (RBFClassifier, 2)])
@pytest.mark.parametrize("norm", NORMS)
def test_c_runs_the_same_network(kind, n_outputs, norm, tmp_path):
    X, y = data_for(kind)
    X = X + 1e6
    model = quick(kind, norm=norm, standardize=norm != "euclidean").fit(X, y)
    assert model.network_.norm == NORMS.index(norm)
    outputs = in_c(model, X, n_outputs, tmp_path)[0]
    np.testing.assert_allclose(outputs.squeeze(), answers(model, X), atol=1e-7)


@needs_compiler
@pytest.mark.parametrize("norm", NORMS)
def test_exports_apply_the_log_link(norm, tmp_path):
    X, y = data_for(RBFRegressor)
    model = quick(RBFRegressor, "gradient", norm=norm, loss="poisson").fit(X, 50 * np.exp(y))
    export_onnx(model, tmp_path / "m.onnx")
    in_onnx = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, {"X": X})[0]
    for outputs in (in_onnx, in_c(model, X, 1, tmp_path)[0]):
        np.testing.assert_allclose(outputs[:, 0], model.predict(X), rtol=1e-9)


@needs_compiler
def test_exports_follow_the_large_weights_of_an_exact_fit(rng, tmp_path):
    X = rng.uniform(-1, 1, (300, 3))
    y = np.column_stack((X[:, 0] ** 4 + X[:, 1] * X[:, 2], X[:, 1] ** 2))
    model = RBFRegressor(random_state=0).fit(X[:40], y[:40])
    assert np.abs(model.weights_).max() > 1e4
    export_onnx(model, tmp_path / "m.onnx")
    in_onnx = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, {"X": X})[0]
    for outputs in (in_onnx, in_c(model, X, 2, tmp_path)[0]):
        assert (np.abs(outputs - model.predict(X)) < 1e-6 * y.std(axis=0)).all()


@needs_compiler
@pytest.mark.parametrize("settings", [{}, {"standardize": True}, {"metric": "cosine"}])
def test_exports_find_the_same_codeword(settings, rng, tmp_path):
    X = rng.normal(size=(200, 3)) * [1, 50, 0] + 7
    model = quick(VectorQuantizer, size=9, **settings).fit(X)
    export_onnx(model, tmp_path / "m.onnx")
    labels, distances = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, {"X": X})
    np.testing.assert_allclose(distances, model.transform(X), atol=1e-9)
    assert np.array_equal(labels, model.predict(X))
    assert np.array_equal(in_c(model, X, 1, tmp_path)[0][:, 0], labels)


@needs_compiler
def test_c_encodes_the_columns_and_keeps_names_as_text(rng, tmp_path):
    def some_empty(values):
        return pd.Series(values).mask(rng.random(400) < 0.05)

    hours = pd.to_timedelta(rng.integers(-9000, 9000, 400), "h")
    frame = pd.DataFrame(
        {
            "unused": 1.0,
            HOSTILE[0]: some_empty(rng.choice([-9999.0, *range(20)], 400)),
            "when": some_empty(pd.Timestamp("1970-01-01") + hours),
            "word": some_empty(rng.choice(HOSTILE, 400)),
            "shop": rng.integers(100, 160, 400),
            "open": rng.random(400) < 0.5,
        }
    )
    model = quick(RBFRegressor, "three_step", ignore=["unused"], categorical=["shop"])
    model.fit(frame, frame["shop"] % 7 + rng.normal(size=400))
    assert len(model.input_names_) > 18
    frame.loc[0, ["word", "shop"]] = "new", 999

    _, library = in_c(model, [], 1, tmp_path)
    assert texts(library, "rbfga_columns", 6) == list(frame)
    words = texts(library, "rbfga_categories_3", 6)
    assert {*words} == {"", *HOSTILE}
    places = {word: place for place, word in enumerate(words)} | {"new": -1}
    rows = frame.assign(
        when=(frame["when"] - pd.Timestamp("1970-01-01")) / pd.Timedelta("1D"),
        word=frame["word"].map(places),
    )
    outputs = in_c(model, rows.to_numpy(float), 1, tmp_path)[0]
    np.testing.assert_allclose(outputs[:, 0], model.predict(frame), atol=1e-8)


@needs_compiler
def test_the_command_exports_by_the_suffix(run, tmp_path):
    X, y = data_for(RBFClassifier)
    quick(RBFClassifier).fit(X, np.where(y == "up", *HOSTILE[:2])).save(tmp_path / "m")
    assert run("export", tmp_path / "m", "-o", tmp_path / "m.C")[0] == 0
    source = (tmp_path / "m.C").rename(tmp_path / "m.c")
    assert texts(compiled(source), "rbfga_classes", 2) == HOSTILE[:2]
