"""rbfga predict"""

from pathlib import Path
from typing import Any

import click

from . import options
from .output import announce_compiling, check_outputs, note, report, write_table


@click.command()
@click.argument("model_file", metavar="MODEL", type=options.INPUT)
@click.argument("data", type=options.INPUT)
@click.option("--probabilities", "--proba", is_flag=True, help="Add each class's probability.")
@click.option(
    "--interval",
    "coverage",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="SHARE",
    help="Add the bounds that should hold this share of the targets, such as 0.9.",
)
@click.option("--output", "-o", type=options.OUTPUT, help="[default: standard output]")
@options.reading
@options.as_json
def predict(
    model_file: Path,
    data: Path,
    probabilities: bool,
    coverage: float | None,
    output: Path | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Print a model's prediction for each row of a table, as CSV."""
    import pandas as pd

    from rbfga.estimators.loading import load
    from rbfga.io.tables import blaming

    if output and as_json:
        raise click.UsageError("--json prints to standard output, and cannot go with --output")
    check_outputs([model_file, data], [(output, "delimited text")])
    model = load(model_file)
    if probabilities and not hasattr(model, "classes_"):
        raise ValueError(f"{model_file} is not a classifier, so it has no probabilities")
    if coverage is not None and not hasattr(model, "predict_interval"):
        raise ValueError(f"{model_file} is not a regressor, so it has no intervals")
    if coverage is not None:
        model._checked_error_bars()
    table = _read_for(model, data, reading)

    with announce_compiling(), blaming(data):
        predicted = model.predict(table).reshape(len(table.frame), -1)
        frame = pd.DataFrame(predicted, columns=_output_names(model, predicted.shape[1]))
        if probabilities:
            labels = [f"p({label})" for label in model.classes_]
            chances = pd.DataFrame(model.predict_proba(table), columns=labels)
            frame = pd.concat([frame, chances], axis=1)
        if coverage is not None:
            frame = _with_intervals(frame, *model.predict_interval(table, coverage))
        if getattr(model, "_domain", None) is not None:
            _note_extrapolation(model, table)
    frame = table.aligned(frame)
    if as_json:
        report([], frame.astype(object).where(frame.notna(), None).to_dict("records"), as_json)
    else:
        write_table(frame, output)


def _with_intervals(frame: Any, low: Any, high: Any) -> Any:
    import numpy as np
    import pandas as pd

    bounds = np.stack((low, high), axis=-1).reshape(len(frame), -1)
    labels = [f"{name} ({side})" for name in frame for side in ("low", "high")]
    return pd.concat([frame, pd.DataFrame(bounds, columns=labels)], axis=1)


def _note_extrapolation(model: Any, table: Any) -> None:
    rows = model._inputs(table)
    if not (is_far := model._domain.novelty(rows) > 1).any():
        return
    row = rows[first := is_far.argmax()]
    excesses, cause = model._domain.excesses(row), "its values never went together"
    if excesses[j := excesses.argmax()] > 1:
        low, high = model._domain.ranges[:, j]
        cause = f"{model.input_names_[j]!r} is {row[j]:.6g}, and was {low:.6g} to {high:.6g}"
    note(
        f"{is_far.sum()} of {len(is_far)} rows are unlike the training rows, so their predictions "
        f"are guesses; first row {table.frame.index[first]}: {cause}"
    )


def _read_for(model: Any, path: Path, reading: dict[str, Any]) -> Any:
    """The table, read with what the model knows of its training file."""
    from rbfga.estimators.encoding.categories import CategoryColumn
    from rbfga.io.tables import read_table

    encoder = model._encoder
    columns = encoder.columns if encoder.is_named else []
    words = list(getattr(model, "classes_", []))
    for column in encoder.columns:
        if isinstance(column, CategoryColumn):
            words += [*column.categories, *column.means]
    return read_table(
        path,
        expected=[column.name for column in columns],
        as_text=[column.name for column in columns if isinstance(column, CategoryColumn)],
        usual_decimal=encoder.decimal,
        known_words=words,
        **reading,
    )


def _output_names(model: Any, count: int) -> list[str]:
    if hasattr(model, "cluster_centers_"):
        return ["label"]
    names = list(getattr(model, "target_names_", []))
    if len(names) == count and not all(name.isdigit() for name in names):
        return names
    return ["prediction"] if count == 1 else [f"prediction_{number + 1}" for number in range(count)]
