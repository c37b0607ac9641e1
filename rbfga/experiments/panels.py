"""Sorting an experiment's runs into the panels and curves of its figure."""

from collections.abc import Sequence

import pandas as pd

from rbfga._utils.checks import check_choice
from rbfga.kernels import Array
from rbfga.plots.comparison import Panel

from .design import Design, Label


def arrange(
    results: pd.DataFrame,
    histories: pd.DataFrame,
    design: Design,
    against: str,
    keys: Sequence[str] | None,
) -> list[list[Panel]]:
    """For each data set, a panel for each point of the grid's `keys`."""
    labels = {setting: design.label(setting) for setting in results["setting"].unique()}
    grid = list(dict.fromkeys(key for label in labels.values() for key in label.point))
    if keys is None:  # With no named settings to compare, the grid's first key takes their place.
        keys = grid if len({label.name for label in labels.values()}) > 1 else grid[1:]
    for key in keys:
        check_choice("a key of the panels", key, grid)
    chosen = [{k: v for k, v in label.point.items() if k in keys} for label in labels.values()]
    fullest = max(map(len, chosen))
    points = [
        dict(one) for one in dict.fromkeys(tuple(p.items()) for p in chosen if len(p) == fullest)
    ]

    finished = results[results["failure"].isna()].dropna(subset=against)
    rows = []
    for data, runs in finished.groupby("data", sort=False):
        steps = histories[histories["data"] == data]
        curves = {
            setting: _curves(own, steps[steps["setting"] == setting], against)
            for setting, own in runs.groupby("setting", sort=False)
        }
        rows.append(
            [
                Panel(
                    "\n".join([data, *(f"{key}={value}" for key, value in point.items())]),
                    runs["metric"].iloc[0],
                    {
                        _curve_name(labels[setting], keys): own
                        for setting, own in curves.items()
                        if labels[setting].agrees_with(point)
                    },
                    design.targets.get(data),
                )
                for point in points
            ]
        )
    return rows


def _curve_name(label: Label, keys: Sequence[str]) -> str:
    return str(Label(label.name, {k: v for k, v in label.point.items() if k not in keys}))


def _curves(runs: pd.DataFrame, steps: pd.DataFrame, against: str) -> list[Array]:
    """Each run's costs and errors, (points, 2). The last is its result."""
    points = pd.concat([one[["seed", against, "error"]] for one in (steps, runs) if len(one)])
    by_seed = points.dropna().groupby("seed")[[against, "error"]]
    return [own.to_numpy(float) for _, own in by_seed]
