"""An estimator's settings as one call of `run`."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from rbfga._utils.blas import serial_blas
from rbfga._utils.files import PathLike
from rbfga._utils.interrupts import holding_ctrl_c
from rbfga.data.sources import Source, is_lazy
from rbfga.evolution import (
    Algorithm,
    CheckpointError,
    GeneticAlgorithm,
    Interrupted,
    Limits,
    Population,
    Problem,
    Result,
    run,
)
from rbfga.evolution.checkpoint import Checkpoint
from rbfga.evolution.clock import Clock
from rbfga.kernels import Array
from rbfga.kernels.threads import limit_threads

from .base import BaseModel
from .callbacks import Given, watching
from .parts import check_solutions, makes_algorithm, own_algorithm
from .resuming import Origin, Paused, SavedRun, find_origin, fingerprint, load_run
from .sources import opened

_PATIENCE_WITH_TIME = 10  # Whoever gives a time wants it used, unless the search is plainly over.
_SHARE_FOR_PASSES = 0.6

Method = Problem | Algorithm[Any]
"""A GA's operators, or a whole algorithm."""


@contextlib.contextmanager
def searching(
    estimator: BaseModel, given: Given, checkpoint: PathLike | None, client: Any
) -> Iterator["Search"]:
    """Check the settings, start the clock, and set the threads for the whole of a fit."""
    estimator._check_settings()
    with limit_threads(estimator.n_jobs), serial_blas():
        clock, saved = Clock(estimator.max_time), SavedRun.peek(checkpoint)
        with opened(estimator, given, client) as (rows, source):
            # The workers are busy with the rows, so the islands stay here.
            islands_client = None if is_lazy(given.X) else client
            yield Search(estimator, given, rows, source, clock, checkpoint, saved, islands_client)


@dataclass(frozen=True)
class Search:
    estimator: BaseModel
    given: Given
    rows: Given  # What was given, in memory. With a source, they are a weighted sample of it.
    source: Source | None
    clock: Clock
    checkpoint: PathLike | None
    saved: SavedRun | None
    client: Any

    @property
    def seconds_for_passes(self) -> float:
        """The part of `max_time` that is left for the passes over a source."""
        is_timed = self.source is not None and self.estimator.max_time is not None
        return max(self.clock.left(), 0) * _SHARE_FOR_PASSES if is_timed else 0.0

    @property
    def is_version_1(self) -> bool:
        """Whether the run began in a release that prepared its data in another way."""
        return self.saved is not None and self.saved.began_in_version_1

    def origin(self, *data: Array) -> Origin:
        return find_origin(self.estimator, data, self.checkpoint is not None, self.saved)

    def run(
        self,
        method: Method,
        origin: Origin,
        start: Callable[[], Population | None],
        attributes: Callable[[Result], dict[str, Any]],
        finish: Callable[[Result], dict[str, Any]] | None = None,
        *,
        has_own_limits: bool = False,
        has_islands: bool = False,
        reserved_seconds: float = 0.0,
    ) -> None:
        """Run the method, and give the estimator the `attributes` of the result.

        It gets them after Ctrl-C too, and if the checkpoint cannot be written. A run that ends
        well may take the `reserved_seconds` to `finish`, which gives better attributes.
        """
        estimator = self.estimator
        algorithm = self._algorithm(method)
        # The classical methods ignore the GA's settings.
        n_islands = estimator.n_islands if has_islands or isinstance(method, Problem) else 1
        limits = replace(algorithm.default_limits, max_evaluations=estimator.max_evaluations)
        if not has_own_limits:
            limits = self._chosen_limits(limits)
        if origin.paused:
            limits = _extended(limits, origin.paused)
        checkpoint, resume = None, origin.paused
        if self.checkpoint is not None:
            checkpoint = Checkpoint(self.checkpoint, origin.identity, algorithm.state_type)
            resume = load_run(checkpoint, algorithm) if self.saved else resume
        initial = None if resume and resume.states else start()
        if estimator.max_time is not None:
            limits = replace(limits, max_time=max(self.clock.left() - reserved_seconds, 0))

        def fitted(result: Result, finished: dict[str, Any] | None = None) -> dict[str, Any]:
            return (finished or attributes(result)) | {
                "history_": result.history,
                "n_iter_": result.generation + 1,
            }

        @holding_ctrl_c()
        def keep(result: Result, finished: dict[str, Any] | None = None) -> None:
            estimator._set_fitted(fitted(result, finished))
            if estimator.warm_start:
                estimator._paused = Paused(origin.identity, fingerprint(estimator), result)

        with watching(estimator, self.given, limits, fitted) as watch:

            def callback(result: Result) -> bool:
                if isinstance(method, Problem) and makes_algorithm(estimator.method):
                    check_solutions(estimator.method, method, list(result.hall_of_fame.values()))
                return watch(result)

            try:
                result = run(
                    algorithm,
                    limits,
                    seed=origin.seed,
                    start=initial,
                    n_islands=n_islands,
                    migration_interval=estimator.migration_interval,
                    checkpoint=checkpoint,
                    resume=resume,
                    client=self.client,
                    callback=callback,
                )
            except Interrupted as interruption:
                keep(interruption.result)
                raise KeyboardInterrupt from None
            except CheckpointError as error:
                keep(error.result)
                raise
            try:
                finished = finish and finish(result)
            except KeyboardInterrupt:
                keep(result)
                raise
            keep(result, finished)

    def _algorithm(self, method: Method) -> Algorithm[Any]:
        estimator = self.estimator
        if not isinstance(method, Problem):
            return method
        if makes_algorithm(estimator.method):
            return own_algorithm(estimator, method)
        return GeneticAlgorithm.with_defaults(method, estimator._ga_settings(), estimator.n_islands)

    def _chosen_limits(self, limits: Limits) -> Limits:
        estimator = self.estimator
        if estimator.max_evaluations is not None:
            limits = replace(limits, n_generations=sys.maxsize, patience=None)
        elif estimator.max_time is not None and limits.patience is not None:
            longer = _PATIENCE_WITH_TIME * limits.patience
            limits = replace(limits, n_generations=sys.maxsize, patience=longer)
        if estimator.n_generations is not None:
            limits = replace(limits, n_generations=estimator.n_generations)
        if not isinstance(estimator.patience, str):
            limits = replace(limits, patience=estimator.patience)
        return limits


def _extended(limits: Limits, result: Result) -> Limits:
    """The limits for running on as if from a fresh start."""
    patience = limits.patience and limits.patience + result.idle_generations
    budget = limits.max_evaluations and limits.max_evaluations + int(result.latest.evaluations)
    last = result.generation + limits.n_generations
    return replace(limits, n_generations=last, patience=patience, max_evaluations=budget)
