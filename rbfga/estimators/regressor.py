"""The network estimator for numeric targets."""

from __future__ import annotations  # Keeps the signatures short in `help`.

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin
from sklearn.callback import with_callbacks

from rbfga._utils.checks import (
    check_choice,
    check_magnitude,
    check_number,
    float_array,
    sample_weights,
)
from rbfga._utils.files import PathLike
from rbfga.data.sources import Chunk
from rbfga.kernels import Array
from rbfga.kernels.threads import limit_threads
from rbfga.network.losses import HuberLoss, Loss, PoissonDeviance, SquaredError, inverse_log_link
from rbfga.network.uncertainty import ErrorBars

from .callbacks import Given
from .docstrings import documented
from .encoding import read_rows
from .encoding.fill_values import is_among, is_filled_target
from .network import NetworkModel
from .preparation import (
    count_rows,
    require_targets,
    row_numbers,
    rows_with_filled_targets,
    target_names,
)
from .search import Search, searching
from .sources import chunkwise, scores_by_chunk

_LOSSES = "squared_error", "huber", "poisson"


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class RBFRegressor(MultiOutputMixin, RegressorMixin, NetworkModel):  # type: ignore[misc]
    """A Gaussian RBF network for one or several numeric targets.

    It takes a table as it is: neither inputs nor targets need scaling, and text, dates and empty
    cells need no encoding. The fit chooses the number of units, their norm and the regularization.

    Parameters
    ----------
    $network_parameters
    loss : {"squared_error", "huber", "poisson"}, default="squared_error"
        Huber's loss withstands some wild targets. Poisson's suits counts and positive targets:
        the prediction is then the exponential of the network's output.
    $shared_parameters

    Attributes
    ----------
    link_ : {"identity", "log"}
        With "log", the network gives the logarithm of the prediction.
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
    >>> low, high = model.predict_interval(X[250:], coverage=0.9)
    """

    loss: str = "squared_error"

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
            X, y, sample_weight = search.rows
            rows, targets = read_rows(X), _checked_targets(y)
            weights = sample_weights(sample_weight, count_rows(rows, targets))
            names = target_names(y) or [f"y{j + 1}" for j in range(targets[0].size)]
            data = self._prepare(search, rows, targets, weights, names)
            link = "log" if self.loss == "poisson" else "identity"
            _check_range(self.loss, data.y)
            if self.warm_start and link != getattr(self, "link_", link):
                raise ValueError("warm_start cannot change to or from loss='poisson'")
            own = {"link_": link, "_has_flat_targets": targets.ndim == 1}
            read_targets = partial(_read_targets, self.loss, names, _codes(targets, search))
            self._train(search, data, self._loss(search), read_targets, **own)
        return self

    @chunkwise
    @documented
    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Predict the targets.

        Parameters
        ----------
        $new_X
        return_std : bool, default=False
            Whether to give standard deviations too. Only the hybrid method has them.

        Returns
        -------
        mean : ndarray of shape (rows,) or (rows, outputs)
            Flat if the training targets were.
        std : ndarray of the same shape
            Only with `return_std`: by how much a new target is likely to differ, noise included.
        """
        if not return_std:
            return self._shaped(self._expected(self._outputs(X)))
        means, deviations = self._means_and_deviations(self._inputs(X))
        return self._shaped(means), self._shaped(deviations)

    @chunkwise
    @documented
    def predict_interval(self, X: Any, coverage: float = 0.9) -> tuple[Array, Array]:
        """Predict an interval around each prediction. Only the hybrid method has them.

        Parameters
        ----------
        $new_X
        coverage : float, default=0.9
            The share of new targets that should fall within their intervals, between 0 and 1.

        Returns
        -------
        low, high : ndarray of shape (rows,) or (rows, outputs)
        """
        low, high = self._interval(self._inputs(X), coverage)
        return self._shaped(low), self._shaped(high)

    @documented
    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Compute R², averaged over the targets.

        Parameters
        ----------
        $new_X
        y : array-like of shape (rows,) or (rows, outputs)
            The true targets.
        $sample_weight

        Returns
        -------
        float
        """
        if not (parts := scores_by_chunk(self, Given(X, y, sample_weight), _squares_of_chunk)):
            return float(super().score(X, y, sample_weight))
        masses, means, within, misses = map(np.array, zip(*parts, strict=True))
        between = masses @ np.square(means - np.average(means, axis=0, weights=masses))
        spread, missed = within.sum(axis=0) + between, misses.sum(axis=0)
        # As in scikit-learn, a constant target gives 1 if it is hit, and otherwise 0.
        return float(1 - np.divide(missed, spread, 1.0 * (missed > 0), where=spread > 0).mean())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss == "poisson"
        return tags

    def _check_settings(self) -> None:
        super()._check_settings()
        check_choice("loss", self.loss, _LOSSES)
        if self.loss != "squared_error" and self.error is not None:
            raise ValueError(f"error= takes the place of the loss, so leave out loss={self.loss!r}")
        if self.loss == "poisson" and self.method not in ("hybrid", "gradient"):
            raise ValueError("loss='poisson' works with method='hybrid' or 'gradient' only")

    @property
    def _needs_rows_in_memory(self) -> str | None:
        if self.loss == "huber" and self.method == "genetic":
            return "loss='huber' with method='genetic'"
        return super()._needs_rows_in_memory

    def _loss(self, search: Search) -> Loss:
        if self.loss == "poisson":
            return PoissonDeviance()
        # The published GA minimises the plain SSE of (5.1), as every method once did.
        shared_scale = self._method_name == "genetic" or search.is_version_1
        return HuberLoss(shared_scale) if self.loss == "huber" else SquaredError(shared_scale)

    def _expected(self, outputs: Array) -> Array:
        return inverse_log_link(outputs) if self.link_ == "log" else outputs

    def _jacobian(self, rows: Array) -> Array:
        slopes = super()._jacobian(rows)
        if self.link_ == "log":
            slopes *= inverse_log_link(self.network_.predict(rows))[:, :, None]
        return slopes

    def _shaped(self, values: Array) -> Array:
        return values[:, 0] if self._has_flat_targets else values

    def _checked_error_bars(self) -> ErrorBars:
        if self._error_bars is not None:
            return self._error_bars
        cause = "its fit did not run to the end"
        if self._domain is None:
            cause = "it was saved before models had them, so fit it again"
        elif self.method != "hybrid":
            cause = f"method={self.method!r} gives none, so fit it with method='hybrid'"
        raise ValueError(f"this model has no error bars: {cause}")

    def _means_and_deviations(self, rows: Array) -> tuple[Array, Array]:
        bars = self._checked_error_bars()
        assert self._domain is not None
        with limit_threads(self.n_jobs):
            means = self._expected(self.network_.predict(rows))
            return means, bars.deviations(rows, means, self._domain.novelty(rows))

    def _interval(self, rows: Array, coverage: float) -> tuple[Array, Array]:
        check_number("coverage", coverage, 0, 1)
        if coverage in (0, 1):
            raise ValueError(f"coverage must lie between 0 and 1, not at {coverage}")
        means, deviations = self._means_and_deviations(rows)
        reach = self._checked_error_bars().half_width(coverage) * deviations
        return np.maximum(means - reach, 0 if self.link_ == "log" else -np.inf), means + reach

    def _stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        fitted, arrays = super()._stored()
        return {**fitted, "flat_targets": self._has_flat_targets, "link": self.link_}, arrays

    def _restore(self, fitted: dict[str, Any], arrays: dict[str, Array]) -> None:
        super()._restore(fitted, arrays)
        self._has_flat_targets = bool(fitted["flat_targets"])
        self.link_: str = fitted.get("link", "identity")


