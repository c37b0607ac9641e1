"""rbfga fit"""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from rbfga._utils.interrupts import holding_ctrl_c

from . import options, scores
from .output import INTERRUPTED, check_outputs, fit_and_keep, note, note_encoding, report
from .training import read_training

if TYPE_CHECKING:
    from rbfga.io.dataset import Dataset

_LEAST_HELD_OUT = 2


@click.command()
@click.argument("data", type=options.INPUT)
@click.option(
    "--target",
    "-t",
    "targets",
    multiple=True,
    default=["last"],
    show_default=True,
    metavar="COLUMN",
    help="A name, or a position from 1 or from -1. Repeat it for several.",
)
@click.option("--output", "-o", type=options.OUTPUT, required=True, help="The model file to write.")
@click.option(
    "--task", type=click.Choice(["regression", "classification"]), help="[default: by the target]"
)
@click.option(
    "--holdout",
    type=click.FloatRange(0, 0.9),
    default=0.2,
    show_default=True,
    help="The share of rows on which a second fit is scored; 0 skips it.",
)
@click.option("--units", "--n-units", "n_units", type=options.size, metavar="N|LOW:HIGH")
@click.option("--norm", type=click.Choice(["auto", "euclidean", "diagonal", "full"]))
@click.option("--method", type=click.Choice(["hybrid", "genetic", "three_step", "gradient"]))
@click.option(
    "--loss",
    type=click.Choice(["squared_error", "huber", "poisson"]),
    help="For numbers: huber withstands wild targets, and poisson suits counts.",
)
@click.option(
    "--effects", type=options.OUTPUT, help="Draw each important column's effect in this picture."
)
@options.columns
@options.reading
@options.searching
@options.as_json
def fit(
    data: Path,
    targets: tuple[str, ...],
    output: Path,
    task: str | None,
    holdout: float,
    ignore: tuple[str, ...],
    categorical: tuple[str, ...],
    checkpoint: Path | None,
    scheduler: str | None,
    plot: Path | None,
    effects: Path | None,
    as_json: bool,
    **settings: Any,
) -> int:
    """Fit a network to a table, and score it on held-out rows."""
    from sklearn import clone

    import rbfga.plots as plots

    trial_checkpoint = checkpoint and checkpoint.with_name(f"{checkpoint.name}.holdout")
    checkpoints = [(path, "a checkpoint") for path in (checkpoint, trial_checkpoint)]
    check_outputs([data], [(output, "a model"), *checkpoints], plot, effects)
    reading = {name: settings.pop(name) for name in options.READING}
    task = task or (settings["loss"] and "regression")
    rows = read_training(data, targets, task, ignore, categorical, reading)
    dataset = rows.dataset
    if settings["loss"] and dataset.task != "regression":
        raise click.UsageError("--loss is for regression only")
    training, held_out = dataset.split(holdout, abs(settings["random_state"]))
    is_scored = len(held_out) >= _LEAST_HELD_OUT
    if is_scored and settings["max_time"]:
        settings["max_time"] /= 2
    model = options.configured(dataset.estimator(), settings)
    if holdout and not is_scored:
        note("too few rows to hold any out")
    elif holdout and rows.source:
        note(f"the scores are those of a fit on a sample of {len(training):,} rows")

    # The model to keep comes first, so that Ctrl-C never leaves one fitted on part of the rows.
    status = fit_and_keep(model, data, *rows.arguments, checkpoint=checkpoint, client=scheduler)
    with holding_ctrl_c():
        model.save(output)
    note_encoding(model)
    measured = None
    if is_scored and not status:
        try:
            measured = _scores(clone(model), training, held_out, trial_checkpoint, scheduler)
        except KeyboardInterrupt:
            note("interrupted; the model is saved, but not scored")
            status = INTERRUPTED
    if plot and not status:
        plots.save(plots.overview(model, dataset.X, dataset.y), plot)
    if effects and not status:
        plots.save(plots.effects(model, dataset.X), effects)

    facts = {
        "task": dataset.task,
        "targets": model.target_names_.tolist(),
        "rows": rows.n_rows,
        "inputs": len(model.input_names_),
        "n_units": model.n_units_,
        "norm": model.norm_,
        "held_out": measured,
        "model": str(output),
        "notes": click.get_current_context().obj,
    }
    report(_lines(facts), facts, as_json)
    return status


def _scores(
    model: Any,
    training: "Dataset",
    held_out: "Dataset",
    checkpoint: Path | None,
    client: str | None,
) -> dict[str, Any]:
    from rbfga.data.cells import DataWarning

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)  # The fit on all rows has given them.
        model.fit(training.X, training.y, checkpoint=checkpoint, client=client)
        return scores.measure(model, training, held_out)


def _lines(facts: dict[str, Any]) -> list[str]:
    targets = facts["targets"]
    return [
        f"Task: {facts['task']} of {', '.join(map(repr, targets))} from {facts['inputs']} inputs",
        *(scores.lines(targets, facts["held_out"]) if facts["held_out"] else ()),
        f"Saved {facts['model']}: {facts['n_units']} {facts['norm']} units, "
        f"fitted on the whole table of {facts['rows']} rows",
    ]
