"""The hybrid GA for networks: unite the parents' units, prune, solve, train and cross-validate.

Its constants were tuned by trial, on validation rows drawn from the training rows of the benchmark
tables. `docs/benchmarks.md` says which.
"""

from .problem import HybridNetworkProblem

__all__ = ["HybridNetworkProblem"]
