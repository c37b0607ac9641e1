"""Pictures of runs and models. Each draws on `ax`, or on a new figure, and returns the axes."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rbfga._utils.extras import require
from rbfga._utils.files import PathLike, atomic_write
from rbfga.io.models import input_names
from rbfga.kernels import Array
from rbfga.kernels.nearest import nearest

_MOST_POINTS = 5000
_MOST_ELLIPSES = 40
_GRID = 400
_FORMATS = ("png", "svg", "pdf", "jpg", "jpeg")


def new_figure(n_panels: int = 1) -> tuple[Any, list[Any]]:
    columns = min(n_panels, 3 if n_panels > 4 else 2)
    rows = -(-n_panels // columns)
    figure = require("matplotlib.figure", "plot").Figure(
        (5.5 * columns, 4.2 * rows), layout="constrained"
    )
    return figure, [figure.add_subplot(rows, columns, panel + 1) for panel in range(n_panels)]


def check_destination(path: PathLike) -> str:
    """The picture format for `path`, if it can be drawn."""
    require("matplotlib", "plot")
    if (suffix := Path(path).suffix.lower().lstrip(".")) not in _FORMATS:
        raise ValueError(f"cannot draw {path}: end its name with .png, .svg, .pdf or .jpg")
    return suffix


def save(figure: Any, path: PathLike) -> None:
    with atomic_write(path) as file:
        figure.savefig(file, format=check_destination(path), dpi=110)


def literal(text: object) -> str:
    """Users' names, safe from matplotlib's maths markup."""
    return str(text).replace("$", r"\$")


def convergence(model: Any, ax: Any = None) -> Any:
    """The best and mean error, and the share of distinct blocks, by generation."""
    ax, history = ax or new_figure()[1][0], model.history_
    marker = "." if len(history["generation"]) < 40 else None
    ax.plot(history["generation"], history["best_error"], marker=marker, label="best")
    ax.plot(history["generation"], history["mean_error"], marker=marker, alpha=0.6, label="mean")
    ax.set(xlabel="generation", ylabel="error", title="Convergence and diversity")
    _scale_errors(ax, np.concatenate((history["best_error"], history["mean_error"])))
    ax.xaxis.get_major_locator().set_params(integer=True)
    right = ax.twinx()
    right.plot(history["generation"], history["diversity"], ":", color="0.4", label="diversity")
    right.set(ylabel="share of distinct blocks", ylim=(0, 1.05))
    right.legend(handles=[*ax.lines, *right.lines], loc="center right")
    return ax


def tradeoff(model: Any, ax: Any = None) -> Any:
    """The least error met at each size."""
    ax, table = ax or new_figure()[1][0], model.tradeoff_
    size = model.n_units_ if hasattr(model, "network_") else model.n_clusters_
    ax.plot(table["size"], table["error"], "o-")
    ax.plot(
        size, table["error"][table["size"] == size], "*", color="C3", markersize=16, label="chosen"
    )
    ax.set(xlabel="size", ylabel="error", title="Error against size")
    _scale_errors(ax, table["error"])
    ax.xaxis.get_major_locator().set_params(integer=True)
    ax.legend()
    return ax


def units(
    model: Any, X: Any, y: ArrayLike | None = None, inputs: Sequence[int] = (0, 1), ax: Any = None
) -> Any:
    """The strongest units' outlines at exp(−1), as shadows on two inputs, over the data."""
    ax, network, rows = ax or new_figure()[1][0], model.network_, model._inputs(X)
    some = _some(len(rows))
    if network.n_inputs == 1:
        return _curve(model, rows[some], None if y is None else np.asarray(y)[some], ax)
    pair = list(inputs)
    shades = "0.6" if y is None else _shades(model, y)[some]
    ax.scatter(*rows[some][:, pair].T, c=shades, s=8, alpha=0.7)
    ax.set(xlim=ax.get_xlim(), ylim=ax.get_ylim())

    # A unit may be endless along some direction; this cuts it off far outside the data.
    spreads = np.where(np.ptp(rows, axis=0) > 0, rows.std(axis=0), 1)
    angles = np.linspace(0, 2 * np.pi, 200)
    strongest = np.argsort(-np.abs(network.weights).max(axis=1))[:_MOST_ELLIPSES]
    for unit, precision in zip(strongest, network.precisions[strongest], strict=True):
        balanced = precision * np.outer(spreads, spreads) / network.widths[unit] ** 2
        shadow = np.linalg.inv(balanced + 1e-4 * np.eye(len(spreads)))[np.ix_(pair, pair)]
        outline = (np.linalg.cholesky(shadow) @ [np.cos(angles), np.sin(angles)]).T * spreads[pair]
        ax.plot(*(network.centers[unit, pair] + outline).T, color="C3", linewidth=0.8, alpha=0.7)
    ax.plot(*network.centers[strongest][:, pair].T, "+", color="C3")
    shown = f"{len(strongest)} strongest of " * (len(strongest) < model.n_units_)
    return _label_inputs(ax, model, pair, f"{shown}{model.n_units_} units")


