"""Users' operators, algorithms and estimators, which a spec names by their import paths."""

import copy
import inspect
import pkgutil
import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from sklearn.base import clone

from rbfga.evolution.parts import OPERATORS
from rbfga.io.dataset import TASKS, Dataset

_IMPORTABLE = *OPERATORS, "error", "method", "estimator"
_PATH = re.compile(r"\w+(\.\w+)*[.:]\w+(\.\w+)*")


def modules_of(tables: Iterable[dict[str, Any]]) -> Iterator[str]:
    """The modules that some settings name. In `a.b.c`, any but the first may be an attribute."""
    for table in tables:
        for key, value in table.items():
            if path := _path(key, value):
                yield path.partition(":")[0]
            if isinstance(value, dict):
                yield from modules_of([value])


def imported(params: dict[str, Any]) -> dict[str, Any]:
    """A setting with objects in place of import paths. No run shares another's objects."""
    return {key: _part(key, value) for key, value in params.items()}


def make_estimator(parts: dict[str, Any], data: Dataset) -> Any:
    """The unfitted estimator of a setting that was `imported`."""
    params = {key: value for key, value in parts.items() if key != "estimator"}
    given = parts.get("estimator")
    if given is None:
        return data.estimator().set_params(**params)
    if isinstance(given, str):
        raise ValueError(
            f"estimator must be an import path such as 'sklearn.svm:SVR', not {given!r}"
        )
    if inspect.isclass(given) or (callable(given) and not hasattr(given, "fit")):
        try:
            given = given()
        except TypeError as error:
            raise ValueError(f"cannot make an estimator of {label_of(given)}: {error}") from error
    if not (hasattr(given, "fit") and hasattr(given, "get_params")):
        raise ValueError(f"{label_of(given)} is no scikit-learn estimator")
    if is_ours(given):
        params = {"ignore": given.ignore or data.ignore or None, **params}
    return clone(given).set_params(**params)


def is_ours(estimator: Any) -> bool:
    return isinstance(estimator, tuple(TASKS.values()))


def label_of(value: Any) -> str:
    """A value in a few words, which tell it from the other values of a grid."""
    if isinstance(value, dict) and "import" in value:
        arguments = [f"{key}={one}" for key, one in value.items() if key != "import"]
        return f"{value['import']}({', '.join(arguments)})"
    if isinstance(value, partial):
        return label_of({"import": label_of(value.func), **value.keywords})
    if hasattr(value, "__name__"):
        return str(value.__name__)
    return " ".join(re.sub(r"^<.*?(\w+) object at 0x.*>$", r"\1", str(value)).split())


def _path(key: str, value: Any) -> str | None:
    if isinstance(value, dict) and "import" in value:
        if not (isinstance(path := value["import"], str) and _PATH.fullmatch(path)):
            raise ValueError(f"{key} must import a path such as 'module:name', not {path!r}")
        return path
    is_path = key in _IMPORTABLE and isinstance(value, str) and _PATH.fullmatch(value)
    return value if is_path else None


def _part(key: str, value: Any) -> Any:
    if (path := _path(key, value)) is None:
        return copy.deepcopy(value)
    try:
        found = copy.deepcopy(pkgutil.resolve_name(path))
        table = value if isinstance(value, dict) else {}
        arguments = imported({name: one for name, one in table.items() if name != "import"})
        if inspect.isclass(found) and key != "method":  # The estimator calls a method's class.
            return found(**arguments)
        if not arguments:
            return found
        inspect.signature(found).bind_partial(**arguments)
        return partial(found, **arguments)
    except Exception as error:  # A user's module may raise anything.
        raise ValueError(
            f"cannot import {path!r} for {key}: {type(error).__name__}: {error}"
        ) from error
