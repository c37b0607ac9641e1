"""Models and checkpoints that released versions wrote, and what those versions made of them."""

import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import clone

import rbfga
from rbfga import RBFRegressor, VectorQuantizer
from tests.samples import answers

pytestmark = pytest.mark.filterwarnings("ignore::rbfga.data.cells.DataWarning")

STORED = Path(__file__).parent / "stored"
EXPECTED = json.loads((STORED / "v1-answers.json").read_text())
COMMANDS = ["regression", "classes", "codebook"]
X = np.arange(80).reshape(40, 2) % 13
Y = np.column_stack((X[:, 0] ** 2, X[:, 1] % 3))


def training_table():
    return pd.read_csv(STORED / "v1-table.csv", sep=";", decimal=",")


@pytest.mark.parametrize("name", ["regressor", "classifier", "quantizer"])
def test_small_models_of_format_1_answer_the_same(name):
    rows = pd.DataFrame({"x": [0.5, None], "z": [1, -1], "side": ["left", "right"]})
    model = rbfga.load(STORED / f"v1-{name}.rbfga")
    np.testing.assert_allclose(answers(model, rows), EXPECTED[name], rtol=1e-9)


@pytest.mark.parametrize("name", ["targets", "codebook"])
def test_models_of_format_1_from_python_survive_saving_again(name, tmp_path):
    rbfga.load(STORED / f"v1-{name}.rbfga").save(tmp_path / "m")
    model = rbfga.load(tmp_path / "m")
    np.testing.assert_allclose(answers(model, X[:2]), EXPECTED[f"model-{name}"], rtol=1e-9)
    assert not hasattr(model, "feature_importances_")
    with pytest.raises(ValueError, match="NaN"):
        model.predict([[np.nan, 1]])


@pytest.mark.parametrize("name", COMMANDS)
def test_models_of_format_1_from_the_command_answer_the_same(name, run):
    path, expected = STORED / f"v1-command-{name}.rbfga", EXPECTED[f"command-{name}"]["predictions"]
    printed = pd.read_csv(io.StringIO(run("predict", path, STORED / "v1-table.csv")[1]))
    np.testing.assert_allclose(printed.iloc[:15, 0], expected, rtol=1e-9)
    in_python = rbfga.load(path).predict(training_table())
    np.testing.assert_allclose(in_python[:15].astype(float), expected, rtol=1e-9)


def test_a_classifier_of_format_1_scores_against_integers():
    model, table = rbfga.load(STORED / "v1-command-classes.rbfga"), training_table()
    share = np.mean(model.predict(table) == table["grade"].astype(str))
    assert model.score(table, table["grade"]) == share > 0


def test_a_standardised_codebook_of_format_1_decodes_to_the_tables_units():
    model, table = rbfga.load(STORED / "v1-command-codebook.rbfga"), training_table()
    assert model.standardize
    assert np.array_equal(model.predict(table), model.labels_)
    assert model.score(table) == pytest.approx(-model.inertia_)
    assert 100 < model.decode(model.labels_)[:, model.input_names_ == "z"].mean() < 800


@pytest.mark.parametrize("method", ["genetic", "hybrid"])
def test_checkpoints_of_format_1_keep_their_history(method, tmp_path):
    path = shutil.copy(STORED / f"v1-{method}.checkpoint", tmp_path)
    model = RBFRegressor((2, 4), method=method, population_size=4, n_generations=3, random_state=0)
    errors = model.fit(X, X[:, 0] ** 2, checkpoint=path).history_["best_error"]
    assert len(errors) == 4
    assert errors[:3].tolist() == EXPECTED[method]


@pytest.mark.parametrize(
    ("name", "model"),
    {
        "three_step": RBFRegressor((2, 4), method="three_step", n_generations=1),
        "gradient": RBFRegressor(2, method="gradient", n_generations=3),
        "targets": RBFRegressor((2, 4), n_islands=2, n_generations=3),
        "lloyd": VectorQuantizer(3, method="lloyd", n_generations=3),
        "kohonen": VectorQuantizer(3, method="kohonen", n_generations=3),
        "codebook": VectorQuantizer((2, 4), n_generations=3),
    }.items(),
)
def test_checkpoints_of_format_1_go_on_as_they_would_have(name, model, tmp_path):
    path = shutil.copy(STORED / f"v1-{name}.checkpoint", tmp_path)
    model.set_params(population_size=4, patience=None, random_state=0)
    if name != "three_step":  # By way of a checkpoint in today's format.
        clone(model).set_params(n_generations=2).fit(X, Y, checkpoint=path)
    errors = model.fit(X, Y, checkpoint=path).history_["best_error"]
    assert errors[:2].tolist() == EXPECTED[name][:2]
    if name == "targets":  # The hybrid goes on under today's search.
        assert errors[-1] < EXPECTED[name][-1] / 2
    else:  # Another kind of CPU rounds otherwise, and training lets that grow.
        np.testing.assert_allclose(errors, EXPECTED[name], rtol=0.05)
    if name in ("three_step", "gradient"):
        assert np.square(model.predict(X) - Y).sum() == pytest.approx(
            model.tradeoff_["error"][model.tradeoff_["size"] == model.n_units_][0], rel=1e-3
        )


@pytest.mark.parametrize("name", COMMANDS)
def test_checkpoints_of_format_1_from_the_command_resume(name, run, tmp_path, monkeypatch):
    monkeypatch.chdir(STORED)
    path = shutil.copy(f"v1-command-{name}.checkpoint", tmp_path)
    expected = EXPECTED[f"command-{name}"]
    for generations in (3, 4):
        options = "--generations", generations, "--checkpoint", path, "-o", tmp_path / "m"
        status, _, errors = run(*expected["command"].split(), *options)
        assert status == 0, errors
    errors = rbfga.load(tmp_path / "m").history_["best_error"]
    assert (len(errors), errors[:3].tolist()) == (5, expected["errors"])


@pytest.mark.parametrize("name", ["regressor", "classifier", "quantizer"])
def test_models_of_format_2_answer_the_same(name):
    expected = json.loads((STORED / "v2-answers.json").read_text())[name]
    model = rbfga.load(STORED / f"v2-{name}.rbfga")
    np.testing.assert_allclose(answers(model, training_table()[:5]), expected, rtol=1e-9)


def test_a_model_of_format_3_keeps_its_link_bars_and_domain():
    expected = json.loads((STORED / "v3-answers.json").read_text())["regressor"]
    model, rows = rbfga.load(STORED / "v3-regressor.rbfga"), [[3, 4], [2.5, 9], [99, 0]]
    np.testing.assert_allclose([model.predict(rows), *model.predict_interval(rows)], expected, 1e-6)
    assert model.extrapolates(rows)[[0, 2]].tolist() == [False, True]


@pytest.mark.parametrize("name", ["v2-hybrid", "v2-genetic", "v2-gradient", "v3-hybrid"])
def test_checkpoints_of_later_formats_resume(name, tmp_path):
    version, method = name.split("-")
    expected = json.loads((STORED / f"{version}-answers.json").read_text())[method]
    path = shutil.copy(STORED / f"{name}.checkpoint", tmp_path)
    model = RBFRegressor((2, 4), method=method, population_size=4, n_generations=3, random_state=0)
    errors = model.fit(X, Y, checkpoint=path).history_["best_error"]
    assert (len(errors), errors[:2].tolist()) == (4, expected)
