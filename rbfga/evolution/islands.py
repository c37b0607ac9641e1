"""Islands evolve apart for an epoch, then send their best to the next one in a ring."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .clock import Clock
from .history import Champions, Record, crown, record
from .loop import Generation, Loop
from .population import Individual, Population
from .problem import Problem
from .settings import Settings
from .workers import map_on_threads

_MIGRANT_FRACTION = 0.02


class Epoch(NamedTuple):
    """What became of an island."""

    last: Generation
    records: list[Record]
    champions: Champions  # Those that beat the given ones.


@dataclass(frozen=True)
class Voyage:
    """One island's work up to a generation. It can be sent to another machine, and repeated."""

    settings: Settings
    seed: int
    island: int
    clock: Clock
    origin: Generation | Population | None  # Where it left off, or what to start from.
    until: int
    to_beat: dict[int, float]  # The champions' errors, by length.

    def __call__(self, problem: Problem) -> Epoch:
        loop = Loop(problem, self.settings, self.seed, self.island, self.clock)
        began, records = self.clock.elapsed(), []
        champions = {
            length: Individual(np.empty(0), error) for length, error in self.to_beat.items()
        }

        def note(generation: Generation) -> Generation:
            crown(champions, generation)
            records.append(record(generation, self.clock.elapsed() - began))
            return generation

        last = self.origin if isinstance(self.origin, Generation) else note(loop.first(self.origin))
        while last.index < self.until and not self.clock.expired():
            last = note(loop.next(last))
        return Epoch(last, records, {n: new for n, new in champions.items() if len(new.blocks)})


class Fleet(NamedTuple):
    """Carries out voyages, here or on a cluster."""

    sail: Callable[[Sequence[Voyage]], list[Epoch]]
    is_remote: bool


def local_fleet(problem: Problem) -> Fleet:
    def sail(voyages: Sequence[Voyage]) -> list[Epoch]:
        return map_on_threads(lambda voyage: voyage(problem), voyages, voyages[0].clock)

    return Fleet(sail, is_remote=False)


def migrate(islands: Sequence[Generation]) -> None:
    """Replace each island's worst by copies of the previous island's best, in place."""
    smallest = min(len(island.population) for island in islands)
    count = min(max(1, round(_MIGRANT_FRACTION * smallest)), smallest - 1)
    ranks = [np.argsort(island.scores, kind="stable") for island in islands]
    leaving = [
        (
            island.population.take(rank[:count]),
            island.errors[rank[:count]],
            island.scores[rank[:count]],
        )
        for island, rank in zip(islands, ranks, strict=True)
    ]
    for number, (island, rank) in enumerate(zip(islands, ranks, strict=True)):
        worst = rank[len(rank) - count :]
        migrants, island.errors[worst], island.scores[worst] = leaving[number - 1]
        island.population.put(worst, migrants)
