"""Several pictures in one figure."""

from typing import Any

from numpy.typing import ArrayLike

from .figures import new_figure
from .models import cells, predictions, units
from .runs import convergence, tradeoff


def overview(model: Any, X: Any = None, y: ArrayLike | None = None) -> Any:
    """Draw every picture that the model and the data allow.

    Parameters
    ----------
    model : estimator
        A fitted one.
    X : data frame or array-like of shape (rows, columns), optional
        The rows to show. Of many, a sample is drawn.
    y : array-like of shape (rows,) or (rows, outputs), optional
        Their targets.

    Returns
    -------
    matplotlib.figure.Figure
    """
    panels: list[Any] = [lambda ax: convergence(model, ax)]
    if len(model.tradeoff_["size"]) > 1:
        panels.append(lambda ax: tradeoff(model, ax))
    if X is not None and hasattr(model, "network_"):
        panels.append(lambda ax: units(model, X, y, ax=ax))
        if y is not None:
            panels.append(lambda ax: predictions(model, X, y, ax))
    elif X is not None:
        panels.append(lambda ax: cells(model, X, ax=ax))
    figure, axes = new_figure(len(panels))
    for draw, ax in zip(panels, axes, strict=True):
        draw(ax)
    return figure
