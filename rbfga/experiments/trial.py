"""One run of an experiment."""

import json
import platform
from importlib.metadata import version
from typing import Any, NamedTuple

import rbfga
from rbfga.evolution.clock import Clock
from rbfga.io.dataset import Dataset

from .sources import Source
from .spec import estimator_for


class Trial(NamedTuple):
    params: dict[str, Any]
    seed: int  # Of the search and of the split.
    holdout: float

    def run(self, source: Source) -> dict[str, Any]:
        """A row of results with its "history", or a row that says what went wrong."""
        try:
            return self._measure(source)
        except Exception as error:  # One run's fault must not cost the others.
            return self.failed(error)

    def failed(self, error: BaseException) -> dict[str, Any]:
        return {
            "failure": " ".join(f"{type(error).__name__}: {error}".split()),
            **self._provenance(),
        }

    def _measure(self, source: Source) -> dict[str, Any]:
        model, clock = (
            estimator_for(source).set_params(**self.params, random_state=self.seed, n_jobs=1),
            Clock(),
        )
        if isinstance(source, Dataset):
            training, held_out = source.split(self.holdout, self.seed)
            training.fit(model)
            metric, size = "test error rate" if source.classes else "test RMSE", model.n_units_
            error = held_out.errors(model.predict(held_out.table)).mean()
        else:
            model.fit(source)
            metric, size, error = "E_VQ", model.n_clusters_, model.inertia_ / len(source)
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
            "rbfga": rbfga.__version__,
            "python": platform.python_version(),
            **libraries,
        }
