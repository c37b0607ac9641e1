"""Choosing, for each of some parent units, the bump whose product with it explains most."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rbfga.kernels import Array
from rbfga.network.bumps import Bumps, gaussians

_GAIN_NOISE = 0.5  # On the logarithm of each input's gain, so that siblings differ.
# A sharp step needs narrower bumps than the stock has, so a chosen bump is halved while that pays.
_MOST_HALVINGS, _SHIFTS = 3, (-0.5, 0.0, 0.5)  # The shifts of its centre are in widths.
_LEAST_IMPROVEMENT, _CHANCE_GAIN = 1.1, 12.0  # The latter is a multiple of the held-out loss.


class Choice(NamedTuple):
    """The arrays are (parents, rows)."""

    rows: slice
    misses: Array  # The parent's activations times the residuals.
    squares: Array  # Its squared activations times the loss's curvature.
    ridge: float
    breadth: float

    def best(
        self, bumps: Bumps, held_out_loss: float, rng: np.random.Generator
    ) -> tuple[Array, Array, Array]:
        """Each parent's bump: its input, centre and precision."""
        gains = self._gains(bumps.values[:, self.rows], bumps.squares[:, self.rows], _all_pairs)
        noise = np.exp(rng.normal(0, _GAIN_NOISE, (len(gains), len(bumps.columns))))
        chosen = np.argmax(gains * noise[:, bumps.inputs], axis=1)
        inputs, centres = bumps.inputs[chosen], bumps.centres[chosen]
        precisions, gains = bumps.precisions[chosen], gains[np.arange(len(gains)), chosen]

        active = np.arange(len(gains))
        for _ in range(_MOST_HALVINGS):
            own = self._replace(misses=self.misses[active], squares=self.squares[active])
            x, narrower = bumps.columns[inputs[active], self.rows], 4 * precisions[active]
            shifted = centres[active] + np.outer(_SHIFTS, precisions[active] ** -0.5)
            values = gaussians(x, shifted, narrower)
            tried = own._gains(values, np.square(values), _own_parent)
            best, places = tried.max(axis=1), tried.argmax(axis=1)
            least = np.maximum(_LEAST_IMPROVEMENT * gains[active], _CHANCE_GAIN * held_out_loss)
            won = np.flatnonzero(best > least)
            if not len(active := active[won]):
                break
            centres[active], precisions[active] = shifted[places[won], won], narrower[won]
            gains[active] = best[won]
        return inputs, centres, precisions

    def _gains(self, values: Array, squares: Array, dot: Callable[[Array, Array], Array]) -> Array:
        """(parents, bumps). What the parent itself could explain does not count."""
        overlaps = dot(self.squares, values)
        shares = overlaps / (self.squares.sum(axis=1, keepdims=True) + self.ridge)
        slopes = dot(self.misses, values) - shares * self.misses.sum(axis=1, keepdims=True)
        lengths = np.maximum(dot(self.squares, squares) - shares * overlaps, 0) + self.ridge
        gains: Array = np.square(slopes) / lengths * shares**self.breadth
        return gains


def _all_pairs(of_parents: Array, of_bumps: Array) -> Array:
    products: Array = of_parents @ of_bumps.T
    return products


def _own_parent(of_parents: Array, of_bumps: Array) -> Array:
    """For bumps of shape (shifts, parents, rows)."""
    products: Array = np.vecdot(of_parents, of_bumps).T
    return products
