"""The one evolutionary loop."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from rbfga._utils.memory import check_memory
from rbfga.kernels import Array

from .clock import Clock
from .population import Individual, Population
from .problem import Problem, Scored, Turn
from .selection import elite, selector
from .settings import Settings


@dataclass(frozen=True)
class Generation:
    """All that the loop needs to go on."""

    index: int
    population: Population
    errors: Array
    scores: Array  # Errors plus the length penalty; inf where the error is not finite.
    evaluations: int  # Individuals scored so far.

    @property
    def best(self) -> Individual:
        index = int(self.scores.argmin())
        return self.population.individual(index, self.errors[index])


def evolve(
    problem: Problem,
    settings: Settings | None = None,
    *,
    seed: int = 0,
    start: Population | None = None,
) -> Iterator[Generation]:
    """Yield generations without end, from generation 0, which includes `start` if it is given."""
    settings = settings or problem.default_settings
    if settings.n_islands > 1:
        raise ValueError("evolve steps through one population; n_islands is for the estimators")
    check_fits(problem, settings)
    return Loop(problem, settings, seed).generations(start)


def check_fits(problem: Problem, settings: Settings) -> None:
    """Refuse a run whose parents, children and scores would not fit in memory."""
    genome = problem.bounds[1] * problem.n_genes * problem.dtype.itemsize + 8 * problem.n_traits
    size = int(settings.population_size)
    needed = size * (5 * genome // 2 + 80) + problem.working_bytes
    check_memory(f"a population of {size:,}, of up to {problem.bounds[1]:,} blocks each,", needed)


@dataclass(frozen=True)
class Loop:
    """Makes the generations of one island, each as a function of the one before."""

    problem: Problem
    settings: Settings
    seed: int
    island: int = 0
    clock: Clock = field(default_factory=Clock)

    def generations(self, start: Population | None = None) -> Iterator[Generation]:
        generation = self.first(start)
        while True:
            yield generation
            generation = self.next(generation)

    def first(self, start: Population | None = None) -> Generation:
        turn, given = self._turn(0), None
        if start is not None:
            if len(start) > (size := self.settings.island_size(self.island)):
                raise ValueError(
                    f"the start has {len(start)} individuals; population_size is {size}"
                )
            given = self.problem.adopt(self.problem.conform(start), turn)
            if self.problem.starts_alone:
                return self._ranked(0, self.problem.conform(given[0]), given[1], len(start))
        population, errors = self._fill(given, lambda count: self.problem.populate(count, turn))
        return self._ranked(0, population, errors, len(population))

    def next(self, parents: Generation) -> Generation:
        turn = self._turn(parents.index + 1)
        n_elite = self.settings.elite_size(self.settings.island_size(self.island))
        best = elite(parents.scores, n_elite, self.problem.distinct_elite)
        select = selector(parents.scores, self.settings)
        population, errors = self._fill(
            (parents.population.take(best), parents.errors[best]),
            lambda count: self.problem.breed(parents.population, select, count, turn),
        )
        evaluations = parents.evaluations + len(population) - len(best)
        return self._ranked(turn.index, population, errors, evaluations)

    def _turn(self, index: int) -> Turn:
        rng = np.random.default_rng(
            np.random.SeedSequence(self.seed, spawn_key=(self.island, index))
        )
        return Turn(index, self.settings, rng, self.clock)

    def _fill(self, given: Scored | None, make: Callable[[int], Scored]) -> Scored:
        """Fill the island with the given individuals, then with batches of new ones."""
        problem, size = self.problem, self.settings.island_size(self.island)
        population = problem.blank(size)
        errors = np.empty(size)

        def append(batch: Scored, first: int) -> int:
            last = first + len(batch[0])
            if np.shape(batch[1]) != (len(batch[0]),):
                raise ValueError("an error function must return one number for each individual")
            population.put(slice(first, last), batch[0])
            errors[first:last] = batch[1]
            return last

        filled = 0 if given is None else append(given, 0)
        while filled < size:
            wanted = filled + min(problem.batch_size, size - filled)
            filled = append(make(wanted - filled), filled)
            if filled < wanted or self.clock.expired():
                break
        return population.take(slice(filled)), errors[:filled]

    def _ranked(
        self, index: int, population: Population, errors: Array, n_scored: int
    ) -> Generation:
        scores = self.problem.scores(errors, population.lengths, self.settings)
        alive = np.isfinite(scores)
        if not alive.any():
            raise ValueError(f"no individual of generation {index} has a finite error")
        scores[~alive] = np.inf
        return Generation(index, population, errors, scores, n_scored)
