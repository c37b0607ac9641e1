"""rbfga quantize"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from rbfga._utils.interrupts import holding_ctrl_c

from . import options
from .output import (
    INTERRUPTED,
    check_outputs,
    fit_and_keep,
    note_encoding,
    report,
    say,
    write_tables,
)
from .training import read_training

_ROWS_AT_ONCE = 2**18  # Of labels to write.
_IMAGE_SUFFIXES = (
    *(".png", ".apng", ".gif", ".webp", ".bmp", ".tif", ".tiff"),
    *(".jpg", ".jpeg", ".jfif", ".mpo", ".pbm", ".pgm", ".ppm", ".pnm"),
)


@click.command()
@click.argument("data", type=options.INPUT)
@click.option(
    "-k",
    "--clusters",
    "n_clusters",
    type=options.size,
    required=True,
    metavar="K|LOW:HIGH",
    help="The number of codewords, or a range to choose it from.",
)
@click.option(
    "--output",
    "-o",
    type=options.OUTPUT,
    help="The model to write or, for an image, the new image.",
)
@click.option(
    "--codewords", type=options.OUTPUT, help="CSV.  [default for a table: standard output]"
)
@click.option("--labels", type=options.OUTPUT, help="CSV, with a label for each row or pixel.")
@click.option("--standardize", is_flag=True, help="Give a table's number columns equal weight.")
@click.option(
    "--metric",
    type=click.Choice(["euclidean", "cosine"]),
    help="With cosine, only the direction of a table's row counts.",
)
@click.option("--dither", is_flag=True, help="Mix an image's colours, to hide bands.")
@click.option("--method", type=click.Choice(["hybrid", "genetic", "lloyd", "kohonen"]))
@options.columns
@options.reading
@options.searching
@options.as_json
def quantize(
    data: Path,
    output: Path | None,
    codewords: Path | None,
    labels: Path | None,
    checkpoint: Path | None,
    scheduler: str | None,
    plot: Path | None,
    dither: bool,
    as_json: bool,
    **settings: Any,
) -> int:
    """Find a codebook for a table's rows, or a palette for an image."""
    from rbfga.plots import overview, save

    is_image = data.suffix.lower() in _IMAGE_SUFFIXES
    table_options = "ignore", "categorical", *options.READING
    if is_image:
        _check_image_options(output, ("standardize", "metric", *table_options))
    elif dither:
        raise click.UsageError("--dither is for images, not for tables")
    outputs = [
        (output, None if is_image else "a model"),
        (codewords, "delimited text"),
        (labels, "delimited text"),
        (checkpoint, "a checkpoint"),
    ]
    check_outputs([data], outputs, plot)
    reading = {name: settings.pop(name) for name in table_options}
    source = (
        _Image(data, output, settings, dither)
        if is_image
        else _Table(data, output, settings, **reading)
    )

    running = {"sample_weight": source.weights, "checkpoint": checkpoint, "client": scheduler}
    status = fit_and_keep(source.model, data, source.X, **running)
    with holding_ctrl_c():
        book, inertia = source.finish()
        if codewords or not (is_image or as_json):
            write_tables([book], codewords)
        if labels:
            write_tables(source.labels(), labels)
    if plot and status != INTERRUPTED:
        save(overview(source.model, source.rows), plot)

    say(f"{len(book)} codewords for {source.n_rows} rows: sum of squared errors {inertia:.8g}")
    if as_json:
        facts = {"n_clusters": len(book), "rows": source.n_rows, "inertia": inertia}
        report([], {**facts, "columns": list(book.columns), "codewords": book.to_numpy()}, as_json)
    return status


class _Table:
    weights = None

    def __init__(
        self,
        path: Path,
        output: Path | None,
        settings: dict[str, Any],
        ignore: tuple[str, ...],
        categorical: tuple[str, ...],
        **reading: Any,
    ) -> None:
        training = read_training(path, [], "quantization", ignore, categorical, reading)
        self.X, self.rows, self.n_rows = training.arguments[0], training.dataset.X, training.n_rows
        self.model = options.configured(training.dataset.estimator(), settings)
        self._output = output

    def finish(self) -> tuple[Any, float]:
        """Write the output, and give the codewords and their error."""
        import pandas as pd

        model = self.model
        if self._output:
            model.save(self._output)
        note_encoding(model)
        return pd.DataFrame(model.cluster_centers_, columns=model.input_names_), model.inertia_

    def labels(self) -> Iterator[Any]:
        import pandas as pd

        if self.X is self.rows:
            yield self.rows.aligned(pd.DataFrame({"label": self.model.labels_}))
        elif not hasattr(self.model, "labels_"):
            raise ValueError("the rows were not labelled yet: `rbfga predict` can do that")
        else:
            for first in range(0, self.n_rows, _ROWS_AT_ONCE):
                yield pd.DataFrame({"label": self.model.labels_[first : first + _ROWS_AT_ONCE]})


class _Image:
    def __init__(self, path: Path, output: Any, settings: dict[str, Any], dither: bool) -> None:
        """Read the picture, and leave the model the part of the palette that is to be fitted."""
        from rbfga._utils.checks import length_bounds
        from rbfga.estimators.quantizer import VectorQuantizer
        from rbfga.io.images.formats import adapted
        from rbfga.io.images.palette import PaletteTask
        from rbfga.io.images.reading import read_picture

        self.model = model = options.configured(VectorQuantizer(), settings)
        low, high = length_bounds("n_clusters", model.n_clusters)
        self._task = PaletteTask(adapted(read_picture(path), high, output), (low, high), dither)
        self._output = output
        self.X = self.rows = self._task.rows
        self.weights = self._task.weights
        model.set_params(n_clusters=self._task.n_clusters)

    def finish(self) -> tuple[Any, float]:
        """Write the output, and give the codewords and their error."""
        import pandas as pd

        from rbfga.io.images.formats import write_picture
        from rbfga.io.images.picture import CHANNELS
        from rbfga.kernels.threads import limit_threads

        with limit_threads(self.model.n_jobs):
            picture, inertia = self._task.apply(self.model.cluster_centers_)
        write_picture(picture, self._output)
        book = pd.DataFrame(picture.colours, columns=CHANNELS)
        self._labels, self.n_rows = picture.frames.ravel(), picture.frames.size
        return book.iloc[:, : self._task.picture.n_channels], inertia

    def labels(self) -> Iterator[Any]:
        import pandas as pd

        yield pd.DataFrame({"label": self._labels})


def _check_image_options(output: Path | None, table_options: tuple[str, ...]) -> None:
    if output is None:
        raise click.UsageError("an image needs --output, the new image to write")
    context = click.get_current_context()
    for option in context.command.params:
        is_given = context.get_parameter_source(str(option.name)) is ParameterSource.COMMANDLINE
        if is_given and option.name in table_options:
            names = "/".join(option.opts + option.secondary_opts)
            raise click.UsageError(f"{names} is for tables, not for images")
