"""How a network's outputs depend on each important column."""

from typing import Any

import numpy as np

from rbfga.estimators.encoding.categories import CategoryColumn
from rbfga.estimators.encoding.dates import YEAR_DAYS, DateColumn
from rbfga.estimators.encoding.encoder import Column
from rbfga.kernels import Array

from .figures import BAND_COVERAGE, BAND_NAME, has_bands, literal, new_figure

_MOST_PANELS, _LEAST_IMPORTANCE = 9, 0.01
_MOST_ROWS, _MOST_WORDS, _MOST_NAMED_CURVES = 100, 15, 10
_MOST_BAND_ROWS = 16
_CROWDED_SHARE = 0.05  # If half of the values lie in so little of an axis, it is logarithmic.
_NUMBER_STEPS, _DATE_STEPS = 60, 400


def effects(model: Any, X: Any) -> Any:
    """Draw the effect of each important column: the mean prediction as that column alone varies.

    This is the partial dependence. Where columns are strongly correlated, it asks the model about
    rows unlike any that it saw. If the model has error bars, a band shows how far its 90 %
    intervals usually reach.

    Parameters
    ----------
    model : RBFRegressor or RBFClassifier
        A fitted one. A classifier's probabilities are drawn.
    X : data frame or array-like of shape (rows, columns)
        The rows to average over. Of many, a sample is drawn.

    Returns
    -------
    matplotlib.figure.Figure
        With a panel for each of up to nine columns that have 1 % of the importance or more.
    """
    rows, shares, encoder = model._inputs(X), model.feature_importances_, model._encoder
    ranked = sorted(encoder.columns, key=lambda column: -shares[column.position])[:_MOST_PANELS]
    columns = ranked[:1] + [one for one in ranked[1:] if shares[one.position] >= _LEAST_IMPORTANCE]
    sample = np.random.default_rng(0).permutation(rows)[:_MOST_ROWS]
    figure, axes = new_figure(len(columns))
    for column, ax in zip(columns, axes, strict=True):
        is_own = encoder.positions == column.position
        values, inputs = _values_to_try(column, rows[:, is_own])
        means = _mean_predictions(model, sample, is_own, inputs)
        if isinstance(column, CategoryColumn):
            ax.plot(means, "o")
            ax.set_xticks(range(len(values)), values, rotation=45, horizontalalignment="right")
        else:
            ax.plot(values, means)
            ax.set_xscale("log" if _spans_decades(values) else "linear")
        if has_bands(model):
            _draw_bands(model, sample, is_own, values, inputs, means, ax)
        ax.set_title(f"{literal(column.name)}: {shares[column.position]:.0%} of the importance")
        label = "mean probability" if hasattr(model, "classes_") else "mean prediction"
        ax.set_ylabel(f"{label}, with {BAND_NAME}" if has_bands(model) else label)
    names = getattr(model, "classes_", getattr(model, "target_names_", ()))
    if 1 < len(names) <= _MOST_NAMED_CURVES:
        axes[0].legend(axes[0].lines, map(literal, names))
    return figure


def _values_to_try(column: Column, seen: Array) -> tuple[Any, Array]:
    """As they go on the axis, and as the inputs that they become. `seen` are the rows' inputs."""
    if isinstance(column, CategoryColumn):
        words, inputs = column.known_words, column.inputs_of(column.known_words)
        counts = np.array([np.all(seen == row, axis=1).sum() for row in inputs])
        common = np.sort(np.argsort(-counts, kind="stable")[:_MOST_WORDS])
        return [literal(words[k] or "(empty)") for k in common], inputs[common]
    low, high = seen[:, 0].min(), seen[:, 0].max()
    if isinstance(column, DateColumn):
        years = np.linspace(low, high, _DATE_STEPS)
        return years, column.inputs_of((years - 1970) * YEAR_DAYS)
    distinct = np.unique(seen[:, 0])
    spaced = np.geomspace if _spans_decades(distinct) else np.linspace
    values = distinct if len(distinct) <= 2 else spaced(low, high, _NUMBER_STEPS)
    return values, column.inputs_of(values)


def _spans_decades(distinct: Array) -> bool:
    return bool(distinct[0] > 0 and np.median(distinct) < _CROWDED_SHARE * distinct[-1])


def _mean_predictions(model: Any, sample: Array, is_own: Array, inputs: Array) -> Array:
    means, rows = [], sample.astype(np.float64)
    for own in inputs:
        rows[:, is_own] = own
        means.append(model._expected(model.network_.predict(rows)).mean(axis=0))
    return np.array(means)


def _draw_bands(
    model: Any, sample: Array, is_own: Array, values: Any, inputs: Array, means: Array, ax: Any
) -> None:
    """Around each curve, the mean reach of some rows' intervals."""
    rows = sample[:_MOST_BAND_ROWS].astype(np.float64)[None].repeat(len(inputs), axis=0)
    rows[:, :, is_own] = inputs[:, None]
    flat, shape = rows.reshape(-1, rows.shape[2]), (*rows.shape[:2], -1)
    centres = model._expected(model.network_.predict(flat))
    low, high = (
        means + (one - centres).reshape(shape).mean(axis=1)
        for one in model._interval(flat, BAND_COVERAGE)
    )
    for line, *bounds in zip(ax.lines, low.T, high.T, strict=True):
        if isinstance(values, list):
            ax.vlines(range(len(values)), *bounds, color=line.get_color(), alpha=0.4)
        else:
            ax.fill_between(values, *bounds, color=line.get_color(), alpha=0.15, linewidth=0)
