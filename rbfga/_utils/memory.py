"""Refusing work that would not fit in memory."""

from pathlib import Path

import psutil

_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def check_memory(what: str, n_bytes: int) -> None:
    """Refuse now what would be killed later."""
    if n_bytes < 2**26:
        return
    free = psutil.virtual_memory().available
    if _CONTAINER_LIMIT.exists() and (limit := _CONTAINER_LIMIT.read_text().strip()).isdigit():
        free = min(free, int(limit))
    if n_bytes > free:
        raise TooLargeError(
            f"{what} needs {n_bytes / 1e9:,.1f} GB of memory, but {free / 1e9:,.1f} GB is available"
        )


class TooLargeError(ValueError, MemoryError):
    """The settings ask for more memory than there is."""
