"""rbfga quantize"""

from pathlib import Path
from typing import Any

import click

from . import options
from .output import INTERRUPTED, check_outputs, keeping_the_best, note, report, say, write_table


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

    from rbfga import VectorQuantizer, plots
    from rbfga.io import images

    is_image = data.suffix.lower() in images.SUFFIXES
    if is_image and output is None:
        raise click.UsageError("an image needs --output, the new image to write")
    check_outputs([data], [output, codewords, labels, checkpoint], plot)
    table_options = ("standardize", "ignore", "categorical", *options.READING)
    reading = {name: settings.pop(name) for name in table_options}
    model = options.configured(VectorQuantizer(), settings)
    source = _Image(data, output) if is_image else _Table(data, output, **reading)

    with keeping_the_best(model) as interrupted:
        model.fit(
            source.rows, sample_weight=source.weights, checkpoint=checkpoint, client=scheduler
        )
    book, row_labels, inertia = source.finish(model)
    if labels:
        write_table(pd.DataFrame({"label": row_labels}), labels)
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
        note([*self.original.gaps, *left_out, *self._encoder.summary, *made_up])

    def finish(self, model: Any) -> tuple[Any, Any, float]:
        """Write the output, and give the codewords, the labels and their error."""
        model.preprocessor_ = self._encoder
        if self._output:
            model.save(self._output)
        return self._encoder.inverse(model.cluster_centers_), model.labels_, model.inertia_


class _Image:
    def __init__(self, path: Path, output: Any) -> None:
        from rbfga.io import images

        self._picture, self._output = images.read_image(path), output
        images.image_format(output, self._picture)
        self.rows = self.original = self._picture.colours.astype("float32")
        self.weights = self._picture.counts

    def finish(self, model: Any) -> tuple[Any, Any, float]:
        import pandas as pd

        from rbfga.io import images

        model.cluster_centers_ = model.cluster_centers_.round().clip(0, 255)
        palette, labels = model.cluster_centers_.astype("uint8"), model.predict(self.rows)
        images.write_image(self._output, self._picture, palette, labels)
        book = pd.DataFrame(palette, columns=["red", "green", "blue", "alpha"][: palette.shape[1]])
        return (
            book,
            labels[self._picture.pixels].ravel(),
            -model.score(self.rows, sample_weight=self.weights),
        )
