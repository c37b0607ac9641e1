"""How likely the targets are under a structure, and how that changes with its genes.

The curvature is the average information of Gilmour, Thompson and Cullis (Biometrics, 1995), which
costs little more than the gradient, and lets Newton steps converge in about ten.
"""

import contextlib
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from rbfga.data.rows import Batch, has_long_tail
from rbfga.kernels import Array, cholesky
from rbfga.kernels.covariance import add_covariances, covariance_derivatives
from rbfga.kernels.tiles import tile_rows

from .structure import Structure

_NUGGET = 1.5e-16  # The least noise, for each row, as a share of the variance: that of rounding.
_GENE_PRICE = 0.7  # In nats. Akaike's criterion would ask 1.
_NARROWNESS_PRICE = 1.0  # Times log(1 + precision).
_MOST_FACTOR = 10.0  # By which one step may change a gene.
# Were the nugget the only floor, rows with exact twins would reward a small variance without end.
_LEAST_NOISE = 1e-12
# Left to itself, the likelihood lets a wide group take over a trend, which then bends back beyond
# the rows. Where an input has a long tail, new rows do fall there, so slopes keep this variance.
_LEAST_SLOPE_VARIANCE = 1.0
_ROWS_PER_SLOPE = 3  # With fewer, slopes so free would fit the noise.


class Block(NamedTuple):
    """Rows whose targets count as independent of other blocks'. Arrays fill whole tiles."""

    rows: Array  # (rows, inputs), not padded.
    x: Array  # Tiled.
    y: Array  # (outputs, rows)
    noises: Array  # Each row's noise, as a multiple of that of a row of weight 1.
    features: Array  # (rows, inputs + 1), of the linear term and the intercept.
    products: Array  # (rows, rows): the lower triangle of the features' covariances.
    signs: Array  # Random, one for each output.
    least_linear: float

    @classmethod
    def of(cls, batch: Batch) -> Self:
        x = tile_rows(batch.x, np.float64)
        padding = 0, len(x) * x.shape[2] - len(batch.x)
        features, y = (np.pad(a, (padding, (0, 0))) for a in (linear_features(batch.x), batch.y))
        signs = np.random.default_rng(0).choice([-1.0, 1.0], y.shape[1])
        noises, products = np.pad(1 / batch.weights, padding), np.tril(features @ features.T)
        n_rows, n = batch.x.shape
        keeps_trend = n_rows >= _ROWS_PER_SLOPE * n and has_long_tail(batch.x)
        least_linear = _LEAST_SLOPE_VARIANCE * n if keeps_trend else 0.0
        return cls(batch.x.copy(), x, y.T.copy(), noises, features, products, signs, least_linear)

    @property
    def n_targets(self) -> int:
        return len(self.rows) * len(self.y)


def linear_features(x: Array) -> Array:
    return np.column_stack((x / x.shape[1] ** 0.5, np.ones(len(x))))


def total_noise(structure: Structure, n_rows: int) -> float:
    variance = structure.linear + float(structure.variances.sum())
    return structure.noise + _NUGGET * n_rows * variance


def _factor(structure: Structure, block: Block) -> Array:
    n = len(block.rows)
    covariance = structure.linear * block.products
    add_covariances(block.x, block.rows, structure.groups, covariance)
    diagonal = covariance.reshape(-1)[:: len(covariance) + 1]
    diagonal += total_noise(structure, n) * block.noises
    diagonal[n:] = 1
    return cholesky.factorise(covariance)


def _derivatives(
    structure: Structure, block: Block, factor: Array, alphas: Array, ties: Array | None
) -> tuple[Array, Array]:
    """One block's gradient and curvature: by each group's genes, the linear variance, the noise."""
    slopes = cholesky.subtract_products(cholesky.inverse(factor), len(alphas), alphas)
    alpha = block.signs @ alphas  # One mixture of the outputs stands for all in the curvature.
    places = np.count_nonzero(structure.groups, axis=1).cumsum() - 1  # Of the groups' variances.
    traces, products = np.zeros(places[-1] + 3), np.zeros((places[-1] + 3, len(alpha)))
    covariance_derivatives(block.x, block.rows, structure.groups, slopes, alpha, traces, products)

    nugget, diagonal = _NUGGET * len(block.rows), slopes.diagonal() * (block.noises > 0)
    on_noise = diagonal @ block.noises
    on_linear = 2 * np.vdot(slopes, block.products) - diagonal @ block.products.diagonal()
    traces[places] += structure.variances * (diagonal.sum() + nugget * on_noise)
    traces[-2:] = structure.linear * (on_linear + nugget * on_noise), structure.noise * on_noise
    products[places] += structure.variances[:, None] * (alpha * (1 + nugget * block.noises))
    products[-2] = structure.linear * (block.features @ (alpha @ block.features))
    products[-1] = structure.noise * block.noises * alpha
    if ties is not None:
        traces, products = ties.T @ traces, ties.T @ products
    whitened = cholesky.whiten(factor, products)
    return traces / 2, whitened @ whitened.T / 2


