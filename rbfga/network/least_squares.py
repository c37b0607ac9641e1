"""Output weights by regularised least squares, and the choice of units that follows from it."""

from typing import NamedTuple, Self

import numpy as np
import scipy.linalg

from rbfga._utils.memory import check_memory
from rbfga.kernels import Array, cholesky
from rbfga.kernels.gradient import Tiles
from rbfga.kernels.tiles import untile

from .algebra import coefficients, take_units, with_coefficients
from .design import designs
from .model import Network

_RIDGES = np.logspace(-10, 0, 21)
_LEAST_RIDGE = 1e-9  # Keeps equal units from making the system singular.
_PRECISE_RIDGE = 1e-22  # Keeps the weights tame.
_DEPENDENT = 1e-12  # Of a feature's square: less than this, left by the others, is rounding.
_ROUNDING = 2e-15
_LEAST_WITHIN = 1e-4  # Of a feature's variance, since a class may have a single row.
_FREEDOM_INFLATION = 1.4  # The customary guard against GCV's overfitting.
_PRUNING_STEP = 6  # At most one unit in this many goes before the weights are solved again.
_FEW_FEATURES = 256
_PANEL = 192  # Rows of a factor that stay in cache.
_SQUARE_MATRICES = 5  # The moments, and the copies that solving makes.


def check_solvable(n_units: int, n_inputs: int) -> None:
    """Refuse normal equations that would not fit in memory."""
    check_memory(
        f"solving for the weights of {n_inputs:,} inputs and {n_units:,} units",
        8 * _SQUARE_MATRICES * (n_units + n_inputs) ** 2,
    )


def solve_precisely(network: Network, tiles: Tiles) -> Network:
    """Without normal equations, which lose half of the digits that very wide units need."""
    roots = np.sqrt(tiles.weights.reshape(-1, 1))
    design = np.hstack([piece for _, piece in designs(network, tiles)]).T * roots
    system = np.vstack((design, _PRECISE_RIDGE**0.5 * np.eye(design.shape[1])))
    q, r = np.linalg.qr(system)
    targets = q[: len(roots)].T @ (untile(tiles.y) * roots)
    return with_coefficients(network, scipy.linalg.solve_triangular(r, targets))


def solve_by_gcv(network: Network, tiles: Tiles) -> tuple[Network, float]:
    """As `NormalEquations.solve`, which would be slow with more features than rows."""
    shares = tiles.weights.ravel() / tiles.weights.sum(dtype=np.float64)
    n_rows = 1 / np.square(shares, dtype=np.float64).sum()
    if network.n_units + network.n_inputs <= max(len(shares), _FEW_FEATURES):
        return NormalEquations.of(network, tiles).solve(n_rows)
    features = np.hstack([piece[:-1] for _, piece in designs(network, tiles)], dtype=np.float64).T
    targets, roots = untile(tiles.y).astype(np.float64), np.sqrt(shares)[:, None]
    means, target_means = shares @ features, shares @ targets
    features, targets = (features - means) * roots, (targets - target_means) * roots
    axes, values, _ = scipy.linalg.svd(features.T, full_matrices=False)
    variance = float(np.vdot(targets, targets))
    slopes, estimate = _ridge_by_gcv(values**2, axes, features.T @ targets, variance, n_rows)
    return with_coefficients(network, np.vstack((slopes, target_means - means @ slopes))), estimate


def _ridge_by_gcv(
    values: Array, axes: Array, cross: Array, variance: float, n_rows: float
) -> tuple[Array, float]:
    """The slopes and their estimated error, from the Gram matrix's eigenvalues and vectors."""
    loadings, inverses = axes.T @ cross, 1 / (values + _RIDGES[:, None])
    explained = (inverses * (2 - values * inverses)) @ np.square(loadings).sum(axis=1)
    freedom = 1 + inverses @ values
    slack = np.maximum(1 - _FREEDOM_INFLATION * freedom / n_rows, 1e-3 / freedom)
    estimates = (np.maximum(variance - explained, 0) + 1e-12) / slack**2
    best = estimates.argmin()
    return axes @ (inverses[best, :, None] * loadings), float(estimates[best])


def moments_of(network: Network, tiles: Tiles, *, imitate: bool = False) -> Array:
    """The weighted products of the design's columns with the design's and the targets'.

    A last row has the targets' products with themselves.
    """
    own = coefficients(network)
    height = len(own)
    moments = np.zeros((height + 1, sum(own.shape)))
    for piece, design in designs(network, tiles):
        targets = own.T @ design if imitate else untile(piece.y).T
        roots = np.sqrt(piece.weights.ravel(), dtype=np.float64)
        features, targets = design * roots, targets * roots
        moments[:height, :height] += features @ features.T
        moments[:height, height:] += features @ targets.T
        moments[height, height:] += np.vecdot(targets, targets)
    return moments


