"""All that a run has found, and all that it needs to go on."""

import math
from array import array
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from rbfga.kernels import Array

from .history import HallOfFame, Record, columns
from .population import Individual


class Gain(NamedTuple):
    """The last time that the best score fell by more than the tolerance."""

    generation: int = 0
    score: float = math.inf


@dataclass
class Result:
    """A run so far. Given back to `run` as `resume`, it goes on as if it had never stopped.

    Attributes
    ----------
    seed : int
        The run's seed.
    states : list
        The algorithm's latest state on each island.
    hall_of_fame : dict of int to Individual
        The best individual met at each length.
    """

    seed: int
    states: list[Any] = field(default_factory=list)
    hall_of_fame: HallOfFame = field(default_factory=dict)
    _records: "array[float]" = field(default_factory=lambda: array("d"), repr=False)
    _last_gain: Gain = field(default_factory=Gain, repr=False)
    # The deadline may cut a generation short. From here, a run goes on as if it had none.
    _before_deadline: "Result | None" = field(default=None, repr=False)

    @property
    def generation(self) -> int:
        """The number of the latest generation, or -1 before the first."""
        return len(self._records) // len(Record._fields) - 1

    @property
    def best(self) -> Individual:
        """The individual with the least score that the run has met."""
        return min(self.hall_of_fame.values(), key=lambda individual: individual.score)

    @property
    def history(self) -> dict[str, Array]:
        """A row for each generation, as columns that `pandas.DataFrame` takes."""
        return columns(np.array(self._records).reshape(-1, len(Record._fields)))

    @property
    def latest(self) -> Record:
        """The last row of the history, as a named tuple."""
        return Record._make(self._records[-len(Record._fields) :])

    @property
    def idle_generations(self) -> int:
        """The generations since the last gain."""
        return self.generation - self._last_gain.generation
