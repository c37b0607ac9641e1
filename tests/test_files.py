"""Model files, ONNX and pictures."""

import io
import json
import sys
import zipfile
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest

import rbfga
from rbfga import RBFClassifier, RBFRegressor, VectorQuantizer, plots
from rbfga._utils import container
from rbfga.io.onnx import export_onnx
from tests.reference import NORMS
from tests.samples import answers, data_for, every_method, python, quick, same_run, wave

STORED = Path(__file__).parent / "stored"


@every_method
def test_a_model_comes_back_whole(kind, method, tmp_path):
    X, y = data_for(kind)
    X = pd.DataFrame(X, columns=["a", "b"])
    model = quick(kind, method, (2, 5)).fit(X, y)
    model.save(tmp_path / "m")
    loaded = rbfga.load(tmp_path / "m")
    assert loaded.get_params() == model.get_params()
    assert vars(loaded).keys() == vars(model).keys()
    assert same_run(loaded, model)
    assert np.array_equal(loaded.predict(X), model.predict(X))
    for size in model.tradeoff_["size"]:
        assert np.array_equal(answers(loaded.with_size(size), X), answers(model.with_size(size), X))


@pytest.mark.parametrize(
    "labels", [[False, True], [3, 7], [1.0, 2.0], np.array(["=a", "é"], object)]
)
def test_labels_keep_their_type(labels, tmp_path):
    X, y = wave()
    model = quick(RBFClassifier, "genetic", class_weight={labels[0]: 2}).fit(
        X, np.array(labels)[(y > 0) * 1]
    )
    model.save(tmp_path / "m")
    loaded = rbfga.load(tmp_path / "m")
    assert (loaded.classes_.dtype, loaded.class_weight) == (
        model.classes_.dtype,
        model.class_weight,
    )
    assert np.array_equal(loaded.predict(X), model.predict(X))


def test_a_new_process_predicts_the_same(tmp_path):
    model = quick(RBFRegressor).fit(*wave())
    model.save(tmp_path / "m")
    code = "import sys, rbfga; print(rbfga.load(sys.argv[1]).predict([[0.5, 1]]).tolist())"
    assert json.loads(python(code, tmp_path / "m")) == model.predict([[0.5, 1]]).tolist()


def npy(array, shape=None):
    buffer = io.BytesIO()
    header = {**np.lib.format.header_data_from_array_1_0(array), "shape": shape or array.shape}
    np.lib.format.write_array_header_1_0(buffer, header)
    return buffer.getvalue() + array.tobytes()


@pytest.mark.parametrize(
    ("member", "change", "cause"),
    [
        (
            "header.json",
            lambda data: data.replace(b'"version": 1', b'"version": 99'),
            "newer: upgrade",
        ),
        (
            "header.json",
            lambda data: data.replace(b"rbfga model", b"rbfga checkpoint"),
            "holds an rbfga checkpoint",
        ),
        ("header.json", lambda data: data.replace(b"RBFRegressor", b"load"), "unknown estimator"),
        ("header.json", lambda data: b"[]", "not a valid"),
        ("header.json", lambda data: data + b" " * 10**7, "oversized"),
        ("network/units.npy", lambda data: npy(np.ones((2, 2)), (10**6, 10**6)), "oversized"),
        ("network/units.npy", lambda data: npy(np.ones((2, 2))), "do not suit"),
        ("network/units.npy", lambda data: npy(np.full((2, 6), np.nan)), "damaged"),
        ("network/units.npy", lambda data: npy(np.array([None])), "Object arrays"),
    ],
)
def test_an_altered_model_is_refused(member, change, cause, tmp_path):
    with (
        zipfile.ZipFile(STORED / "v1-regressor.rbfga") as old,
        zipfile.ZipFile(tmp_path / "m", "w", zipfile.ZIP_DEFLATED) as new,
    ):
        for name in old.namelist():
            new.writestr(name, change(old.read(name)) if name == member else old.read(name))
    with pytest.raises(ValueError, match=cause):
        rbfga.load(tmp_path / "m")


def test_a_truncated_or_foreign_file_is_refused(tmp_path):
    whole = (STORED / "v1-regressor.rbfga").read_bytes()
    np.savez(tmp_path / "other.npz", a=[1])
    flipped = whole[:200] + b"x" + whole[201:]
    for data in (
        b"",
        b"a,b\n",
        whole[:-9],
        whole[:500],
        flipped,
        (tmp_path / "other.npz").read_bytes(),
    ):
        (tmp_path / "m").write_bytes(data)
        with pytest.raises(ValueError, match=r"not an? (valid )?rbfga model"):
            rbfga.load(tmp_path / "m")


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "m").write_text("old")
    with pytest.raises(ValueError, match="Object arrays"):
        container.write(tmp_path / "m", "model", {}, {"a": np.array([None])})
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize("kind", [RBFRegressor, RBFClassifier])
@pytest.mark.parametrize("norm", NORMS)
def test_onnx_runs_the_same_network(kind, norm, tmp_path):
    X, y = data_for(kind)
    X = X + 1e6
    model = quick(kind, norm=norm, standardize=norm != "euclidean").fit(X, y)
    export_onnx(model, tmp_path / "m.onnx")
    results = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, {"X": X})
    np.testing.assert_allclose(results[-1].squeeze(), answers(model, X), atol=1e-7)
    assert kind is RBFRegressor or results[0].tolist() == model.predict(X).tolist()


def test_a_missing_extra_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "onnx", None)
    with pytest.raises(ImportError, match=r"pip install 'rbfga\[onnx\]'"):
        export_onnx(rbfga.load(STORED / "v1-regressor.rbfga"), tmp_path / "m.onnx")


@pytest.mark.parametrize(
    ("kind", "n_panels"), [(RBFRegressor, 4), (RBFClassifier, 4), (VectorQuantizer, 3)]
)
@pytest.mark.parametrize("n_inputs", [1, 2, 3])
def test_every_picture_is_drawn(kind, n_panels, n_inputs, tmp_path):
    X, y = data_for(kind)
    X = pd.DataFrame(np.column_stack((X, np.ones(150))), columns=["$a^^$", "b", "c"]).iloc[
        :, :n_inputs
    ]
    figure = plots.overview(quick(kind, "genetic", (2, 5)).fit(X, y), X, y)
    plots.save(figure, tmp_path / "p.png")
    assert sum(bool(ax.get_title()) and ax.has_data() for ax in figure.axes) == n_panels
    assert (tmp_path / "p.png").read_bytes().startswith(b"\x89PNG")


def test_an_ellipse_is_where_its_unit_falls_to_one_over_e():
    X, y = wave()
    model = quick(RBFRegressor, "genetic", 1, norm="full").fit(X * [1, 50], y)
    outline = plots.units(model, X * [1, 50]).lines[0].get_xydata()
    np.testing.assert_allclose(model.strongest_activation(outline), np.exp(-1), rtol=0.01)


def test_labels_take_little_room(tmp_path, rng):
    model = VectorQuantizer(4, method="lloyd", n_generations=0).fit(rng.random((300_000, 1)))
    model.save(tmp_path / "m")
    loaded = rbfga.load(tmp_path / "m").labels_
    assert (tmp_path / "m").stat().st_size < 100_000
    assert (loaded.dtype, loaded.tolist()) == (model.labels_.dtype, model.labels_.tolist())
