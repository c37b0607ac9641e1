"""Digests of the data, the settings and the code, which tell whether a stored run still holds.

They see more than `evolution.identity` does. A checkpoint that is refused in error loses a run, so
that one overlooks whatever may be a log. Here a doubt only costs a run done again.
"""

import functools
import hashlib
import sys
from collections.abc import Iterable, Iterator
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Any

import joblib
import numpy as np
import pandas as pd

from rbfga.evolution.definitions import is_installed, is_plain, modules_of, parts_of, reached
from rbfga.io.dataset import Dataset

from .user_code import UserCode

VERSIONS = {name: metadata.version(name) for name in ("numpy", "numba", "scipy", "scikit-learn")}
_COVERED_ELSEWHERE = {"rbfga", "numpy", "numba", "scipy", "sklearn", *sys.stdlib_module_names}
_NO_PART_OF_A_RUN = {"cli", "plots"}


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
    modules = modules_of(reached(value))
    return _digest([*_walk(value, {}), *(_origin(modules[name]) for name in sorted(modules))])


def _walk(value: Any, seen: dict[int, tuple[int, Any]]) -> Iterator[object]:
    """`seen` numbers the objects met so far, and keeps them alive so that no id comes twice."""
    if is_plain(value):
        yield joblib.hash(value) if isinstance(value, np.ndarray) else value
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
        yield from _walk(parts_of(value), seen)


def _origin(module: ModuleType) -> list[Any]:
    """A module's name and its files."""
    name, file = module.__name__, getattr(module, "__file__", None)
    if is_installed(module):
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
