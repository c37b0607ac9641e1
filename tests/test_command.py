import io
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rbfga
from tests.samples import python, quick, wave
from tests.test_runs import posix, when_exists

QUICK = "--generations", 1, "--population", 3, "-q"


@pytest.fixture(autouse=True)
def frame(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X, y = wave(200)
    sides = np.where(X[:, 1] > 0, "left", "right")
    frame = pd.DataFrame(
        {"x": X[:, 0], "z": X[:, 1], "side": sides, "y": y, "sign": np.where(y > 0, "=up", "down")}
    )
    frame.loc[3, "x"] = None
    frame.to_csv("data.csv", index=False)
    return frame


def table(text):
    return pd.read_csv(io.StringIO(text))


def test_regression_from_fit_to_predict(run, frame):
    status, out, err = run(
        "fit",
        "data.csv",
        "--target",
        "Y",
        "--ignore",
        "sign",
        "-o",
        "m",
        "--json",
        "--plot",
        "p.png",
        *QUICK,
    )
    facts = json.loads(out)
    assert (status, facts["task"], facts["rows"], facts["held_out"]["rows"]) == (
        0,
        "regression",
        200,
        40,
    )
    assert facts["held_out"]["model"][0] < facts["held_out"]["baseline"][0] / 2
    assert "'side' (2)" in err
    assert "median: 'x' (1)" in err

    frame.loc[0, ["x", "z"]] = 1e6
    frame[["side", "z", "x"]].rename(columns=str.upper).assign(extra="?").to_csv(
        "new.csv", index=False, sep=";", decimal=","
    )
    status, out, err = run("predict", "m", "new.csv")
    assert table(out).to_dict("list") == {"y": pytest.approx(rbfga.load("m").predict(frame))}
    assert "1 of 200 rows are unlike" in err
    assert json.loads(run("show", "m", "--json")[1])["inputs"] == [
        "x",
        "z",
        "side=left",
        "side=right",
    ]
    assert run("export", "m", "-o", "m.onnx")[0] == 0


def test_classification_and_probabilities(run, frame):
    status, out, _ = run("fit", "data.csv", "-t", "sign", "--ignore", 4, "-o", "m", *QUICK)
    assert status == 0
    assert "classification of 'sign'" in out
    assert "commonest class" in out
    result = table(run("predict", "m", "data.csv", "--probabilities")[1])
    assert list(result) == ["sign", "p(=up)", "p(down)"]
    assert (result["sign"] == frame["sign"].replace("=up", "'=up")).mean() > 0.9


def test_several_targets_by_position_without_a_header(run, frame):
    frame[["y", "z", "x"]].dropna().to_csv("bare.txt", sep=" ", header=False, index=False)
    assert (
        run(
            "fit",
            "bare.txt",
            "-t",
            1,
            "-t",
            -1,
            "-o",
            "m",
            "--method",
            "genetic",
            "--units",
            "2:4",
            *QUICK,
        )[0]
        == 0
    )
    frame[["z"]].drop(3).to_csv("inputs.txt", header=False, index=False)
    assert run("predict", "m", "inputs.txt")[1] == run("predict", "m", "bare.txt")[1]
    assert table(run("predict", "m", "inputs.txt")[1]).shape == (199, 2)


def test_numbers_as_classes_keep_their_spelling(run, frame):
    frame.assign(sign=np.where(frame["y"] > 0, "007", "1")).to_csv("data.csv", index=False)
    run("fit", "data.csv", "-o", "m", "--task", "classification", "--holdout", 0, *QUICK)
    assert set(run("predict", "m", "data.csv")[1].split()) == {"sign", "007", "1"}


def test_a_model_from_python(run):
    X, y = wave()
    model = quick(rbfga.RBFRegressor).fit(X, y)
    model.save("m")
    np.save("X.npy", X)
    assert table(run("predict", "m", "X.npy")[1])["prediction"].tolist() == pytest.approx(
        model.predict(X), rel=1e-12
    )


def test_outputs_line_up_with_the_rows_of_the_file(run):
    Path("t.csv").write_text("a,b\n,\n10,3\n\n30,2\n20,7\n")
    run("quantize", "t.csv", "-k", 3, "-o", "m", "--labels", "l.tsv", "--codewords", "c.tsv")
    printed = run("predict", "m", "t.csv")[1]
    assert printed == Path("l.tsv").read_text()
    assert [line.isdigit() for line in printed.splitlines()[1:]] == [False, True, False, True, True]
    as_json = json.loads(run("predict", "m", "t.csv", "--json")[1])
    assert [row["label"] is None for row in as_json] == [True, False, True, False, False]
    assert Path("c.tsv").read_text().startswith("a\tb\n")


def test_the_model_is_saved_if_its_checkpoint_cannot_be(run, monkeypatch):
    replace = Path.replace

    def fails_for_the_checkpoint(source, target):
        if "run" in Path(target).name:
            raise PermissionError(13, "Permission denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", fails_for_the_checkpoint)
    status, _, errors = run("fit", "data.csv", "-o", "m", "--checkpoint", "run", *QUICK)
    assert (status, rbfga.load("m").n_iter_) == (1, 2)
    assert "Error: run: the checkpoint could not be written" in errors


def test_quantizing_a_table(run, frame):
    frame = frame[["x", "z"]].dropna() * [1, 1000]
    frame.to_csv("data.csv", index=False)
    status, out, _ = run(
        "quantize",
        "data.csv",
        "-k",
        4,
        "--standardize",
        "-o",
        "m",
        "--labels",
        "l.csv",
        "--plot",
        "p.svg",
    )
    labels = pd.read_csv("l.csv")["label"].to_numpy()
    assert status == 0
    np.testing.assert_allclose(table(out), frame.groupby(labels).mean(), rtol=1e-4)
    assert table(out)["x"].abs().min() > 0.5
    assert table(run("predict", "m", "data.csv")[1])["label"].tolist() == labels.tolist()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("fit absent.csv -o m", "absent.csv"),
        ("fit data.csv -t nope -o m", "data.csv: there is no column 'nope'"),
        ("fit data.csv -o data.csv", "overwrite"),
        ("fit data.csv -o link", "overwrite"),
        ("fit data.csv -o keep.csv", "it would hold a model, not .csv"),
        ("fit data.csv -o m --checkpoint run.XLSX", "it would hold a checkpoint"),
        ("quantize data.csv -k 2 -o book.png", "it would hold a model"),
        ("quantize data.csv -k 2 --labels l.parquet", "delimited text"),
        ("predict link data.csv -o out.xlsx", "delimited text"),
        ("export link -o m.json", "end its name with .onnx"),
        ("fit data.csv -o no/m", "cannot write no/m"),
        ("fit data.csv -o m --plot p.doc", "cannot draw"),
        ("fit data.csv -o m --units 0", "n_units"),
        ("fit data.csv -o m --set speed=9", "no parameter 'speed'"),
        ("fit data.csv -o m -t y -t sign", "one target"),
        ("fit data.csv -o m --task regression", "row 2, column 'sign'"),
        ("predict data.csv data.csv", "not an rbfga model"),
        ("quantize data.csv -k x", "number or a range"),
        ("quantize data.csv -k 2 -o m --labels m", "overwrite"),
        ("experiment absent", "ready specs"),
        ("fitt", "No such command"),
    ],
)
def test_an_error_is_one_line(run, arguments, cause, tmp_path):
    os.link("data.csv", "link")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, out, err = run(*arguments.split())
    assert status != 0
    assert (out, len(err.splitlines())) == ("", 1)
    assert cause in err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_help_imports_nothing_heavy():
    code = "import sys, rbfga.cli; rbfga.cli.main(['fit', '-h']); print('numpy' in sys.modules)"
    assert python(code).endswith("False\n")


