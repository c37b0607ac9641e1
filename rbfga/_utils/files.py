"""Writing files without harming what is there."""

import contextlib
import errno
import os
import shutil
import sys
import tempfile
import uuid
from collections.abc import Iterator
from pathlib import Path
from typing import IO

PathLike = str | os.PathLike[str]

_MAX_LINKS = 40  # As many as Linux follows.
_SPOOL_BYTES = 2**26  # Output for a stream waits in memory up to this size, and then on disk.


def check_writable(path: PathLike) -> None:
    """Find out now, not after the work, whether `atomic_write` would fail."""
    target = Path(path)
    try:
        if (descriptor := _descriptor(target)) is not None:
            os.write(descriptor, b"")
        elif target.is_dir():
            raise ValueError(f"cannot write {path}: it is a folder")
        elif target.exists() and not os.access(target, os.W_OK):
            raise ValueError(f"cannot write {path}: it is read-only")
        elif not _is_stream(target):
            # Not `tempfile`, which on Windows meets a denial by trying two billion other names.
            temporary = _temporary_beside(target.resolve())
            temporary.touch(exist_ok=False)
            temporary.unlink()
    except OSError as error:
        raise ValueError(f"cannot write {path}: {error.strerror}") from error


@contextlib.contextmanager
def atomic_write(path: PathLike) -> Iterator[IO[bytes]]:
    """Write a file that appears whole or not at all, whenever the process dies.

    A device, a pipe or an open descriptor is written through instead, when the block ends. Any
    OSError, the block's own included, names `path`.
    """
    target = Path(path)
    try:
        with _write_through(target) if _is_stream(target) else _replace(target.resolve()) as file:
            yield file
    except OSError as error:
        if error.errno is None:
            raise OSError(f"cannot write {path}: {error}") from error
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error


@contextlib.contextmanager
def _replace(target: Path) -> Iterator[IO[bytes]]:
    temporary = _temporary_beside(target)
    try:
        with temporary.open("xb") as file:
            if target.exists():
                temporary.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        with contextlib.suppress(OSError):  # It is gone already, or a worse error is on its way.
            temporary.unlink()


@contextlib.contextmanager
def _write_through(target: Path) -> Iterator[IO[bytes]]:
    # Writers of zips and images seek back, which fails on a pipe and garbles a file in append mode.
    with tempfile.SpooledTemporaryFile(_SPOOL_BYTES) as spool:
        yield spool
        spool.seek(0)
        with _open_stream(target) as stream:
            shutil.copyfileobj(spool, stream)


def _open_stream(target: Path) -> IO[bytes]:
    descriptor = _descriptor(target)
    if descriptor is None:
        return target.open("wb")
    if sys.stdout is not None:
        sys.stdout.flush()  # What was printed before comes before.
    return os.fdopen(os.dup(descriptor), "wb")  # Opening it by name would empty a file behind it.


def _is_stream(path: Path) -> bool:
    return _descriptor(path) is not None or (path.exists() and not path.is_file())


def _descriptor(path: Path) -> int | None:
    """The file descriptor of this process that a path such as /dev/stdout stands for, if any."""
    for _ in range(_MAX_LINKS):
        if path.name.isdecimal() and path.parent.resolve() == Path("/dev/fd").resolve():
            return int(path.name)
        if not path.is_symlink():
            return None
        path = path.parent / path.readlink()
    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))


def _temporary_beside(target: Path) -> Path:
    """A new name that stays short, since the target's may be as long as names can be."""
    return target.with_name(f".{target.name[:32]}.{uuid.uuid4().hex[:8]}.tmp")
