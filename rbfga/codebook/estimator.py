"""The codebook estimator."""

import warnings
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.callback import with_callbacks
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from rbfga._utils.checks import check_choice, length_bounds, sample_weights
from rbfga._utils.files import PathLike
from rbfga._utils.memory import check_memory
from rbfga.estimator import EvolvingEstimator
from rbfga.evolution import Population
from rbfga.evolution.clock import Clock
from rbfga.evolution.run import Run
from rbfga.kernels import Array
from rbfga.kernels.nearest import distances, nearest
from rbfga.kernels.threads import limit_threads
from rbfga.model_file import checked
from rbfga.samples import FLOATS

from .classic import KohonenProblem, LloydProblem
from .data import CodebookData
from .exact import ExactProblem, distinct_rows
from .genetic import CodebookProblem
from .hybrid import HybridCodebookProblem


@dataclass(eq=False, repr=False)
class VectorQuantizer(
    ClassNamePrefixFeaturesOutMixin,  # type: ignore[misc]
    TransformerMixin,  # type: ignore[misc]
    ClusterMixin,  # type: ignore[misc]
    EvolvingEstimator,
):
    """Finds the codebook of least squared error, as `KMeans` tries to.

    Parameters
    ----------
    n_clusters : int or (low, high)
        The number of codewords, or the bounds within which to choose it.
    method : "hybrid", "genetic", "lloyd" or "kohonen"
        The hybrid GA, the published GA, or one of the two classical methods.
    init : array (codewords, inputs), optional
        A codebook to start from.

    `docs/api.md` lists the settings of the GA and of the run.

    Attributes
    ----------
    cluster_centers_ : array (codewords, inputs)
    labels_ : array (rows,)
    inertia_ : float
        The weighted sum of squared distances to the nearest codewords.
    history_, tradeoff_ : dict of arrays
        A row for each generation, and for each size met.
    """

    n_clusters: int | tuple[int, int] = 8

    _methods: ClassVar[dict[str, Any]] = {
        "hybrid": HybridCodebookProblem,
        "genetic": CodebookProblem,
        "lloyd": LloydProblem,
        "kohonen": KohonenProblem,
    }

    @with_callbacks  # type: ignore[untyped-decorator]
    def fit(
        self,
        X: ArrayLike,
        y: None = None,
        sample_weight: ArrayLike | None = None,
        *,
        checkpoint: PathLike | None = None,
        client: Any = None,
    ) -> Self:
        """Find a codebook. `checkpoint` is a file to resume from and keep; `client` is Dask's."""
        with self._fitting() as clock:
            bounds = length_bounds("n_clusters", self.n_clusters)
            rows = validate_data(self, X, dtype=FLOATS, order="C")
            weights = sample_weights(sample_weight, len(rows))
            check_memory(f"a codebook of {bounds[0]:,}", 64 * bounds[0] * rows.shape[1])
            problem = self._problem(rows, weights, bounds)
            if self.max_time is not None:
                clock.reserve(_labelling_time(problem))
            self._search(lambda _: problem, (rows, weights), clock, checkpoint, client)
        return self

    def _problem(self, rows: Array, weights: Array, bounds: tuple[int, int]) -> CodebookData:
        low, high = bounds
        distinct = distinct_rows(rows, weights, at_most=high)
        if distinct is not None and len(distinct) <= low:
            if len(distinct) < low:
                message = f"X has only {len(distinct)} distinct rows for {low} codewords"
                warnings.warn(message, ConvergenceWarning, stacklevel=4)
            return ExactProblem(rows, low, distinct, sample_weight=weights)
        bounds = low, high if distinct is None else len(distinct)
        device = {"device": self.device} if self.method == "genetic" else {}
        problem: CodebookData = self._methods[self.method](
            rows, bounds, sample_weight=weights, dtype=self.dtype, **device
        )
        return problem

    def _start(self, problem: CodebookData, warm: bool) -> Population | None:
        given = self.cluster_centers_ if warm else self.init
        if given is None:
            return None
        if isinstance(given, str):
            raise ValueError(f"init must be an array of codewords or None, not {given!r}")
        codewords = check_array(given, input_name="init")
        if not problem.bounds[0] <= len(codewords) <= problem.bounds[1]:
            source = "the fitted codebook" if warm else "init"
            raise ValueError(
                f"{source} has {len(codewords)} codewords, but n_clusters={self.n_clusters}"
            )
        return problem.encode([codewords])

    def _attributes(self, problem: CodebookData, run: Run, X: Array) -> dict[str, Any]:
        def decode(blocks: Array) -> Array:
            codewords = problem.decode(blocks)
            return codewords[np.lexsort(codewords.T[::-1])] if self.canonical else codewords

        codewords = decode(run.best.blocks)
        errors = np.empty(len(X))
        labels = nearest(X, codewords, errors)
        inertia = float(
            errors[problem.kept] @ problem.weights * problem.total_weight / len(problem.rows)
        )
        codebooks = {
            size: (decode(champion.blocks), champion.error * problem.total_weight)
            for size, champion in sorted(run.champions.items())
        }
        codebooks[len(codewords)] = codewords, inertia
        return {
            "cluster_centers_": codewords,
            "labels_": labels,
            "inertia_": inertia,
            "_codebooks": codebooks,
        }

    @property
    def n_clusters_(self) -> int:
        return len(self.cluster_centers_)

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_

    @property
    def tradeoff_(self) -> dict[str, Array]:
        """The least inertia met at each size."""
        errors = [error for _, error in self._codebooks.values()]
        return {"size": np.array(list(self._codebooks)), "error": np.array(errors)}

    def with_size(self, size: int) -> Self:
        """The best codebook of a size in `tradeoff_`, as a fitted estimator without `labels_`."""
        check_is_fitted(self)
        check_choice("size", size, self._codebooks)
        codewords, inertia = self._codebooks[size]
        other = self._variant(cluster_centers_=codewords.copy(), inertia_=inertia)
        other.__dict__.pop("labels_", None)
        return other

    def predict(self, X: ArrayLike) -> Array:
        """The index of each row's nearest codeword."""
        with limit_threads(self.n_jobs):
            return nearest(self._inputs(X), self._codewords())

    def transform(self, X: ArrayLike) -> Array:
        """The distance from each row to each codeword."""
        with limit_threads(self.n_jobs):
            return distances(self._inputs(X), self._codewords())

    def score(self, X: ArrayLike, y: None = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the inertia on `X`, so that higher is better."""
        with limit_threads(self.n_jobs):
            rows = self._inputs(X)
            errors, weights = np.empty(len(rows)), sample_weights(sample_weight, len(rows))
            nearest(rows, self._codewords(), errors)
        return -float((errors * weights).sum())

    def decode(self, labels: ArrayLike) -> Array:
        """The codeword of each label."""
        check_is_fitted(self)
        labels = np.asarray(labels)
        if labels.dtype.kind not in "iu" or ((labels < 0) | (labels >= self.n_clusters_)).any():
            raise ValueError(f"labels must be whole numbers from 0 to {self.n_clusters_ - 1}")
        return self._codewords().take(labels, axis=0)

    def _codewords(self) -> Array:
        codewords = np.asarray(self.cluster_centers_, np.float64)  # Users may have replaced them.
        if codewords.shape[1:] != (self.n_features_in_,) or not len(codewords):
            raise ValueError(f"cluster_centers_ must have {self.n_features_in_} columns")
        return codewords

    def _stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        arrays = {f"codebook/{size}": codewords for size, (codewords, _) in self._codebooks.items()}
        arrays["cluster_centers"] = self._codewords()
        if hasattr(self, "labels_"):
            arrays["labels"] = self.labels_
        tradeoff = [(size, error) for size, (_, error) in self._codebooks.items()]
        return {"inertia": self.inertia_, "tradeoff": tradeoff}, arrays

    def _restore(self, fitted: dict[str, Any], arrays: dict[str, Array]) -> None:
        self.cluster_centers_ = checked(arrays["cluster_centers"], (None, self.n_features_in_))
        self.inertia_ = fitted["inertia"]
        if "labels" in arrays:
            self.labels_ = arrays["labels"]
        self._codebooks = {
            size: (checked(arrays[f"codebook/{size}"], (size, self.n_features_in_)), error)
            for size, error in fitted["tradeoff"]
        }


def _labelling_time(problem: CodebookData) -> float:
    """The seconds that labelling all rows will take, judged from a few of them."""
    rows = problem.rows[: max(2048, len(problem.rows) // 50)]
    codewords, clock = problem.rows[-problem.bounds[1] :].astype(np.float64), Clock()
    nearest(rows, codewords, np.empty(len(rows)))
    return clock.elapsed() * len(problem.rows) / len(rows)
