"""Sorting an experiment's runs into the panels and curves of its figure."""

from collections.abc import Iterable, Sequence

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
    points = _points(labels.values(), keys)

    groups = []
    finished = results[results["failure"].isna()].dropna(subset=against)
    for data, runs in finished.groupby("data", sort=False):
        metric, target = runs["metric"].iloc[0], design.targets.get(data)
        panels = [Panel(_title(data, point), metric, {}, target) for point in points]
        steps = histories[histories["data"] == data]
        for setting, own in runs.groupby("setting", sort=False):
            curves = _curves(own, steps[steps["setting"] == setting], against)
            for panel, point in zip(panels, points, strict=True):
                if labels[setting].agrees_with(point):
                    panel.curves[_curve_name(labels[setting], keys)] = curves
        groups.append(panels)
    return groups


def _points(labels: Iterable[Label], keys: Sequence[str]) -> list[dict[str, str]]:
    """A setting that lacks some of the keys gets no panel of its own, but shows in several."""
    points = [tuple(item for item in label.point.items() if item[0] in keys) for label in labels]
    fullest = max(map(len, points))
    return [dict(point) for point in dict.fromkeys(points) if len(point) == fullest]


def _title(data: str, point: dict[str, str]) -> str:
    return "\n".join([data, *(f"{key}={value}" for key, value in point.items())])


def _curve_name(label: Label, keys: Sequence[str]) -> str:
    return str(Label(label.name, {k: v for k, v in label.point.items() if k not in keys}))


def _curves(runs: pd.DataFrame, steps: pd.DataFrame, against: str) -> list[Array]:
    """Each run's costs and errors, (points, 2). The last is its result."""
    points = pd.concat([one[["seed", against, "error"]] for one in (steps, runs) if len(one)])
    by_seed = points.dropna().groupby("seed")[[against, "error"]]
    return [own.to_numpy(float) for _, own in by_seed]
