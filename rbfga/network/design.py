"""A network's design matrix on tiled rows, which least squares and gradients both work on."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import DTypeLike

from rbfga.data.rows import Batch
from rbfga.kernels import Array
from rbfga.kernels.gradient import Tiles, fill_design
from rbfga.kernels.tiles import tile_rows, tile_weights
from rbfga.kernels.units import EUCLIDEAN

from .algebra import coefficients
from .model import Network

_DESIGN_VALUES = 2**19  # Designs are made in pieces of this size, which stay in cache.
_WIDEST = 1e12  # A unit that training has flattened still needs a finite width.


def tiled(batch: Batch, dtype: DTypeLike) -> Tiles:
    """With weights that sum to 1."""
    weights = tile_weights(batch.weights / batch.weights.sum(), dtype)
    return Tiles(tile_rows(batch.x, dtype), tile_rows(batch.y, dtype), weights)


def head(tiles: Tiles, n_rows: int) -> Tiles:
    """The first rows, which are a random sample if the rows were shuffled."""
    return Tiles(*(array[: n_rows // tiles.x.shape[2]] for array in tiles))


def to_shapes(network: Network) -> Array:
    """The units as `kernels.gradient` takes them: centre, factor / width, and 1 or 1 / width."""
    inverse_widths = 1 / network.widths
    last = inverse_widths if network.norm == EUCLIDEAN else np.ones(network.n_units)
    return np.column_stack((network.centers, network.factors * inverse_widths[:, None], last))


def from_shapes(norm: int, shapes: Array, coefficients: Array) -> Network:
    """With each Σ⁻¹ scaled to a trace of n, so that a width says how wide its unit is."""
    h, n = len(shapes), len(coefficients) - len(shapes) - 1
    shapes = shapes.astype(np.float64)
    factors = shapes[:, n:-1]
    if norm == EUCLIDEAN:
        inverse_widths = np.abs(shapes[:, -1])
    else:
        inverse_widths = np.linalg.norm(factors, axis=1) / n**0.5
    widths = 1 / np.maximum(inverse_widths, 1 / _WIDEST)
    genes = shapes[:, :n], factors * widths[:, None], widths, coefficients[:h]
    return Network(norm, np.column_stack(genes), coefficients[h:])


def designs(network: Network, tiles: Tiles) -> Iterator[tuple[Tiles, Array]]:
    """Pieces of the tiles, each with its design: (units + inputs + 1, samples)."""
    shapes = np.require(to_shapes(network), tiles.x.dtype, ["C", "W"])
    height = network.n_units + network.n_inputs + 1
    step = max(1, _DESIGN_VALUES // (height * tiles.x.shape[2]))
    for first in range(0, len(tiles.x), step):
        piece = Tiles(*(array[first : first + step] for array in tiles))
        design = np.empty((height, piece.weights.size), tiles.x.dtype)
        fill_design(piece.x, shapes, network.norm, design)
        yield piece, design


def outputs(network: Network, tiles: Tiles) -> Array:
    """(samples, outputs), in the tiles' precision, the padding of the last tile included."""
    weights = coefficients(network).astype(tiles.x.dtype)
    pieces = [design.T @ weights for _, design in designs(network, tiles)]
    return np.concatenate(pieces, dtype=np.float64)
