"""rbfga experiment"""

from pathlib import Path

import click

from . import options
from .output import check_outputs, note, report


@click.command()
@click.argument("spec")
@click.option(
    "--output",
    "-o",
    type=options.OUTPUT,
    help="The folder for the results.  [default: NAME-results]",
)
@click.option(
    "--seed",
    type=click.IntRange(0),
    default=0,
    show_default=True,
    help="Added to each of the spec's seeds.",
)
@click.option(
    "--jobs", "n_jobs", type=click.IntRange(1), help="Runs at a time.  [default: all cores]"
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option("--plot", type=options.OUTPUT, help="[default: convergence.png in the folder]")
@click.option("--quiet", "-q", is_flag=True, help="Show no progress bar.")
@options.as_json
def experiment(
    spec: str,
    output: Path | None,
    seed: int,
    n_jobs: int | None,
    scheduler: str | None,
    plot: Path | None,
    quiet: bool,
    as_json: bool,
) -> int:
    """Run data sets × settings × seeds, and compare the settings.

    SPEC is a TOML file, or a ready spec: canonical, length, networks, codebooks or population.
    """
    import json

    from rbfga.experiments import Spec, run_experiment
    from rbfga.plots import save

    plan = Spec.read(spec).with_seeds_from(seed)
    check_outputs(plan.files, [], plot)
    folder = output or Path(f"{Path(spec).stem}-results")
    outcome = run_experiment(plan, folder, client=scheduler, n_jobs=n_jobs, verbose=not quiet)
    failed = outcome.results[outcome.results["failure"].notna()]
    for run in failed.itertuples():
        note(f"{run.data}, {run.setting}, seed {run.seed} failed: {run.failure}")
    try:
        save(outcome.plot(), plot or folder / "convergence.png")
    except ImportError as error:
        note(f"drew no picture: {error}")
    summary = outcome.summary()
    lines = [
        summary.to_string(index=False, float_format="{:.4g}".format, na_rep="")
        if len(summary)
        else "Every run failed.",
        f"The results are in {folder}",
    ]
    report(lines, json.loads(summary.to_json(orient="records", double_precision=15)), as_json)
    return int(len(failed) > 0)
