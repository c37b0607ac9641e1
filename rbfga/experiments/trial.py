"""One run of an experiment."""

import json
import math
import platform
import traceback
from functools import cache, partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from numba.core import entrypoints
from sklearn.utils import check_array
from threadpoolctl import threadpool_limits

from rbfga._utils.blas import serial_blas
from rbfga._utils.version import VERSION
from rbfga.evolution.clock import Clock
from rbfga.evolution.loaded import Loaded, check_loaded
from rbfga.io.dataset import Dataset

from . import fingerprints, parts
from .baselines import Baseline
from .curves import Curve
from .isolation import isolated
from .user_code import UserCode

METRICS = {"regression": "test RMSE", "classification": "test error rate", "quantization": "E_VQ"}


class Trial(NamedTuple):
    params: dict[str, Any]
    seed: int  # Of the search and of the split.
    holdout: float
    code: UserCode
    library: str  # The fingerprint of the rbfga that started the experiment.
    loaded: Loaded | None = None  # The user's other modules, as that process has them.

    def run(self, source: Dataset) -> dict[str, Any]:
        """A row of results with its "history", or a row that says what went wrong."""
        try:
            if self.library != fingerprints.LIBRARY:
                raise ImportError("this process has other code of rbfga than the experiment's")
            with isolated(self.code) as messages:
                row = self._measure(source)
            return row | {"warning": messages[0] if messages else None}
        except (Exception, SystemExit) as error:  # One run's fault must not cost the others.
            return self.failed(error)

    def failed(self, error: BaseException) -> dict[str, Any]:
        text = f"{type(error).__name__}: {error}"
        files = {source.path for source in self.code.sources.values()}
        frames = [one for one in traceback.extract_tb(error.__traceback__) if one.filename in files]
        if frames:
            text += f" ({Path(frames[-1].filename).name}, line {frames[-1].lineno})"
        return {"failure": " ".join(text.split()), **self._provenance()}

    def _measure(self, source: Dataset) -> dict[str, Any]:
        given = parts.imported(self.params)
        check_loaded(given, self.loaded or {})
        model = parts.make_estimator(given, source)
        _fix_seed_and_threads(model, self.seed)
        is_codebook = source.task == "quantization"
        training, test = (source, source) if is_codebook else source.split(self.holdout, self.seed)
        _warm_up()
        row = (_fit_ours if parts.is_ours(model) else _fit_baseline)(model, training, test)
        if not math.isfinite(row["error"]):
            raise ValueError(f"the {METRICS[source.task]} is {row['error']}")
        return {"metric": METRICS[source.task], **row, **self._provenance()}

    def _provenance(self) -> dict[str, str]:
        return {
            "params": json.dumps(self.params, default=parts.label_of),
            "rbfga": VERSION,
            "rbfga_code": self.library,
            "python": platform.python_version(),
            **fingerprints.VERSIONS,
        }


@cache
def _warm_up() -> None:
    """Libraries look for BLAS and for their plugins on first use, which is no run's time."""
    with serial_blas():
        entrypoints.init_all()
        check_array(pd.DataFrame([[0.0]]))


def _fix_seed_and_threads(model: Any, seed: int) -> None:
    """Also those of a pipeline's steps. In scikit-learn's own, no `n_jobs` means one."""
    for name, value in model.get_params().items():
        own = name.rpartition("__")[2]
        if own == "random_state":
            model.set_params(**{name: seed})
        elif own == "n_jobs" and (value is not None or parts.is_ours(model)):
            model.set_params(**{name: 1})


def _fit_ours(model: Any, training: Dataset, test: Dataset) -> dict[str, Any]:
    curve = Curve(partial(_error, test=test), model.max_time)
    model.set_callbacks(curve).fit(training.X, training.y)
    seconds = curve.elapsed()
    history = {name: column.tolist() for name, column in model.history_.items()}
    return {
        "error": _error(model, test),
        "size": model.n_clusters_ if test.task == "quantization" else model.n_units_,
        "generations": history["generation"][-1],
        "evaluations": history["evaluations"][-1],
        "seconds": seconds,
        "history": history | {"seconds": curve.seconds, "error": curve.errors},
    }


def _fit_baseline(estimator: Any, training: Dataset, test: Dataset) -> dict[str, Any]:
    model = Baseline(estimator, training)
    with threadpool_limits(1):
        clock = Clock()
        model.fit(training.X, training.y)
        seconds = clock.elapsed()
        return {"error": _error(model, test), "size": model.size, "seconds": seconds}


def _error(model: Any, test: Dataset) -> float:
    if test.task == "quantization":
        return float(-model.score(test.X) / len(test))
    return float(test.errors(model.predict(test.X)).mean())
