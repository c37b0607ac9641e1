"""The codebook estimator."""

from __future__ import annotations  # Keeps the signatures short in `help`.

import warnings
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin, clone
from sklearn.callback import with_callbacks
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from rbfga._utils.checks import check_choice, float_array, length_bounds, sample_weights
from rbfga._utils.files import PathLike
from rbfga.codebook.algorithms.exact import ExactCodebook
from rbfga.codebook.genetic import CodebookProblem
from rbfga.codebook.methods import METHODS, make_method
from rbfga.codebook.objective import CodebookObjective
from rbfga.codebook.space import Space
from rbfga.codebook.summary import Summary
from rbfga.data.sources import Chunk, Source, SourceRows, as_source, is_lazy
from rbfga.evolution import Population
from rbfga.kernels import Array
from rbfga.kernels.nearest import NO_LABEL, distances, nearest
from rbfga.kernels.threads import limit_threads

from . import codebook_file, version_1
from .base import BaseModel, column_attributes
from .callbacks import Given
from .codebook_results import CodebookResults, label
from .codebook_rows import Points, representative_sample
from .docstrings import documented
from .encoding import Encoder, fit_encoder, read_rows
from .parts import problem_type
from .search import searching
from .sources import chunkwise, scores_by_chunk

_STREAM_EFFORT = {"population_size": 2, "n_generations": 1}  # Of the hybrid, for each chunk.


