"""The code that a user's part leads to: its functions, their globals, and what they import."""

import contextlib
import dis
import inspect
import itertools
import sys
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

# Of a module or a class: where it is and what it says, not what it does.
_INCIDENTAL = {
    *("__builtins__", "__cached__", "__dict__", "__doc__", "__file__", "__firstlineno__"),
    *("__loader__", "__path__", "__slotnames__", "__spec__", "__warningregistry__", "__weakref__"),
}


def reached(value: Any) -> list[Any]:
    """A value, and all that it leads to."""
    seen, waiting = {}, [value]
    while waiting:
        if id(one := waiting.pop()) not in seen:
            seen[id(one)] = one
            waiting += [] if is_plain(one) else parts_of(one)
    return list(seen.values())


def modules_of(values: list[Any]) -> dict[str, ModuleType]:
    """Those among the values, and those that define a function or a class among them."""
    homes = [sys.modules.get(v.__module__) for v in values if isinstance(v, FunctionType | type)]
    return {one.__name__: one for one in (*homes, *values) if isinstance(one, ModuleType)}


def is_plain(value: Any) -> bool:
    if isinstance(value, np.ndarray):
        return not value.dtype.hasobject
    return isinstance(value, str | bytes | int | float | complex | np.generic | None)


def is_installed(module: ModuleType | None) -> bool:
    if module is None:
        return False
    path = Path(getattr(module, "__file__", None) or "")
    package = module.__name__.partition(".")[0]
    if package in sys.stdlib_module_names:  # A user's module may have such a name.
        return not path.name or path.is_relative_to(Path(inspect.__file__).parent)
    return package == "rbfga" or bool({"site-packages", "dist-packages"} & set(path.parts))


def parts_of(value: Any) -> list[Any]:
    """What a value that is not plain is made of. Installed code goes by its name."""
    if type(value) in (tuple, list, set, frozenset):
        return list(value)
    if isinstance(value, dict):
        return list(value.items())
    if isinstance(value, CodeType):
        return [value.co_code, value.co_names, value.co_consts]
    if isinstance(value, ModuleType):
        return [value.__name__, None if is_installed(value) else _own_attributes(value)]
    if isinstance(value, FunctionType | type):
        return _definition_parts(value)
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, cached_property):
        return [value.func]
    if inspect.ismethod(value):
        return [value.__func__, value.__self__]
    if hasattr(value, "__wrapped__") and is_installed(inspect.getmodule(type(value))):
        return [value.__wrapped__]  # Such as a Numba kernel, whose own state changes.
    try:
        pickled = value.__reduce_ex__(4)
    except Exception:  # A lock, an open file or the like.
        return [type(value)]
    return [type(value), *(list(one) if isinstance(one, Iterator) else one for one in pickled)]


def global_names(code: CodeType, *, only_fixed: bool = False) -> list[str]:
    """Those that it or its inner code reads. One that it also sets is a counter, and not fixed."""
    steps = list(dis.get_instructions(code))
    counters = {step.argval for step in steps if only_fixed and step.opname == "STORE_GLOBAL"}
    reads = ["LOAD_GLOBAL"] if only_fixed else ["LOAD_GLOBAL", "LOAD_NAME"]
    names = [step.argval for step in steps if step.opname in reads]
    inner = (global_names(one, only_fixed=only_fixed) for one in _inner(code))
    return [name for name in itertools.chain(names, *inner) if name not in counters]


def _definition_parts(value: FunctionType | type) -> list[Any]:
    is_library = is_installed(sys.modules.get(value.__module__))
    parts: list[Any] = [value.__qualname__, value.__module__]
    if isinstance(value, FunctionType):  # Even an installed decorator may hold the user's code.
        parts += [getattr(value, "__wrapped__", None)]
    if is_library and "<locals>" not in value.__qualname__:
        return parts
    if isinstance(value, type):
        return [*parts, value.__bases__, _own_attributes(value)]
    code, scope = value.__code__, value.__globals__
    if not is_library:
        parts += [[scope.get(name) for name in global_names(code)], [*_imports(code, scope)]]
    closure = [cell.cell_contents for cell in value.__closure__ or () if cell != CellType()]
    return [*parts, code, value.__defaults__, value.__kwdefaults__, closure]


def _imports(code: CodeType, scope: dict[str, Any]) -> Iterator[ModuleType]:
    """What the import statements in a function's body would give."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            with contextlib.suppress(Exception):  # The function may catch it, or never get there.
                yield __import__(step.argval, scope, None, names.argval, level.argval)
    for one in _inner(code):
        yield from _imports(one, scope)


def _inner(code: CodeType) -> list[CodeType]:
    return [one for one in code.co_consts if isinstance(one, CodeType)]


def _own_attributes(owner: ModuleType | type) -> list[tuple[str, Any]]:
    return [(name, value) for name, value in vars(owner).items() if name not in _INCIDENTAL]
