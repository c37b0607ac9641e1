"""Splitting training rows for cross-validation."""

from typing import NamedTuple

import numpy as np

from rbfga.kernels import Array

from .rows import Batch

# These trade the noise of the estimate against its time. They were tuned on validation rows of
# the benchmark tables.
_ENOUGH_HELD_OUT = 1500  # In all. Small tables need every fold for that, large ones only one.
_LEAST_PARTS, _USUAL_MOST_PARTS = 5, 10
_ROWS_PER_PART = 700
_MOST_ROWS_PER_PART = 20_000
_WEIGHT_BAND = 4  # Weights whose logarithms differ by less are dealt out as if equal.


class Fold(NamedTuple):
    training: Batch
    held_out: Batch


def count_parts(n_rows: int) -> int:
    """Into how many parts the rows are dealt."""
    usual = min(_USUAL_MOST_PARTS, n_rows // _ROWS_PER_PART)
    return min(n_rows, max(_LEAST_PARTS, usual, n_rows // _MOST_ROWS_PER_PART))


def count_folds(n_rows: int) -> int:
    """How many of the parts are held out in turn."""
    n_parts = count_parts(n_rows)
    return min(n_parts, max(1, round(_ENOUGH_HELD_OUT * n_parts / n_rows)))


def deal(weights: Array, classes: Array | None = None) -> Array:
    """The part of each row, for rows in random order.

    The only row of a class gets a part beyond the others, which is never held out: no network
    could get it right, so it would only make all look too sure of themselves.
    """
    n_parts = count_parts(len(weights))
    parts, dealt = np.full(len(weights), n_parts), np.arange(len(weights))
    if classes is not None and (has_peers := np.bincount(classes)[classes] > 1).sum() >= n_parts:
        dealt = dealt[has_peers]
    # Dealing the rows out by class, and by weight, gives each part its share of the rare ones.
    bands = np.round(np.log(weights[dealt]) / _WEIGHT_BAND)
    order = np.lexsort((bands,) if classes is None else (bands, classes[dealt]))
    parts[dealt[order]] = np.arange(len(dealt)) % n_parts
    return parts


def split(shuffled: Batch, stratify: bool) -> list[Fold]:
    """The folds of rows in random order. With `stratify`, the targets are one-hot classes."""
    n_rows = len(shuffled.x)
    if n_rows == 1:
        return [Fold(shuffled, shuffled)]
    parts = deal(shuffled.weights, shuffled.y.argmax(axis=1) if stratify else None)
    return [
        Fold(shuffled.part(parts != part), shuffled.part(parts == part))
        for part in range(count_folds(n_rows))
    ]
