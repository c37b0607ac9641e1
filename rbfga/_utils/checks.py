"""Checks on settings and sizes. Each raises a ValueError that names the cause."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np

from rbfga.kernels import Array


def check_integer(name: str, value: Any, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")


def check_number(name: str, value: Any, least: float, most: float = math.inf) -> None:
    is_number = isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)
    if not (is_number and least <= value <= most):
        span = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise ValueError(f"{name} must be a number {span}, not {value!r}")


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    if not np.isscalar(value) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def length_bounds(name: str, value: Any) -> tuple[int, int]:
    """A number of blocks, or (low, high), as (low, high)."""
    pair = tuple(value) if isinstance(value, tuple | list) else (value, value)
    if len(pair) != 2:
        raise ValueError(f"{name} must be a number or a pair (low, high), not {value!r}")
    for bound in pair:
        check_integer(name, bound, 1)
    if pair[0] > pair[1]:
        raise ValueError(f"{name} must be (low, high) with low <= high, not {value!r}")
    return int(pair[0]), int(pair[1])


def float_dtype(value: Any) -> np.dtype[Any]:
    for dtype in (np.float32, np.float64):
        if value is dtype or (isinstance(value, str | np.dtype) and str(value) == dtype.__name__):
            return np.dtype(dtype)
    raise ValueError(f"dtype must be 'float32' or 'float64', not {value!r}")


def sample_weights(weights: Any, n_rows: int) -> Array:
    """One float64 weight a row; ones if there are none."""
    if weights is None:
        return np.ones(n_rows)
    values = np.asarray(weights, dtype=np.float64)
    if values.shape not in ((), (n_rows,)):
        raise ValueError(f"sample_weight has shape {values.shape}, but there are {n_rows} rows")
    if not np.isfinite(values).all() or (values < 0).any():
        raise ValueError("sample_weight must hold no NaN, infinity or negative weight")
    if not values.any():
        raise ValueError("sample_weight is zero for every row: some weight must be non-zero")
    return np.broadcast_to(values, n_rows).copy()