class NormalEquations(NamedTuple):
    """Weighted moments of a network's design and targets, centred so that the intercept drops out.

    The features are the units, then the inputs.
    """

    network: Network
    gram: Array  # (features, features)
    cross: Array  # (features, outputs)
    variance: float  # Of the targets, summed over the outputs.
    means: Array  # (features,)
    target_means: Array  # (outputs,)

    @classmethod
    def of(cls, network: Network, tiles: Tiles, *, imitate: bool = False) -> Self:
        """With `imitate`, the targets are the network's own outputs."""
        return cls.from_moments(network, moments_of(network, tiles, imitate=imitate))

    @classmethod
    def from_moments(cls, network: Network, moments: Array) -> Self:
        """From a sum of what `moments_of` gives, which is changed in place."""
        constant = network.n_units + network.n_inputs
        moments /= moments[constant, constant]
        means = moments[constant].copy()
        features, outputs = slice(constant), slice(constant + 1, None)
        moments[features] -= np.outer(means[features], means)
        return cls(
            network,
            gram=moments[features, features],
            cross=moments[features, outputs],
            variance=float((moments[-1, outputs] - np.square(means[outputs])).sum()),
            means=means[features],
            target_means=means[outputs],
        )

    def solve(self, n_rows: float) -> tuple[Network, float]:
        """The network at the ridge that generalised cross-validation picks, and its estimate."""
        values, axes = scipy.linalg.eigh(self.gram)
        slopes, estimate = _ridge_by_gcv(values.clip(0), axes, self.cross, self.variance, n_rows)
        return with_coefficients(self.network, self._with_intercept(slopes, slice(None))), estimate

    def discriminant(self, shrinkage: float) -> Network:
        """For one-hot targets: the logits of linear discriminant analysis on the features.

        That share of each feature's variance within the classes is added to it.
        """
        priors = np.maximum(self.target_means, _LEAST_RIDGE)
        offsets = self.cross / priors  # Of the classes' means from that of all rows.
        within = self.gram - offsets @ self.cross.T
        extra = shrinkage * within.diagonal() + _LEAST_WITHIN * self.gram.diagonal() + _LEAST_RIDGE
        slopes = np.linalg.solve(within + np.diag(extra), offsets)
        intercepts = np.log(priors) - self.means @ slopes - np.vecdot(offsets.T, slopes.T) / 2
        return with_coefficients(self.network, np.vstack((slopes, intercepts)))

    def prune(self, size: int, ridge: float, dropout: float = 0.0) -> Network:
        """Keep the `size` units whose loss would cost most, and solve the weights.

        Dropping units at random in training acts, on average, as one more ridge on each.
        """
        h = self.network.n_units
        ridges = np.full(len(self.gram), ridge + _LEAST_RIDGE)
        ridges[:h] += dropout / (1 - dropout) * (np.diag(self.gram) + self.means**2)[:h]
        system = self.gram + np.diag(ridges)
        units, inputs = np.arange(h), np.arange(h, len(system))
        while True:
            kept = np.concatenate((units, inputs))
            inverse = np.linalg.inv(system[np.ix_(kept, kept)])
            slopes = inverse @ self.cross[kept]
            if len(units) <= size:
                solution = self._with_intercept(slopes, kept)
                return with_coefficients(take_units(self.network, units), solution)
            # Two like units each look dispensable, so only some go before the next look.
            losses = (np.square(slopes).sum(axis=1) / np.diag(inverse))[: len(units)]
            n_dropped = min(len(units) - size, -(-len(units) // _PRUNING_STEP))
            units = units[np.sort(np.argsort(losses, kind="stable")[n_dropped:])]

    def forward_order(self, count: int, n_given: int = 0) -> Array:
        """The first `n_given` units, then others, each the one that lowers the error most.

        This is the orthogonal least squares of Chen, Cowan and Grant (1991).
        """
        h, n = self.network.n_units, self.network.n_inputs
        order, count = [*range(h, h + n), *range(n_given)], n + min(count, h)
        floors = _DEPENDENT * (np.diag(self.gram) + self.means**2) + _LEAST_RIDGE**2
        norms, cross = np.diag(self.gram) + floors, self.cross.copy()
        factor, is_taken = np.empty((count, h + n)), np.zeros(h + n, bool)
        remaining, first = self.gram, 0  # What the units before the `first` leave unexplained.
        for k in range(count):
            if k == first + _PANEL:
                remaining, first = remaining - factor[first:k].T @ factor[first:k], k
            if k == len(order):
                gains = np.einsum("ij,ij->i", cross, cross) / np.maximum(norms, floors)
                order.append(int(np.where(is_taken, -1, gains).argmax()))
            chosen, panel = order[k], factor[first:k]
            is_taken[chosen], root = True, max(norms[chosen], floors[chosen]) ** 0.5
            factor[k] = (remaining[chosen] - panel[:, chosen] @ panel) / root
            cross -= factor[k, :, None] * (cross[chosen] / root)
            norms -= np.square(factor[k])
        return np.array(order[n:], np.int64)

    def subset(self, units: Array, ridge: float) -> Network:
        """The network of these units alone, with solved weights."""
        kept = np.append(units, self.network.n_units + np.arange(self.network.n_inputs))
        system = self.gram[np.ix_(kept, kept)]
        # Rounding in the moments grows with their number, and must not outweigh the ridge.
        system.flat[:: len(kept) + 1] += ridge + _ROUNDING * len(kept) * system.diagonal().max()
        slopes = cholesky.solve(cholesky.factorise(system), self.cross[kept].T).T
        return with_coefficients(
            take_units(self.network, units), self._with_intercept(slopes, kept)
        )

    def _with_intercept(self, slopes: Array, features: Array | slice) -> Array:
        return np.vstack((slopes, self.target_means - self.means[features] @ slopes))
