"""What of an object travels to another process."""

from functools import cached_property
from typing import Any


def state_without_caches(self: object) -> dict[str, Any]:
    """A `__getstate__`. Cached layouts suit one CPU or GPU only, so a copy makes its own."""
    return {
        name: value
        for name, value in vars(self).items()
        if not isinstance(getattr(type(self), name, None), cached_property)
    }
