"""The network estimator for numeric targets."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.callback import with_callbacks
from sklearn.utils.validation import check_array, validate_data

from rbfga._utils.checks import sample_weights
from rbfga._utils.files import PathLike
from rbfga.kernels import Array
from rbfga.samples import FLOATS

from .estimator import NetworkEstimator


class RBFRegressor(MultiOutputMixin, RegressorMixin, NetworkEstimator):  # type: ignore[misc]
    """A Gaussian RBF network for one or several numeric targets. Inputs need no scaling.

    Parameters
    ----------
    n_units : int, (low, high) or "auto"
    norm : "euclidean", "diagonal", "full" or "auto"
    method : "hybrid", "genetic", "three_step" or "gradient"
    standardize : bool
        Whether the search sees each input divided by its standard deviation.
    quantizer : str
        The `VectorQuantizer` method that places the centres in three-step learning.
    init : Network, optional
        A network to start from.

    `docs/api.md` lists the settings of the GA and of the run.

    Attributes
    ----------
    centers_ (h, n), widths_ (h,), precisions_ (h, n, n), weights_ (h, m)
        The units, in the user's units of measure.
    intercept_ (m,), coef_ (n, m)
        The linear term. `network_` holds it and the units together.
    n_units_, norm_
        The size and the norm that were chosen.
    history_, tradeoff_ : dict of arrays
        A row for each generation, and for each size met.
    """

    @with_callbacks  # type: ignore[untyped-decorator]
    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        checkpoint: PathLike | None = None,
        client: Any = None,
    ) -> Self:
        """Train the network. `checkpoint` is a file to resume from and keep; `client` is Dask's."""
        with self._fitting() as clock:
            rows, targets = validate_data(self, X, y, dtype=FLOATS, order="C", multi_output=True)
            targets = check_array(targets, dtype=np.float64, ensure_2d=False, input_name="y")
            self._flat_targets_ = targets.ndim == 1
            self._train(
                (rows, targets, sample_weights(sample_weight, len(rows))), clock, checkpoint, client
            )
        return self

    def predict(self, X: ArrayLike) -> Array:
        """The outputs: (rows,) if the targets were one-dimensional, or else (rows, outputs)."""
        outputs = self._outputs(X)
        return outputs[:, 0] if self._flat_targets_ else outputs

    def _stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        fitted, arrays = super()._stored()
        return {**fitted, "flat_targets": self._flat_targets_}, arrays

    def _restore(self, fitted: dict[str, Any], arrays: dict[str, Array]) -> None:
        super()._restore(fitted, arrays)
        self._flat_targets_ = bool(fitted["flat_targets"])
