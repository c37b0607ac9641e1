"""rbfga predict"""

import contextlib
import functools
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from . import options
from .output import announce_compiling, check_outputs, note, print_records, write_tables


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
    from rbfga.estimators.loading import load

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

    frames = _predictions(model, data, reading, probabilities, coverage)
    with announce_compiling():
        if as_json:
            print_records(frames)
        else:
            write_tables(frames, output)


def _predictions(
    model: Any, path: Path, reading: dict[str, Any], probabilities: bool, coverage: float | None
) -> Iterator[Any]:
    """A frame for each piece of the file."""
    import pandas as pd

    from rbfga.data.cells import noting_once
    from rbfga.estimators.encoding import Encoded
    from rbfga.io.tables import blaming, read_pieces

    read = functools.partial(read_pieces, path, **_hints(model), **reading)
    pieces, encoder, owner = read(), model._encoder, type(model).__name__
    head = list(itertools.islice(pieces, 2))
    if not (is_whole := len(head) == 1):
        encoder = encoder.with_date_orders(read, owner)
    unusual, noted = _UnusualRows(model), set[str]()
    for table in itertools.chain(head, pieces):
        place = f"rows {table.frame.index[0]:,} to {table.frame.index[-1]:,}"
        with blaming(path), contextlib.nullcontext() if is_whole else noting_once(place, noted):
            rows = Encoded(encoder.transform(table, owner))
            predicted = model.predict(rows).reshape(len(table.frame), -1)
        frame = pd.DataFrame(predicted, columns=_output_names(model, predicted.shape[1]))
        if probabilities:
            labels = [f"p({label})" for label in model.classes_]
            chances = pd.DataFrame(model.predict_proba(rows), columns=labels)
            frame = pd.concat([frame, chances], axis=1)
        if coverage is not None:
            frame = _with_intervals(frame, *model.predict_interval(rows, coverage))
        unusual.count(rows.inputs, table.frame.index)
        yield table.aligned(frame)
    unusual.note()


def _with_intervals(frame: Any, low: Any, high: Any) -> Any:
    import numpy as np
    import pandas as pd

    bounds = np.stack((low, high), axis=-1).reshape(len(frame), -1)
    labels = [f"{name} ({side})" for name in frame for side in ("low", "high")]
    return pd.concat([frame, pd.DataFrame(bounds, columns=labels)], axis=1)


class _UnusualRows:
    """Those that lie outside a network's domain."""

    def __init__(self, model: Any) -> None:
        self._domain, self._names = getattr(model, "_domain", None), model.input_names_
        self._n_rows, self._n_unusual, self._example = 0, 0, ""

    def count(self, inputs: Any, numbers: Any) -> None:
        if self._domain is None:
            return
        is_far = self._domain.novelty(inputs) > 1
        self._n_rows += len(is_far)
        self._n_unusual += int(is_far.sum())
        if is_far.any() and not self._example:
            row = inputs[first := is_far.argmax()]
            excesses, cause = self._domain.excesses(row), "its values never went together"
            if excesses[j := excesses.argmax()] > 1:
                low, high = self._domain.ranges[:, j]
                cause = f"{self._names[j]!r} is {row[j]:.6g}, and was {low:.6g} to {high:.6g}"
            self._example = f"first row {numbers[first]}: {cause}"

    def note(self) -> None:
        if self._n_unusual:
            note(
                f"{self._n_unusual} of {self._n_rows} rows are unlike the training rows, so their "
                f"predictions are guesses; {self._example}"
            )


def _hints(model: Any) -> dict[str, Any]:
    """What the model knows of its training file, which helps to read another."""
    from rbfga.estimators.encoding.categories import CategoryColumn

    encoder = model._encoder
    columns = encoder.columns if encoder.is_named else []
    words = list(getattr(model, "classes_", []))
    for column in encoder.columns:
        if isinstance(column, CategoryColumn):
            words += [*column.categories, *column.means]
    return {
        "expected": [column.name for column in columns],
        "as_text": [column.name for column in columns if isinstance(column, CategoryColumn)],
        "usual_decimal": encoder.decimal,
        "known_words": words,
        "n_columns": len(encoder.names),
    }


def _output_names(model: Any, count: int) -> list[str]:
    if hasattr(model, "cluster_centers_"):
        return ["label"]
    names = list(getattr(model, "target_names_", []))
    if len(names) == count and not all(name.isdigit() for name in names):
        return names
    return ["prediction"] if count == 1 else [f"prediction_{number + 1}" for number in range(count)]
