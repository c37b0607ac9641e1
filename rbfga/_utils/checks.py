"""Checks on settings and sizes. Each raises a ValueError that names the cause."""

import math
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_array

from rbfga.kernels import Array

FLOATS = [np.float64, np.float32]


def check_integer(name: str, value: Any, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")


def check_n_jobs(n_jobs: Any) -> None:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be a whole number other than 0, not {n_jobs!r}")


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


def unmasked(values: Any) -> Any:
    """With NaN in place of what a masked array hides. Conversions would drop the mask."""
    if not np.ma.is_masked(values):
        return values
    return values.astype(np.float64 if values.dtype.kind in "biuf" else object).filled(np.nan)


def float_array(
    values: Any, name: str, *, flat_too: bool = False, allow_nan: bool = False
) -> Array:
    """A matrix, or if `flat_too` a vector, of float64 or float32."""
    array: Array = check_array(
        unmasked(values),
        dtype=FLOATS,
        order="C",
        ensure_2d=not flat_too,
        ensure_all_finite="allow-nan" if allow_nan else True,
        input_name=name,
    )
    return array


def check_magnitude(name: str, values: Array) -> None:
    if float(max(values.max(), -values.min())) > 1e150:
        raise ValueError(f"{name} has values beyond 1e150, whose squares cannot be represented")


def sample_weights(weights: Any, n_rows: int) -> Array:
    """One float64 weight a row; ones if there are none."""
    if weights is None:
        return np.ones(n_rows)
    values = np.asarray(unmasked(weights), dtype=np.float64)
    if values.shape not in ((), (n_rows,)):
        raise ValueError(f"sample_weight has shape {values.shape}, but there are {n_rows} rows")
    if not np.isfinite(values).all() or (values < 0).any():
        raise ValueError("sample_weight must hold no NaN, infinity or negative weight")
    if not values.any():
        raise ValueError("sample_weight is zero for every row: some weight must be non-zero")
    return np.broadcast_to(values, n_rows).copy()
