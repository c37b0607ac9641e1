"""A run as a file. `docs/formats.md` describes the format."""

import dataclasses
import hashlib
import time
import warnings
from pathlib import Path
from typing import Any, get_type_hints

import numpy as np

from rbfga._utils import container
from rbfga._utils.files import PathLike, check_writable
from rbfga._utils.pickling import state_without_caches
from rbfga._utils.suffixes import check_suffix
from rbfga.kernels import Array

from .algorithm import Algorithm
from .population import Individual
from .result import Gain, Result

_LEAST_INTERVAL = 1.0  # Seconds between writes.
_WORK_PER_WRITE = 20  # So that writing takes at most a twentieth of a run.
_DEEPEST_ATTRIBUTE = 8  # Deeper than any built-in algorithm nests, and an end to cycles.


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

    def __init__(self, path: PathLike, identity: dict[str, Any]) -> None:
        check_suffix(path, "a checkpoint")
        check_writable(path)
        self.path, self.identity = Path(path), identity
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
            arrays |= _flatten(individual, f"hall_of_fame/{length}")
        for island, state in enumerate(kept.states):
            arrays |= _flatten(state, f"island/{island}")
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


def describe(algorithm: Algorithm[Any]) -> dict[str, Any]:
    """An identity for any algorithm: the classes, numbers and arrays among its attributes."""
    identity: dict[str, Any] = {}
    digest, seen = hashlib.sha256(), set()

    def visit(value: Any, name: str, depth: int) -> None:
        if isinstance(value, str | int | float | np.generic | None):
            identity[name] = str(value)
        elif id(value) in seen or depth > _DEEPEST_ATTRIBUTE:
            return
        elif hasattr(value, "__array__") and np.asarray(value).dtype.kind in "biuf":
            seen.add(id(value))
            digest.update(repr(np.shape(value)).encode())
            digest.update(np.ascontiguousarray(value).tobytes())
        elif isinstance(value, tuple | list | dict):
            for key, part in value.items() if isinstance(value, dict) else enumerate(value):
                visit(part, f"{name}[{key!r}]", depth + 1)
        elif hasattr(value, "__dict__"):
            identity[name] = getattr(value, "__qualname__", type(value).__qualname__)
            for attribute, part in state_without_caches(value).items():
                if not attribute.startswith("_"):
                    visit(part, f"{name}.{attribute}", depth + 1)

    visit(algorithm, "algorithm", 0)
    return {"data": digest.hexdigest(), **identity}


def _field_names(kind: Any) -> list[str]:
    """Of a dataclass or a named tuple. Anything else has none."""
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind)]
    return list(getattr(kind, "_fields", ()))


def _flatten(value: Any, name: str) -> dict[str, Array]:
    if not (fields := _field_names(type(value))):
        if (array := np.asarray(value)).dtype.hasobject:
            raise ValueError(f"a checkpoint holds only arrays and numbers, and {name} is {value!r}")
        return {name: array}
    parts = (_flatten(getattr(value, field), f"{name}/{field}") for field in fields)
    return {key: array for part in parts for key, array in part.items()}


def _unflatten(kind: Any, arrays: dict[str, Array], name: str) -> Any:
    if not (fields := _field_names(kind)):
        return arrays[name] if arrays[name].ndim else arrays[name].item()
    kinds = get_type_hints(kind)
    return kind(**{field: _unflatten(kinds[field], arrays, f"{name}/{field}") for field in fields})
