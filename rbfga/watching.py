"""Showing a run to a progress bar and to scikit-learn's callbacks."""

import sys
from collections.abc import Callable, Iterator
from typing import Any

from rbfga.evolution.run import Run
from rbfga.evolution.settings import Limits


def watched(
    steps: Iterator[None],
    estimator: Any,
    run: Run,
    limits: Limits,
    data: tuple[Any, ...],
    attributes: Callable[[], dict[str, Any]],
) -> Iterator[None]:
    """Pass the steps on until a callback asks to stop. `attributes` gives the model so far."""
    total = limits.n_generations + 1 if limits.n_generations < sys.maxsize else None
    if estimator.verbose:
        steps = _with_progress_bar(steps, run, total)
    fit = estimator._init_callback_context(max_subtasks=total)
    X, *targets, weights = data
    y = estimator._callback_targets(*targets)
    before = {"estimator": estimator, "X": X, "y": y, "metadata": {"sample_weight": weights}}
    after = {**before, "reconstruction_attributes": attributes}

    fit.call_on_fit_task_begin(**before)
    for _ in steps:
        yield
        if hasattr(estimator, "_skl_callbacks"):  # scikit-learn keeps every task in memory.
            task = fit.subcontext(task_name="generation").call_on_fit_task_begin(**before)
            if task.call_on_fit_task_end(**after):
                break
    fit.call_on_fit_task_end(**after)


def _with_progress_bar(steps: Iterator[None], run: Run, total: int | None) -> Iterator[None]:
    from tqdm.auto import tqdm

    with tqdm(total=total, unit="gen", leave=False) as bar:
        for _ in steps:
            best = f"error {run.latest.best_error:.5g}, size {run.latest.best_length:.0f}"
            bar.set_postfix_str(best, refresh=False)
            bar.update(run.generation + 1 - bar.n)
            yield
