"""The splits of the training rows on which the hybrid estimates error on unseen data."""

from collections.abc import Sequence

import numpy as np

from rbfga.kernels import Array
from rbfga.kernels.gradient import Tiles

from .calibration import calibrate
from .data import NetworkData
from .draft import make_table

_ENOUGH_ROWS = 1500  # Held out in all. Small tables need every fold for that, large ones only one.
_MOST_ROWS = 20_000


def fold_shape(n_rows: int) -> tuple[int, int]:
    """Into how many parts the rows are dealt, and how many of those are held out in turn."""
    n_parts = min(n_rows, max(5, min(10, n_rows // 700), n_rows // _MOST_ROWS))
    return n_parts, min(n_parts, max(1, round(_ENOUGH_ROWS * n_parts / n_rows)))


class Folds:
    def __init__(self, data: NetworkData) -> None:
        n_rows, rng = len(data.rows), np.random.default_rng(data.seed)
        n_parts, n_folds = fold_shape(n_rows)
        order = rng.permutation(n_rows)
        x = data.scaled(data.rows.take(order, axis=0))
        y = data.one_hot(order) if data.classes else data.targets[order]
        weights = data.weights[order]

        # Dealing the rows out by class, and by weight, gives each part its share of the rare ones.
        heft = np.round(np.log(weights) / 4)
        parts = np.arange(n_rows) % n_parts
        if data.classes or np.ptp(heft):
            parts[np.lexsort((heft, y.argmax(axis=1) * data.classes))] = parts.copy()

        def table(rows: Array | slice) -> Tiles:
            return make_table(x[rows], y[rows], weights[rows], data.dtype)

        inside = [parts == fold for fold in range(n_folds)]
        self.training = [table(~rows if n_rows > 1 else rows) for rows in inside]
        self.held_out = [table(rows) for rows in inside]
        self.whole = table(slice(None))
        self._truths = [(y[rows], weights[rows]) for rows in inside]
        self.classes = data.classes

    def mean_loss(self, outputs: Sequence[Array]) -> tuple[float, float]:
        """The loss of outputs for the first few folds, and the factor that calibrates logits."""
        truths = self._truths[: len(outputs)]
        answers = np.concatenate(
            [out[: len(y)] for out, (y, _) in zip(outputs, truths, strict=True)]
        )
        y, weights = (np.concatenate(column) for column in zip(*truths, strict=True))
        if self.classes:
            return calibrate(answers, y, weights)
        return float(np.average(np.square(answers - y).sum(axis=1), weights=weights)), 1.0
