"""Numba kernels: arrays in, arrays out. Import this package only as `rbfga.kernels`."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
