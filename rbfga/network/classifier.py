"""The network estimator for classes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import log_softmax, softmax
from sklearn.base import ClassifierMixin
from sklearn.callback import with_callbacks
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import validate_data

from rbfga._utils.checks import sample_weights
from rbfga._utils.files import PathLike
from rbfga._utils.memory import check_memory
from rbfga.kernels import Array
from rbfga.samples import FLOATS

from .estimator import NetworkEstimator


@dataclass(kw_only=True, eq=False, repr=False)
class RBFClassifier(ClassifierMixin, NetworkEstimator):  # type: ignore[misc]
    """A Gaussian RBF network with one output, a calibrated logit, for each class.

    It takes `RBFRegressor`'s parameters, and has its attributes and `classes_`.

    Parameters
    ----------
    class_weight : dict or "balanced", optional
        Multiplies the sample weights, as in scikit-learn.
    """

    class_weight: dict[Any, float] | str | None = None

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
            rows, labels = validate_data(self, X, y, dtype=FLOATS, order="C")
            check_classification_targets(labels)
            classes, codes = np.unique(labels, return_inverse=True)
            if self.warm_start and not np.array_equal(classes, getattr(self, "classes_", classes)):
                raise ValueError("warm_start needs the classes that the model was fitted on")
            self.classes_ = classes
            weights = sample_weights(sample_weight, len(rows))
            if self.class_weight is not None:
                with np.errstate(divide="ignore"):  # A class may have no weight to balance.
                    factors = compute_class_weight(
                        self.class_weight, classes=classes, y=labels, sample_weight=weights
                    )
                weights[weights > 0] *= factors[codes[weights > 0]]
            check_memory(f"a table of {len(classes):,} classes", 48 * len(rows) * len(classes))
            one_hot = codes[:, None] == np.arange(len(classes))
            self._train((rows, one_hot, weights), clock, checkpoint, client)
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        """The logits, (rows, classes), or the log odds of the second of two classes."""
        logits = self._outputs(X)
        return logits[:, 1] - logits[:, 0] if logits.shape[1] == 2 else logits

    def predict(self, X: ArrayLike) -> Array:
        """The most probable class of each row."""
        codes = self._outputs(X).argmax(axis=1)
        labels: Array = self.classes_[codes]
        return labels

    def predict_proba(self, X: ArrayLike) -> Array:
        """The probability of each of `classes_`."""
        return np.asarray(softmax(self._outputs(X), axis=1))

    def predict_log_proba(self, X: ArrayLike) -> Array:
        return np.asarray(log_softmax(self._outputs(X), axis=1))

    def _callback_targets(self, targets: Array | None = None) -> Array | None:
        return None if targets is None else self.classes_[targets.argmax(axis=1)]

    def _restore(self, fitted: dict[str, Any], arrays: dict[str, Array]) -> None:
        super()._restore(fitted, arrays)
        if self.classes_.shape != (self.network_.n_outputs,):
            raise ValueError("its classes do not match its outputs")