class Likelihood:
    """Its `value` is the negative logarithm of the likelihood, plus the price of the genes.

    Steps are in the genes' logarithms. With `is_round`, a group has one precision for all inputs.
    """

    def __init__(self, structure: Structure, blocks: list[Block], is_round: bool) -> None:
        self._least_linear = max(block.least_linear for block in blocks)
        structure = structure._replace(linear=max(structure.linear, self._least_linear))
        self._unscaled, self._blocks, self._is_round = structure, blocks, is_round
        self._factors = [_factor(structure, block) for block in blocks]
        self._alphas, misfit, determinant = [], 0.0, 0.0
        for factor, block in zip(self._factors, blocks, strict=True):
            self._alphas.append(cholesky.solve(factor, block.y))
            misfit += np.vdot(self._alphas[-1], block.y)
            determinant += len(block.y) * np.log(factor.diagonal()).sum()
        # The best common factor on all variances is known, and the curvature is good only there.
        n_targets = sum(block.n_targets for block in blocks)
        self._scale = max(misfit / n_targets, _LEAST_NOISE / structure.noise)
        self.structure = structure.scaled(self._scale)

        self._is_gene = structure.groups > 0
        self._ties = _ties(self._is_gene) if is_round else None
        self._narrowness_price = _NARROWNESS_PRICE / (
            len(structure.precisions.T) if is_round else 1
        )
        self.gene_price = _GENE_PRICE * structure.count_genes(is_round)
        price = self.gene_price + self._narrowness_price * np.log1p(structure.precisions).sum()
        scaling = misfit / self._scale + n_targets * np.log(self._scale)
        self.value = float(scaling / 2 + determinant + price)

    def derivatives(self) -> tuple[Array, Array]:
        shares = self.structure.groups / (1 + self.structure.groups)
        shares[:, -1] = 0
        shares = np.append(shares[self._is_gene], (0, 0))
        prior = self._narrowness_price * np.array([shares, shares * (1 - shares)])
        gradient, diagonal = prior if self._ties is None else prior @ self._ties
        curvature = np.diag(diagonal)
        for block, factor, alphas in zip(self._blocks, self._factors, self._alphas, strict=True):
            own = _derivatives(self._unscaled, block, factor, alphas / self._scale**0.5, self._ties)
            gradient += own[0]
            curvature += own[1]
        for place, least in (-2, self._least_linear), (-1, _LEAST_NOISE):
            if gradient[place] > 0 and self.structure[place] < 2 * least:  # It can fall no further.
                gradient[place] = curvature[place] = curvature[:, place] = 0
        return gradient, curvature

    def moved(self, step: Array) -> "Likelihood":
        step = step if self._ties is None else self._ties @ step
        # For a lone variance, this factor is exact where exp(step) would creep.
        return self._multiplied(1 / (1 - step).clip(1 / _MOST_FACTOR, _MOST_FACTOR))

    def pruned(self, refit: Callable[["Likelihood"], "Likelihood"]) -> "Likelihood":
        """Without the genes that to second order are not worth their price, if that is better."""
        gradient, curvature = self.derivatives()
        is_kept = curvature.diagonal() / 2 - gradient > _GENE_PRICE
        is_kept[-2:] = True
        if not is_kept.all():
            factors = 1.0 * is_kept if self._ties is None else self._ties @ is_kept
            with contextlib.suppress(np.linalg.LinAlgError):
                return min(self, refit(self._multiplied(factors)), key=lambda one: one.value)
        return self

    def _multiplied(self, factors: Array) -> "Likelihood":
        groups = self.structure.groups.copy()
        groups[self._is_gene] *= factors[:-2]
        groups = groups[(groups[:, -1] > 0) & groups[:, :-1].any(axis=1)]
        linear, noise = (factors[-2:] * self.structure[1:]).tolist()
        noise = max(noise, _LEAST_NOISE)
        if not len(groups):  # A network needs a unit, if only a constant one.
            groups = np.append(np.zeros(groups.shape[1] - 1), noise)[None]
        return Likelihood(Structure(groups, linear, noise), self._blocks, self._is_round)


def _ties(is_gene: Array) -> Array:
    """(genes, free genes), for groups whose precisions move together."""
    groups, columns = np.nonzero(is_gene)
    free = 2 * groups + (columns == is_gene.shape[1] - 1)
    return np.eye(2 * len(is_gene) + 2)[[*free, -2, -1]]
