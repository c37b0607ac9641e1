"""Adding units to a network where its residuals are large."""

import numpy as np

from rbfga.data.rows import draw_indices
from rbfga.kernels import Array
from rbfga.kernels.gradient import Tiles
from rbfga.kernels.tiles import untile

from .algebra import round_units, take_units, total
from .design import outputs
from .least_squares import NormalEquations
from .model import Network

# Rules of thumb.
_CANDIDATES, _CANDIDATES_PER_UNIT = 32, 4
_LOG_WIDTHS = -2.5, 0.7  # Around √n, or around the width of the unit that is copied.


def grow(network: Network, tiles: Tiles, count: int, rng: np.random.Generator) -> Network:
    """With the `count` best of some random units. The weights are left to be solved."""
    residuals = untile(tiles.y) - outputs(network, tiles)
    misses = np.square(residuals).sum(axis=1) * tiles.weights.ravel() + 1e-300
    n_drawn = _CANDIDATES + _CANDIDATES_PER_UNIT * count
    centres = untile(tiles.x)[draw_indices(np.cumsum(misses), rng, n_drawn)]
    pool = total([network, _candidates(network, centres, rng)])
    order = NormalEquations.of(pool, tiles).forward_order(network.n_units + count, network.n_units)
    return take_units(pool, order)


def _candidates(network: Network, centres: Array, rng: np.random.Generator) -> Network:
    """Round units, and units shaped like the network's own, some of them close to the original."""
    factors, n = np.exp(rng.uniform(*_LOG_WIDTHS, len(centres))), network.n_inputs
    units = round_units(network.norm, centres, n**0.5 * factors, network.n_outputs)
    half = slice(len(centres) // 2)
    copies = take_units(network, rng.integers(network.n_units, size=half.stop))
    pulls = rng.choice([0.0, 0.7], (half.stop, 1))
    units.centers[half] += pulls * (copies.centers - centres[half])
    units.factors[half] = copies.factors
    units.widths[half] = np.minimum(copies.widths, 3 * n**0.5) * factors[half] ** 0.6
    return units
