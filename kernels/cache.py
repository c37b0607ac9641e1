"""Keeping compiled kernels on disk, in place of Numba's own cache.

Numba's cache writes into the installed package, where an uninstall leaves it behind. It also
overlooks changed callees, and fails on a damaged file or a full disk. Here a file is named after
everything that its code depends on and starts with a checksum, so anything amiss is a cache miss.
"""

import contextlib
import functools
import hashlib
import os
import pickle
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult

_MAX_BYTES = 2**28  # About fifty times what the kernels of every method take.
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class KernelCache(NullCache):  # type: ignore[misc]
    """A file for each signature of one kernel. Numba's dispatcher calls the two methods."""

    def __init__(self, name: str, function: Callable[..., Any]) -> None:
        self._name = name
        self._source = _source_digest(Path(function.__code__.co_filename))

    def load_overload(self, signature: Any, context: Any) -> Any:
        context.refresh()
        try:
            path = self._path(signature, context.codegen())
            stored = path.read_bytes()
        except OSError:
            return None
        checksum, payload = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
        if checksum != _checksum(path, payload):
            return None
        with contextlib.suppress(OSError):
            os.utime(path)  # Marks it as recently used.
        return CompileResult._rebuild(context, *pickle.loads(payload))

    def save_overload(self, signature: Any, compiled: Any) -> None:
        if compiled.library.has_dynamic_globals:  # It holds addresses from this process.
            return
        payload = serialize.dumps(compiled._reduce())
        with contextlib.suppress(OSError):  # Then the next process compiles it again.
            path = self._path(signature, compiled.codegen)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(_checksum(path, payload) + payload)
            _evict_oldest(path.parent)

    def _path(self, signature: Any, codegen: Any) -> Path:
        versions = sys.version, np.__version__, numba.__version__, llvmlite.__version__
        options = numba.config.BOUNDSCHECK, numba.config.OPT, numba.config.DEBUGINFO_DEFAULT
        cpu = codegen.magic_tuple()
        key = repr((self._source, str(signature), versions, options, cpu))
        return _folder() / f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:24]}.kernel"


def _folder() -> Path:
    if numba.config.CACHE_DIR:
        return Path(numba.config.CACHE_DIR, "rbfga")
    return platformdirs.user_cache_path("rbfga", appauthor=False)


def _checksum(path: Path, payload: bytes) -> bytes:
    """It covers the name too, so one kernel's file cannot pass for another's."""
    return hashlib.sha256(path.name.encode() + payload).digest()


def _evict_oldest(folder: Path) -> None:
    """Delete the least recently used files, until the rest fit in `_MAX_BYTES`."""
    files = {path: path.stat() for path in folder.glob("*.kernel")}
    n_bytes = 0
    for path in sorted(files, key=lambda path: files[path].st_mtime, reverse=True):
        n_bytes += files[path].st_size
        if n_bytes > _MAX_BYTES:
            path.unlink(missing_ok=True)


@functools.cache
def _source_digest(module: Path) -> str:
    """Of a module, and of the modules beside it that it imports from."""
    source = module.read_text(encoding="utf-8")
    siblings = re.findall(r"^from \.(\w+) import", source, re.MULTILINE)
    source += "".join(_source_digest(module.with_stem(name)) for name in siblings)
    return hashlib.sha256(source.encode()).hexdigest()
