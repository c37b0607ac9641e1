"""Measuring a fit as it goes, by the same error as its result."""

import math
from collections.abc import Callable
from typing import Any

from sklearn.callback import FitCallback

from rbfga.evolution.clock import Clock

_SPACING = 1.1  # Between the numbers of the generations that are measured.
_SHARE_OF_TIME = 0.02  # The most that measuring may take from a run with `max_time`.


class Curve(FitCallback):  # type: ignore[misc]
    """Keeps each generation's time, without that of measuring, and some generations' errors."""

    def __init__(self, measure: Callable[[Any], float], max_time: float | None) -> None:
        self.seconds: list[float] = []
        self.errors: list[float | None] = []
        self._measure, self._max_time = measure, max_time or math.inf
        self._clock, self._measuring_seconds, self._next_generation = Clock(), 0.0, 0
        self.on_fit_task_end: Callable[..., None] = self._skip

    def elapsed(self) -> float:
        return self._clock.elapsed() - self._measuring_seconds

    def on_fit_task_begin(self, estimator: Any, context: Any) -> None:
        if context.parent is None:  # The whole fit.
            return
        self.seconds.append(self.elapsed())
        self.errors.append(None)
        # The root lets early generations have more of that share, as a logarithmic axis needs.
        allowed = _SHARE_OF_TIME * math.sqrt(self._max_time * self.seconds[-1])
        if context.task_id >= self._next_generation and self._measuring_seconds <= allowed:
            # Building a fitted estimator can cost as much as many generations, and scikit-learn
            # does it only for a hook that asks for one.
            self.on_fit_task_end = self._record

    def _record(self, estimator: Any, context: Any, *, fitted_estimator: Any) -> None:
        self.errors[-1] = self._measure(fitted_estimator)
        self._next_generation = int(_SPACING * context.task_id)
        self._measuring_seconds = self._clock.elapsed() - self.seconds[-1]
        self.on_fit_task_end = self._skip

    def _skip(self, estimator: Any, context: Any) -> None:
        """Unlike the inherited hook, this asks for no fitted estimator."""
