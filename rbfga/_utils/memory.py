"""Refusing work that would not fit in memory."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

_NEGLIGIBLE_BYTES = 2**26  # Less than the libraries take to load, so not worth a look.
_OWN_CGROUPS = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")


class TooLargeError(ValueError, MemoryError):
    """The settings ask for more memory than there is."""


class _CgroupNames(NamedTuple):
    """What one version of Linux's control groups calls things."""

    folder: str
    limit: str
    usage: str
    page_cache: tuple[str, str]  # Entries of memory.stat. Usage includes them, but they give way.


_V1 = _CgroupNames(
    folder="memory",
    limit="memory.limit_in_bytes",
    usage="memory.usage_in_bytes",
    page_cache=("total_active_file", "total_inactive_file"),
)
_V2 = _CgroupNames(
    folder="",
    limit="memory.max",
    usage="memory.current",
    page_cache=("active_file", "inactive_file"),
)


def check_memory(what: str, n_bytes: int) -> None:
    """Refuse now what would be killed later."""
    if n_bytes < _NEGLIGIBLE_BYTES:
        return
    if n_bytes > (free := free_memory()):
        raise TooLargeError(
            f"{what} needs {n_bytes / 1e9:,.1f} GB of memory, but {free / 1e9:,.1f} GB is available"
        )


def free_memory() -> int:
    """The bytes that this process can still take."""
    return int(min([psutil.virtual_memory().available, *_free_in_cgroups(), *_free_in_rlimits()]))


def _free_in_rlimits() -> Iterator[int]:
    """The bytes left under the limits that `ulimit -v` and `ulimit -d` set on Linux."""
    if psutil.LINUX:
        process = psutil.Process()
        used = process.memory_info()
        for kind, n_bytes in (psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield max(0, limit - n_bytes)


def _free_in_cgroups() -> Iterator[int]:
    """The bytes left under each limit of this process's control groups, and of their ancestors."""
    if not _OWN_CGROUPS.exists():
        return
    for line in _OWN_CGROUPS.read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers and "memory" not in controllers.split(","):
            continue
        names = _V1 if controllers else _V2
        group = Path(path.lstrip("/"))
        for level in (group, *group.parents):
            with contextlib.suppress(OSError):  # A container sees only some of the levels.
                if (free := _free_in(_CGROUP_ROOT / names.folder / level, names)) is not None:
                    yield free


def _free_in(group: Path, names: _CgroupNames) -> int | None:
    limit = (group / names.limit).read_text().strip()
    if limit == "max":
        return None
    used = int((group / names.usage).read_text())
    with contextlib.suppress(FileNotFoundError):  # Some sandboxes keep no statistics.
        for line in (group / "memory.stat").read_text().splitlines():
            name, n_bytes = line.split()
            if name in names.page_cache:
                used -= int(n_bytes)
    return max(0, int(limit) - used)
