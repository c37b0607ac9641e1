"""One run of an experiment."""

import json
import platform
import warnings
from importlib.metadata import version
from typing import Any, NamedTuple

from rbfga._utils.version import VERSION
from rbfga.data import cells
from rbfga.evolution.clock import Clock
from rbfga.io.dataset import Dataset


class Trial(NamedTuple):
    params: dict[str, Any]
    seed: int  # Of the search and of the split.
    holdout: float

    def run(self, source: Dataset) -> dict[str, Any]:
        """A row of results with its "history", or a row that says what went wrong."""
        try:
            with warnings.catch_warnings():  # The notes on the data came when it was read.
                warnings.simplefilter("ignore", cells.DataWarning)
                return self._measure(source)
        except Exception as error:  # One run's fault must not cost the others.
            return self.failed(error)

    def failed(self, error: BaseException) -> dict[str, Any]:
        return {
            "failure": " ".join(f"{type(error).__name__}: {error}".split()),
            **self._provenance(),
        }

    def _measure(self, source: Dataset) -> dict[str, Any]:
        model = source.estimator().set_params(**self.params, random_state=self.seed, n_jobs=1)
        clock = Clock()
        if source.task == "quantization":
            model.fit(source.X)
            metric, size, error = "E_VQ", model.n_clusters_, model.inertia_ / len(source)
        else:
            training, held_out = source.split(self.holdout, self.seed)
            model.fit(training.X, training.y)
            metric = "test error rate" if source.task == "classification" else "test RMSE"
            size, error = model.n_units_, held_out.errors(model.predict(held_out.X)).mean()
        history = {name: column.tolist() for name, column in model.history_.items()}
        return {
            "metric": metric,
            "error": float(error),
            "size": size,
            "generations": history["generation"][-1],
            "evaluations": history["evaluations"][-1],
            "seconds": clock.elapsed(),
            **self._provenance(),
            "history": history,
        }

    def _provenance(self) -> dict[str, str]:
        libraries = {name: version(name) for name in ("numpy", "numba", "scipy", "scikit-learn")}
        params = json.dumps(self.params, default=str)
        return {
            "params": params,
            "rbfga": VERSION,
            "python": platform.python_version(),
            **libraries,
        }
