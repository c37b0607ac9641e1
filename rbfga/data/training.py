"""Training rows as a search sees them."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from rbfga.kernels import Array

from .rows import Batch, Rows
from .scaling import Scaling


@dataclass(frozen=True)
class TrainingData:
    """Rows, the scalings into the units of the search, and the precision that it works in."""

    rows: Rows
    inputs: Scaling
    targets: Scaling
    dtype: np.dtype[Any]

    def scaled(self, batch: Batch) -> Batch:
        return Batch(self.inputs.apply(batch.x), self.targets.apply(batch.y), batch.weights)

    def shards(self) -> Iterator[Batch]:
        return map(self.scaled, self.rows.shards())

    def take(self, indices: Array) -> Batch:
        return self.scaled(self.rows.take(indices))

    @property
    def box(self) -> Array:
        """The least and the greatest scaled value of each input, (2, inputs)."""
        return self.inputs.apply(self.rows.ranges)

    def draw_points(self, rng: np.random.Generator, count: int) -> Array:
        """Scaled points in the region of the rows: each near one row, on the way to another."""
        points, others = (
            self.inputs.apply(self.rows.take(self.rows.draw(rng, count)).x) for _ in range(2)
        )
        others -= points
        others *= 0.5 * np.square(rng.random((count, 1)))
        points += others
        return points
