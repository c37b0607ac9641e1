"""rbfga quantize"""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from . import options
from .output import INTERRUPTED, check_outputs, keeping_the_best, note, report, say, write_table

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
    as_json: bool,
    **settings: Any,
) -> int:
    """Find a codebook for a table's rows, or a palette for an image."""
    import pandas as pd

    from rbfga import plots
    from rbfga.codebook.estimator import VectorQuantizer

    is_image = data.suffix.lower() in _IMAGE_SUFFIXES
    table_options = ("standardize", "ignore", "categorical", *options.READING)
    if is_image:
        _check_image_options(output, table_options)
    check_outputs([data], [output, codewords, labels, checkpoint], plot)
    reading = {name: settings.pop(name) for name in table_options}
    model = options.configured(VectorQuantizer(), settings)
    source = _Image(data, output, model) if is_image else _Table(data, output, **reading)

    with keeping_the_best(model) as interrupted:
        model.fit(
            source.rows, sample_weight=source.weights, checkpoint=checkpoint, client=scheduler
        )
    book, row_labels, inertia = source.finish(model)
    if labels:
        frame = pd.DataFrame({"label": row_labels})
        write_table(source.original.aligned(frame) if isinstance(source, _Table) else frame, labels)
    if codewords or not (is_image or as_json):
        write_table(book, codewords)
    if plot and not interrupted:
        plots.save(plots.overview(model, source.original), plot)

    say(f"{len(book)} codewords for {len(row_labels)} rows: sum of squared errors {inertia:.8g}")
    if as_json:
        facts = {"n_clusters": len(book), "rows": len(row_labels), "inertia": inertia}
        report([], {**facts, "columns": list(book.columns), "codewords": book.to_numpy()}, as_json)
    return INTERRUPTED if interrupted else 0


class _Table:
    weights = None

    def __init__(
        self,
        path: Path,
        output: Path | None,
        standardize: bool,
        ignore: tuple[str, ...],
        categorical: tuple[str, ...],
        **reading: Any,
    ) -> None:
        from rbfga.io.encoding import Encoder
        from rbfga.io.tables import blaming, read_table

        self.original, self._output = read_table(path, as_text=categorical, **reading), output
        with blaming(path):
            ignored, text = (
                [self.original.find(name) for name in names] for names in (ignore, categorical)
            )
            plan, left_out = Encoder.plan(self.original, (), ignored, text)
            self._encoder = plan.fit(self.original, standardize)
            self.rows, made_up = self._encoder.encode(self.original)
        note([*left_out, *self._encoder.summary, *made_up])

    def finish(self, model: Any) -> tuple[Any, Any, float]:
        """Write the output, and give the codewords, the labels and their error."""
        model.preprocessor_ = self._encoder
        if self._output:
            model.save(self._output)
        return self._encoder.inverse(model.cluster_centers_), model.labels_, model.inertia_


class _Image:
    def __init__(self, path: Path, output: Any, model: Any) -> None:
        """Read the picture, and leave `model` the part of the palette that is to be fitted."""
        from rbfga._utils.checks import length_bounds
        from rbfga.io.images.formats import adapted
        from rbfga.io.images.palette import PaletteTask
        from rbfga.io.images.reading import read_picture

        low, high = length_bounds("n_clusters", model.n_clusters)
        self._task = PaletteTask(adapted(read_picture(path), high, output), (low, high))
        self._output = output
        self.rows = self.original = self._task.rows
        self.weights = self._task.weights
        model.set_params(n_clusters=self._task.n_clusters)

    def finish(self, model: Any) -> tuple[Any, Any, float]:
        """Write the output, and give the codewords, the labels and their error."""
        import pandas as pd

        from rbfga.io.images.formats import write_picture
        from rbfga.io.images.picture import CHANNELS
        from rbfga.kernels.threads import limit_threads

        with limit_threads(model.n_jobs):
            picture, inertia = self._task.apply(model.cluster_centers_)
        write_picture(picture, self._output)
        book = pd.DataFrame(picture.colours, columns=CHANNELS)
        return book.iloc[:, : self._task.picture.n_channels], picture.frames.ravel(), inertia


def _check_image_options(output: Path | None, table_options: tuple[str, ...]) -> None:
    if output is None:
        raise click.UsageError("an image needs --output, the new image to write")
    context = click.get_current_context()
    for option in context.command.params:
        is_given = context.get_parameter_source(str(option.name)) is ParameterSource.COMMANDLINE
        if is_given and option.name in table_options:
            names = "/".join(option.opts + option.secondary_opts)
            raise click.UsageError(f"{names} is for tables, not for images")
