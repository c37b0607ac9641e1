"""The network estimator for numeric targets."""

from __future__ import annotations  # Keeps the signatures short in `help`.

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.callback import with_callbacks

from rbfga._utils.checks import float_array, sample_weights
from rbfga._utils.files import PathLike
from rbfga.kernels import Array
from rbfga.network.losses import SquaredError

from .callbacks import Given
from .docstrings import documented
from .encoding import read_rows
from .network import NetworkModel
from .preparation import count_rows, require_targets, target_names
from .search import searching


@documented
class RBFRegressor(MultiOutputMixin, RegressorMixin, NetworkModel):  # type: ignore[misc]
    """A Gaussian RBF network for one or several numeric targets.

    It takes a table as it is: neither inputs nor targets need scaling, and text, dates and empty
    cells need no encoding. The fit chooses the number of units, their norm and the regularization.

    Parameters
    ----------
    $network_parameters
    $shared_parameters

    Attributes
    ----------
    $network_attributes
    $shared_attributes

    Examples
    --------
    >>> import numpy as np
    >>> from rbfga import RBFRegressor
    >>> X = np.random.default_rng(0).uniform(-3, 3, (300, 2))
    >>> y = np.sin(X[:, 0]) * np.cos(X[:, 1])
    >>> model = RBFRegressor(random_state=0).fit(X[:250], y[:250])
    >>> model.score(X[250:], y[250:]) > 0.99
    True
    """

    @with_callbacks  # type: ignore[untyped-decorator]
    @documented
    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        checkpoint: PathLike | None = None,
        client: Any = None,
    ) -> Self:
        """Train the network.

        Parameters
        ----------
        $X
            NaN in an array is an empty cell too.
        y : array-like of shape (rows,) or (rows, outputs)
            The targets.
        $sample_weight
        $run_parameters

        Returns
        -------
        self
        """
        with searching(self, Given(X, y, sample_weight), checkpoint, client) as search:
            rows = read_rows(X)
            targets = float_array(require_targets(y), "y", flat_too=True).astype(np.float64)
            weights = sample_weights(sample_weight, count_rows(rows, targets))
            names = target_names(y) or [f"y{j + 1}" for j in range(targets[0].size)]
            data = self._prepare(search, rows, targets, weights, names)
            # The published GA minimises the plain SSE of (5.1), as every method once did.
            loss = SquaredError(shared_scale=self.method == "genetic" or search.is_version_1)
            self._train(search, data, loss, _has_flat_targets=targets.ndim == 1)
        return self

    @documented
    def predict(self, X: Any) -> Array:
        """Predict the targets.

        Parameters
        ----------
        $new_X

        Returns
        -------
        ndarray of shape (rows,) or (rows, outputs)
            Flat if the training targets were.
        """
        outputs = self._outputs(X)
        return outputs[:, 0] if self._has_flat_targets else outputs

    def _stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        fitted, arrays = super()._stored()
        return {**fitted, "flat_targets": self._has_flat_targets}, arrays

    def _restore(self, fitted: dict[str, Any], arrays: dict[str, Array]) -> None:
        super()._restore(fitted, arrays)
        self._has_flat_targets = bool(fitted["flat_targets"])
