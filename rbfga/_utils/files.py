"""Writing files without harming what is there."""

import contextlib
import os
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import IO

PathLike = str | os.PathLike[str]


def check_writable(path: PathLike) -> None:
    """Find out now, not after the work, whether `atomic_write` would fail."""
    target = Path(path).resolve()
    if target.is_dir():
        raise ValueError(f"cannot write {path}: it is a folder")
    if target.exists() and not os.access(target, os.W_OK):
        raise ValueError(f"cannot write {path}: it is read-only")
    if target.is_file() or not target.exists():
        try:
            tempfile.TemporaryFile(dir=target.parent).close()
        except OSError as error:
            raise ValueError(f"cannot write {path}: {error.strerror}") from error


@contextlib.contextmanager
def atomic_write(path: PathLike) -> Iterator[IO[bytes]]:
    """Write a file that appears whole or not at all, whenever the process dies."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():  # A device or a pipe must not be replaced.
        with target.open("wb") as stream:
            yield stream
        return
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
