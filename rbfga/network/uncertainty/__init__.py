"""How sure a network is. `docs/uncertainty.md` describes the method."""

from .domain import Domain
from .error_bars import ErrorBars, Evidence
from .posterior import Kernel

__all__ = ["Domain", "ErrorBars", "Evidence", "Kernel"]
