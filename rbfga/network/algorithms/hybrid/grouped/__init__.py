"""Networks whose units sit on the rows, in groups that share a norm.

Such a network is the mean of a Gaussian process with a sum of kernels, so its few genes can be
fitted by their marginal likelihood, and its leave-one-out errors need no further training.
"""

from .problem import GroupedProblem

__all__ = ["GroupedProblem"]
