"""The default method for networks. `docs/algorithms.md` describes it."""

from .front import complete_front
from .minibatch import MinibatchProblem
from .search import HybridSearch

__all__ = ["HybridSearch", "MinibatchProblem", "complete_front"]
