"""Telling whether an algorithm is the one that made a checkpoint."""

import hashlib
from collections.abc import Iterator
from functools import partial
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from rbfga._utils.pickling import state_without_caches

DIGEST = "SHA-256 "
_DEEPEST = 10  # Deeper than any built-in algorithm nests.
_MOST_ITEMS = 16  # A longer list is data, and gets one digest.


def describe(value: Any, name: str = "algorithm") -> dict[str, str]:
    """The classes, functions, numbers and arrays among an object's attributes, by their paths."""
    return dict(_entries(value, name, ()))


def _entries(value: Any, name: str, parents: tuple[int, ...]) -> Iterator[tuple[str, str]]:
    if isinstance(value, str | bytes | int | float | np.generic | np.dtype | None):
        yield name, str(value)
    elif isinstance(value, type | ModuleType):
        yield name, value.__name__
    elif hasattr(value, "__array__"):
        array = np.asarray(value)
        yield name, _digest(array.shape, array.tolist() if array.dtype.hasobject else array)
    elif id(value) not in parents and len(parents) < _DEEPEST:
        parts = _parts(value)
        nested = [
            entry
            for key, part in parts.items()
            for entry in _entries(part, f"{name}.{key}", (*parents, id(value)))
        ]
        is_long = isinstance(value, tuple | list | dict | set) and len(parts) > _MOST_ITEMS
        yield name, _digest(nested) if is_long else getattr(value, "__name__", type(value).__name__)
        yield from () if is_long else nested


def _parts(value: Any) -> dict[Any, Any]:
    if isinstance(value, dict):
        return value
    if isinstance(value, tuple | list | set | frozenset):
        items = value if isinstance(value, tuple | list) else sorted(value, key=str)
        return {"length": len(items), **dict(enumerate(items))}
    if isinstance(value, partial):
        return {"function": value.func, "arguments": value.args, **value.keywords}
    if isinstance(value, MethodType):
        return {"function": value.__func__, "self": value.__self__}
    if isinstance(value, FunctionType):
        code, closure = value.__code__, [cell.cell_contents for cell in value.__closure__ or ()]
        steps = _digest(code.co_code, code.co_names)
        return {"code": steps, "values": (code.co_consts, value.__defaults__, closure)}
    return state_without_caches(value) if hasattr(value, "__dict__") else {}


def _digest(*parts: Any) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
    return DIGEST + digest.hexdigest()
