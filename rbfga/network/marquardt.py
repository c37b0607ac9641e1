"""Refining a small network by Levenberg–Marquardt steps on its shapes, under the squared error.

The weights are solved at every step, and the curvature allows for that: Kaufman's form of variable
projection (BIT, 1975). The penalties are priors, so they fade as the error falls, and exact data
is fitted exactly.
"""

from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from rbfga.data.rows import Batch
from rbfga.evolution.clock import Clock
from rbfga.kernels import Array, cholesky
from rbfga.kernels.gradient import Tiles, fill_design
from rbfga.kernels.shape_derivatives import fill_shape_derivatives
from rbfga.kernels.tiles import tile_rows, untile
from rbfga.kernels.units import EUCLIDEAN

from .design import from_shapes, tiled, to_shapes
from .model import Network
from .newton import minimise
from .norms import shape_genes

# The priors' variances, for standardised inputs and targets.
_WEIGHT_VARIANCE, _CENTRE_VARIANCE, _FACTOR_VARIANCE = 30.0, 9.0, 2.0
_LEAST_RIDGE = 1e-13  # It keeps the weights tame, and equal units from making the system singular.
_ROUNDING = 1e-15  # Of a matrix's diagonal, for each of its rows.
_LEAST_SLACK, _MOST_DIRECTIONS = 1e-3, 2
_EXACT = 1e-14  # A mean squared error below which nothing more is to be gained.
_TOLERANCE = 1e-3  # The share of the error that a step must gain.
_STEP_OVERHEAD, _ENTRY_WORK = 5e6, 60  # Python's calls, and an entry of the Jacobian.


class FittingRows(NamedTuple):
    """Scaled rows in float64, laid out for many steps."""

    tiles: Tiles
    roots: Array  # Of the weights, which sum to `n_effective`. The padding has 0.
    y: Array  # (outputs, padded rows), times `roots`.
    n_effective: float  # The rows of equal weight that these are worth.

    @classmethod
    def of(cls, batch: Batch) -> Self:
        tiles = tiled(batch, np.float64)
        count = 1 / float(np.square(tiles.weights).sum())
        roots = np.sqrt(count * tiles.weights.ravel())
        return cls(tiles, roots, np.ascontiguousarray(untile(tiles.y).T * roots), count)


def free_genes(norm: int, n_inputs: int) -> int:
    """Of one unit's shape. Beside a factor, the width is redundant."""
    return shape_genes(norm, n_inputs) - (norm != EUCLIDEAN)


def step_work(norm: int, n_units: int, n_rows: int, n_inputs: int, n_outputs: int) -> float:
    """Roughly the arithmetic operations of a step."""
    size = n_units * (free_genes(norm, n_inputs) + 2) + n_inputs
    return n_rows * size * (size + 2 * n_outputs + _ENTRY_WORK) + size**3 / 2 + _STEP_OVERHEAD


def refine(network: Network, rows: FittingRows, most_steps: int, clock: Clock) -> "Fit":
    """Start from the network's shapes. Its weights do not matter."""
    shapes = to_shapes(network)
    variance = Fit(network.norm, shapes, rows, 0.0).variance
    start = Fit(network.norm, shapes, rows, variance)
    return minimise(start, most_steps, _TOLERANCE * len(rows.y) * rows.n_effective / 2, clock)