def cells(model: Any, X: Any, inputs: Sequence[int] = (0, 1), ax: Any = None) -> Any:
    """The rows by label, and the codewords. With two inputs, also the cells' borders."""
    ax, rows, codewords = ax or new_figure()[1][0], model._inputs(X), model.cluster_centers_
    rows = rows[_some(len(rows))]
    labels, pair = nearest(rows, codewords), list(inputs)
    if rows.shape[1] == 1:
        rows, codewords = (
            np.column_stack((rows, labels)),
            np.column_stack((codewords, np.arange(len(codewords)))),
        )
    ax.scatter(*rows[:, pair].T, c=labels % 20, cmap="tab20", vmin=0, vmax=19, s=8)
    ax.plot(*codewords[:, pair].T, "k+")
    if model.n_features_in_ == 2:
        extent = left, right, bottom, top = ax.axis()
        steps = np.linspace(left, right, _GRID), np.linspace(bottom, top, _GRID)
        grid = np.stack(np.meshgrid(*steps), axis=-1)
        owners = nearest(grid.reshape(-1, 2), codewords[:, pair]).reshape(_GRID, _GRID)
        borders = (owners[1:, 1:] != owners[:-1, 1:]) | (owners[1:, 1:] != owners[1:, :-1])
        ax.imshow(borders, extent=extent, origin="lower", aspect="auto", cmap="Greys", vmax=1.5)
    return _label_inputs(ax, model, pair, f"{len(codewords)} codewords")


def predictions(model: Any, X: Any, y: ArrayLike, ax: Any = None) -> Any:
    """Predicted against actual: a scatter plot, or for classes a confusion matrix."""
    ax, predicted, actual = ax or new_figure()[1][0], model.predict(X), np.asarray(y)
    if hasattr(model, "classes_"):
        from sklearn.metrics import ConfusionMatrixDisplay

        names = [literal(name) for name in np.unique(np.concatenate((actual, predicted)))]
        style = {"cmap": "Blues", "colorbar": False, "include_values": len(names) <= 12}
        ConfusionMatrixDisplay.from_predictions(
            actual, predicted, display_labels=names, ax=ax, **style
        )
    else:
        some = _some(len(actual))
        ax.plot(actual[some], predicted[some], ".", markersize=4, alpha=0.6)
        ax.axline((actual.mean(), actual.mean()), slope=1, color="0.3", linewidth=0.8)
        ax.set(xlabel="actual", ylabel="predicted")
    ax.set_title("Predicted against actual")
    return ax


def overview(model: Any, X: Any = None, y: ArrayLike | None = None) -> Any:
    """A figure with every picture that the model and the data allow."""
    panels: list[Any] = [lambda ax: convergence(model, ax)]
    if len(model.tradeoff_["size"]) > 1:
        panels.append(lambda ax: tradeoff(model, ax))
    if X is not None and hasattr(model, "network_"):
        panels.append(lambda ax: units(model, X, y, ax=ax))
        panels += [] if y is None else [lambda ax: predictions(model, X, y, ax)]
    elif X is not None:
        panels.append(lambda ax: cells(model, X, ax=ax))
    figure, axes = new_figure(len(panels))
    for draw, ax in zip(panels, axes, strict=True):
        draw(ax)
    return figure


def _some(n_rows: int) -> Array:
    return np.random.default_rng(0).permutation(n_rows)[:_MOST_POINTS]


def _shades(model: Any, y: ArrayLike) -> Array:
    values = np.asarray(y)
    return (
        np.unique(values, return_inverse=True)[1]
        if hasattr(model, "classes_")
        else values.reshape(len(values), -1)[:, 0]
    )


def _scale_errors(ax: Any, errors: Array) -> None:
    ax.set_yscale("log" if 0 < 10 * errors.min() < errors.max() else "linear")


def _label_inputs(ax: Any, model: Any, pair: list[int], title: str) -> Any:
    names = [*input_names(model), "label"]
    ax.set(xlabel=literal(names[pair[0]]), ylabel=literal(names[pair[1]]), title=title)
    return ax


def _curve(model: Any, rows: Array, y: Array | None, ax: Any) -> Any:
    """With one input, the network's outputs as curves, and its centres as ticks."""
    grid = np.linspace(rows.min(), rows.max(), _GRID)[:, None]
    if y is not None and not hasattr(model, "classes_"):
        ax.plot(rows[:, 0], y, ".", color="0.6", markersize=4)
    ax.plot(grid, model.network_.predict(grid))
    ax.set(
        xlim=ax.get_xlim(), xlabel=literal(input_names(model)[0]), title=f"{model.n_units_} units"
    )
    ax.plot(
        model.centers_[:, 0],
        [0.03] * model.n_units_,
        "|",
        color="C3",
        transform=ax.get_xaxis_transform(),
    )
    return ax