def _checked_targets(y: Any) -> Array:
    return float_array(require_targets(y), "y", flat_too=True).astype(np.float64)


def _check_range(loss: str, targets: Array) -> None:
    if loss == "poisson" and targets.min() < 0:
        raise ValueError(f"loss='poisson' needs targets of 0 or more, not {targets.min():g}")


def _codes(targets: Array, search: Search) -> list[list[float]]:
    """Each target's codes for a missing value. A chunk that holds nothing else cannot tell them."""
    if search.source is None:
        return []
    columns = targets.reshape(len(targets), -1).T
    return [np.unique(target[is_filled_target(target)]).tolist() for target in columns]


def _read_targets(loss: str, names: list[str], codes: list[list[float]], chunk: Chunk) -> Chunk:
    """As numbers. A row whose target is a code for a missing one loses its weight."""
    targets = _checked_targets(chunk.y).reshape(chunk.n_rows, -1)
    numbers = row_numbers(chunk.X, chunk.n_rows, chunk.first)
    weights = chunk.weights * ~rows_with_filled_targets(targets, names, numbers)
    for target, own in zip(targets.T, codes, strict=True):
        weights[is_among(target, own)] = 0
    if weights.any():
        _check_range(loss, targets[weights > 0])
        check_magnitude("y", targets[weights > 0])
    return chunk._replace(y=targets, weights=weights)


def _squares_of_chunk(model: RBFRegressor, chunk: Chunk) -> tuple[Any, ...]:
    """Its weight, the targets' means, and their sums of squares about those and the predictions."""
    y, weights = _checked_targets(chunk.y).reshape(chunk.n_rows, -1), chunk.weights
    means, predictions = np.average(y, axis=0, weights=weights), model.predict(chunk.X)
    if predictions.size != y.size:
        raise ValueError(f"y has {y.shape[1]} targets, but the model {predictions[0].size}")
    misses = y - predictions.reshape(y.shape)
    return weights.sum(), means, weights @ np.square(y - means), weights @ np.square(misses)
