"""Where a fit's run comes from: nowhere, a checkpoint, or the last fit."""

import hashlib
from numbers import Integral
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
from sklearn.utils import check_random_state

from rbfga._utils import container
from rbfga._utils.files import PathLike
from rbfga.evolution import Algorithm, Result
from rbfga.evolution.checkpoint import Checkpoint, restore
from rbfga.kernels import Array
from rbfga.network.algorithms.hybrid import HybridSearch

from . import model_file, parts, version_1

# A resumed run may change these. They do not steer the search, or do so only through its data.
_FREE_SETTINGS = {"max_time", "n_jobs", "verbose", "warm_start", "device", "ignore", "categorical"}
# Earlier checkpoints lack these.
_ONCE_FIXED = {"loss": "squared_error", "metric": "euclidean"} | dict.fromkeys(
    ("max_evaluations", "survival", "n_children", "crossover", "mutation", "error")
)
_LIMITS = {"n_generations", "patience", "max_evaluations"}


class Paused(NamedTuple):
    """What a fit with `warm_start` keeps for the next one."""

    identity: dict[str, Any]
    fingerprint: str  # Of the fitted arrays, which the user may have replaced since.
    result: Result


class Origin(NamedTuple):
    seed: int
    identity: dict[str, Any]  # The data and the settings that a run must keep in order to go on.
    paused: Result | None = None  # The last fit's run, if this one goes on with it.
    is_warm: bool = False  # Whether it goes on with the last fit's run, or starts from its model.


class SavedRun(NamedTuple):
    """An existing checkpoint. Its states can be read only once the algorithm is known."""

    seed: int
    began_in_version_1: bool

    @classmethod
    def peek(cls, path: PathLike | None) -> "SavedRun | None":
        if path is None or not Path(path).is_file():
            return None
        with container.read(path, "checkpoint") as (header, _):
            return cls(
                header["seed"], header["version"] == 1 or version_1.MARK in header["identity"]
            )


def load_run(checkpoint: Checkpoint, algorithm: Algorithm[Any]) -> Result:
    with container.read(checkpoint.path, "checkpoint") as (header, arrays):
        checkpoint.check_identity(_ONCE_FIXED | header["identity"])
        if header["version"] < 3 and isinstance(algorithm, HybridSearch):  # It had one species.
            return algorithm.adopt(_restore(header, arrays, algorithm.algorithms["minibatch"]))
        return _restore(header, arrays, algorithm)


def _restore(header: dict[str, Any], arrays: dict[str, Array], algorithm: Algorithm[Any]) -> Result:
    if header["version"] == 1:
        header, arrays = version_1.upgrade_checkpoint(header, arrays, algorithm)
    return restore(header, arrays, algorithm)


def find_origin(
    estimator: Any, data: tuple[Array, ...], has_checkpoint: bool, saved: SavedRun | None
) -> Origin:
    identity = _identity(estimator, data) if has_checkpoint or estimator.warm_start else {}
    if saved:
        mark = {version_1.MARK: True} if saved.began_in_version_1 else {}
        return Origin(saved.seed, identity | mark)
    if not (estimator.warm_start and estimator.__sklearn_is_fitted__()):
        return Origin(_seed(estimator.random_state), identity)
    paused: Paused | None = getattr(estimator, "_paused", None)
    if paused and (paused.identity, paused.fingerprint) == (identity, fingerprint(estimator)):
        return Origin(paused.result.seed, identity, paused.result, is_warm=True)
    return Origin(_seed(estimator.random_state), identity, is_warm=True)


def fingerprint(estimator: Any) -> str:
    return str(joblib.hash(estimator._stored()[1]))


def _identity(estimator: Any, data: tuple[Array, ...]) -> dict[str, Any]:
    digest = hashlib.sha256()
    for values in (*data, getattr(estimator.init, "units", 0)):
        digest.update(repr(np.shape(values)).encode())
        digest.update(np.ascontiguousarray(values, np.float64).data)
    # In three-step learning the limits are the quantizer's, and so steer the search.
    free = _FREE_SETTINGS if estimator.method == "three_step" else _FREE_SETTINGS | _LIMITS
    params = model_file.stored_params(estimator)
    params |= {name: parts.identity(part) for name, part in parts.given_parts(estimator).items()}
    steering = {name: value for name, value in params.items() if name not in free}
    return {"estimator": type(estimator).__name__, "data": digest.hexdigest(), **steering}


def _seed(random_state: Any) -> int:
    if isinstance(random_state, Integral):
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(check_random_state(random_state).randint(2**31 - 1))
