"""Output weights by regularised least squares, and the choice of units that follows from it."""

from typing import NamedTuple, Self

import numpy as np
import scipy.linalg

from rbfga.kernels import Array
from rbfga.kernels.gradient import Tiles
from rbfga.kernels.tiles import untile

from .draft import Draft

_RIDGES = np.logspace(-10, 0, 21)


class NormalEquations(NamedTuple):
    """Weighted moments of a design and its targets, centred, so that the intercept drops out."""

    gram: Array  # (features, features)
    cross: Array  # (features, outputs)
    variance: float  # Of the targets, summed over the outputs.
    means: Array  # (features,)
    target_means: Array  # (outputs,)

    @classmethod
    def of(cls, draft: Draft, table: Tiles, *, imitate: bool = False) -> Self:
        """For the draft's units and inputs. With `imitate`, the targets are its own outputs."""
        n_features, m = draft.weights.shape
        moments = np.zeros((n_features + m, n_features + m))
        for piece, design in draft.designs(table):
            targets = draft.weights.T @ design if imitate else untile(piece.y).T
            columns = np.vstack((design, targets), dtype=np.float64)
            columns *= np.sqrt(piece.weights.ravel(), dtype=np.float64)
            moments += columns @ columns.T
        constant = n_features - 1
        moments /= moments[constant, constant]
        means = moments[constant].copy()
        moments -= np.outer(means, means)
        features, outputs = slice(constant), slice(n_features, None)
        variance = float(np.trace(moments[outputs, outputs]))
        return cls(
            moments[features, features],
            moments[features, outputs],
            variance,
            means[features],
            means[outputs],
        )

    def _with_intercept(self, slopes: Array, features: Array | slice = slice(None)) -> Array:
        return np.vstack((slopes, self.target_means - self.means[features] @ slopes))

    def validated_weights(self, n_rows: float) -> tuple[Array, float]:
        """The weights at the ridge that generalised cross-validation picks, and its estimate."""
        values, axes = scipy.linalg.eigh(self.gram)
        values, loadings = values.clip(0), axes.T @ self.cross
        inverses = 1 / (values + _RIDGES[:, None])
        explained = (inverses * (2 - values * inverses)) @ np.square(loadings).sum(axis=1)
        freedom = 1 + inverses @ values
        # Counting each degree of freedom 1.4 times is the usual guard against GCV's overfitting.
        slack = np.maximum(1 - 1.4 * freedom / n_rows, 1e-3 / freedom)
        estimates = (np.maximum(self.variance - explained, 0) + 1e-12) / slack**2
        best = estimates.argmin()
        return self._with_intercept(axes @ (inverses[best, :, None] * loadings)), float(
            estimates[best]
        )

    def prune(self, draft: Draft, size: int, ridge: float, dropout: float = 0.0) -> Draft:
        """Keep the `size` units whose loss would cost most, and solve the weights.

        Dropping units at random in training acts, on average, as one more ridge on each.
        """
        ridges = np.full(len(self.gram), ridge + 1e-9)
        ridges[: draft.size] += (
            dropout / (1 - dropout) * (np.diag(self.gram) + self.means**2)[: draft.size]
        )
        system = self.gram + np.diag(ridges)
        units, inputs = np.arange(draft.size), np.arange(draft.size, len(system))
        while True:
            kept = np.concatenate((units, inputs))
            inverse = np.linalg.inv(system[np.ix_(kept, kept)])
            slopes = inverse @ self.cross[kept]
            if len(units) <= size:
                return Draft(draft.norm, draft.shapes[units], self._with_intercept(slopes, kept))
            # Two like units each look dispensable, so only some go before the next look.
            losses = (np.square(slopes).sum(axis=1) / np.diag(inverse))[: len(units)]
            n_dropped = min(len(units) - size, -(-len(units) // 6))
            units = units[np.sort(np.argsort(losses, kind="stable")[n_dropped:])]
