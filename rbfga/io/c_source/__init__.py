"""Models as C99 that needs only `math.h`, and allocates nothing."""

from .export import export_c

__all__ = ["export_c"]
