"""An experiment's statistics, against SciPy and calculations by hand, and their exports."""

import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
from markdown_it import MarkdownIt
from scipy import stats

from rbfga.experiments import Outcome, run_experiment, statistics
from rbfga.experiments.design import Design


def outcome_of(errors, steps=(), **design):
    """`errors[data][setting]` lists each seed's error, or None for a run that failed."""
    runs = {}
    for data, settings in errors.items():
        for setting, values in settings.items():
            for seed, error in enumerate(values):
                row = {"metric": "E_VQ", "error": error, "evaluations": 1000, "seconds": 10.0}
                runs[data, setting, seed] = {"failure": "Oops"} if error is None else row
    for run, history in dict(steps).items():
        runs[run]["history"] = history
    return Outcome._of(runs, Design(**design))


@pytest.mark.parametrize("n_seeds", [6, 20, 80])
def test_the_tests_are_scipys(n_seeds, rng):
    first, second, third = rng.lognormal([[0], [-0.5], [0.1]], 0.5, (3, n_seeds))
    summary = outcome_of({"d": {"a": first, "b": second, "c": third}}).summary()
    raw = [stats.wilcoxon(errors, first).pvalue for errors in (second, third)]
    np.testing.assert_allclose(summary["p_raw"], [np.nan, *raw])
    np.testing.assert_allclose(summary["p"][1:], stats.false_discovery_control(raw))
    assert summary["p_holm"].min() == pytest.approx(min(1, 2 * min(raw)))
    assert summary["a12"][1] == pytest.approx(stats.mannwhitneyu(first, second)[0] / n_seeds**2)
    wins = (second < first).sum()
    assert summary.loc[1, ["wins", "ties", "losses"]].tolist() == [wins, 0, n_seeds - wins]


@pytest.mark.parametrize("n_seeds", [12, 40])
def test_error_rates_tie_as_their_counts_do(n_seeds, rng):
    first, second = rng.integers(8, size=(2, n_seeds))
    row = outcome_of({"d": {"a": first / 10, "b": second / 10}}).summary().iloc[1]
    gains = (first - second)[first != second]
    assert row["p_raw"] == pytest.approx(stats.wilcoxon(gains).pvalue)
    assert row["p_raw"] != pytest.approx(stats.wilcoxon(first / 10 - second / 10).pvalue)
    assert row["ties"] == (first == second).sum()
    assert row["a12"] == pytest.approx(stats.mannwhitneyu(first, second)[0] / n_seeds**2)


def test_a_signed_rank_test_by_hand():
    # The ranks are 1.5, 1.5, 3 and 4. Of the 16 ways to sign them, 3 lose no more than 1.5.
    baseline, errors = np.array([0.3, 0.7, 0.9, 0.9, 0.5]), np.array([0.2, 0.8, 0.6, 0.1, 0.5])
    assert statistics.paired_test(errors, baseline) == (3, 1, 1, pytest.approx(2 * 3 / 16))


def test_one_wild_run_makes_no_ties_of_the_others():
    errors = np.array([1e9, 1.001, 1.002, 1.003, 1.004, 1.005])
    assert statistics.paired_test(errors, np.ones(6)) == (0, 0, 6, pytest.approx(2 / 64))


def test_errors_next_to_zero_tie():
    errors = {"d": {"a": [3e-16] * 8, "b": [1e-16] * 8}}
    assert outcome_of(errors, floors={"d": 1e-7}).summary()["ties"][1] == 8


def test_float32_ties_with_float64(tmp_path):
    spec = {
        "seeds": 20,
        "data": {"blobs": {}},
        "defaults": {"method": "lloyd", "n_clusters": 16},
        "grid": {"dtype": ["float64", "float32"]},
    }
    row = run_experiment(spec, tmp_path, n_jobs=1).summary().iloc[1]
    assert (row["ties"], row["p_raw"], row["a12"]) == (20, 1, 0.5)


def test_holms_adjustment_by_hand():
    adjusted = statistics.holm(np.array([0.01, 0.04, 0.03, 0.005, 0.6, 0.7]))
    np.testing.assert_allclose(adjusted, [0.05, 0.12, 0.12, 0.03, 1, 1])


def test_friedmans_test_is_scipys(rng):
    medians = rng.integers(1, 6, size=(40, 4)) + np.array([0, 0, 0, 0.5])
    blurred = medians * rng.uniform(1, 1 + 1e-8, medians.shape)
    errors = {
        f"d{i}": dict(zip("abcd", row[:, None], strict=True)) for i, row in enumerate(blurred)
    }
    ranks, expected = outcome_of(errors).friedman(), stats.friedmanchisquare(*medians.T)
    assert ranks.statistic == pytest.approx(expected.statistic)
    assert ranks.p == pytest.approx(expected.pvalue, abs=0.02)
    means = stats.rankdata(medians, axis=1).mean(axis=0)
    np.testing.assert_allclose(ranks.mean_ranks[list("abcd")], means)
    assert ranks.critical_difference == pytest.approx(2.569 * np.sqrt(4 * 5 / (6 * 40)), rel=1e-3)


