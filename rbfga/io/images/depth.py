"""Bringing values of any depth to 8 bits."""

import warnings
from typing import NamedTuple

import numpy as np

from rbfga.kernels import Array

from .frames import Frame
from .picture import CLEAR

_DEPTHS = (8, 10, 12, 14, 16)  # The bits that cameras and scanners fill.
_FULL_16_BITS = 2**16 - 1
_WIDENING = _FULL_16_BITS // 255  # The factor that turns 8 bits into 16.
_FEW = 0.1  # Of a side of the picture: so many pixels may be faulty, or stand for no data.
_FAR = 2  # In ranges of the other pixels. 65535 lies three beyond a picture of 14 bits.


class Levels(NamedTuple):
    black: float
    white: float


def to_rgba(frames: list[Frame]) -> Array:
    """(frames, height, width, 4) bytes. Frames of more than 8 bits share one scale."""
    levels = _shared_levels([frame for frame in frames if frame.values.dtype != np.uint8])
    rgba = np.empty((len(frames), *frames[0].alphas.shape, 4), np.uint8)
    for frame, pixels in zip(frames, rgba, strict=True):
        pixels[..., :3] = frame.values if frame.values.dtype == np.uint8 else _scaled(frame, levels)
        pixels[..., 3] = frame.alphas
        pixels[frame.alphas == CLEAR] = 0  # What cannot be seen is all one colour.
    return rgba


def _shared_levels(frames: list[Frame]) -> Levels:
    """Judged by the finite values that can be seen. A guess is named in a warning."""
    if not frames:
        return Levels(0, 1)
    values = np.concatenate([frame.values[frame.alphas != CLEAR].ravel() for frame in frames])
    values = values[np.isfinite(values)]
    if not values.size:
        return Levels(0, 1)
    values.sort()
    usual = np.unique(_without_outliers(values)).astype(np.float64)
    levels = _levels(usual, are_floats=frames[0].values.dtype.kind == "f")
    if levels != (0, _FULL_16_BITS):
        message = f"the value {levels.black:.8g} is taken as black, and {levels.white:.8g} as white"
        warnings.warn(message, stacklevel=2)
    if n_clipped := np.count_nonzero((values < levels.black) | (values > levels.white)):
        message = f"values far beyond all others become black or white: {n_clipped:,} of them"
        warnings.warn(message, stacklevel=2)
    return levels


def _without_outliers(ordered: Array) -> Array:
    """Less the few values, if any, that lie far beyond all the others."""
    few = int(_FEW * ordered.size**0.5)
    low, high = float(ordered[few]), float(ordered[-1 - few])
    if low == high:  # The few are then all that there is to see.
        return ordered
    margin = np.float64(_FAR * (high - low))
    return np.asarray(ordered[(ordered >= low - margin) & (ordered <= high + margin)])


def _levels(values: Array, are_floats: bool) -> Levels:
    """The first usual range that holds the values, or else their own."""
    low, high = float(values.min()), float(values.max())
    if are_floats and low >= 0 and high <= 1:
        return Levels(0, 1)
    if low >= 0 and high <= _FULL_16_BITS and not (values % 1).any():
        if not (values % _WIDENING).any():
            return Levels(0, _FULL_16_BITS)
        return Levels(0, min(2**bits - 1 for bits in _DEPTHS if high < 2**bits))
    return Levels(low, high) if low < high else Levels(min(low, 0), max(high, 0))


def _scaled(frame: Frame, levels: Levels) -> Array:
    values = frame.values.astype(np.float64)
    values.clip(*levels, out=values)
    values -= levels.black
    values *= 255 / (levels.white - levels.black)
    np.nan_to_num(values, copy=False).round(out=values)
    shades = values.astype(np.uint8)
    return 255 - shades if frame.white_is_zero else shades
