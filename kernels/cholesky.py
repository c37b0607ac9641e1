"""Cholesky factors, by SciPy's LAPACK. Its own wrappers hold the GIL, and these calls do not.

A matrix is square, and only its lower triangle counts. All arrays are float64 in C order, which
LAPACK sees as their transposes.
"""

import ctypes
import functools
import math
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address

from . import Array


@functools.cache
def _routine(library: str, name: str, n_arguments: int) -> Any:
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * n_arguments)(address)


def _address(array: Array) -> Any:
    """It refuses an array that is read-only or not in C order."""
    if array.dtype != np.float64:
        raise TypeError("LAPACK needs float64")
    return ctypes.byref(ctypes.c_double.from_buffer(array.data))


@functools.lru_cache(maxsize=1024)
def _integer(value: int) -> Any:
    return ctypes.byref(ctypes.c_int(value))


def _real(value: float) -> Any:
    return ctypes.byref(ctypes.c_double(value))


def _in_place(name: str, matrix: Array) -> None:
    n, status = _integer(len(matrix)), ctypes.c_int()
    _routine("lapack", name, 5)(b"U", n, _address(matrix), n, ctypes.byref(status))
    if status.value or not math.isfinite(matrix[-1, -1]):
        raise np.linalg.LinAlgError("the matrix is not positive definite")


def factorise(matrix: Array) -> Array:
    """Overwrite A with the L of A = L Lᵀ, and return it."""
    _in_place("dpotrf", matrix)
    return matrix


def inverse(factor: Array) -> Array:
    """The lower triangle of A⁻¹."""
    result = factor.copy()
    _in_place("dpotri", result)
    return result


def subtract_products(matrix: Array, factor: float, rows: Array) -> Array:
    """Overwrite the lower triangle of A with that of factor · A − rowsᵀ rows, and return it."""
    if matrix.shape != (rows.shape[1],) * 2:
        raise TypeError(f"rows of {rows.shape[1]} do not suit a matrix of {len(matrix)}")
    n, k = _integer(len(matrix)), _integer(len(rows))
    operands = _real(-1), _address(rows), n, _real(factor), _address(matrix), n
    _routine("blas", "dsyrk", 10)(b"U", b"N", n, k, *operands)
    return matrix


def _substitute(factor: Array, rows: Array, *transposes: bytes) -> Array:
    result = np.array(rows, np.float64, order="C")
    if result.shape[-1] != len(factor):
        raise TypeError(f"rows of {result.shape[-1]} do not suit a factor of {len(factor)}")
    n, k = _integer(len(factor)), _integer(result.size // len(factor))
    operands = _real(1), _address(factor), n, _address(result), n
    for transpose in transposes:
        _routine("blas", "dtrsm", 11)(b"L", b"U", transpose, b"N", n, k, *operands)
    return result


def whiten(factor: Array, rows: Array) -> Array:
    """L⁻¹ b for each row b, so that the product of two results is bᵀ A⁻¹ b'."""
    return _substitute(factor, rows, b"T")


def whiten_columns(factor: Array, columns: Array) -> Array:
    """Overwrite B with L⁻¹ B, and return it. With many columns, this is quicker than `whiten`."""
    if len(columns) != len(factor):
        raise TypeError(f"columns of {len(columns)} do not suit a factor of {len(factor)}")
    n, k = _integer(len(factor)), _integer(columns.shape[1])
    operands = _real(1), _address(factor), n, _address(columns), k
    _routine("blas", "dtrsm", 11)(b"R", b"U", b"N", b"N", k, n, *operands)
    return columns


def unwhiten(factor: Array, rows: Array) -> Array:
    """L⁻ᵀ b for each row b, which turns weights on whitened features into weights on plain ones."""
    return _substitute(factor, rows, b"N")


def solve(factor: Array, rows: Array) -> Array:
    """A⁻¹ b for each row b."""
    return _substitute(factor, rows, b"T", b"N")
