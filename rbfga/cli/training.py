"""Reading the table that a command fits, which may be too large for memory."""

import contextlib
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from rbfga.data.sources import Source
    from rbfga.io.dataset import Dataset

_SAMPLE_CELLS, _LEAST_SAMPLE_ROWS = 2**20, 4096


class Training(NamedTuple):
    dataset: "Dataset"  # If there is a source, this is a sample that has settled how to read it.
    source: "Source | None"

    @property
    def arguments(self) -> tuple[Any, Any]:
        """X and y for `fit`."""
        return (self.source, None) if self.source else (self.dataset.X, self.dataset.y)

    @property
    def n_rows(self) -> int:
        return self.source.n_rows if self.source else len(self.dataset)


def read_training(
    path: Path,
    targets: Sequence[str],
    task: str | None,
    ignore: Sequence[str],
    categorical: Sequence[str],
    reading: dict[str, Any],
) -> Training:
    from rbfga.data.cells import noting_once
    from rbfga.data.sources import uniform_sample
    from rbfga.io.dataset import Dataset
    from rbfga.io.tables import blaming, read_large, read_table

    if (source := read_large(path, **reading)) is None:
        table = read_table(path, as_text=[*targets, *categorical], **reading)
    else:
        with blaming(path):
            size = max(_SAMPLE_CELLS // source.n_columns, _LEAST_SAMPLE_ROWS)
            table = uniform_sample(source, size).X
    noting = noting_once("a sample of the rows", source.noted) if source else None
    with blaming(path), noting or contextlib.nullcontext():
        dataset = Dataset.of(table, targets, task, ignore, categorical)
    return Training(dataset, source.then(dataset.like) if source and targets else source)
