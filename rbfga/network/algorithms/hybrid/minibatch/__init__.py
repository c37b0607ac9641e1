"""Networks that Adam trains on small batches, with their errors from folds.

The constants were tuned by trial, on validation rows drawn from the training rows of the benchmark
tables. `docs/benchmarks.md` says which.
"""

from .problem import MinibatchProblem

__all__ = ["MinibatchProblem"]
