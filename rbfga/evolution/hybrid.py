"""Problems that make a few individuals, one by one and with care."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace
from enum import Enum, auto
from typing import Any

import numpy as np

from rbfga.kernels.threads import limit_threads

from .population import Individual, Population
from .problem import Problem, Scored, Turn
from .selection import Selector
from .settings import Settings
from .workers import map_on_threads, serial_blas


class Grain(Enum):
    """How much work one individual is, which decides how threads share it."""

    FINE = auto()  # So little that Python would spend the time switching: one thread.
    MEDIUM = auto()  # A thread for each individual.
    COARSE = auto()  # Likewise, but the first has all threads, to give an early result.


class HybridProblem(Problem):
    """A GA whose every individual is improved by a local search."""

    distinct_elite = True  # Local searches often meet, and copies would crowd out the rest.
    least_island = 4

    @property
    def grain(self) -> Grain:
        return Grain.MEDIUM

    @abstractmethod
    def founder(self, number: int, turn: Turn) -> Individual:
        """That member of the first generation. The first one must not fail for lack of time."""

    @abstractmethod
    def child(
        self, father: Individual, mother: Individual | None, mutate: bool, turn: Turn
    ) -> Individual:
        """An improved child; without a mother there is no crossover."""

    def populate(self, count: int, turn: Turn) -> Scored:
        return self._make(self.founder, count, turn)

    def adopt(self, start: Population, turn: Turn) -> Scored:
        return self._make(
            lambda i, own: self.child(start.individual(i), None, False, own), len(start), turn
        )

    def breed(self, parents: Population, select: Selector, count: int, turn: Turn) -> Scored:
        couples = select(turn.rng, 2 * count).reshape(count, 2)
        crosses = turn.rng.random(count) < turn.settings.crossover_rate
        mutates = turn.rng.random(count) < turn.settings.mutation_rate

        def child(i: int, own: Turn) -> Individual:
            father, mother = couples[i]
            other = parents.individual(mother) if crosses[i] and mother != father else None
            return self.child(parents.individual(father), other, bool(mutates[i]), own)

        return self._make(child, count, turn)

    def _make(self, make: Callable[[int, Turn], Individual], count: int, turn: Turn) -> Scored:
        streams = turn.rng.spawn(count)

        def in_time(i: int) -> Individual | None:
            late = i > 0 and turn.clock.expired()
            return None if late else make(i, replace(turn, rng=streams[i]))

        with serial_blas(), limit_threads(1 if self.grain is Grain.FINE else None):
            made = [in_time(0)] if turn.index == 0 and self.grain is Grain.COARSE else []
            made += map_on_threads(in_time, range(len(made), count), turn.clock)
        return _gather([individual for individual in made if individual is not None])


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
