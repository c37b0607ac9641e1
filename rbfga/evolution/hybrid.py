"""Problems that make a few individuals, one by one and with care."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from rbfga._utils.blas import serial_blas
from rbfga.kernels.threads import limit_threads

from .population import Individual, Population
from .problem import Problem, Scored, Turn
from .selection import Selector
from .settings import Settings
from .workers import map_on_threads


class HybridProblem(Problem):
    """A GA whose every individual is improved by a local search."""

    distinct_elite = True  # Local searches often meet, and copies would crowd out the rest.
    least_island = 4

    @property
    def n_scouts(self) -> int:
        """The founders to make first: they give an early result, and a mark for the others."""
        return 1

    @property
    def worth_threads(self) -> bool:
        """Whether an individual is more work than Python's switching between threads."""
        return True

    @abstractmethod
    def founder(self, number: int, leader: Individual | None, turn: Turn) -> Individual:
        """That member of the first generation, given the best scout. Number 0 must not fail."""

    @abstractmethod
    def child(
        self, father: Individual, mother: Individual | None, mutate: bool, turn: Turn
    ) -> Individual:
        """An improved child; without a mother there is no crossover."""

    def populate(self, count: int, turn: Turn) -> Scored:
        n_scouts = min(self.n_scouts, count)
        scouts = self._make(lambda i, own: self.founder(i, None, own), range(n_scouts), turn)
        leader = min(scouts, key=lambda scout: scout.error)
        rest = self._make(lambda i, own: self.founder(i, leader, own), range(n_scouts, count), turn)
        return _gather(scouts + rest)

    def adopt(self, start: Population, turn: Turn) -> Scored:
        def improved(i: int, own: Turn) -> Individual:
            return self.child(start.individual(i), None, False, own)

        return _gather(self._make(improved, range(len(start)), turn))

    def breed(self, parents: Population, select: Selector, count: int, turn: Turn) -> Scored:
        couples = select(turn.rng, 2 * count).reshape(count, 2)
        crosses = turn.rng.random(count) < turn.settings.crossover_rate
        mutates = turn.rng.random(count) < turn.settings.mutation_rate

        def child(i: int, own: Turn) -> Individual:
            father, mother = couples[i]
            other = parents.individual(mother) if crosses[i] and mother != father else None
            return self.child(parents.individual(father), other, bool(mutates[i]), own)

        return _gather(self._make(child, range(count), turn))

    def _make(
        self, make: Callable[[int, Turn], Individual], numbers: range, turn: Turn
    ) -> list[Individual]:
        """Those that there is time for, each from its own random stream."""
        streams = dict(zip(numbers, turn.rng.spawn(len(numbers)), strict=True))

        def in_time(i: int) -> Individual | None:
            late = i > 0 and turn.clock.expired()
            return None if late else make(i, replace(turn, rng=streams[i]))

        with serial_blas(), limit_threads(None if self.worth_threads else 1):
            made = map_on_threads(in_time, numbers, turn.clock)
        return [individual for individual in made if individual is not None]


class LocalSearch(Problem):
    """A method that keeps one solution, on the same loop: a generation is one round of it.

    The elite holds the best solution so far, and the one child the current one.
    """

    starts_alone = True

    @property
    def default_settings(self) -> Settings:
        return Settings(population_size=2)

    def settings(self, **chosen: Any) -> Settings:
        return replace(self.default_settings, length_penalty=chosen.get("length_penalty"))

    @abstractmethod
    def begin(self, turn: Turn) -> Individual:
        """The first solution."""

    @abstractmethod
    def advance(self, current: Individual, turn: Turn) -> Individual:
        """The solution one round later."""

    def populate(self, count: int, turn: Turn) -> Scored:
        return _gather([self.begin(turn)])

    def adopt(self, start: Population, turn: Turn) -> Scored:
        return _gather([self.advance(start.individual(i), turn) for i in range(len(start))])

    def breed(self, parents: Population, select: Selector, count: int, turn: Turn) -> Scored:
        return _gather([self.advance(parents.individual(-1), turn)])


def _gather(individuals: list[Individual]) -> Scored:
    blocks, errors, traits = zip(*individuals, strict=True)
    return replace(Population.of(blocks), traits=np.array(traits)), np.array(
        errors, dtype=np.float64
    )
