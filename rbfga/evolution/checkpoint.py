"""A run as a file. `docs/formats.md` describes the format."""

import dataclasses
import time
import warnings
from pathlib import Path
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from rbfga._utils import container
from rbfga._utils.files import PathLike, check_writable
from rbfga._utils.suffixes import check_suffix
from rbfga.kernels import Array

from .algorithm import Algorithm
from .identity import DIGEST
from .population import Individual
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
                    change = f"different data in {name}"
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
            arrays |= _flatten(Individual, individual, f"hall_of_fame/{length}")
        for island, state in enumerate(kept.states):
            arrays |= _flatten(self._state_type, state, f"island/{island}")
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
        result.hall_of_fame[length] = _unflatten(Individual, arrays, f"hall_of_fame/{length}")
    for island in range(header["n_islands"]):
        result.states.append(_unflatten(algorithm.state_type, arrays, f"island/{island}"))
        algorithm.check(result.states[-1])
    return result


def _field_names(kind: Any) -> list[str]:
    """Of a dataclass or a named tuple. Anything else has none."""
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind)]
    return list(getattr(kind, "_fields", ()))


def _flatten(kind: Any, value: Any, name: str) -> dict[str, Array]:
    """Refuses what `_unflatten` would not give back as it was."""
    if get_origin(kind) is list:
        items = (_flatten(get_args(kind)[0], item, f"{name}/{k}") for k, item in enumerate(value))
        arrays = {key: array for item in items for key, array in item.items()}
        return arrays | {f"{name}/length": np.asarray(len(value))}
    if fields := _field_names(kind):
        if type(value) is not kind:
            raise ValueError(
                f"a checkpoint expects {name} to be a {kind.__name__}, not a "
                f"{type(value).__name__}: check the algorithm's state_type and its annotations"
            )
        kinds = get_type_hints(kind)
        parts = (_flatten(kinds[one], getattr(value, one), f"{name}/{one}") for one in fields)
        return {key: array for part in parts for key, array in part.items()}
    is_plain = isinstance(value, np.ndarray | np.generic | int | float | str)
    if not is_plain or np.asarray(value).dtype.hasobject:
        raise ValueError(
            f"a checkpoint cannot hold {name}, a {type(value).__name__}: a state's fields must be "
            "arrays, numbers, or dataclasses and lists that are annotated as exactly what they are"
        )
    return {name: np.asarray(value)}


def _unflatten(kind: Any, arrays: dict[str, Array], name: str) -> Any:
    if get_origin(kind) is list:
        numbers = range(int(arrays[f"{name}/length"]))
        return [_unflatten(get_args(kind)[0], arrays, f"{name}/{k}") for k in numbers]
    if not (fields := _field_names(kind)):
        return arrays[name] if arrays[name].ndim else arrays[name].item()
    kinds = get_type_hints(kind)
    return kind(**{field: _unflatten(kinds[field], arrays, f"{name}/{field}") for field in fields})
