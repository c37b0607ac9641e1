"""An RBF network, apart from any way of training it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from rbfga.kernels import Array, forward
from rbfga.kernels.units import DIAGONAL, EUCLIDEAN

from . import norms


@dataclass(frozen=True)
class Network:
    """f(x) = Σᵢ wᵢ exp(−(x − cᵢ)ᵀ Σᵢ⁻¹ (x − cᵢ) / bᵢ²) + x · coef + intercept.

    Build one with `Network.of`.
    """

    norm: int
    units: Array  # (units, genes): centre, factor, width, weights
    linear: Array  # (inputs + 1, outputs): coef, then the intercept

    @classmethod
    def of(
        cls,
        centers: ArrayLike,
        widths: ArrayLike,
        weights: ArrayLike,
        precisions: ArrayLike | None = None,
        intercept: ArrayLike = 0.0,
        coef: ArrayLike = 0.0,
    ) -> Self:
        """The arrays have the shapes of an estimator's fitted attributes of these names."""
        if (
            np.ndim(centers) != 2
            or np.ndim(weights) != 2
            or not np.size(centers)
            or not np.size(weights)
        ):
            raise ValueError("centers must be (units, inputs) and weights (units, outputs)")
        (h, n), m = np.shape(centers), np.shape(weights)[1]
        widths = _shaped("widths", widths, (h,))
        if (widths <= 0).any():
            raise ValueError("widths must be positive")
        norm, factors = EUCLIDEAN, np.empty((h, 0))
        if precisions is not None:
            norm, factors = norms.factorise(_shaped("precisions", precisions, (h, n, n)))
        genes = (
            _shaped("centers", centers, (h, n)),
            factors,
            widths,
            _shaped("weights", weights, (h, m)),
        )
        linear = _shaped("coef", coef, (n, m)), _shaped("intercept", intercept, (m,))
        return cls(norm, np.column_stack(genes), np.vstack(linear))

    def __post_init__(self) -> None:
        for name in ("units", "linear"):
            object.__setattr__(self, name, np.require(getattr(self, name), np.float64, ["C", "W"]))
        if self.units.shape[1] != norms.shape_genes(self.norm, self.n_inputs) + self.n_outputs:
            raise ValueError("the units' genes do not suit the norm, inputs and outputs")

    @property
    def n_inputs(self) -> int:
        return len(self.linear) - 1

    @property
    def n_outputs(self) -> int:
        return int(self.linear.shape[1])

    @property
    def centers(self) -> Array:
        return self.units[:, : self.n_inputs]

    @property
    def factors(self) -> Array:
        return self.units[:, self.n_inputs : -self.n_outputs - 1]

    @property
    def precisions(self) -> Array:
        return norms.precisions(self.factors, self.norm, self.n_inputs)

    @property
    def widths(self) -> Array:
        return self.units[:, -self.n_outputs - 1]

    @property
    def weights(self) -> Array:
        return self.units[:, -self.n_outputs :]

    @property
    def coef(self) -> Array:
        return self.linear[:-1]

    @property
    def intercept(self) -> Array:
        return self.linear[-1, :]

    def predict(self, rows: Array) -> Array:
        return forward.outputs(self._checked(rows), self.units, self.norm, self.linear)

    def jacobian(self, rows: Array) -> Array:
        return forward.input_derivatives(self._checked(rows), self.units, self.norm, self.linear)

    def strongest_activations(self, rows: Array) -> Array:
        return forward.strongest_activations(self._checked(rows), self.units, self.norm)

    def _checked(self, rows: Array) -> Array:
        if np.shape(rows)[1:] != (self.n_inputs,):
            raise ValueError(
                f"the network takes rows of {self.n_inputs} inputs, not {np.shape(rows)}"
            )
        return rows

    def with_norm(self, norm: int) -> Self:
        """The same network under a richer norm, or a close one under a poorer."""
        factors, scales = norms.convert(self.factors, self.norm, norm, self.n_inputs)
        widths = self.widths / np.maximum(scales, 1e-100)
        return type(self)(
            norm, np.column_stack((self.centers, factors, widths, self.weights)), self.linear
        )

    def on_inputs(self, scale: Array, offset: Array) -> Self:
        """The network that answers x · scale + offset as this one answers x."""
        if self.norm == EUCLIDEAN and np.ptp(scale):
            return self.with_norm(DIAGONAL).on_inputs(scale, offset)
        factors = self.factors / scale[norms.factor_columns(self.norm, self.n_inputs)]
        widths = self.widths * (scale[0] if self.norm == EUCLIDEAN else 1)
        units = np.column_stack((self.centers * scale + offset, factors, widths, self.weights))
        coef = self.coef / scale[:, None]
        return type(self)(self.norm, units, np.vstack((coef, self.intercept - offset @ coef)))

    def on_outputs(self, scale: float, offset: Array | float = 0.0) -> Self:
        """The network that answers y · scale + offset where this one answers y."""
        units = np.column_stack((self.units[:, : -self.n_outputs], self.weights * scale))
        return type(self)(
            self.norm, units, np.vstack((self.coef * scale, self.intercept * scale + offset))
        )


def _shaped(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Array:
    array = np.asarray(values, np.float64)
    if array.shape not in (shape, ()):
        raise ValueError(f"{name} must have shape {shape}, not {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must hold no NaN or infinity")
    return np.broadcast_to(array, shape)
