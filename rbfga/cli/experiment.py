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
@click.option("--baseline", metavar="SETTING", help="Compare with this, not with the spec's.")
@click.option(
    "--plot",
    "plots",
    type=options.OUTPUT,
    multiple=True,
    help="A .png, .pdf or .svg; may be repeated.  [default: convergence.png in the folder]",
)
@click.option(
    "--against",
    type=click.Choice(["seconds", "evaluations"]),
    default="seconds",
    show_default=True,
    help="The figure's horizontal axis.",
)
@click.option("--quiet", "-q", is_flag=True, help="Show no progress bar.")
@options.as_json
def experiment(
    spec: str,
    output: Path | None,
    seed: int,
    n_jobs: int | None,
    scheduler: str | None,
    baseline: str | None,
    plots: tuple[Path, ...],
    against: str,
    quiet: bool,
    as_json: bool,
) -> int:
    """Run data sets × settings × seeds, and compare the settings.

    SPEC is a TOML file, or a ready spec: canonical, canonical_codebooks, length, networks,
    codebooks, population, equal_time or local_minima. A spec runs the code that it names.
    """
    import json

    from rbfga.experiments import Spec, run_experiment
    from rbfga.plots import save

    plan = Spec.read(spec).with_seeds_from(seed)
    if baseline is not None:
        plan = plan.with_baseline(baseline)
    check_outputs(plan.files, [], *plots)
    folder = output or Path(f"{Path(spec).stem}-results")
    outcome = run_experiment(plan, folder, client=scheduler, n_jobs=n_jobs, verbose=not quiet)
    failed = outcome.results[outcome.results["failure"].notna()]
    for (data, setting, failure), seeds in failed.groupby(
        ["data", "setting", "failure"], sort=False
    )["seed"]:
        which = f"seed{'s' if len(seeds) > 1 else ''} {', '.join(map(str, seeds))}"
        note(f"{data}, {setting}, {which} failed: {failure}")
    try:
        figure = outcome.plot(against)
        for path in plots or [folder / "convergence.png"]:
            save(figure, path)
    except ImportError as error:
        note(f"drew no picture: {error}")
    lines = [
        "Every run failed." if len(failed) == len(outcome.results) else str(outcome),
        f"The results are in {folder}",
    ]
    rows = json.loads(outcome.summary().to_json(orient="records", double_precision=15))
    report(lines, rows, as_json)
    return int(len(failed) > 0)
