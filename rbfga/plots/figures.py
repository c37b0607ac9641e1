"""Making and saving figures."""

from pathlib import Path
from typing import Any

from rbfga._utils.extras import require
from rbfga._utils.files import PathLike, atomic_write

_FORMATS = ("png", "svg", "pdf", "jpg", "jpeg")
BAND_COVERAGE, BAND_NAME = 0.9, "90 % interval"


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
    """Write a figure to a file.

    Parameters
    ----------
    figure : matplotlib.figure.Figure
        What `overview` gives, or the `figure` of what the other functions give.
    path : path
        Its suffix chooses the format: .png, .svg, .pdf or .jpg.
    """
    with atomic_write(path) as file:
        figure.savefig(file, format=check_destination(path), dpi=110)


def has_bands(model: Any) -> bool:
    return getattr(model, "_error_bars", None) is not None


def literal(text: object) -> str:
    """Users' names, safe from matplotlib's maths markup."""
    return str(text).replace("$", r"\$")
