"""Telling whether an algorithm is the one that made a checkpoint."""

import hashlib
import sys
from collections.abc import Iterator
from functools import cached_property, partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from rbfga._utils.pickling import state_without_caches

from .definitions import global_names, parts_of

DIGEST = "SHA-256 "
_DEEPEST = 10  # Deeper than any built-in algorithm nests.
_MOST_ITEMS = 16  # A longer list is data, and gets one digest.
# What Python keeps in a class, and changes when that is moved, pickled or inspected.
_BOOKKEEPING = {"__module__", "__doc__", "__firstlineno__", "__slotnames__", "__annotations__"}


def describe(value: Any, name: str = "algorithm") -> dict[str, str]:
    """The classes, functions, numbers and arrays among an object's attributes, by their paths."""
    return dict(_entries(value, name, ()))


def _entries(value: Any, name: str, parents: tuple[int, ...]) -> Iterator[tuple[str, str]]:
    if isinstance(value, str | bytes | int | float | np.generic | np.dtype | None):
        yield name, str(value)
    elif isinstance(value, type | ModuleType):
        yield name, value.__name__
        yield from _code_entries(value, name)
    elif hasattr(value, "__array__"):
        array = np.asarray(value)
        yield name, digest(array.shape, array.tolist() if array.dtype.hasobject else array)
    elif id(value) not in parents and len(parents) < _DEEPEST:
        parts = _parts(value)
        nested = [
            entry
            for key, part in parts.items()
            for entry in _entries(part, f"{name}.{key}", (*parents, id(value)))
        ]
        is_long = isinstance(value, tuple | list | dict | set) and len(parts) > _MOST_ITEMS
        yield name, digest(nested) if is_long else getattr(value, "__name__", type(value).__name__)
        yield from () if is_long else nested
        yield from _code_entries(value if isinstance(value, FunctionType) else type(value), name)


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
        steps = digest(code.co_code, code.co_names)
        return {"code": steps, "values": (code.co_consts, value.__defaults__, closure)}
    if hasattr(value, "__wrapped__"):  # A compiled or caching function, whose state changes.
        return {"function": value.__wrapped__}
    slots = {name: getattr(value, name, None) for name in getattr(type(value), "__slots__", ())}
    return slots | (state_without_caches(value) if hasattr(value, "__dict__") else {})


def _code_entries(value: Any, name: str) -> Iterator[tuple[str, str]]:
    """A digest of a user's function or class, and of what it uses from its own package."""
    package = _package(value)
    if package != "rbfga" and package not in sys.stdlib_module_names:
        yield f"{name}.definition", digest(*_definition(value, package, []))


def code_digest(code: CodeType) -> str:
    return digest(*_definition(code, "", []))


def _definition(value: Any, package: str, seen: list[Any]) -> Iterator[Any]:
    """Bytecode and constants. Global lists and other objects may be logs, and so do not count."""
    if isinstance(value, str | bytes | int | float | np.generic | None):
        yield value
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield from (value.shape, value)
    elif not any(value is other for other in seen):
        if callable(value):
            seen.append(value)
        for part in _used_by(value, package):
            yield from _definition(part, package, seen)


def _used_by(value: Any, package: str) -> list[Any]:
    if isinstance(value, tuple | frozenset):
        return list(value) if isinstance(value, tuple) else sorted(value, key=repr)
    if isinstance(value, CodeType | property | cached_property):
        return parts_of(value)
    if not callable(value) and not isinstance(value, classmethod):
        return []
    wrapped = [value.__wrapped__] if hasattr(value, "__wrapped__") else []
    if isinstance(value, type) and _package(value) == package:
        members = [one for one in vars(value).items() if one[0] not in _BOOKKEEPING]
        return [*sorted(members, key=lambda member: member[0]), value.__bases__]
    if isinstance(value, FunctionType) and _package(value) == package:
        named = map(value.__globals__.get, global_names(value.__code__, only_fixed=True))
        defaults = value.__defaults__, *(value.__kwdefaults__ or {}).items()
        return [value.__code__, *defaults, *named, *wrapped]
    return wrapped


def _package(value: Any) -> str:
    return str(getattr(value, "__module__", "builtins")).partition(".")[0]


def digest(*parts: Any) -> str:
    hashed = hashlib.sha256()
    for part in parts:
        hashed.update(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode())
    return DIGEST + hashed.hexdigest()
