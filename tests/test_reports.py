"""What the command and the pictures tell of a fitted network."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.datasets import load_iris

from rbfga import RBFClassifier, RBFRegressor, plots
from rbfga.cli import scores
from rbfga.data.table import Table
from rbfga.io.dataset import Dataset
from tests.samples import quick

pytestmark = pytest.mark.filterwarnings("ignore::rbfga.data.cells.DataWarning")


def iris():
    table = load_iris(as_frame=True)
    return table.data.iloc[:, :2].assign(kind=table.target_names[table.target])


def measured(kind, target):
    training, held_out = Dataset.of(Table.of(iris()), [target]).split(0.4, 0)
    model = quick(kind, "three_step").fit(training.X, training.y)
    return model, held_out, scores.measure(model, training, held_out)


def test_class_scores_are_those_of_scikit_learn():
    model, rows, found = measured(RBFClassifier, "kind")
    chances = model.predict_proba(rows.X)
    assert found["log_loss"] == pytest.approx(metrics.log_loss(rows.y, chances))
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(rows.y, chances, multi_class="ovr"))
    recalls = metrics.recall_score(rows.y, model.predict(rows.X), average=None)
    assert found["recall"] == pytest.approx(dict(zip(model.classes_, recalls, strict=True)))


def test_r2_is_that_of_scikit_learn():
    model, rows, found = measured(RBFRegressor, "1")
    assert found["r2"] == pytest.approx([model.score(rows.X, rows.y)])


def test_the_command_prints_them_and_the_importances(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    iris().assign(same=1.5).to_csv("t.csv", index=False)
    fit = "fit", "t.csv", "-o", "m", "--method", "three_step"
    assert "R² undefined" in run(*fit, "-t", "same")[1]
    printed = run(*fit, "-t", "kind", "--effects", "e.png")[1]
    assert all(word in printed for word in ("Log loss 0.", "AUC 0.9", "'setosa' 1"))
    assert (tmp_path / "e.png").read_bytes().startswith(b"\x89PNG")
    shares = json.loads(run("show", "m", "--json")[1])["importances"]
    assert (list(shares)[-1], sum(shares.values())) == ("same", pytest.approx(1))
    assert "would overwrite" in run(*fit, "--plot", "e.png", "--effects", "e.png")[2]


def test_effects_show_each_important_columns_own_part(rng):
    X = pd.DataFrame(
        {
            "$x^^$": rng.uniform(-1, 1, 200),
            "idle": rng.random(200),
            "town": rng.choice(["$a^^$", "b"], 200),
            "day": pd.date_range("2020-01-01", periods=200, freq="MS"),
        }
    )
    y = 3 * X["$x^^$"] ** 2 + 2 * (X["town"] == "b") + np.linspace(0, 4, 200)
    figure = plots.effects(RBFRegressor(n_generations=0, random_state=0).fit(X, y), X)
    figure.draw_without_rendering()
    curves = {ax.get_title().split(":")[0]: ax.lines[0].get_xydata() for ax in figure.axes}
    assert set(curves) == {r"\$x^^\$", "town", "day"}
    x, effect = curves[r"\$x^^\$"].T
    assert np.ptp(effect - 3 * x**2) < 0.05
    assert np.diff(curves["town"][:, 1]) == pytest.approx([2], abs=0.05)
    assert np.polyfit(*curves["day"].T, 1)[0] == pytest.approx(4 / (199 / 12), abs=0.01)
