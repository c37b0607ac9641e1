"""Showing a run to a progress bar and to scikit-learn's callbacks."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

from rbfga.evolution import Limits, Result

Callback = Callable[[Result], bool]


class Given(NamedTuple):
    """What `fit` was given, which callbacks get as it is."""

    X: Any
    y: Any
    sample_weight: Any


@contextlib.contextmanager
def watching(
    estimator: Any, given: Given, limits: Limits, fitted: Callable[[Result], dict[str, Any]]
) -> Iterator[Callback]:
    """A callback for `run`. `fitted` gives the estimator's attributes, if the run ended now."""
    total = limits.n_generations + 1 if limits.n_generations < sys.maxsize else None
    metadata = {} if given.sample_weight is None else {"sample_weight": given.sample_weight}
    arguments = {"estimator": estimator, "X": given.X, "y": given.y, "metadata": metadata}
    fit = estimator._init_callback_context(max_subtasks=total).call_on_fit_task_begin(**arguments)

    with _progress_bar(total) if estimator.verbose else contextlib.nullcontext() as show:

        def callback(result: Result) -> bool:
            if show:
                show(result)
            if not hasattr(estimator, "_skl_callbacks"):  # scikit-learn keeps every task in memory.
                return False
            task = fit.subcontext(task_name="generation").call_on_fit_task_begin(**arguments)
            so_far = partial(fitted, result)
            return bool(task.call_on_fit_task_end(**arguments, reconstruction_attributes=so_far))

        yield callback
    fit.call_on_fit_task_end(**arguments, reconstruction_attributes={})


@contextlib.contextmanager
def _progress_bar(total: int | None) -> Iterator[Callable[[Result], None]]:
    from tqdm.auto import tqdm

    with tqdm(total=total, unit="gen", leave=False, disable=None) as bar:

        def show(result: Result) -> None:
            best = f"error {result.latest.best_error:.5g}, size {result.latest.best_length:.0f}"
            bar.set_postfix_str(best, refresh=False)
            bar.update(result.generation + 1 - bar.n)

        yield show
