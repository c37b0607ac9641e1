"""A run as a file. `docs/formats.md` describes the format."""

import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from rbfga._utils import container
from rbfga._utils.files import PathLike, check_writable
from rbfga._utils.records import flatten, unflatten
from rbfga._utils.suffixes import check_suffix
from rbfga.kernels import Array

from .algorithm import Algorithm
from .identity import DIGEST
from .population import Evaluated, Individual
from .result import Gain, Result

_LEAST_INTERVAL = 1.0  # Seconds between writes.
_WORK_PER_WRITE = 20  # So that writing takes at most a twentieth of a run.


class CheckpointError(OSError):
    """A run ended, but its checkpoint could not be written.

    Attributes
    ----------
    result : Result
        The run, which is whole.
    """

    result: Result


class Checkpoint:
    """Keeps a run in a file. `identity` describes its data and settings, which must not change."""

    def __init__(self, path: PathLike, identity: dict[str, Any], state_type: type[Any]) -> None:
        check_suffix(path, "a checkpoint")
        check_writable(path)
        self.path, self.identity = Path(path), identity
        self._state_type = state_type
        self._due, self._has_warned = 0.0, False

    def load(self, algorithm: Algorithm[Any]) -> Result | None:
        if not self.path.exists():
            return None
        with container.read(self.path, "checkpoint") as (header, arrays):
            self.check_identity(header["identity"])
            return restore(header, arrays, algorithm)

    def check_identity(self, stored: dict[str, Any]) -> None:
        if "estimator" in stored.keys() ^ self.identity.keys():
            maker = "an estimator" if "estimator" in stored else "`run`"
            raise ValueError(f"it was made by {maker}, and must be resumed in the same way")
        for name, value in stored.items():
            if value != self.identity.get(name, value):
                change = f"{name}={value!r}, not {self.identity[name]!r}"
                if str(value).startswith(DIGEST):
                    change = f"different data or code in {name}"
                raise ValueError(
                    f"it was made with {'different data' if name == 'data' else change}"
                )

    def save_if_due(self, result: Result) -> None:
        if (began := time.monotonic()) >= self._due:
            self.save_or_warn(result)
            ended = time.monotonic()
            self._due = ended + max(_LEAST_INTERVAL, _WORK_PER_WRITE * (ended - began))

    def save_or_warn(self, result: Result) -> None:
        """A failed write must not cost the run that it was to protect."""
        try:
            self.save(result)
        except CheckpointError as error:
            if not self._has_warned:
                warnings.warn(f"{error.filename}: {error.strerror}", stacklevel=1)
            self._has_warned = True

    def save(self, result: Result) -> None:
        kept = result._before_deadline or result
        header = {
            "identity": self.identity,
            "seed": kept.seed,
            "last_gain": kept._last_gain,
            "n_islands": len(kept.states),
            "lengths": list(kept.hall_of_fame),
        }
        arrays = {"history": np.array(kept._records)}
        for length, individual in kept.hall_of_fame.items():
            arrays |= flatten(Individual, individual, f"hall_of_fame/{length}")
        for island, state in enumerate(kept.states):
            kind = _kind(self._state_type, isinstance(state, Evaluated))
            arrays |= flatten(kind, state, f"island/{island}")
        try:
            container.write(self.path, "checkpoint", header, arrays)
        except OSError as cause:
            reason = f"the checkpoint could not be written: {cause.strerror or cause}"
            error = CheckpointError(cause.errno, reason, str(self.path))
            error.result = result
            raise error from cause


def restore(header: dict[str, Any], arrays: dict[str, Array], algorithm: Algorithm[Any]) -> Result:
    """The run that a checkpoint's header and arrays hold."""
    result = Result(header["seed"], _last_gain=Gain(*header["last_gain"]))
    result._records.frombytes(arrays["history"].astype(np.float64).tobytes())
    for length in header["lengths"]:
        result.hall_of_fame[length] = unflatten(Individual, arrays, f"hall_of_fame/{length}")
    for island in range(header["n_islands"]):
        kind = _kind(algorithm.state_type, f"island/{island}/scores" in arrays)
        result.states.append(unflatten(kind, arrays, f"island/{island}"))
        algorithm.check(result.states[-1])
    return result


def _kind(state_type: type[Any], is_evaluated: bool) -> type[Any]:
    """An algorithm that names no type may have either of two."""
    return Evaluated if state_type is Individual and is_evaluated else state_type
