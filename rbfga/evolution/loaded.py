"""Telling whether two processes have loaded the same version of a user's modules.

Pickle sends a module's function by its name, and Python imports a module only once. So a process
that outlives an edit goes on with the old code.
"""

from importlib.machinery import SourceFileLoader
from types import FunctionType, ModuleType
from typing import Any

from .definitions import is_installed, modules_of, reached
from .identity import code_digest, digest

Loaded = dict[tuple[str, str], set[str]]
"""Digests, by module and function. A module's source has the function name ""."""


def loaded_code(value: Any) -> Loaded:
    """Of the modules that a value leads to, which must still be what their files say."""
    values = reached(value)
    for name, module in _own_modules(values).items():
        if _first_source(module) != _source(module):
            raise ImportError(
                f"the module {name} has changed since this process imported it: reload it or "
                "restart Python, and restart any Dask workers"
            )
    return _digests(values)


def check_loaded(value: Any, expected: Loaded) -> None:
    """Refuse a value whose code here is not that of the process that sent it."""
    for key, digests in _digests(reached(value) if expected else []).items():
        if digests != expected.get(key, digests):
            raise ImportError(
                f"a worker has loaded another version of the module {key[0]} than the client: "
                "give both the same file, and restart the workers. If it was edited after the "
                "client imported it, reload it there too"
            )


def _digests(values: list[Any]) -> Loaded:
    modules = _own_modules(values)
    found = {(name, ""): {_first_source(module)} for name, module in modules.items()}
    for one in values:  # These show an edit that came before the first look at the source.
        if isinstance(one, FunctionType) and one.__module__ in modules:
            key = one.__module__, one.__qualname__
            found.setdefault(key, set()).add(code_digest(one.__code__))
    return found


def _own_modules(values: list[Any]) -> dict[str, ModuleType]:
    """Not a script, whose code is sent whole, nor the modules that an experiment sends."""
    return {
        name: module
        for name, module in modules_of(values).items()
        if name not in ("__main__", "__mp_main__")
        and isinstance(getattr(module.__spec__, "loader", None), SourceFileLoader)
        and not is_installed(module)
    }


def _first_source(module: ModuleType) -> str:
    """Python keeps no source, so it is noted on the module's spec, which a reload replaces."""
    return str(vars(module.__spec__).setdefault("_rbfga_source", _source(module)))


def _source(module: Any) -> str:
    try:
        return digest(module.__spec__.loader.get_source(module.__name__))
    except ImportError:  # The file is gone.
        return ""