@posix
def test_ctrl_c_saves_the_model_and_the_run_resumes(run, tmp_path):
    fit = [
        "fit",
        "data.csv",
        "-t",
        "y",
        "--method",
        "genetic",
        "--holdout",
        "0",
        "--set",
        "patience=None",
        "-q",
    ]
    run(*fit, "-o", "m", "--generations", 2)  # So that the signal does not land in the compiler.
    command = [
        sys.executable,
        "-m",
        "rbfga",
        *fit,
        "-o",
        "m",
        "--checkpoint",
        "run",
        "--generations",
        "99999999",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        when_exists(tmp_path / "run", lambda: process.send_signal(signal.SIGINT))
        assert "best model so far" in process.communicate(timeout=300)[1]
    assert process.returncode == 130

    until = "--generations", rbfga.load("m").n_iter_ + 5
    run(*fit, "-o", "resumed", "--checkpoint", "run", *until)
    run(*fit, "-o", "unbroken", *until)
    assert np.array_equal(rbfga.load("resumed").centers_, rbfga.load("unbroken").centers_)


def test_an_id_is_left_out_though_it_held_the_label_of_the_totals(run, tmp_path):
    rows = [(k, k * 7 % 11, k * 5 % 13) for k in range(1, 41)]
    lines = ["id,a,b", *(",".join(map(str, row)) for row in rows)]
    lines.append(f"Total,{sum(row[1] for row in rows)},{sum(row[2] for row in rows)}")
    (tmp_path / "t.csv").write_text("\n".join(lines))
    status, codewords, notes = run("quantize", tmp_path / "t.csv", "-k", "2")
    assert (status, codewords.split()[0]) == (0, "a,b")
    assert "left out 'id'" in notes
