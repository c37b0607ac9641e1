"""Pictures of a model over its data."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rbfga.kernels import Array
from rbfga.kernels.units import DIAGONAL, FULL
from rbfga.network.algebra import take_inputs, take_units, with_norm

from .figures import BAND_COVERAGE, BAND_NAME, has_bands, literal, new_figure

_MOST_POINTS = 5000
_MOST_ELLIPSES, _MOST_BARS = 40, 200
_GRID = 400


def units(
    model: Any, X: Any, y: ArrayLike | None = None, inputs: Sequence[int] = (0, 1), ax: Any = None
) -> Any:
    """Draw a network's strongest units, at exp(−1), as shadows on two inputs over the data.

    Parameters
    ----------
    model : estimator
        A fitted one.
    X : data frame or array-like of shape (rows, columns)
        The rows to show. Of many, a sample is drawn.
    y : array-like of shape (rows,) or (rows, outputs), optional
        Their targets.
    inputs : pair of int, default=(0, 1)
        The positions in `input_names_` of the two inputs to show.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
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
    shapes = take_units(network, strongest)
    seen, places = np.arange(network.n_inputs), np.array(pair)
    if network.norm != FULL:  # Only a full norm lets the other inputs shape the shadow.
        seen, places = np.unique(seen[pair], return_inverse=True)
        shapes = take_inputs(with_norm(shapes, DIAGONAL), seen)
    for unit, precision in zip(strongest, shapes.precisions, strict=True):
        balanced = precision * np.outer(spreads[seen], spreads[seen]) / network.widths[unit] ** 2
        shadow = np.linalg.inv(balanced + 1e-4 * np.eye(len(seen)))[np.ix_(places, places)]
        outline = (np.linalg.cholesky(shadow) @ [np.cos(angles), np.sin(angles)]).T * spreads[pair]
        ax.plot(*(network.centers[unit, pair] + outline).T, color="C3", linewidth=0.8, alpha=0.7)
    ax.plot(*network.centers[strongest][:, pair].T, "+", color="C3")
    shown = f"{len(strongest)} strongest of " if len(strongest) < model.n_units_ else ""
    return _label_inputs(ax, model, pair, f"{shown}{model.n_units_} units")


def cells(model: Any, X: Any, inputs: Sequence[int] = (0, 1), ax: Any = None) -> Any:
    """Draw rows by label and the codewords and, if there are two inputs, the cells' borders.

    Parameters
    ----------
    model : estimator
        A fitted one.
    X : data frame or array-like of shape (rows, columns)
        The rows to show. Of many, a sample is drawn.
    inputs : pair of int, default=(0, 1)
        The positions in `input_names_` of the two inputs to show.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    ax, rows, codewords = ax or new_figure()[1][0], model._inputs(X), model.cluster_centers_
    rows = rows[_some(len(rows))]
    labels, pair = model._labels(rows), list(inputs)
    if rows.shape[1] == 1:
        rows, codewords = (
            np.column_stack((rows, labels)),
            np.column_stack((codewords, np.arange(len(codewords)))),
        )
    ax.scatter(*rows[:, pair].T, c=labels % 20, cmap="tab20", vmin=0, vmax=19, s=8)
    ax.plot(*codewords[:, pair].T, "k+")
    if len(model.input_names_) == 2:
        extent = left, right, bottom, top = ax.axis()
        steps = np.linspace(left, right, _GRID), np.linspace(bottom, top, _GRID)
        grid = np.stack(np.meshgrid(*steps), axis=-1)
        owners = model._labels(grid.reshape(-1, 2)[:, pair]).reshape(_GRID, _GRID)
        borders = (owners[1:, 1:] != owners[:-1, 1:]) | (owners[1:, 1:] != owners[1:, :-1])
        ax.imshow(borders, extent=extent, origin="lower", aspect="auto", cmap="Greys", vmax=1.5)
    return _label_inputs(ax, model, pair, f"{len(codewords)} codewords")


def predictions(model: Any, X: Any, y: ArrayLike, ax: Any = None) -> Any:
    """Draw predicted against actual targets, with any intervals, or a confusion matrix.

    Parameters
    ----------
    model : estimator
        A fitted one.
    X : data frame or array-like of shape (rows, columns)
        The rows to show. Of many, a sample is drawn.
    y : array-like of shape (rows,) or (rows, outputs)
        Their targets.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
    """
    ax, predicted, actual = ax or new_figure()[1][0], model.predict(X), np.asarray(y)
    if hasattr(model, "classes_"):
        from sklearn.metrics import ConfusionMatrixDisplay

        if predicted.dtype.kind in "OU":
            actual = actual.astype(str)
        names = [literal(name) for name in np.unique(np.concatenate((actual, predicted)))]
        style = {"cmap": "Blues", "colorbar": False, "include_values": len(names) <= 12}
        ConfusionMatrixDisplay.from_predictions(
            actual, predicted, display_labels=names, ax=ax, **style
        )
    else:
        some = _some(len(actual))
        ax.plot(actual[some], predicted[some], ".", markersize=4, alpha=0.6)
        if has_bands(model):
            few = some[:_MOST_BARS]
            bounds = model._interval(model._inputs(X)[few], BAND_COVERAGE)
            ax.vlines(actual[few].ravel(), *map(np.ravel, bounds), alpha=0.15, label=BAND_NAME)
            ax.legend(loc="upper left")
        ax.axline((actual.mean(), actual.mean()), slope=1, color="0.3", linewidth=0.8)
        ax.set(xlabel="actual", ylabel="predicted")
    ax.set_title("Predicted against actual")
    return ax


def _some(n_rows: int) -> Array:
    return np.random.default_rng(0).permutation(n_rows)[:_MOST_POINTS]


def _shades(model: Any, y: ArrayLike) -> Array:
    values = np.asarray(y)
    return (
        np.unique(values, return_inverse=True)[1]
        if hasattr(model, "classes_")
        else values.reshape(len(values), -1)[:, 0]
    )


def _label_inputs(ax: Any, model: Any, pair: list[int], title: str) -> Any:
    names = [*model.input_names_, "label"]
    ax.set(xlabel=literal(names[pair[0]]), ylabel=literal(names[pair[1]]), title=title)
    return ax


def _curve(model: Any, rows: Array, y: Array | None, ax: Any) -> Any:
    """With one input, the network's outputs as curves, and its centres as ticks."""
    grid = np.linspace(rows.min(), rows.max(), _GRID)[:, None]
    if y is not None and not hasattr(model, "classes_"):
        ax.plot(rows[:, 0], y, ".", color="0.6", markersize=4)
    outputs = model.network_.predict(grid)
    lines = ax.plot(grid, outputs if hasattr(model, "classes_") else model._expected(outputs))
    if has_bands(model):
        low, high = model._interval(grid, BAND_COVERAGE)
        for line, *bounds in zip(lines, low.T, high.T, strict=True):
            band = ax.fill_between(grid[:, 0], *bounds, color=line.get_color(), alpha=0.2)
        ax.legend([band], [BAND_NAME])
    ax.set(
        xlim=ax.get_xlim(), xlabel=literal(model.input_names_[0]), title=f"{model.n_units_} units"
    )
    ax.plot(
        model.centers_[:, 0],
        [0.03] * model.n_units_,
        "|",
        color="C3",
        transform=ax.get_xaxis_transform(),
    )
    return ax
