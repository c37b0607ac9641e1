"""Damped Newton steps, for any function that comes with an estimate of its curvature.

Levenberg, "A Method for the Solution of Certain Non-Linear Problems in Least Squares", 1944.
"""

import contextlib
import math
from typing import Protocol, Self, TypeVar

import numpy as np

from rbfga.evolution.clock import Clock
from rbfga.kernels import Array, cholesky

# The damping is a share of the mean curvature. These are rules of thumb.
_FIRST_DAMPING, _LEAST_DAMPING = 1e-3, 1e-13
_FALL, _RISE = 4, 6
_HOPELESS = 0.1  # A step that closes less of the gap to a rival is small too.
_SMALL_STEPS = 2  # In a row. One alone may be small only because it was damped.


class Point(Protocol):
    """The function at one place."""

    value: float

    def derivatives(self) -> tuple[Array, Array]:
        """The gradient, and a positive semi-definite stand-in for the Hessian."""

    def moved(self, step: Array) -> Self:
        """The function at another place. It may raise a LinAlgError."""


P = TypeVar("P", bound=Point)


def minimise(
    point: P, most_steps: int, tolerance: float, clock: Clock, rival: float = math.inf
) -> P:
    """Step until less than `tolerance` is to be gained, or the steps or the time run out.

    It also gives up once it is slowing down far short of the `rival` value.
    """
    damping, n_small, derivatives = _FIRST_DAMPING, 0, None
    for _ in range(most_steps):
        if clock.expired() or n_small == _SMALL_STEPS:
            break
        gradient, curvature = derivatives = derivatives or point.derivatives()
        system, trial = curvature.copy(), point
        system.flat[:: len(system) + 1] += damping * (curvature.trace() / len(system) + 1e-12)
        with contextlib.suppress(np.linalg.LinAlgError):
            step = cholesky.solve(cholesky.factorise(system), -gradient)
            trial = point.moved(step)
            gain = max(-0.5 * float(gradient @ step), point.value - trial.value)
            n_small = n_small + 1 if gain < max(tolerance, _HOPELESS * (point.value - rival)) else 0
        if trial.value < point.value:
            point, derivatives, damping = trial, None, max(damping / _FALL, _LEAST_DAMPING)
        else:
            damping *= _RISE
    return point
