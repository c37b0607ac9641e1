"""The figure of an experiment, sized for a printed page."""

import itertools
import textwrap
from typing import Any, NamedTuple

import numpy as np

from rbfga._utils.extras import require
from rbfga.kernels import Array

from .figures import literal, scale_errors

_MOST_COLUMNS, _STEPS = 3, 200
_WIDTHS = {1: 4.5, 2: 7.0, 3: 7.0}  # Inches, by the number of columns.
_ROW_HEIGHT, _LEGEND_LINE, _FONT_SIZE = 2.2, 0.17, 8
_SIGNS_PER_INCH = 15
# Okabe and Ito's colours suit colour-blind readers, and the dashes and markers suit grey print.
_COLOURS = "#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"
_DASHES = "-", "--", "-.", (0, (1, 1))
_MARKERS = "osD^vP"
_BAND_ALPHA = 0.18
_TWO_DECADES = 100
_TARGET_STYLE = {"color": "0.35", "linewidth": 0.7, "linestyle": (0, (6, 3))}


class Panel(NamedTuple):
    title: str
    metric: str
    curves: dict[str, list[Array]]  # By name, each run's costs and errors, as (points, 2).
    target: float | None


def comparison(groups: list[list[Panel]], cost: str) -> Any:
    """The panels of a group share their axes, and begin a row if there are several."""
    per_group = max(map(len, groups), default=1)
    count = per_group if per_group > 1 else max(1, len(groups))
    columns = 2 if count == 4 else min(count, _MOST_COLUMNS)
    stride = 1 if per_group == 1 else -(-per_group // columns) * columns
    rows = max(1, -(-stride * len(groups) // columns))

    panels = list(itertools.chain(*groups))
    styles = _styles([name for panel in panels for name in panel.curves])
    handles = _legend_handles(styles, any(panel.target is not None for panel in panels))
    width = _WIDTHS[columns]
    legend_columns = max(1, min(4, int(width * _SIGNS_PER_INCH / (max(map(len, handles)) + 8))))
    height = _ROW_HEIGHT * rows + _LEGEND_LINE * (1 + len(handles) / legend_columns)
    figure = require("matplotlib.figure", "plot").Figure(
        (width, height), dpi=300, layout="constrained"
    )
    for number, group in enumerate(groups):
        first = None
        for place, panel in enumerate(group, number * stride + 1):
            ax = figure.add_subplot(rows, columns, place, sharex=first, sharey=first)
            first = first or ax
            _draw(ax, panel, styles)
            _label(ax, panel, cost, int(width / columns * _SIGNS_PER_INCH) - 5)
        _scale(first, group)
    figure.legend(
        handles.values(),
        map(literal, handles),
        loc="outside lower center",
        ncols=legend_columns,
        fontsize=_FONT_SIZE,
        frameon=False,
        handlelength=3.2,
    )
    return figure


def quartiles(runs: list[Array]) -> tuple[Array, Array]:
    """Costs, and the errors' quartiles there, (3, costs). A run keeps its error until the next.

    All runs count everywhere, and one with no error yet counts as the worst. The last point is the
    summary's: the median cost, and the quartiles of the results.
    """
    results = np.array([run[-1] for run in runs])
    begin, end = min(run[0, 0] for run in runs), np.median(results[:, 0])
    costs = np.geomspace(begin, end, _STEPS).clip(begin, end)
    errors = np.array(
        [np.append(np.inf, run[:, 1])[np.searchsorted(run[:, 0], costs, "right")] for run in runs]
    )
    errors[:, -1] = results[:, 1]
    with np.errstate(invalid="ignore"):
        bands = np.quantile(errors, [0.25, 0.5, 0.75], axis=0)
    is_known = np.isfinite(bands).all(axis=0)
    return costs[is_known], bands[:, is_known]


def _styles(names: list[str]) -> dict[str, dict[str, Any]]:
    looks = zip(*map(itertools.cycle, (_COLOURS, _DASHES, _MARKERS)), strict=False)
    return {
        name: {"color": colour, "linestyle": dashes, "marker": marker, "markersize": 4}
        for name, (colour, dashes, marker) in zip(dict.fromkeys(names), looks, strict=False)
    }


def _legend_handles(styles: dict[str, dict[str, Any]], has_target: bool) -> dict[str, Any]:
    line = require("matplotlib.lines", "plot").Line2D
    band = require("matplotlib.patches", "plot").Patch(color="0", alpha=_BAND_ALPHA, linewidth=0)
    handles = {name: line([], [], linewidth=1.2, **style) for name, style in styles.items()}
    handles["quartiles of the runs"] = band
    if has_target:
        handles["target error"] = line([], [], **_TARGET_STYLE)
    return handles


def _draw(ax: Any, panel: Panel, styles: dict[str, dict[str, Any]]) -> None:
    for name, runs in panel.curves.items():
        style = styles[name]
        costs, (low, median, high) = quartiles(runs)
        if max(map(len, runs)) > 1 and costs[0] < costs[-1]:
            ax.plot(costs, median, **style | {"marker": "", "linewidth": 1.2})
            ax.fill_between(costs, low, high, color=style["color"], alpha=_BAND_ALPHA, linewidth=0)
        else:
            ax.vlines(costs[-1], low[-1], high[-1], style["color"], alpha=0.3, linewidth=5)
        ax.plot(costs[-1], median[-1], **style | {"linestyle": "", "zorder": 3})
    if panel.target is not None:
        ax.axhline(panel.target, **_TARGET_STYLE)


def _label(ax: Any, panel: Panel, cost: str, title_width: int) -> None:
    lines = [textwrap.fill(line, title_width) for line in panel.title.splitlines()]
    ax.set_title(literal("\n".join(lines)), fontsize=_FONT_SIZE + 1)
    ax.set_xlabel(cost, fontsize=_FONT_SIZE)
    metric = r"$E_\mathrm{VQ}$" if panel.metric == "E_VQ" else panel.metric
    ax.set_ylabel(f"median {metric}", fontsize=_FONT_SIZE)
    ax.tick_params(which="both", labelsize=_FONT_SIZE - 1)
    ax.spines[["top", "right"]].set_visible(False)


def _scale(ax: Any, group: list[Panel]) -> None:
    ax.set_xscale("log")
    bands = [quartiles(runs)[1] for panel in group for runs in panel.curves.values()]
    if bands:
        scale_errors(ax, np.hstack(bands))
    ticker = require("matplotlib.ticker", "plot")
    for axis, ticks in ((ax.xaxis, (1, 3)), (ax.yaxis, (1, 2, 5))):
        low, high = axis.get_view_interval()
        if axis.get_scale() == "log" and high < _TWO_DECADES * low:
            # Matplotlib would label every minor tick here, or only one tick in all.
            few = ticker.LogLocator(subs=ticks) if high > 10 * low else ticker.MaxNLocator(3)
            axis.set_major_locator(few)
            axis.set_major_formatter("{x:,g}")
            axis.set_minor_formatter(ticker.NullFormatter())
