"""An RBF network, apart from any way of training it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from rbfga._utils.memory import check_memory
from rbfga.kernels import Array, forward
from rbfga.kernels.units import EUCLIDEAN

from . import norms


@dataclass(frozen=True)
class Network:
    """f(x) = Σᵢ wᵢ exp(−(x − cᵢ)ᵀ Σᵢ⁻¹ (x − cᵢ) / bᵢ²) + x · linear_coef + intercept.

    Build one with `Network.of`, or take a fitted estimator's `network_`.

    Parameters
    ----------
    norm : int
        0, 1 or 2, for Euclidean, diagonal or full.
    units : ndarray of shape (units, genes)
        Each unit's centre, the factor C of its norm Σ⁻¹ = CᵀC, its width and its weights.
    linear : ndarray of shape (inputs + 1, outputs)
        The linear term, then the intercept.
    """

    norm: int
    units: Array
    linear: Array

    @classmethod
    def of(
        cls,
        centers: ArrayLike,
        widths: ArrayLike,
        weights: ArrayLike,
        precisions: ArrayLike | None = None,
        intercept: ArrayLike = 0.0,
        linear_coef: ArrayLike = 0.0,
    ) -> Self:
        """Build a network from arrays like an estimator's fitted attributes.

        Parameters
        ----------
        centers : array-like of shape (units, inputs)
            The centres cᵢ.
        widths : array-like of shape (units,)
            The widths bᵢ, which must be positive.
        weights : array-like of shape (units, outputs)
            The weights wᵢ.
        precisions : array-like of shape (units, inputs, inputs), optional
            The matrices Σᵢ⁻¹. By default the norm is Euclidean.
        intercept : array-like of shape (outputs,), default=0
            The constant term.
        linear_coef : array-like of shape (inputs, outputs), default=0
            The linear term.

        Returns
        -------
        Network
        """
        if any(np.ndim(matrix) != 2 or not np.size(matrix) for matrix in (centers, weights)):
            raise ValueError("centers must be (units, inputs) and weights (units, outputs)")
        (h, n), m = np.shape(centers), np.shape(weights)[1]
        widths = _shaped("widths", widths, (h,))
        if (widths <= 0).any():
            raise ValueError("widths must be positive")
        norm, factors = EUCLIDEAN, np.empty((h, 0))
        if precisions is not None:
            norm, factors = norms.factorise(_shaped("precisions", precisions, (h, n, n)))
        centers, weights = _shaped("centers", centers, (h, n)), _shaped("weights", weights, (h, m))
        linear = _shaped("linear_coef", linear_coef, (n, m)), _shaped("intercept", intercept, (m,))
        return cls(norm, np.column_stack((centers, factors, widths, weights)), np.vstack(linear))

    def __post_init__(self) -> None:
        for name in ("units", "linear"):
            object.__setattr__(self, name, np.require(getattr(self, name), np.float64, ["C", "W"]))
        if self.units.shape[1] != norms.shape_genes(self.norm, self.n_inputs) + self.n_outputs:
            raise ValueError("the units' genes do not suit the norm, inputs and outputs")

    @property
    def n_units(self) -> int:
        """h, the number of units."""
        return len(self.units)

    @property
    def n_inputs(self) -> int:
        """n, the number of inputs."""
        return len(self.linear) - 1

    @property
    def n_outputs(self) -> int:
        """m, the number of outputs."""
        return int(self.linear.shape[1])

    @property
    def centers(self) -> Array:
        """The centres, (h, n)."""
        return self.units[:, : self.n_inputs]

    @property
    def factors(self) -> Array:
        """A row for each factor C: nothing, its diagonal, or its upper triangle by rows."""
        return self.units[:, self.n_inputs : -self.n_outputs - 1]

    @property
    def precisions(self) -> Array:
        """The matrices Σ⁻¹, (h, n, n)."""
        check_memory("the array of precisions", 8 * self.n_units * self.n_inputs**2)
        return norms.precisions(self.factors, self.norm, self.n_inputs)

    @property
    def widths(self) -> Array:
        """The widths, (h,)."""
        return self.units[:, -self.n_outputs - 1]

    @property
    def weights(self) -> Array:
        """The units' weights, (h, m)."""
        return self.units[:, -self.n_outputs :]

    @property
    def linear_coef(self) -> Array:
        """The linear term, (n, m)."""
        return self.linear[:-1]

    @property
    def intercept(self) -> Array:
        """The constant term, (m,)."""
        return self.linear[-1, :]

    def predict(self, rows: Array) -> Array:
        """Compute the outputs.

        Parameters
        ----------
        rows : ndarray of shape (rows, n)
            The inputs.

        Returns
        -------
        ndarray of shape (rows, m)
        """
        return forward.outputs(self._checked(rows), self.units, self.norm, self.linear)

    def jacobian(self, rows: Array) -> Array:
        """Compute the derivative of each output with respect to each input.

        Parameters
        ----------
        rows : ndarray of shape (rows, n)
            The inputs.

        Returns
        -------
        ndarray of shape (rows, m, n)
        """
        return forward.input_derivatives(self._checked(rows), self.units, self.norm, self.linear)

    def strongest_activations(self, rows: Array) -> Array:
        """Compute each row's largest activation.

        Parameters
        ----------
        rows : ndarray of shape (rows, n)
            The inputs.

        Returns
        -------
        ndarray of shape (rows,)
        """
        return forward.strongest_activations(self._checked(rows), self.units, self.norm)

    def _checked(self, rows: Array) -> Array:
        if np.shape(rows)[1:] != (self.n_inputs,):
            raise ValueError(
                f"the network takes rows of {self.n_inputs} inputs, not {np.shape(rows)}"
            )
        return rows


def _shaped(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Array:
    array = np.asarray(values, np.float64)
    if array.shape not in (shape, ()):
        raise ValueError(f"{name} must have shape {shape}, not {array.shape}")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must hold no NaN or infinity")
    return np.broadcast_to(array, shape)
