"""The hybrids' kind of problem: few individuals, each improved by a local search."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import replace

from rbfga._utils.blas import serial_blas
from rbfga.kernels.threads import limit_threads

from .population import Evaluated, Individual, Population
from .problem import GenerationContext, Problem
from .selection import Selector
from .threads import map_on_threads


class MemeticProblem(Problem):
    """Makes individuals one by one, each with its score, on as many threads as pay."""

    distinct_elite = True  # Local searches often meet, and copies would crowd out the rest.
    least_island_size = 4
    n_pilots = 1  # The individuals made first, which give an early result and a mark to beat.

    @property
    def worth_threads(self) -> bool:
        """Whether an individual is more work than Python's switching between threads."""
        return True

    @abstractmethod
    def initial(
        self, number: int, best_pilot: Individual | None, context: GenerationContext
    ) -> Individual:
        """That member of the first generation. Number 0 must have a finite error."""

    @abstractmethod
    def child(
        self,
        father: Individual,
        mother: Individual | None,
        mutate: bool,
        context: GenerationContext,
    ) -> Individual:
        """An improved child; without a mother there is no crossover."""

    def rank_pilot(self, pilot: Individual) -> float:
        """The pilot for which this is least sets the mark."""
        return pilot.error

    def populate(self, count: int, context: GenerationContext) -> Evaluated:
        n_pilots = min(self.n_pilots, count)
        pilots = self._make(lambda i, own: self.initial(i, None, own), range(n_pilots), context)
        best = min(pilots, key=self.rank_pilot)
        rest = self._make(
            lambda i, own: self.initial(i, best, own), range(n_pilots, count), context
        )
        return Evaluated.of(pilots + rest)

    def adopt(self, start: Population, context: GenerationContext) -> Evaluated:
        def improved(i: int, own: GenerationContext) -> Individual:
            return self.child(start.individual(i), None, False, own)

        return Evaluated.of(self._make(improved, range(len(start)), context))

    def breed(
        self, parents: Population, select: Selector, count: int, context: GenerationContext
    ) -> Evaluated:
        couples = select(context.rng, 2 * count).reshape(count, 2)
        crosses = context.rng.random(count) < context.settings.crossover_rate
        mutates = context.rng.random(count) < context.settings.mutation_rate

        def child(i: int, own: GenerationContext) -> Individual:
            father, mother = couples[i]
            other = parents.individual(mother) if crosses[i] and mother != father else None
            return self.child(parents.individual(father), other, bool(mutates[i]), own)

        return Evaluated.of(self._make(child, range(count), context))

    def _make(
        self,
        make: Callable[[int, GenerationContext], Individual],
        numbers: range,
        context: GenerationContext,
    ) -> list[Individual]:
        """Those that there is time for, each from its own random stream."""
        streams = dict(zip(numbers, context.rng.spawn(len(numbers)), strict=True))

        def in_time(i: int) -> Individual | None:
            is_late = i > 0 and context.clock.expired()
            return None if is_late else make(i, replace(context, rng=streams[i]))

        with serial_blas(), limit_threads(None if self.worth_threads else 1):
            made = map_on_threads(in_time, numbers, context.clock)
        return [individual for individual in made if individual is not None]
