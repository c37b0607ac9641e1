"""Digests of the data, the settings and the code, which tell whether a stored run still holds.

They see more than `evolution.identity` does. A checkpoint that is refused in error loses a run, so
that one overlooks whatever may be a log. Here a doubt only costs a run done again.
"""

import functools
import hashlib
import inspect
import sys
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import joblib
import numpy as np
import pandas as pd

from rbfga.io.dataset import Dataset

from .user_code import UserCode

VERSIONS = {name: metadata.version(name) for name in ("numpy", "numba", "scipy", "scikit-learn")}
_COVERED_ELSEWHERE = {"rbfga", "numpy", "numba", "scipy", "sklearn", *sys.stdlib_module_names}
_NO_PART_OF_A_RUN = {"cli", "plots"}
# Of a module or a class: where it is and what it says, not what it does.
_INCIDENTAL = {
    *("__builtins__", "__cached__", "__dict__", "__doc__", "__file__", "__firstlineno__"),
    *("__loader__", "__path__", "__slotnames__", "__spec__", "__warningregistry__", "__weakref__"),
}


def _digest(parts: Iterable[object]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(repr(part).encode())
    return digest.hexdigest()[:16]


def _library_sources() -> Iterator[str]:
    for folder in sorted(Path(__file__).parent.parent.iterdir()):
        if folder.is_dir() and folder.name not in _NO_PART_OF_A_RUN:
            for path in sorted(folder.rglob("*.py"), key=Path.as_posix):
                yield path.read_text(encoding="utf-8")


LIBRARY = _digest(_library_sources())
"""Of the source as it was imported, since the version stays the same between releases."""


def of_data(data: Dataset) -> str:
    tables = [table for table in (data.X.frame, data.y) if table is not None]
    rows = [pd.util.hash_pandas_object(table, index=False).to_numpy() for table in tables]
    return fingerprint([data.task, data.X.names, data.ignore, rows])


def fingerprint(value: Any) -> str:
    """Of a value, and of all the code that it leads to."""
    return _digest(_walk(value, {}))


def _walk(value: Any, seen: dict[int, tuple[int, Any]]) -> Iterator[object]:
    """`seen` numbers the objects met so far, and keeps them alive so that no id comes twice."""
    if isinstance(value, str | bytes | int | float | complex | np.generic | None):
        yield value
    elif isinstance(value, np.ndarray) and not value.dtype.hasobject:
        yield joblib.hash(value)
    elif type(value) in (set, frozenset):
        yield sorted(_digest(_walk(item, dict(seen))) for item in value)
    elif type(value) in (tuple, list):
        yield len(value)
        for item in value:
            yield from _walk(item, seen)
    elif id(value) in seen:
        yield "as before", seen[id(value)][0]
    else:
        seen[id(value)] = len(seen), value
        yield from _walk(_parts(value), seen)


def _parts(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, ModuleType):
        return _module_parts(value)
    if isinstance(value, FunctionType | type):
        return _definition_parts(value)
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, functools.cached_property):
        return [value.func]
    if inspect.ismethod(value):
        return [value.__func__, value.__self__]
    if hasattr(value, "__wrapped__") and _is_installed(inspect.getmodule(type(value))):
        return [value.__wrapped__]  # Such as a Numba kernel, whose own state changes.
    try:
        pickled = value.__reduce_ex__(4)
    except Exception:  # A lock, an open file or the like.
        return [type(value)]
    return [type(value), *(list(one) if isinstance(one, Iterator) else one for one in pickled)]


def _definition_parts(value: FunctionType | type) -> list[Any]:
    """An installed function or class goes by its name, and a user's by what it does."""
    module = sys.modules.get(value.__module__)
    parts = [value.__qualname__, module and _origin(module)]
    if isinstance(value, FunctionType):  # Even an installed decorator may hold the user's code.
        parts += [getattr(value, "__wrapped__", None)]
    if _is_installed(module) and "<locals>" not in value.__qualname__:
        return parts
    if isinstance(value, type):
        return [*parts, value.__bases__, _own_attributes(value)]
    names = [name for name in _names_in(value.__code__) if name in value.__globals__]
    used = [] if _is_installed(module) else [value.__globals__[name] for name in names]
    closure = [cell.cell_contents for cell in value.__closure__ or ()]
    return [*parts, value.__code__, value.__defaults__, value.__kwdefaults__, closure, used]


def _module_parts(module: ModuleType) -> list[Any]:
    return [_origin(module), None if _is_installed(module) else _own_attributes(module)]


def _own_attributes(owner: ModuleType | type) -> list[tuple[str, Any]]:
    return [(name, value) for name, value in vars(owner).items() if name not in _INCIDENTAL]


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def _is_installed(module: ModuleType | None) -> bool:
    if module is None:
        return False
    path = Path(getattr(module, "__file__", None) or "")
    package = module.__name__.partition(".")[0]
    if package in sys.stdlib_module_names:  # A user's module may have such a name.
        return not path.name or path.is_relative_to(Path(inspect.__file__).parent)
    return package == "rbfga" or bool({"site-packages", "dist-packages"} & set(path.parts))


def _origin(module: ModuleType) -> list[Any]:
    """A module's name and its files, which show what a function imports only when called."""
    name, file = module.__name__, getattr(module, "__file__", None)
    if _is_installed(module):
        return [name, _installed_files(name.partition(".")[0])]
    if name == "__main__" or not file:  # Most of a script is not the operator's.
        return [name]
    root = Path(file).parents[name.count(".") + hasattr(module, "__path__")]
    sources = UserCode.read([name], root).sources
    return [name, [sources[one].text for one in sorted(sources)]]


@functools.cache
def _installed_files(package: str) -> str:
    if package in _COVERED_ELSEWHERE:
        return ""
    found = map(metadata.distribution, metadata.packages_distributions().get(package, ()))
    return _digest((one.version, one.read_text("RECORD")) for one in found)
