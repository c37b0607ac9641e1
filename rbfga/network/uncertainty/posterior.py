"""How little the rows near a point say about it: the variance of a Gaussian process."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from rbfga._utils.pickling import state_without_caches
from rbfga.data.rows import Batch
from rbfga.evolution.clock import Clock
from rbfga.evolution.threads import map_on_threads
from rbfga.kernels import Array, cholesky
from rbfga.kernels.gradient import fill_design
from rbfga.kernels.tiles import tile_rows
from rbfga.kernels.units import DIAGONAL

_NUGGET = 2e-15  # For each row, as a share of its variance. It is well above rounding.
_CHUNK_ROWS = 512


class Kernel(NamedTuple):
    """A sum of Gaussian kernels, a linear term and noise, for standardised rows."""

    groups: Array  # A row each: the precisions, then the variance.
    linear: float
    noise: float

    @classmethod
    def wide(cls, n_inputs: int, noise: float) -> Self:
        return cls(np.append(np.full(n_inputs, 0.5 / n_inputs), 1)[None], 0.1, noise)


@dataclass(frozen=True)
class Posterior:
    """Its variances include the noise of a row of weight 1."""

    groups: Array
    linear: float
    noise: float
    rows: Array
    weights: Array

    __getstate__ = state_without_caches

    def __post_init__(self) -> None:
        if self.groups.shape[1:] != (self.rows.shape[1] + 1,):  # The kernels do not check.
            raise ValueError("the groups do not suit the rows")

    @classmethod
    def of(cls, kernel: Kernel, rows: Batch) -> Self:
        prior = cls(*kernel, rows.x, rows.weights)._prior(rows.x)
        noise = kernel.noise + _NUGGET * float(prior.sum())
        return cls(kernel.groups, kernel.linear, noise, rows.x.copy(), rows.weights.copy())

    def variances(self, x: Array) -> Array:
        factor = self._factor

        def explained(first: int) -> Array:
            covariances = self._covariances(x[first : first + _CHUNK_ROWS])
            whitened = cholesky.whiten_columns(factor, covariances)
            return np.asarray(np.einsum("ij,ij->j", whitened, whitened))

        chunks = map_on_threads(explained, range(0, len(x), _CHUNK_ROWS), Clock())
        variances = self._prior(x) - np.concatenate([np.empty(0), *chunks])
        return np.asarray(np.maximum(variances, 0) + self.noise)

    def left_out_variances(self) -> Array:
        """At each of its own rows, when that is left out."""
        variances = 1 / cholesky.inverse(self._factor).diagonal() - self._noises
        return np.asarray(np.maximum(variances, 0) + self.noise)

    @property
    def _noises(self) -> Array:
        least = _NUGGET * self._prior(self.rows).sum()
        return np.asarray(np.maximum(self.noise / self.weights, least))

    @cached_property
    def _factor(self) -> Array:
        covariances = self._covariances(self.rows)
        covariances.flat[:: len(covariances) + 1] += self._noises
        return cholesky.factorise(covariances)

    def _prior(self, x: Array) -> Array:
        return np.asarray(self.groups[:, -1].sum() + self.linear * (np.square(x).mean(axis=1) + 1))

    def _covariances(self, x: Array) -> Array:
        """(own rows, rows of x)."""
        (count, n), tiles = self.rows.shape, tile_rows(x, np.float64)
        covariances: Array = self.linear * (self.rows @ x.T / n + 1)
        design = np.empty((count + n + 1, len(tiles) * tiles.shape[2]))
        for *precisions, variance in self.groups:
            genes = np.tile([*np.sqrt(precisions), 1], (count, 1))
            fill_design(tiles, np.column_stack((self.rows, genes)), DIAGONAL, design)
            design *= variance
            covariances += design[:count, : len(x)]
        return covariances
