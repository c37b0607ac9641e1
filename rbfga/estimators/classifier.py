"""The network estimator for classes."""

from __future__ import annotations  # Keeps the signatures short in `help`.

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import log_softmax, softmax
from sklearn.base import ClassifierMixin
from sklearn.callback import with_callbacks
from sklearn.metrics import accuracy_score
from sklearn.utils import assert_all_finite, column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets

from rbfga._utils.checks import sample_weights, unmasked
from rbfga._utils.files import PathLike
from rbfga._utils.memory import check_memory
from rbfga.data import cells
from rbfga.data.sources import Chunk, Source, draw, even_chances
from rbfga.data.table import Table
from rbfga.kernels import Array
from rbfga.network import passes
from rbfga.network.losses import BrierScore, CrossEntropy, Loss, SquaredError

from .callbacks import Given
from .docstrings import documented
from .encoding import read_rows
from .encoding.categories import word_finder
from .network import NetworkModel
from .preparation import count_rows, require_targets
from .search import searching
from .sources import chunkwise, scores_by_chunk

_RARE_CLASS_ROWS = 32, 200  # In a sample. Even the least leaves no chance of missing a class.


@documented
@dataclass(kw_only=True, eq=False, repr=False)
class RBFClassifier(ClassifierMixin, NetworkModel):  # type: ignore[misc]
    """A Gaussian RBF network with one output, a calibrated logit, for each class.

    It takes a table as it is: inputs need no scaling, and text, dates and empty cells need no
    encoding. The fit chooses the number of units, their norm and the regularization.

    Parameters
    ----------
    $network_parameters
    class_weight : dict or "balanced", optional
        Multiplies the sample weights, as in scikit-learn.
    $shared_parameters

    Attributes
    ----------
    classes_ : ndarray of shape (outputs,)
        The class of each output.
    $network_attributes
    $shared_attributes

    Examples
    --------
    >>> import pandas as pd
    >>> from rbfga import RBFClassifier
    >>> fruit = pd.DataFrame({"grams": [150, 170, None, 8, 9] * 9, "skin": list("rrrsr") * 9})
    >>> model = RBFClassifier(random_state=0).fit(fruit, (["apple"] * 3 + ["cherry"] * 2) * 9)
    >>> model.input_names_.tolist()
    ['grams', 'grams is missing', 'skin=r', 'skin=s']
    >>> model.predict(pd.DataFrame({"grams": [7], "skin": ["s"]})).tolist()
    ['cherry']
    """

    class_weight: dict[Any, float] | str | None = field(default=None, metadata={"from_list": dict})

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
        y : array-like of shape (rows,)
            The class of each row.
        $sample_weight
        $run_parameters

        Returns
        -------
        self
        """
        with searching(self, Given(X, y, sample_weight), checkpoint, client) as search:
            X, y, sample_weight = search.rows
            rows, labels = read_rows(X), _checked_labels(y)
            if search.is_version_1 and isinstance(X, Table) and X.is_from_file:
                labels = labels.astype(str)  # The command's classes were text, in text's order.
            classes = np.unique(labels)
            if self.warm_start and not np.array_equal(classes, getattr(self, "classes_", classes)):
                raise ValueError("warm_start needs the classes that the model was fitted on")
            weights = sample_weights(sample_weight, count_rows(rows, labels))
            factors = self._class_factors(classes, labels, weights)

            check_memory(f"a table of {len(classes):,} classes", 48 * len(labels) * len(classes))
            read_targets = partial(_read_targets, classes, factors)
            _, one_hot, weights, _ = read_targets(Chunk(rows, labels, weights, 0))
            data = self._prepare(search, rows, one_hot, weights, [f"is {name}" for name in classes])
            self._train(search, data, self._loss(), read_targets, classes_=classes)
        return self

    @chunkwise
    @documented
    def predict(self, X: Any) -> Array:
        """Predict the most probable class.

        Parameters
        ----------
        $new_X

        Returns
        -------
        ndarray of shape (rows,)
        """
        codes = self._outputs(X).argmax(axis=1)
        labels: Array = self.classes_[codes]
        return labels

    @chunkwise
    @documented
    def predict_proba(self, X: Any) -> Array:
        """Predict the probability of each of `classes_`.

        Parameters
        ----------
        $new_X

        Returns
        -------
        ndarray of shape (rows, classes)
        """
        return self._expected(self._outputs(X))

    @chunkwise
    @documented
    def predict_log_proba(self, X: Any) -> Array:
        """Predict the logarithm of the probability of each of `classes_`.

        Parameters
        ----------
        $new_X

        Returns
        -------
        ndarray of shape (rows, classes)
        """
        return np.asarray(log_softmax(self._outputs(X), axis=1))

    @chunkwise
    @documented
    def decision_function(self, X: Any) -> Array:
        """Compute the logits.

        Parameters
        ----------
        $new_X

        Returns
        -------
        ndarray of shape (rows, classes) or (rows,)
            For two classes, the log odds of the second.
        """
        logits = self._outputs(X)
        return logits[:, 1] - logits[:, 0] if logits.shape[1] == 2 else logits

    @documented
    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Compute the share of rows that are classified right.

        Parameters
        ----------
        $new_X
        y : array-like of shape (rows,)
            The true classes. Where the model's are text, another spelling will do, such as the
            number 7 that a reader has made of "007".
        $sample_weight

        Returns
        -------
        float
        """
        if scores := scores_by_chunk(self, Given(X, y, sample_weight), _score_of_chunk):
            shares, weights = zip(*scores, strict=True)
            return float(np.average(shares, weights=weights))
        predicted = self.predict(X)
        if all(isinstance(name, str) for name in self.classes_):
            find = word_finder(self.classes_.tolist())
            y = np.array([find(cells.spell(label)) for label in column_or_1d(y).tolist()], object)
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    def _loss(self) -> Loss:
        if self.error is not None:  # The outputs stay the logits that it saw, and are not rescaled.
            return SquaredError(shared_scale=True)
        return CrossEntropy() if self.method == "hybrid" else BrierScore()

    def _expected(self, outputs: Array) -> Array:
        return np.asarray(softmax(outputs, axis=1))

    def _sample(self, source: Source) -> Chunk:
        """With some rows of every class, however rare."""
        counts = pd.concat(source.map(_count_classes)).groupby(level=0).sum()
        size = passes.sample_size(source.n_columns + len(counts))
        of_rare_class = np.clip(size / len(counts), *_RARE_CLASS_ROWS)
        return draw(source, partial(_chances, even_chances(source, size), of_rare_class / counts))

    def _class_factors(self, classes: Array, labels: Array, weights: Array) -> Array:
        if self.class_weight is None:
            return np.ones(len(classes))
        with np.errstate(divide="ignore"):  # A class may have no weight to balance.
            factors: Array = compute_class_weight(
                self.class_weight, classes=classes, y=labels, sample_weight=weights
            )
        return factors

    def _restore(self, fitted: dict[str, Any], arrays: dict[str, Array]) -> None:
        super()._restore(fitted, arrays)
        if self.classes_.shape != (self.network_.n_outputs,):
            raise ValueError("its classes do not match its outputs")