def test_friedmans_p_is_exact_on_few_data_sets():
    # Four wins out of four happen to one of two equals in 2 cases of 16. χ² would say 0.046.
    errors = {name: {"a": [1], "b": [2], "c": [None if name == "w" else 0]} for name in "wxyz"}
    ranks = outcome_of(errors).friedman()
    assert (ranks.mean_ranks.to_dict(), ranks.statistic, ranks.p) == ({"a": 1, "b": 2}, 4, 0.125)
    with pytest.raises(ValueError, match="two or more data sets"):
        outcome_of({"d": errors["x"]}).friedman()


def test_success_and_its_expected_cost_by_hand():
    def history(*errors):
        return {"error": errors, "evaluations": [100, 200, 400], "seconds": [1.0, 2.0, 4.0]}

    steps = {
        ("d", "a", 0): history(0.9, 0.1, 0.05),  # Costs 200.
        ("d", "a", 1): history(0.9, None, 0.3),  # Gets there only with its result: 1,000.
        ("d", "a", 2): history(0.9, 0.1, 0.5),  # Does not stay there: 1,000, and no success.
    }
    errors = {"d": {"a": [0.05, 0.1, 0.5, None], "b": [0.2] * 4}}
    summary = outcome_of(errors, steps, targets={"d": 0.1}).summary()
    columns = ["success_rate", "expected_evaluations", "expected_seconds"]
    assert summary[columns].to_numpy().tolist() == [[0.5, 1100, 11], [0, np.inf, np.inf]]


def test_a_baseline_that_failed_stays_the_baseline():
    outcome = outcome_of({"d": {"a": [None] * 3, "b": [1, 2, 3], "c": [2, None, 4]}})
    summary = outcome.summary()
    assert summary[["baseline", "failed"]].to_numpy().tolist() == [["a", 0], ["a", 1]]
    assert summary["p_raw"].isna().all()
    assert "3 of 3 runs of the baseline a failed. Nothing is compared" in str(outcome)
    assert "1 of 3 runs of c failed" in str(outcome)
    assert outcome.with_baseline("b").summary()["losses"].tolist() == [pd.NA, 2]


def test_the_report_says_when_seeds_are_too_few():
    def text(n_seeds):
        return str(outcome_of({"d": {name: range(n_seeds) for name in "abc"}}))

    assert "so few seeds: that takes 7" in text(6)  # 2 tests × 2 / 2⁶ is over 0.05.
    assert "so few seeds" not in text(7)


def test_a_significant_difference_shows_in_the_digits():
    errors = 0.0194 + np.arange(11) * 1e-7
    assert "0.019403" in str(outcome_of({"d": {"a": errors, "b": errors + 2.2e-6}}))


AWKWARD = [
    *("100% a_b & c|d", "[x] *y* `z`", r"\input{no} #1 $5 ^ ~", "<b>_i_</b> &amp;"),
    *("(μ + λ) třída", 'a--b "c"', "two\nlines"),
]


@pytest.fixture
def awkward():
    settings = {name: [1 + number, 2, 3] for number, name in enumerate(AWKWARD)}
    return outcome_of(dict.fromkeys(AWKWARD[:2], settings), targets={AWKWARD[0]: 0.5})


def test_names_stay_text_in_markdown(awkward):
    tokens = MarkdownIt("commonmark").enable("table").parse(awkward.to_markdown())
    inline = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for children in inline for child in children} <= {"text", "softbreak"}
    cells = ["".join(child.content for child in children) for children in inline]
    assert [cells.count(name.replace("\n", " ")) for name in AWKWARD] == [3] * len(AWKWARD)


def test_names_stay_text_in_latex(awkward):
    text = awkward.to_latex()
    assert r"100\% a\_b \& c\textbar{}d" in text
    assert r"\input" not in text
    tables = re.findall(r"begin\{tabular\}\{(\w+)\}\n(.*?)\\end\{tabular", text, re.DOTALL)
    assert len(tables) == 3
    for sides, body in tables:
        rows = [re.sub(r"\\[#$%&_{}]", "", row) for row in body.splitlines() if "&" in row]
        assert [row.count("&") for row in rows] == [len(sides) - 1] * (1 + len(AWKWARD))
        for row in rows:
            assert not re.search(r'^[\[*]|[#%_^~|<>"μ]', row)
            assert (row.count("{"), row.count("$") % 2) == (row.count("}"), 0)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_the_latex_compiles(awkward, tmp_path):
    preamble = r"\documentclass{article}\usepackage{booktabs,graphicx}\begin{document}"
    (tmp_path / "paper.tex").write_text(
        f"{preamble}\n{awkward.to_latex()}\\end{{document}}", "utf-8"
    )
    command = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    assert "Overfull" not in done.stdout
