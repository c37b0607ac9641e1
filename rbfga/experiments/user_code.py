"""The modules beside a spec, read once and then imported from memory.

So every run has the code that its fingerprint was taken of, also in a process that imported an
older version, and on a Dask worker that cannot see the files.
"""

import ast
import contextlib
import functools
import sys
import uuid
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from importlib.machinery import ModuleSpec
from importlib.util import resolve_name, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import NamedTuple, Self

_NEVER_THE_USERS = {"rbfga", "__main__"}


class Source(NamedTuple):
    path: str
    text: bytes


@dataclass(frozen=True)
class UserCode:
    """Some modules' source. It is also the finder and the loader that import them."""

    sources: dict[str, Source] = field(compare=False)
    identity: uuid.UUID = field(default_factory=uuid.uuid4)

    @classmethod
    def read(cls, modules: Iterable[str], folder: Path) -> Self:
        """Those of the modules that are in the folder, and all there that they import."""
        sources: dict[str, Source] = {}
        waiting = list(modules)
        while waiting:
            name = waiting.pop()
            parent = name.rpartition(".")[0]
            if not name or name in sources or name.partition(".")[0] in _NEVER_THE_USERS:
                continue
            waiting.append(parent)
            stem = folder.resolve().joinpath(*name.split("."))
            if (path := stem / "__init__.py").is_file():
                sources[name] = Source(str(path), path.read_bytes())
                waiting += _imported_by(sources[name], name)
            elif (path := stem.with_suffix(".py")).is_file():
                sources[name] = Source(str(path), path.read_bytes())
                waiting += _imported_by(sources[name], parent)
        for name in list(sources):  # A package needs no __init__.py.
            while name := name.rpartition(".")[0]:
                path = folder.resolve().joinpath(*name.split("."), "__init__.py")
                sources.setdefault(name, Source(str(path), b""))
        return cls(sources)

    @contextlib.contextmanager
    def importable(self) -> Iterator[None]:
        """Within the block, these modules hide any others of their names."""
        hidden = self._take_modules()
        sys.modules.update(_imported(self))
        sys.meta_path.insert(0, self)
        try:
            yield
        finally:
            sys.meta_path.remove(self)
            _imported(self).update(self._take_modules())
            sys.modules.update(hidden)

    def _take_modules(self) -> dict[str, ModuleType]:
        names = [name for name in list(sys.modules) if name.partition(".")[0] in self.sources]
        return {name: sys.modules.pop(name) for name in names}

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        if name not in self.sources:
            return None
        file = Path(self.sources[name].path)
        folders = [str(file.parent)] if file.name == "__init__.py" else None
        return spec_from_file_location(name, file, loader=self, submodule_search_locations=folders)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        """Python's usual module will do."""

    def exec_module(self, module: ModuleType) -> None:
        path, text = self.sources[module.__name__]
        exec(compile(text, path, "exec"), vars(module))


@functools.lru_cache(maxsize=1)
def _imported(code: UserCode) -> dict[str, ModuleType]:
    """Kept from run to run of one experiment, so that a user's kernels compile once a process."""
    return {}


def _imported_by(source: Source, package: str) -> list[str]:
    """Every name in an import statement that may be a module's."""
    try:
        tree = ast.parse(source.text, source.path)
    except SyntaxError:  # Importing it will say where.
        return []
    names = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            with contextlib.suppress(ImportError):
                module = resolve_name("." * node.level + (node.module or ""), package)
                names += [module, *(f"{module}.{alias.name}" for alias in node.names)]
    return [name for name in names if not name.endswith("*")]