@documented
@dataclass(eq=False, repr=False)
class VectorQuantizer(
    ClassNamePrefixFeaturesOutMixin,  # type: ignore[misc]
    TransformerMixin,  # type: ignore[misc]
    ClusterMixin,  # type: ignore[misc]
    BaseModel,
):
    """Finds the codebook of least squared error, as `KMeans` tries to.

    Parameters
    ----------
    n_clusters : int or (int, int), default=8
        The number of codewords, or the bounds within which to choose it. Lloyd's algorithm and
        Kohonen learning take the size that a quick trial clustering suggests.
    method : {"hybrid", "genetic", "lloyd", "kohonen"} or callable, default="hybrid"
        The hybrid GA, the published GA, or one of the two classical methods. Your own is a
        subclass of `CodebookProblem`, or makes an `Algorithm` from such a problem.
    error : callable, optional
        `error(codewords, X, weights)` gives the number that the published GA, or your own method,
        minimises in place of the squared error.
    metric : {"euclidean", "cosine"}, default="euclidean"
        With "cosine", only a row's direction counts. Rows are scaled to a length of 1, and so are
        the codewords, so that a squared distance is 2 − 2 cos.
    standardize : bool, default=False
        Whether distances, and so errors, count each column of numbers in its standard deviations.
        Codewords are in the user's units either way.
    init : array-like of shape (codewords, inputs), optional
        A codebook to start from.
    $shared_parameters

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (codewords, inputs)
        The codewords. For a category's input, they hold its share of their rows.
    labels_ : ndarray of shape (rows,)
        The nearest codeword of each training row.
    inertia_ : float
        The weighted sum of squared distances to the nearest codewords.
    n_clusters_ : int
        The size that was chosen.
    $shared_attributes

    Examples
    --------
    >>> from rbfga import VectorQuantizer
    >>> model = VectorQuantizer(2, canonical=True, random_state=0).fit([[0], [1], [10], [11]])
    >>> model.cluster_centers_.tolist(), model.predict([[9]]).tolist()
    ([[0.5], [10.5]], [1])
    """

    n_clusters: int | tuple[int, int] = field(default=8, metadata={"from_list": tuple})
    _: KW_ONLY
    metric: str = "euclidean"
    standardize: bool = False

    _METHODS, _METHODS_FOR_SOURCES = METHODS, ("hybrid", "genetic", "lloyd")
    _TAKES_NAN = False

    @with_callbacks  # type: ignore[untyped-decorator]
    @documented
    def fit(
        self,
        X: Any,
        y: None = None,
        sample_weight: ArrayLike | None = None,
        *,
        checkpoint: PathLike | None = None,
        client: Any = None,
    ) -> Self:
        """Find a codebook.

        Parameters
        ----------
        $X
            Dates are left out, and an empty number gets its column's median.
        y : None
            Ignored.
        $sample_weight
        $run_parameters

        Returns
        -------
        self
        """
        with searching(self, Given(X, None, sample_weight), checkpoint, client) as search:
            encoder, inputs = self._encode(search.rows.X, search.is_version_1)
            points = Points.of(self, encoder, inputs, search.rows.sample_weight)
            space, rows = points.space, points.rows
            source = search.source and search.source.then(points.encoding)
            objective, method = make_method(
                self._method_name,
                SourceRows(rows, source) if source and self.method == "genetic" else rows,
                length_bounds("n_clusters", self.n_clusters),
                dtype=self.dtype,
                device=self.device,
                length_penalty=self.length_penalty,
                always_centre=search.is_version_1,
                is_spherical=space.is_spherical,
                own_problem=self._own_problem(),
            )
            origin = search.origin(points.values, points.weights)
            results = CodebookResults(search, objective, method, points, source)
            columns = column_attributes(encoder, X)
            search.run(
                method,
                origin,
                start=lambda: self._start(objective, space, origin.is_warm),
                attributes=lambda result: columns | results.attributes(result.hall_of_fame),
                finish=lambda result: columns | results.finished(result),
                # However large the budget, there is nothing to search for.
                has_own_limits=isinstance(method, ExactCodebook) and bool(self.max_evaluations),
                reserved_seconds=results.reserved_seconds,
            )
        return self

    @documented
    def partial_fit(self, X: Any, y: None = None, sample_weight: ArrayLike | None = None) -> Self:
        """Take in one more chunk of rows, and update the codebook for all rows so far.

        The model keeps a summary of bounded size, so the chunks may come in any order. `labels_`
        and `inertia_` are those of this chunk. The first chunk decides how columns are encoded.

        Parameters
        ----------
        $X
        y : None
            Ignored.
        $sample_weight

        Returns
        -------
        self
        """
        self._check_settings()
        if not isinstance(X, np.ndarray) and as_source(X):
            raise ValueError("partial_fit takes rows in memory: give a file or Dask's rows to fit")
        if self.standardize:
            raise ValueError("partial_fit cannot standardize, since it never sees all rows at once")
        if self.error is not None:
            raise ValueError("partial_fit cannot use error=, since it keeps only means of the rows")
        space, effort = Space(is_spherical=self.metric == "cosine"), {}
        if self.method == "hybrid":
            effort = {name: n for name, n in _STREAM_EFFORT.items() if getattr(self, name) is None}
        model = clone(self).set_params(ignore=None, categorical=None, warm_start=False, **effort)
        if self.__sklearn_is_fitted__():
            if self._space != space:
                raise ValueError(
                    "partial_fit cannot change how the fitted model measures distances"
                )
            inputs, summary, columns = self._inputs(X), self._summary, {}
            low, high = length_bounds("n_clusters", self.n_clusters)
            # The other methods could not move codewords to where a sorted stream has moved on.
            goes_on = self.method == "hybrid" and low == high == self.n_clusters_
            model.init = self._codewords() if goes_on else None
        else:
            given = read_rows(X, takes_nan=False)
            encoder, inputs = fit_encoder(given, None, *self._column_settings())
            summary, columns = Summary(inputs[:0], np.empty(0)), column_attributes(encoder, X)

        points, weights = space.apply(inputs), sample_weights(sample_weight, len(inputs))
        with limit_threads(self.n_jobs), warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # More rows may yet come.
            summary = summary.extended(points, weights, np.max(self.n_clusters))
            # On the sphere, a mean pulls in proportion to its length.
            lengths = np.linalg.norm(summary.points, axis=1) if space.is_spherical else 1
            is_used = (masses := summary.masses * lengths) > 0
            model.fit(summary.points[is_used], sample_weight=masses[is_used])
            labels, inertia = label(points, weights, model.cluster_centers_)
        for name in ("cluster_centers_", "history_", "n_iter_", "_codebooks", "_space"):
            setattr(self, name, getattr(model, name))
        self.__dict__.update(columns, labels_=labels, inertia_=inertia, _summary=summary)
        return self

    @property
    def n_clusters_(self) -> int:
        """The number of codewords."""
        return len(self.cluster_centers_)

    @property
    def tradeoff_(self) -> dict[str, Array]:
        """The least inertia met at each size."""
        errors = [fitted.inertia for fitted in self._codebooks.values()]
        return {"size": np.array(list(self._codebooks)), "error": np.array(errors)}

    def with_size(self, size: int) -> Self:
        """Take the best codebook of another size.

        Parameters
        ----------
        size : int
            One of `tradeoff_["size"]`.

        Returns
        -------
        VectorQuantizer
            A fitted copy with that codebook, and without `labels_`.
        """
        check_is_fitted(self)
        check_choice("size", size, self._codebooks)
        codewords, inertia = self._codebooks[size]
        other = self._variant(cluster_centers_=codewords.copy(), inertia_=inertia)
        other.__dict__.pop("labels_", None)
        return other

    @chunkwise
    @documented
    def predict(self, X: Any) -> Array:
        """Find each row's nearest codeword.

        Parameters
        ----------
        $new_X

        Returns
        -------
        ndarray of shape (rows,)
            The labels, which count the codewords from 0.
        """
        is_plain = self.__sklearn_is_fitted__() and self._space == Space()
        with limit_threads(self.n_jobs):
            # The search itself finds NaN and infinity, which spares a pass over the rows.
            is_unchecked = is_plain and self._encoder.passes_on(X)
            if is_unchecked and (labels := self._labels(X)).min() > NO_LABEL:
                return labels
            labels = self._labels(self._inputs(X))
        if labels.min() == NO_LABEL:
            raise ValueError(f"row {labels.argmin() + 1} has no finite distance from any codeword")
        return labels

    @chunkwise
    @documented
    def transform(self, X: Any) -> Array:
        """Measure the distance from each row to each codeword.

        Parameters
        ----------
        $new_X

        Returns
        -------
        ndarray of shape (rows, codewords)
        """
        with limit_threads(self.n_jobs):
            return distances(*self._comparable(self._inputs(X)))

    @documented
    def score(self, X: Any, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """Compute minus the inertia, so that higher is better.

        Parameters
        ----------
        $new_X
        y : None
            Ignored.
        $sample_weight

        Returns
        -------
        float
        """
        if scores := scores_by_chunk(self, Given(X, None, sample_weight), _score_of_chunk):
            return float(sum(scores))
        with limit_threads(self.n_jobs):
            points, codewords = self._comparable(self._inputs(X))
            return -label(points, sample_weights(sample_weight, len(points)), codewords)[1]

    def decode(self, labels: ArrayLike) -> Array:
        """Look up the codeword of each label.

        Parameters
        ----------
        labels : array-like of int
            As `predict` gives them.

        Returns
        -------
        ndarray of shape (..., inputs)
            A codeword in place of each label.
        """
        check_is_fitted(self)
        labels = np.asarray(labels)
        if labels.dtype.kind not in "iu" or ((labels < 0) | (labels >= self.n_clusters_)).any():
            raise ValueError(f"labels must be whole numbers from 0 to {self.n_clusters_ - 1}")
        return self._codewords().take(labels, axis=0)

    def __getstate__(self) -> dict[str, Any]:
        # Lazy labels would take the training rows along.
        return {name: one for name, one in super().__getstate__().items() if not is_lazy(one)}

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_

    def _codewords(self) -> Array:
        codewords = np.asarray(self.cluster_centers_, np.float64)  # Users may have replaced them.
        if codewords.shape[1:] != self._encoder.positions.shape or not len(codewords):
            raise ValueError(f"cluster_centers_ must have {len(self._encoder.positions)} columns")
        return codewords

    def _labels(self, inputs: Array) -> Array:
        return nearest(*self._comparable(inputs))

    def _comparable(self, inputs: Array) -> tuple[Array, Array]:
        """The rows and the codewords, in the units that distances are measured in."""
        return self._space.apply(inputs), self._space.apply(self._codewords(), "cluster_centers_")

    # Fitting.

    def _check_settings(self) -> None:
        super()._check_settings()
        length_bounds("n_clusters", self.n_clusters)
        check_choice("standardize", self.standardize, (False, True))
        check_choice("metric", self.metric, ("euclidean", "cosine"))
        if self.metric == "cosine" and self.standardize:
            raise ValueError("metric='cosine' cannot go with standardize=True: scale X yourself")
        if self.metric == "cosine" and self._method_name == "genetic":
            raise ValueError("method='genetic', like a method of your own, has no metric='cosine'")

    def _own_problem(self) -> Callable[..., CodebookProblem] | None:
        if not self._may_have_own_error:
            return None
        return partial(problem_type(self.method, CodebookProblem), error=self.error)

    def _sample(self, source: Source) -> Chunk:
        return representative_sample(self, source)

    def _encode(self, X: Any, is_version_1: bool = False) -> tuple[Encoder, Array]:
        given, columns = read_rows(X, takes_nan=False), self._column_settings()
        if is_version_1:
            return version_1.fit_encoder(given, *columns)
        earlier = getattr(self, "_encoder", None) if self.warm_start else None
        return fit_encoder(given, None, *columns, earlier)

    def _start(
        self, objective: CodebookObjective, space: Space, is_warm: bool
    ) -> Population | None:
        given = self.cluster_centers_ if is_warm else self.init
        if given is None:
            return None
        if isinstance(given, str):
            raise ValueError(f"init must be an array of codewords or None, not {given!r}")
        codewords = float_array(given, "init")
        if not objective.bounds[0] <= len(codewords) <= objective.bounds[1]:
            source = "the fitted codebook" if is_warm else "init"
            raise ValueError(
                f"{source} has {len(codewords)} codewords, but n_clusters={self.n_clusters}"
            )
        return objective.encode([space.apply(codewords, "init")])

    # Model files.

    def _stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        return codebook_file.stored(self)

    def _restore(self, fitted: dict[str, Any], arrays: dict[str, Array]) -> None:
        self.__dict__.update(codebook_file.restored(fitted, arrays, len(self._encoder.positions)))


def _score_of_chunk(model: VectorQuantizer, chunk: Chunk) -> float:
    return model.score(chunk.X, sample_weight=chunk.weights)
