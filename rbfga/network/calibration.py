"""Turning a classifier's outputs into logits."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax

from rbfga.kernels import Array


def calibrate(outputs: Array, one_hot: Array, weights: Array) -> tuple[float, float]:
    """The least mean log loss that a factor on `outputs` can give, and that factor.

    As in Platt's method, the targets are softened by one row's worth, so that outputs which
    separate the classes do not call for an infinite factor.
    """
    if not np.isfinite(outputs).all():
        return np.inf, 1.0
    doubt = 1 / (len(outputs) + 2)
    targets = (one_hot * (1 - doubt) + doubt / one_hot.shape[1]) * (weights / weights.sum())[
        :, None
    ]

    def loss(log_factor: float) -> float:
        return -float(np.vdot(targets, log_softmax(np.exp(log_factor) * outputs, axis=1)))

    best = minimize_scalar(loss, bounds=(-5, 6), options={"xatol": 0.01})
    return float(best.fun), float(np.exp(best.x))
