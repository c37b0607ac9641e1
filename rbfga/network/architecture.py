"""The sizes and norms that a search may try."""

import math
from typing import Any

from rbfga._utils.checks import check_choice, length_bounds

from .norms import NORMS

UnitCount = int | tuple[int, int] | str
"""A number, the bounds (low, high), or "auto"."""

_MOST_USUAL_UNITS = 32  # A rule of thumb, which keeps these methods quick.


def check_architecture(n_units: Any, norm: Any) -> None:
    choose_bounds(n_units, auto=(1, 1))
    choose_norm(norm, auto=0)


def choose_norm(norm: str, auto: int) -> int:
    check_choice("norm", norm, ("auto", *NORMS))
    return NORMS.get(norm, auto)


def choose_bounds(n_units: UnitCount, auto: tuple[int, int]) -> tuple[int, int]:
    is_auto = isinstance(n_units, str) and n_units == "auto"
    return auto if is_auto else length_bounds("n_units", n_units)


def usual_size(n_rows: int) -> int:
    """Half the square root of the rows, a rule of thumb for methods that cannot choose."""
    return min(max(2, round(math.sqrt(n_rows) / 2)), _MOST_USUAL_UNITS)


def size_ladder(bounds: tuple[int, int]) -> list[int]:
    """The bounds, and 1, 2, 3, 4, 6, 8, 12, … between them."""
    low, high = bounds
    rungs = {1} | {step << power for power in range(high.bit_length()) for step in (2, 3)}
    return sorted({low, high} | {rung for rung in rungs if low < rung < high})


def nearest_rung(bounds: tuple[int, int], wanted: float) -> int:
    return min(size_ladder(bounds), key=lambda size: abs(math.log(size / wanted)))
