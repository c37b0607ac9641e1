"""Options that several commands share."""

import ast
import functools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(path_type=Path)


def _all_of(*options: Decorator) -> Decorator:
    return lambda command: functools.reduce(
        lambda done, option: option(done), options[::-1], command
    )


def size(text: str) -> int | tuple[int, int] | str:
    """12, 4:20 or auto."""
    low, *high = text.replace(",", ":").replace("-", ":").split(":")
    if text == "auto":
        return text
    if len(high) > 1 or not all(part.strip().isdigit() for part in (low, *high)):
        raise click.BadParameter(f"give a number or a range such as 4:20, not {text!r}")
    return (int(low), int(high[0])) if high else int(low)


def _assignment(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise click.BadParameter(f"give NAME=VALUE, not {text!r}")
    try:
        return name, ast.literal_eval(value)
    except (ValueError, SyntaxError):
        return name, value


as_json = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")

READING = ("header", "decimal", "encoding", "sheet")
reading = _all_of(
    click.option("--header/--no-header", default=None, help="Whether a row names the columns."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--encoding", help="Of a text file that is not Unicode or Western European."),
    click.option("--sheet", help="The workbook's sheet.  [default: the first with data]"),
)

columns = _all_of(
    click.option("--ignore", multiple=True, metavar="COLUMN", help="Leave a column out."),
    click.option("--categorical", multiple=True, metavar="COLUMN", help="Read a column as words."),
)

searching = _all_of(
    click.option("--canonical", is_flag=True, help="Keep the blocks in order."),
    click.option("--population", "--population-size", "population_size", type=int),
    click.option("--generations", "n_generations", type=int, help="The most generations to run."),
    click.option("--max-time", type=float, metavar="SECONDS", help="The most time to search for."),
    click.option("--max-evaluations", type=int, help="The most individuals to score."),
    click.option("--islands", "n_islands", type=int),
    click.option("--device", type=click.Choice(["cpu", "cuda"]), help="For --method genetic."),
    click.option("--jobs", "n_jobs", type=int, help="Threads.  [default: all cores]"),
    click.option("--seed", "random_state", type=int, default=0, show_default=True),
    click.option(
        "--set",
        "more",
        multiple=True,
        type=_assignment,
        metavar="NAME=VALUE",
        help="Any other parameter of the estimator.",
    ),
    click.option(
        "--checkpoint", type=OUTPUT, help="Keep the run in this file, and resume from it."
    ),
    click.option("--scheduler", metavar="ADDRESS", help="Run the islands on this Dask cluster."),
    click.option("--plot", type=OUTPUT, help="Draw the run and the model in this picture."),
    click.option("--quiet", "-q", is_flag=True, help="Show no progress bar."),
)


def configured(estimator: Any, settings: dict[str, Any]) -> Any:
    """The estimator with the settings that were given on the command line."""
    given = {name: value for name, value in settings.items() if value is not None}
    given |= {"verbose": int(not given.pop("quiet")), **dict(given.pop("more"))}
    if unknown := given.keys() - estimator.get_params().keys():
        raise ValueError(f"--set: {type(estimator).__name__} has no parameter {min(unknown)!r}")
    estimator.set_params(**given)._check_settings()
    return estimator
