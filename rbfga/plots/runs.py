"""Pictures of how a search went."""

from typing import Any

import numpy as np

from .figures import legend_below, new_figure, scale_errors


def convergence(model: Any, ax: Any = None) -> Any:
    """Draw the best and mean error, and the share of distinct blocks, by generation.

    Parameters
    ----------
    model : estimator
        A fitted one.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    ax, history = ax or new_figure()[1][0], model.history_
    marker = "." if len(history["generation"]) < 40 else None
    ax.plot(history["generation"], history["best_error"], marker=marker, label="best")
    ax.plot(history["generation"], history["mean_error"], marker=marker, alpha=0.6, label="mean")
    ax.set(xlabel="generation", ylabel="error", title="Convergence and diversity")
    scale_errors(ax, np.concatenate((history["best_error"], history["mean_error"])))
    ax.xaxis.get_major_locator().set_params(integer=True)
    right = ax.twinx()
    right.plot(history["generation"], history["diversity"], ":", color="0.4", label="diversity")
    right.set(ylabel="share of distinct blocks", ylim=(0, 1.05))
    legend_below(right, [*ax.lines, *right.lines])
    return ax


def tradeoff(model: Any, ax: Any = None) -> Any:
    """Draw the error of the best model of each size.

    Parameters
    ----------
    model : estimator
        A fitted one.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    ax, table = ax or new_figure()[1][0], model.tradeoff_
    size = model.n_units_ if hasattr(model, "network_") else model.n_clusters_
    ax.plot(table["size"], table["error"], "o-")
    ax.plot(
        size, table["error"][table["size"] == size], "*", color="C3", markersize=16, label="chosen"
    )
    ax.set(xlabel="size", ylabel="error", title="Error against size")
    scale_errors(ax, table["error"])
    ax.xaxis.get_major_locator().set_params(integer=True)
    legend_below(ax, ax.lines[-1:])
    return ax
