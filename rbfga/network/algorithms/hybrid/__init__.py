"""The default method for networks. `docs/algorithms.md` describes it."""

from .minibatch import MinibatchProblem
from .search import HybridSearch
from .wide import WideSearch, is_wide

__all__ = ["HybridSearch", "MinibatchProblem", "WideSearch", "is_wide"]
