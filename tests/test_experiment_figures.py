"""The figure of an experiment, and legends that hide nothing."""

from xml.etree import ElementTree

import numpy as np
import pytest

from rbfga import RBFRegressor, plots
from rbfga.experiments import run_experiment
from rbfga.plots.comparison import quartiles
from tests.samples import quick, wave

SPEC = {
    "seeds": 3,
    "data": {"sin_cos": {"rows": 60, "target_error": 0.3}, "three_bumps": {"rows": 60}},
    "defaults": {"method": "genetic", "n_units": 3, "n_generations": 12},
    "settings": {
        "plain": {},
        r"_a $\b$": {"canonical": True},
        "ridge": {"estimator": "sklearn.linear_model:Ridge"},
    },
    "grid": {"population_size": [4, 8]},
}


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    return run_experiment(SPEC, tmp_path_factory.mktemp("out"), n_jobs=1)


def markers(ax):
    return [line.get_xydata()[0] for line in ax.lines if line.get_linestyle() == "None"]


def test_each_value_of_the_grid_has_a_panel(outcome):
    axes = outcome.plot().axes
    assert [ax.get_title() for ax in axes] == [
        f"{data}\npopulation_size={size}" for data in SPEC["data"] for size in (4, 8)
    ]
    assert {(ax.get_xlabel(), ax.get_ylabel()) for ax in axes} == {("seconds", "median test RMSE")}
    shown = outcome.summary().loc[[1, 3, 4], ["seconds", "median"]]
    np.testing.assert_allclose(markers(axes[1]), shown)
    assert [len(markers(ax)) for ax in outcome.plot(panels=[]).axes] == [5, 5]
    with pytest.warns(UserWarning, match="leaves out what counts no evaluations: "):
        assert [len(markers(ax)) for ax in outcome.plot("evaluations").axes] == [2] * 4


def test_the_legend_names_everything_and_hides_nothing(outcome):
    figure = outcome.plot()
    figure.draw_without_rendering()
    (legend,) = figure.legends
    names = [text.get_text().replace(r"\$", "$") for text in legend.get_texts()]
    assert names == [*SPEC["settings"], "quartiles of the runs", "target error"]
    box = legend.get_window_extent()
    assert not any(box.overlaps(ax.get_tightbbox()) for ax in figure.axes)
    assert figure.bbox.containsx(box.x0)


@pytest.mark.parametrize("draw", [plots.convergence, plots.tradeoff])
def test_a_models_legend_lies_off_its_curves(draw):
    ax = draw(quick(RBFRegressor, "genetic", (2, 5)).fit(*wave()))
    ax.figure.draw_without_rendering()
    box = ax.figure.axes[-1].get_legend().get_window_extent()
    assert 0 <= box.y0 < box.y1 <= ax.xaxis.label.get_window_extent().y0


def test_vector_formats(outcome, tmp_path):
    for name in ("figure.pdf", "figure.svg"):
        plots.save(outcome.plot(), tmp_path / name)
    assert ElementTree.parse(tmp_path / "figure.svg").getroot().tag.endswith("svg")
    pdf = (tmp_path / "figure.pdf").read_bytes()
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf


def test_quartiles_keep_stopped_runs_and_wait_for_late_ones():
    runs = [[[1, 8], [2, 1]], [[1, 6], [100, 2]], [[10, 4], [100, 3]]]
    costs, (low, median, high) = quartiles([np.array(run, float) for run in runs])
    assert 10 <= costs[0] < 10.5
    assert (low[0], median[0], high[0]) == (2.5, 4, 5)
    assert (costs[-1], median[-1]) == (100, 2)
