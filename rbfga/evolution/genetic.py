"""The one genetic algorithm: keep the elite, and let the problem breed the rest."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from rbfga._utils.checks import check_integer
from rbfga._utils.memory import check_memory
from rbfga.kernels import Array

from .algorithm import Algorithm, StepContext
from .clock import Clock
from .parts import Part, chosen_by
from .population import Evaluated, Population
from .problem import GenerationContext, Problem
from .selection import Selector, check_max_error, elite, elite_size, selector
from .settings import Limits, Settings

_MIGRANT_FRACTION = 0.02
# Parents, children and a batch's temporaries, as measured by `bench.scale`.
_POPULATION_ARRAYS = 2.5
_BYTES_PER_INDIVIDUAL = 80


@dataclass(frozen=True)
class Generation(Evaluated):
    """The state of a genetic algorithm.

    Parameters
    ----------
    population : Population
        The individuals, the elite first if there is one.
    errors, scores : ndarray of shape (size,)
        Their errors, and those with the length penalty.
    index : int
        The number of the generation, from 0.
    evaluations : int
        How many individuals were scored in making it.
    """

    index: int
    evaluations: int


class GeneticAlgorithm(Algorithm[Generation]):
    """A generational GA with an elite, or with the `survival` of its settings.

    Parameters
    ----------
    problem : Problem
        The operators and the error.
    settings : Settings, optional
        By default, the problem's own.

    Examples
    --------
    >>> import numpy as np
    >>> from rbfga.codebook.genetic import CodebookProblem
    >>> from rbfga.evolution import GeneticAlgorithm, Limits, run
    >>> problem = CodebookProblem(np.array([[0.0], [2.0], [10.0], [12.0]]), n_clusters=2)
    >>> result = run(GeneticAlgorithm(problem), Limits(n_generations=50), n_islands=2)
    >>> round(result.best.error, 2)
    1.0
    """

    state_type = Generation

    def __init__(self, problem: Problem, settings: Settings | None = None) -> None:
        self.problem, self.settings = problem, settings or problem.default_settings
        self.migration_interval = problem.migration_interval
        problem._check_operators(self.settings)
        n_more = self._n_children if self.settings.survival is not None else 0
        _check_memory(problem, int(self.settings.population_size + n_more))

    @classmethod
    def with_defaults(cls, problem: Problem, chosen: dict[str, Any], n_islands: int = 1) -> Self:
        """Make the algorithm with the problem's own settings, apart from some.

        Parameters
        ----------
        problem : Problem
            The operators and the error.
        chosen : dict
            Values for some of the fields of `Settings`.
        n_islands : int, default=1
            The default population grows to give each island enough individuals.

        Returns
        -------
        GeneticAlgorithm
        """
        return cls(problem, problem._settings_with(chosen, n_islands))

    @property
    def default_limits(self) -> Limits:
        return self.problem.default_limits

    def start(self, initial: Population | None, context: StepContext) -> Generation:
        size, adopted = self._island_sizes(context.n_islands)[context.island], None
        own = self._for_operators(context)
        if initial is not None:
            if len(initial) > size:
                raise ValueError(
                    f"the start has {len(initial)} individuals; population_size is {size}"
                )
            adopted = self.problem.adopt(self.problem.conform(initial), own)
        first = self._fill(size, adopted, lambda count: self.problem.populate(count, own), own)
        return _generation(first, context.index, len(first.population))

    def step(self, state: Generation, context: StepContext) -> Generation:
        size = self._island_sizes(context.n_islands)[context.island]
        own = self._for_operators(context)
        select = self._selector(state, own)
        if context.index == 1 and context.island == 0:
            check_max_error(state.scores, self.settings)

        def breed(count: int) -> Evaluated:
            return self.problem.breed(state.population, select, count, own)

        if self.settings.survival is not None:
            check_integer("n_children", self._n_children, context.n_islands)
            n_parents = len(state.population)
            n_children = _shares(self._n_children, context.n_islands)[context.island]
            candidates = self._fill(n_parents + n_children, state, breed, own)._ranked()
            survivors = _survivors(self.settings.survival, candidates, size, own)
            return _generation(survivors, context.index, len(candidates.population) - n_parents)

        n_elite = elite_size(size, self.settings.elite_fraction)
        best = elite(state.scores, n_elite, self.problem.distinct_elite)
        following = self._fill(size, state.take(best), breed, own)
        return _generation(following, context.index, len(following.population) - len(best))

    def report(self, state: Generation) -> Evaluated:
        return state

    def count_evaluations(self, state: Generation) -> int:
        return state.evaluations

    def most_evaluations(self, index: int, n_islands: int) -> int:
        sizes = self._island_sizes(n_islands)
        if index == 0:
            return sum(sizes)
        if self.settings.survival is not None:
            return self._n_children
        if self.problem.distinct_elite:  # It may come down to one individual.
            return sum(sizes) - n_islands
        return sum(size - elite_size(size, self.settings.elite_fraction) for size in sizes)

    def migrate(self, states: list[Generation]) -> list[Generation]:
        # The islands form a ring, and copies of each one's best replace the next one's worst.
        smallest = min(len(island.population) for island in states)
        count = min(max(1, round(_MIGRANT_FRACTION * smallest)), smallest - 1)
        ranks = [np.argsort(island.scores, kind="stable") for island in states]
        migrants = [island.take(rank[:count]) for island, rank in zip(states, ranks, strict=True)]
        for number, (island, rank) in enumerate(zip(states, ranks, strict=True)):
            island.put(rank[len(rank) - count :], migrants[number - 1])
        return states

    def check(self, state: Generation) -> None:
        self.problem.conform(state.population)  # Kernels trust the lengths.

    def _island_sizes(self, n_islands: int) -> list[int]:
        check_integer("population_size", self.settings.population_size, 2 * n_islands)
        return _shares(self.settings.population_size, n_islands)

    @property
    def _n_children(self) -> int:
        return self.settings.n_children or self.settings.population_size

    def _selector(self, state: Generation, context: GenerationContext) -> Selector:
        if isinstance(part := self.settings.selection, str):
            return selector(state.scores, self.settings)
        # The others may be children that a hybrid gave up half made.
        alive = np.flatnonzero(np.isfinite(state.scores))
        candidates = state if len(alive) == len(state.scores) else state.take(alive)

        def select(rng: np.random.Generator, count: int) -> Array:
            return alive[chosen_by("selection", part, candidates, count, replace(context, rng=rng))]

        return select

    def _for_operators(self, context: StepContext) -> GenerationContext:
        return GenerationContext(
            context.index, self.settings, context.rng, context.clock, self.problem
        )

    def _fill(
        self,
        size: int,
        given: Evaluated | None,
        make: Callable[[int], Evaluated],
        context: GenerationContext,
    ) -> Evaluated:
        """The given individuals, then batches of new ones while there is room and time."""
        parts = self._parts(size, given, make, context.clock)
        if self.problem._is_pooled(size):
            return Evaluated._pooled(list(parts), self.problem.bounds[1])
        island, filled = _blank(self.problem, size), 0
        for part in parts:
            island.put(slice(filled, filled + len(part.population)), part)
            filled += len(part.population)
        return island.take(slice(filled))

    def _parts(
        self, size: int, given: Evaluated | None, make: Callable[[int], Evaluated], clock: Clock
    ) -> Iterator[Evaluated]:
        if given is not None:
            yield given
            size -= len(given.population)
        while size > 0:
            wanted = min(self.problem.batch_size, size)
            yield (batch := make(wanted))
            size -= len(batch.population)
            if len(batch.population) < wanted or clock.expired():
                return


def evolve(
    problem: Problem,
    settings: Settings | None = None,
    *,
    seed: int = 0,
    start: Population | None = None,
) -> Iterator[Generation]:
    """Step through a genetic algorithm by hand. For limits, islands or checkpoints, use `run`.

    Parameters
    ----------
    problem : Problem
        The operators and the error.
    settings : Settings, optional
        By default, the problem's own.
    seed : int, default=0
        The same seed gives the same generations, here and in `run`.
    start : Population, optional
        Individuals to include in generation 0.

    Returns
    -------
    iterator of Generation
        From generation 0, without end.
    """
    algorithm, clock = GeneticAlgorithm(problem, settings), Clock()
    contexts = (StepContext._keyed(seed, index, clock, 0, 1) for index in itertools.count())

    def generations() -> Iterator[Generation]:
        generation = algorithm.start(start, next(contexts))
        while True:
            yield generation
            generation = algorithm.step(generation, next(contexts))

    return generations()


def _survivors(
    survival: Part, candidates: Evaluated, size: int, context: GenerationContext
) -> Evaluated:
    count = min(size, len(candidates.population))  # There are fewer if time ran out.
    kept = chosen_by("survival", survival, candidates, count, context)
    if candidates.scores[kept].min() == np.inf:  # None of them could breed.
        kept[0] = candidates.scores.argmin()
    return candidates.take(kept)


def _shares(total: int, n_islands: int) -> list[int]:
    share, extra = divmod(total, n_islands)
    return [share + (island < extra) for island in range(n_islands)]


def _generation(island: Evaluated, index: int, evaluations: int) -> Generation:
    island = island._ranked()
    if island.scores.min() == np.inf:
        raise ValueError(f"no individual of generation {index} has a finite error")
    return Generation(island.population, island.errors, island.scores, index, evaluations)


def _blank(problem: Problem, size: int) -> Evaluated:
    blocks = np.empty((size, problem.bounds[1], problem.n_genes), problem.dtype)
    population = Population(blocks, np.zeros(size, np.int64), np.zeros((size, problem.n_traits)))
    return Evaluated(population, np.zeros(size), np.zeros(size))


def _check_memory(problem: Problem, size: int) -> None:
    length = problem.bounds[1]
    genome = length * problem.n_genes * problem.dtype.itemsize + 8 * problem.n_traits
    needed = size * int(_POPULATION_ARRAYS * genome + _BYTES_PER_INDIVIDUAL)
    check_memory(
        f"a population of {size:,}, of up to {length:,} blocks of {problem.n_genes:,} genes each,",
        needed + problem.working_bytes,
    )
