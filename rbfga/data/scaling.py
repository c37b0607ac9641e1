"""Between the user's units and those of a search."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from rbfga.kernels import Array

from .rows import Batch, Rows

# A column whose spread is this small a share of its mean varies by rounding alone, as 0.3 and
# 0.1 + 0.2 do. It is 64 times float64's precision, to allow for errors that have added up.
ROUNDING = 2.0**-46
_FLOAT32_ROUNDING = 2.0**-22
# What is left when nearly equal numbers are subtracted is tiny, and has only a few bits set.
# Measurements in small units have many.
_LARGEST_RESIDUE, _RESIDUE_BITS = 1e-4, 8
_SAMPLE_ROWS = 255


class Scaling(NamedTuple):
    """A search sees (value − offset) / scale, column by column.

    A scale of 0 marks a column with nothing to learn: it always comes back as its offset.
    """

    offset: Array
    scale: Array

    @classmethod
    def identity(cls, n_columns: int) -> Self:
        return cls(np.zeros(n_columns), np.ones(n_columns))

    @property
    def divisor(self) -> Array:
        return np.where(self.scale > 0, self.scale, 1.0)

    def apply(self, values: Array) -> Array:
        scaled: Array = np.subtract(values, self.offset)
        scaled /= self.divisor
        return scaled

    def invert(self, scaled: Array) -> Array:
        values: Array = scaled * self.scale + self.offset
        return values

    def inverse(self) -> Self:
        """The scaling whose `invert` is this one's `apply`."""
        return type(self)(-self.offset / self.divisor, 1 / self.divisor)


class Moments(NamedTuple):
    """Weighted means and variances. The variance of a constant column is exactly 0."""

    means: Array
    variances: Array

    @classmethod
    def of(cls, rows: Rows, columns: Callable[[Batch], Array]) -> Self:
        """Of the `columns` of each batch, in two passes over the rows."""
        origin, n_rows = columns(rows.take(np.array([0])))[0], rows.n_rows

        def centred(shard: Batch) -> Array:
            return np.asarray(np.subtract(columns(shard), origin, dtype=np.float64))

        def squares(shard: Batch) -> tuple[Array]:
            deviations = centred(shard)
            deviations -= shift
            return (shard.weights / n_rows @ np.square(deviations, out=deviations),)

        (shift,) = rows.total(lambda shard: (shard.weights / n_rows @ centred(shard),))
        (variances,) = rows.total(squares)
        means = origin + shift
        is_constant = _vary_by_rounding(
            means, np.sqrt(variances), columns(rows.spread(_SAMPLE_ROWS))
        )
        return cls(means, np.where(is_constant, 0, variances))

    def own_scales(self) -> Scaling:
        """Each column to a variance of 1."""
        return Scaling(self.means, np.sqrt(self.variances))

    def shared_scale(self) -> Scaling:
        """All columns by one factor, to a mean variance of 1."""
        return Scaling(self.means, np.full(len(self.means), np.sqrt(self.variances.mean())))


def _vary_by_rounding(means: Array, deviations: Array, sample: Array) -> Array:
    """Which columns are one value but for float64's or float32's rounding, or are 0 but for it."""
    is_constant: Array = deviations <= ROUNDING * np.abs(means)
    for j in np.flatnonzero(~is_constant & (deviations <= _FLOAT32_ROUNDING * np.abs(means))):
        values = sample[:, j]  # Whole numbers, such as timestamps, are exact however close.
        is_constant[j] = (values % 1).any() and (values == values.astype(np.float32)).all()
    for j in np.flatnonzero(~is_constant & (np.abs(means) + deviations < _LARGEST_RESIDUE)):
        values = sample[:, j]
        has_few_bits = not (np.ldexp(np.frexp(values)[0], _RESIDUE_BITS) % 1).any()
        is_constant[j] = has_few_bits and values.min() <= 0 <= values.max() and values.any()
    return is_constant


def input_scaling(moments: Moments, standardize: bool) -> Scaling:
    """Centred inputs, each on its own scale if `standardize`, or else all on one."""
    if not standardize:
        return Scaling(moments.means, moments.shared_scale().divisor)
    # A constant column has no scale, so a value that differs later is judged by the column's size.
    fallback = np.maximum(np.abs(moments.means), 1)
    scale = moments.own_scales().scale
    return Scaling(moments.means, np.where(scale > 0, scale, fallback))