class Fit:
    """Shapes with their best weights, under noise of the given variance.

    Its `value` is the negative logarithm of their posterior density.
    """

    def __init__(self, norm: int, shapes: Array, rows: FittingRows, noise: float) -> None:
        self._norm, self._shapes, self._rows = norm, shapes, rows
        h, n = len(shapes), rows.tiles.x.shape[1]
        self._design = self._design_of(rows.tiles.x)
        self._design *= rows.roots
        gram, least_ridge = self._design @ self._design.T, _LEAST_RIDGE * rows.n_effective
        diagonal = gram.reshape(-1)[:: len(gram) + 1]
        diagonal += noise / _WEIGHT_VARIANCE + least_ridge + _ROUNDING * len(gram) * diagonal
        self._factor = cholesky.factorise(gram)
        self._weights = cholesky.solve(self._factor, rows.y @ self._design.T).T
        self._residuals = rows.y - self._weights.T @ self._design

        n_targets, size = len(rows.y) * rows.n_effective, np.vdot(self._weights, self._weights)
        squares = np.vdot(self._residuals, self._residuals) + least_ridge * size
        self.variance = float(squares / n_targets) + _EXACT
        self._genes = shapes[:, : free_genes(norm, n)]
        self.n_genes = self._genes.size + h * len(rows.y)
        self._priors = np.full(self._genes.shape, 1 / _FACTOR_VARIANCE)
        self._priors[:, :n] = 1 / _CENTRE_VARIANCE
        penalty = size / _WEIGHT_VARIANCE + np.vdot(self._priors, np.square(self._genes))
        self.value = float(n_targets * np.log(self.variance) + penalty) / 2

    @property
    def network(self) -> Network:
        return from_shapes(self._norm, self._shapes, self._weights)

    def moved(self, step: Array) -> "Fit":
        shapes = self._shapes.copy()
        shapes[:, : self._genes.shape[1]] += step.reshape(self._genes.shape)
        return Fit(self._norm, shapes, self._rows, self.variance)

    def derivatives(self) -> tuple[Array, Array]:
        slopes, _, overlaps = self._linearised
        weights = self._gene_weights
        gradient = -(slopes @ self._residuals.T * weights).sum(axis=1) / self.variance
        curvature = self._curvature(slopes @ slopes.T - overlaps @ overlaps.T)
        return gradient + (self._priors * self._genes).ravel(), curvature

    def left_out(self) -> tuple[Array, float]:
        """Each row's residual if it were left out, to first order, and the degrees of freedom."""
        leverages, is_row = self._leverages(*self._linearised[:2]), self._rows.roots > 0
        scales = (self._rows.roots * np.maximum(1 - leverages, _LEAST_SLACK))[is_row]
        return self._residuals.T[is_row] / scales[:, None], float(leverages.sum())

    def variance_at(self, points: Array) -> float:
        """The mean variance of an output at these points, to first order, without the noise."""
        x = tile_rows(points, np.float64)
        slopes, basis = self._slopes_and_basis(x, self._design_of(x))
        return float(self._leverages(slopes, basis)[: len(points)].mean()) * self.variance

    def _leverages(self, slopes: Array, basis: Array) -> Array:
        """The variances at some points, as multiples of the noise."""
        slopes = slopes - self._linearised[2] @ basis
        leverages: Array = np.square(basis).sum(axis=0)
        # The outputs share the shapes, and so their leverage. The main directions stand for all.
        axes, sizes, _ = np.linalg.svd(self._gene_weights, full_matrices=False)
        directions = (axes * sizes).T[:_MOST_DIRECTIONS]
        for direction in directions:
            whitened = cholesky.whiten(self._curvature_factor, slopes.T * direction)
            leverages += np.square(whitened).sum(axis=1) / (self.variance * len(directions))
        return leverages

    @cached_property
    def _curvature_factor(self) -> Array:
        """The slopes are projected before they are multiplied, which keeps this one positive."""
        slopes, basis, overlaps = self._linearised
        slopes = slopes - overlaps @ basis
        curvature = self._curvature(slopes @ slopes.T)
        curvature.flat[:: len(curvature) + 1] *= 1 + _ROUNDING * len(curvature)
        return cholesky.factorise(curvature)

    @property
    def _gene_weights(self) -> Array:
        """The weights of each gene's unit, (genes, outputs)."""
        return self._weights[: len(self._shapes)].repeat(self._genes.shape[1], axis=0)

    def _curvature(self, products: Array) -> Array:
        """From the products of those parts of the derivatives that the weights cannot follow."""
        weights = self._gene_weights
        products *= np.dot(weights / self.variance, weights.T)
        products.flat[:: len(products) + 1] += self._priors.ravel()
        return products

    @cached_property
    def _linearised(self) -> tuple[Array, Array, Array]:
        """The activations' derivatives, an orthonormal basis of the design, and their products."""
        slopes, basis = self._slopes_and_basis(self._rows.tiles.x, self._design)
        return slopes, basis, slopes @ basis.T

    def _design_of(self, x: Array) -> Array:
        design = np.empty((len(self._shapes) + x.shape[1] + 1, len(x) * x.shape[2]))
        fill_design(x, self._shapes, self._norm, design)
        return design

    def _slopes_and_basis(self, x: Array, design: Array) -> tuple[Array, Array]:
        slopes = np.empty((*self._genes.shape, design.shape[1]))
        fill_shape_derivatives(x, self._shapes, self._norm, design, slopes)
        whitening = cholesky.whiten(self._factor, np.eye(len(design))).T
        return slopes.reshape(self._genes.size, -1), whitening @ design
