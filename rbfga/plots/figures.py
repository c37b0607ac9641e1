"""Making and saving figures."""

from pathlib import Path
from typing import Any

from rbfga._utils.extras import require
from rbfga._utils.files import PathLike, atomic_write
from rbfga.kernels import Array

_FORMATS = ("png", "svg", "pdf", "jpg", "jpeg")
_LEAST_DPI = 110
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
    suffix = check_destination(path)
    # Journals refuse the Type 3 fonts that matplotlib would put in a PDF.
    with require("matplotlib", "plot").rc_context({"pdf.fonttype": 42}), atomic_write(path) as file:
        figure.savefig(file, format=suffix, dpi=max(figure.dpi, _LEAST_DPI))


def legend_below(ax: Any, handles: list[Any]) -> None:
    """In one row under the axis's label, where it hides no curve."""
    ax.legend(
        handles=handles,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        borderaxespad=3.2,
        ncols=len(handles),
        frameon=False,
    )


def scale_errors(ax: Any, errors: Array) -> None:
    ax.set_yscale("log" if 0 < 10 * errors.min() < errors.max() else "linear")


def has_bands(model: Any) -> bool:
    return getattr(model, "_error_bars", None) is not None


def literal(text: object) -> str:
    """Users' names, safe from matplotlib's maths markup."""
    return str(text).replace("$", r"\$")
