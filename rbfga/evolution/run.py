"""A whole run: its islands, its memory, and when it ends."""

import math
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby

import numpy as np

from rbfga.kernels import Array

from .clock import Clock
from .history import Champions, Record, columns, combine
from .islands import Epoch, Fleet, Voyage, migrate
from .loop import Generation
from .population import Individual, Population
from .settings import Limits, Settings


@dataclass
class Run:
    """All the state of a search. A copy of it goes on exactly as the original would."""

    seed: int
    islands: list[Generation] = field(default_factory=list)
    champions: Champions = field(default_factory=dict)
    records: "array[float]" = field(default_factory=lambda: array("d"))
    progress: tuple[int, float] = (0, math.inf)  # The generation and score of the last real gain.
    # The deadline may cut a generation short. From here, a run goes on as if it had none.
    before_deadline: "Run | None" = None

    @property
    def generation(self) -> int:
        return self.islands[0].index if self.islands else -1

    @property
    def latest(self) -> Record:
        return Record._make(self.records[-len(Record._fields) :])

    @property
    def best(self) -> Individual:
        return min(self.islands, key=lambda island: island.scores.min()).best

    @property
    def history(self) -> dict[str, Array]:
        return columns(np.array(self.records).reshape(-1, len(Record._fields)))

    def extended(self, limits: Limits) -> Limits:
        """The limits for running on as if from a fresh start."""
        patience = limits.patience and limits.patience + self.generation - self.progress[0]
        return replace(
            limits, n_generations=self.generation + limits.n_generations, patience=patience
        )

    def proceed(
        self,
        fleet: Fleet,
        settings: Settings,
        limits: Limits,
        clock: Clock,
        start: Population | None,
    ) -> Iterator[None]:
        """Evolve up to a limit, pausing whenever all islands have come back."""
        interval = settings.migration_interval if settings.n_islands > 1 else 1
        stride = interval if fleet.is_remote else 1
        while not self.islands or not (self._is_over(limits, interval) or clock.expired()):
            until = min((self.generation // stride + 1) * stride, limits.n_generations)
            to_beat = {length: champion.error for length, champion in self.champions.items()}
            epochs = fleet.sail(
                [
                    Voyage(settings, self.seed, number, clock, origin, until, to_beat)
                    for number, origin in enumerate(self.islands or [start] * settings.n_islands)
                ]
            )
            if any(epoch.last.index < until for epoch in epochs):
                return  # Time ran out for some, and islands only go on together.
            if clock.expired() and self.islands:
                self.before_deadline = replace(self, records=self.records[:])
            self._absorb(epochs, interval, limits.tolerance)
            yield

    def _is_over(self, limits: Limits, interval: int) -> bool:
        idle = self.generation - self.progress[0]
        # A cluster reports only at migrations, and a local run must end where it would.
        stalled = limits.patience and idle >= limits.patience and self.generation % interval == 0
        return bool(stalled) or self.generation >= limits.n_generations

    def _absorb(self, epochs: list[Epoch], interval: int, tolerance: float) -> None:
        islands = [epoch.last for epoch in epochs]
        if len(islands) > 1 and islands[0].index and islands[0].index % interval == 0:
            migrate(islands)
        champions = dict(self.champions)
        for epoch in epochs:
            for length, rival in epoch.champions.items():
                if length not in champions or rival.error < champions[length].error:
                    champions[length] = rival

        seconds_before = self.latest.seconds if self.records else 0.0
        records = sorted(record for epoch in epochs for record in epoch.records)
        rows, progress = array("d"), self.progress
        for _, same_generation in groupby(records, key=lambda record: record.generation):
            row = combine(list(same_generation))
            rows.extend(row._replace(seconds=seconds_before + row.seconds))
            if progress[1] - row.best_score > tolerance * abs(row.best_score):
                progress = row.generation, row.best_score
        # No call stands between these, so Ctrl-C cannot leave the run half updated.
        self.islands, self.champions, self.progress = islands, champions, progress
        self.records += rows
