"""Any scikit-learn estimator, on the rows and inputs that ours get."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier, is_regressor
from sklearn.metrics import pairwise_distances_argmin

from rbfga.estimators.encoding import fit_encoder
from rbfga.estimators.preparation import prepare, target_names
from rbfga.io.dataset import Dataset
from rbfga.kernels import Array


def task_of(estimator: Any) -> str:
    if not hasattr(estimator, "__sklearn_tags__"):
        raise ValueError(f"{type(estimator).__name__} must inherit scikit-learn's BaseEstimator")
    if is_classifier(estimator):
        return "classification"
    return "regression" if is_regressor(estimator) else "quantization"


class Baseline:
    """Text, dates and empty cells become numbers first. Scaling is left to the estimator."""

    def __init__(self, estimator: Any, data: Dataset) -> None:
        self.estimator, self.data = estimator, data
        self.size: int | None = None

    def fit(self, X: Any, y: Any) -> None:
        columns = self.data.ignore, self.data.categorical
        if y is None:
            self.encoder, inputs = fit_encoder(X, None, *columns)
            self.codewords = _codewords(self.estimator, inputs)
            self.size = len(self.codewords)
            return
        if self.data.task == "classification":
            self.classes, codes = np.unique(np.asarray(y), return_inverse=True)
            targets, names = np.eye(len(self.classes), dtype=bool)[codes], [*map(str, self.classes)]
        else:
            targets, names = np.asarray(y, float), target_names(y)
        self.encoder, inputs, targets, _ = prepare(
            X, targets, np.ones(len(y)), names, *columns, None
        )
        self.estimator.fit(inputs, targets.argmax(axis=1) if targets.dtype == bool else targets)

    def predict(self, X: Any) -> Array:
        predicted = np.asarray(self.estimator.predict(self._inputs(X)))
        if self.data.task == "classification":
            return np.asarray(self.classes[predicted.ravel()])
        return predicted.reshape(-1, *np.shape(self.data.y)[1:])  # type: ignore[arg-type]

    def score(self, X: Any) -> float:
        """Minus the inertia, as a `VectorQuantizer` gives it."""
        inputs = self._inputs(X).astype(np.float64)
        centre = inputs.mean(axis=0)  # Far from 0, products would blur the distances.
        nearest = pairwise_distances_argmin(inputs - centre, self.codewords - centre)
        return -float(np.square(inputs - self.codewords[nearest]).sum())

    def _inputs(self, X: Any) -> Array:
        return self.encoder.transform(X, type(self.estimator).__name__)


def _codewords(estimator: Any, inputs: Array) -> Array:
    """The estimator's own, or else the means of its clusters. The label −1 marks noise."""
    labels = np.asarray(estimator.fit_predict(inputs))
    if hasattr(estimator, "cluster_centers_"):
        return np.asarray(estimator.cluster_centers_, np.float64)
    if (labels < 0).all():
        raise ValueError("the estimator found no cluster")
    return np.asarray(pd.DataFrame(inputs[labels >= 0]).groupby(labels[labels >= 0]).mean())