def _checked_labels(y: ArrayLike) -> Array:
    labels: Array = column_or_1d(unmasked(require_targets(y)), warn=True)
    if pd.isna(labels).any():
        raise ValueError("Input y contains NaN or None, but every row needs a class")
    assert_all_finite(labels, input_name="y")
    check_classification_targets(labels)
    return labels


def _read_targets(classes: Array, factors: Array, chunk: Chunk) -> Chunk:
    """With one-hot classes, and with each weight multiplied by its class's factor."""
    codes, weights = classes.searchsorted(np.ravel(chunk.y)), chunk.weights.copy()
    weights[weights > 0] *= factors[codes[weights > 0]]
    return chunk._replace(y=codes[:, None] == np.arange(len(classes)), weights=weights)


def _count_classes(chunk: Chunk) -> Any:
    return pd.Series(_checked_labels(chunk.y)).value_counts()


def _chances(usual: Callable[[Chunk], Array], least_by_class: Any, chunk: Chunk) -> Array:
    return np.asarray(np.maximum(usual(chunk), least_by_class.reindex(np.ravel(chunk.y))))


def _score_of_chunk(model: RBFClassifier, chunk: Chunk) -> tuple[float, float]:
    return model.score(chunk.X, chunk.y, chunk.weights), chunk.weights.sum()
