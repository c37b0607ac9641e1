"""rbfga predict"""

from pathlib import Path
from typing import Any

import click

from . import options
from .output import announce_compiling, check_outputs, note, report, write_table

_FAR = 1e-4  # An activation below this lies over three widths from the centre.


@click.command()
@click.argument("model_file", metavar="MODEL", type=options.INPUT)
@click.argument("data", type=options.INPUT)
@click.option("--probabilities", "--proba", is_flag=True, help="Add each class's probability.")
@click.option("--output", "-o", type=options.OUTPUT, help="[default: standard output]")
@options.reading
@options.as_json
def predict(
    model_file: Path,
    data: Path,
    probabilities: bool,
    output: Path | None,
    as_json: bool,
    **reading: Any,
) -> None:
    """Print a model's prediction for each row of a table, as CSV."""
    import pandas as pd

    from rbfga.io.encoding import Encoder
    from rbfga.io.models import load
    from rbfga.io.tables import blaming

    if output and as_json:
        raise click.UsageError("--json prints to standard output, and cannot go with --output")
    check_outputs([model_file, data], [output])
    model = load(model_file)
    if probabilities and not hasattr(model, "classes_"):
        raise ValueError(f"{model_file} is not a classifier, so it has no probabilities")
    # The table is encoded here, once, so the model is left to take plain arrays.
    names = vars(model).pop("feature_names_in_", None)
    encoder = vars(model).pop("preprocessor_", None) or Encoder.of_numbers(
        names, model.n_features_in_
    )
    table = _read_for(encoder, data, reading)
    with blaming(data):
        inputs, notes = encoder.encode(table)

    with announce_compiling():
        predicted = model.predict(inputs).reshape(len(inputs), -1)
        frame = pd.DataFrame(predicted, columns=_output_names(model, predicted.shape[1]))
        if probabilities:
            labels = [f"p({label})" for label in model.classes_]
            frame = pd.concat(
                [frame, pd.DataFrame(model.predict_proba(inputs), columns=labels)], axis=1
            )
        if hasattr(model, "network_") and (
            n_far := (model.strongest_activation(inputs) < _FAR).sum()
        ):
            notes.append(f"{n_far} of {len(inputs)} rows lie far from every unit")
    note(notes)
    if as_json:
        report([], frame.to_dict("records"), as_json)
    else:
        write_table(table.aligned(frame), output)


def _read_for(encoder: Any, path: Path, reading: dict[str, Any]) -> Any:
    from rbfga.io.tables import blaming, read_table

    expected = [column.name for column in encoder.columns] if encoder.named else []
    table = read_table(path, expected=expected, **reading)
    with blaming(path):
        pairs = zip(encoder.match(table), encoder.columns, strict=True)
        words = [name for name, column in pairs if column.categories is not None]
    if any(table.frame[name].dtype.kind in "iuf" for name in words):  # Codes such as 007.
        return read_table(path, expected=expected, as_text=words, **reading)
    return table


def _output_names(model: Any, count: int) -> list[str]:
    if hasattr(model, "cluster_centers_"):
        return ["label"]
    names = list(getattr(model, "target_names_", []))
    if len(names) == count and not all(name.isdigit() for name in names):
        return names
    return ["prediction"] if count == 1 else [f"prediction_{number + 1}" for number in range(count)]
