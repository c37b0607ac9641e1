"""A network in the form that least squares and gradients work on."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import DTypeLike

from rbfga.kernels import Array
from rbfga.kernels.gradient import Tiles, fill_design
from rbfga.kernels.tiles import tile_rows, tile_weights, untile
from rbfga.kernels.units import EUCLIDEAN

from .model import Network
from .norms import on_diagonal

_DESIGN_VALUES = 2**19  # Designs are made in pieces of this size, which stay in cache.


def make_table(x: Array, y: Array, weights: Array, dtype: DTypeLike) -> Tiles:
    """Tiled data whose weights sum to 1."""
    return Tiles(
        tile_rows(x, dtype), tile_rows(y, dtype), tile_weights(weights / weights.sum(), dtype)
    )


def head(table: Tiles, n_rows: int) -> Tiles:
    """The first rows, which are a random sample if the table was shuffled."""
    return Tiles(*(array[: n_rows // table.x.shape[2]] for array in table))


class Draft(NamedTuple):
    """See `rbfga.kernels.gradient` for the two arrays."""

    norm: int
    shapes: Array
    weights: Array

    @classmethod
    def round(cls, norm: int, centres: Array, sharpness: Array | float, n_outputs: int) -> Self:
        """Round units with no weights yet."""
        h, n = centres.shape
        sharpness = np.broadcast_to(sharpness, h)
        factors = np.outer(sharpness, on_diagonal(norm, n))
        shapes = np.column_stack((centres, factors, sharpness if norm == EUCLIDEAN else np.ones(h)))
        return cls(norm, shapes, np.zeros((h + n + 1, n_outputs)))

    @classmethod
    def of(cls, network: Network) -> Self:
        sharpness = 1 / network.widths
        last = sharpness if network.norm == EUCLIDEAN else np.ones(len(sharpness))
        shapes = np.column_stack((network.centers, network.factors * sharpness[:, None], last))
        return cls(network.norm, shapes, np.vstack((network.weights, network.linear)))

    @classmethod
    def total(cls, drafts: Sequence[Self], factor: float = 1.0) -> Self:
        """All their units in one network, whose output is `factor` times the sum of theirs."""
        linear = np.sum([draft.weights[draft.size :] for draft in drafts], axis=0)
        weights = np.vstack([*(draft.weights[: draft.size] for draft in drafts), linear])
        return cls(drafts[0].norm, np.vstack([draft.shapes for draft in drafts]), factor * weights)

    @property
    def size(self) -> int:
        return len(self.shapes)

    @property
    def n_inputs(self) -> int:
        return len(self.weights) - self.size - 1

    def network(self) -> Network:
        """With the norms scaled to a trace of n, so that a width says how wide its unit is."""
        h, n, shapes = self.size, self.n_inputs, self.shapes.astype(np.float64)
        factors = shapes[:, n:-1]
        sharpness = (
            np.abs(shapes[:, -1])
            if self.norm == EUCLIDEAN
            else np.linalg.norm(factors, axis=1) / n**0.5
        )
        widths = 1 / np.maximum(sharpness, 1e-12)
        units = np.column_stack(
            (shapes[:, :n], factors * widths[:, None], widths, self.weights[:h])
        )
        return Network(self.norm, units, self.weights[h:])

    def with_norm(self, norm: int) -> Self:
        return self if norm == self.norm else self.of(self.network().with_norm(norm))

    def designs(self, table: Tiles) -> Iterator[tuple[Tiles, Array]]:
        """Pieces of the table, each with its design: (units + inputs + 1, samples)."""
        shapes = np.require(self.shapes, table.x.dtype, ["C", "W"])
        step = max(1, _DESIGN_VALUES // (len(self.weights) * table.x.shape[2]))
        for first in range(0, len(table.x), step):
            piece = Tiles(*(array[first : first + step] for array in table))
            design = np.empty((len(self.weights), piece.weights.size), table.x.dtype)
            fill_design(piece.x, shapes, self.norm, design)
            yield piece, design

    def outputs(self, table: Tiles) -> Array:
        """(samples, outputs), the padding of the last tile included."""
        weights = self.weights.astype(table.x.dtype)
        return np.concatenate(
            [design.T @ weights for _, design in self.designs(table)], dtype=np.float64
        )

    def mean_squared_error(self, table: Tiles) -> float:
        misses = self.outputs(table) - untile(table.y)
        return float(table.weights.ravel() @ np.square(misses).sum(axis=1))
