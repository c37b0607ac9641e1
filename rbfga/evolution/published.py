"""The published genetic algorithm's operators, for any kind of block."""

import contextlib
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from types import FunctionType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rbfga.kernels import Array
from rbfga.kernels.crossover import cross_over
from rbfga.kernels.deduplication import compacted
from rbfga.kernels.mutation import mutate_blocks, resize
from rbfga.kernels.order import sort_blocks
from rbfga.kernels.pool import Pool

from .counting import counted, own_count
from .parts import Part, check_part, name_of, varied_by
from .population import Evaluated, Population
from .problem import GenerationContext, Problem
from .selection import Selector
from .settings import Settings

_STEP_OCTAVES = 9  # The smallest steps are 2⁻⁹ of the largest, enough to polish a solution.
# In larger populations few blocks are equal, and joining the batches' pools would only take memory.
_MOST_POOLED_BLOCKS, _MOST_POOLED_GENES = 2**18, 2**25
_GPU_BATCH_GENES = 2**28  # A GPU finds equal blocks among far more individuals than a CPU does.


@dataclass(frozen=True)
class Genes:
    """How the published operators treat the genes of a block.

    Parameters
    ----------
    limits : ndarray of shape (2, genes)
        Mutation stays between these least and greatest values.
    relative : ndarray of bool, of shape (genes,)
        Which genes are multiplied by exp(step), and so keep their sign. Others have it added.
    n_key : int
        How many leading genes give the canonical order.
    splittable : bool, default=False
        Whether crossover may cut inside a block.
    """

    limits: Array
    relative: Array
    n_key: int
    splittable: bool = False


def mixed_steps(rng: np.random.Generator, shape: tuple[int, int]) -> Array:
    """Steps within ±1, each row on its own scale, from 0.002 to 1."""
    scales = np.exp2(-_STEP_OCTAVES * rng.random((shape[0], 1), np.float32))
    steps: Array = (2 * rng.random(shape, np.float32) - 1) * scales
    return steps


def _with_room(population: Population, longest: int) -> Population:
    """A user's crossover may have padded its children only to the longest of them."""
    if population._pool or (lacking := longest - population.blocks.shape[1]) <= 0:
        return population
    return replace(population, blocks=np.pad(population.blocks, ((0, 0), (0, lacking), (0, 0))))


@contextlib.contextmanager
def _changing(population: Population, n_spares: int) -> Iterator[Pool]:
    """Its pool, with so many spare blocks at the end. Changes to that become the population's."""
    pool = population._as_pool()
    yield (pool := Pool(pool.with_room(n_spares), pool.ids))
    population._assign(pool)


class PublishedProblem(Problem):
    """The published crossover and mutation, for any kind of block.

    A subclass sets `bounds`, `n_genes`, `dtype` and `genes`, and supplies `new_blocks`,
    `mutation_steps` and `errors`. It may override `crossover`, `mutate` or `improve`; with
    `canonical=True`, they must keep the blocks in order.

    Attributes
    ----------
    genes : Genes
        The limits and kinds of a block's genes.
    device : {"cpu", "cuda"}
        Where `errors` works, which sets the size of a batch.
    """

    genes: Genes
    device = "cpu"
    _has_own_error = True

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        if isinstance(errors := vars(cls).get("errors"), FunctionType):
            cls.errors = counted(errors)  # type: ignore[method-assign]
            cls.errors.__doc__ = errors.__doc__ or PublishedProblem.errors.__doc__

    @property
    def batch_size(self) -> int:
        if self.device == "cpu":
            return super().batch_size
        return max(2, _GPU_BATCH_GENES // (self.bounds[1] * self.n_genes + 256))

    @abstractmethod
    def new_blocks(self, rng: np.random.Generator, count: int) -> Array:
        """Draw random blocks, for the first generation and for individuals that grow.

        Parameters
        ----------
        rng : numpy.random.Generator
            The source of chance.
        count : int
            How many.

        Returns
        -------
        ndarray of shape (count, genes)
        """

    @abstractmethod
    def mutation_steps(self, rng: np.random.Generator, count: int) -> Array:
        """Draw random changes to a block, one for each mutant.

        Parameters
        ----------
        rng : numpy.random.Generator
            The source of chance.
        count : int
            How many.

        Returns
        -------
        ndarray of shape (count, genes)
        """

    def canonical_mutation_steps(self, rng: np.random.Generator, count: int) -> Array:
        """Draw the canonical algorithm's changes to a block. By default, `mutation_steps`.

        Parameters
        ----------
        rng : numpy.random.Generator
            The source of chance.
        count : int
            How many.

        Returns
        -------
        ndarray of shape (count, genes)
        """
        return self.mutation_steps(rng, count)

    @abstractmethod
    def errors(self, population: Population) -> Array:
        """Compute the error of each individual, which the GA minimises.

        Parameters
        ----------
        population : Population
            In the units of the search.

        Returns
        -------
        ndarray of shape (size,)
        """

    @counted
    def score(self, population: Population) -> Array:
        """Check a population that you built, and compute its errors.

        Parameters
        ----------
        population : Population
            In the units of the search. NaN genes give a NaN error.

        Returns
        -------
        ndarray of shape (size,)
        """
        population = self.conform(population)
        errors = self.errors(population)
        if np.isnan(population.blocks.min()):
            broken = np.isnan(population.blocks).any(axis=2) & population.is_live()
            errors[broken.any(axis=1)] = np.nan
        return errors

    def evaluate(self, individuals: Sequence[ArrayLike]) -> Evaluated:
        """Score individuals for an algorithm of your own, with the default length penalty.

        Parameters
        ----------
        individuals : sequence of array-like of shape (length, genes)
            The blocks of each, in the units of the search.

        Returns
        -------
        Evaluated
        """
        population = self.conform(Population.of(individuals))
        return self._evaluated(population, self.score(population), self.default_settings)

    def populate(self, count: int, context: GenerationContext) -> Evaluated:
        low, high = self.bounds
        blocks = self.new_blocks(context.rng, count * high).reshape(count, high, self.n_genes)
        lengths = context.rng.integers(low, high + 1, count)
        first = Population(np.ascontiguousarray(blocks, self.dtype), lengths)
        first.blocks[~first.is_live()] = 0
        return self.adopt(first, context)

    def adopt(self, start: Population, context: GenerationContext) -> Evaluated:
        start = self._ordered(start, context)
        return self._evaluated(start, self.score(start), context.settings)

    def breed(
        self, parents: Population, select: Selector, count: int, context: GenerationContext
    ) -> Evaluated:
        n_couples = count if context.settings.canonical else (count + 1) // 2
        couples = select(context.rng, 2 * n_couples).reshape(n_couples, 2)
        children = self.crossover(parents, couples, context)._head(count)
        children = self.improve(self.mutate(children, context), context)
        if not children._pool:  # A user's operator may have made it.
            children = self.conform(children)
        return self._evaluated(children, self.errors(children), context.settings)

    def crossover(
        self, parents: Population, couples: Array, context: GenerationContext
    ) -> Population:
        """Cross each couple at one cut.

        Parameters
        ----------
        parents : Population
            The last generation.
        couples : ndarray of shape (couples, 2)
            The positions of each father and mother.
        context : GenerationContext
            The settings, the random generator and the clock.

        Returns
        -------
        Population
            Two children for each couple, or one if canonical.
        """
        if context.settings.crossover is not None:
            return self._cross_by(context.settings.crossover, parents, couples, context)
        n_key = self._n_key(context)
        count, split = len(couples) * (1 if n_key else 2), self.genes.splittable and not n_key
        mates, mate_lengths = parents._pool_of(couples.ravel()), parents.lengths[couples.ravel()]
        if self._is_pooled(len(parents)):
            mates = compacted(mates, mate_lengths)
        blocks = np.asarray(mates.with_room(count) if split else mates.blocks, self.dtype)
        ids, lengths = np.zeros((count, self.bounds[1]), np.uint32), np.empty(count, np.int64)
        cross_over(
            len(couples),
            blocks,
            mates.ids,
            mate_lengths,
            context.rng.random((len(couples), 4)),
            float(context.settings.crossover_rate),
            *self.bounds,
            n_key,
            split,
            ids,
            lengths,
        )
        if self._is_overridden:
            return Population(Pool(blocks, ids).padded(lengths), lengths)
        return Population._of_pool(Pool(blocks, ids), lengths)

    def mutate(self, children: Population, context: GenerationContext) -> Population:
        """Change, add or drop one block in some of the children.

        Parameters
        ----------
        children : Population
            They may be changed in place.
        context : GenerationContext
            The settings, the random generator and the clock.

        Returns
        -------
        Population
        """
        rng, settings, n_key = context.rng, context.settings, self._n_key(context)
        mutants = np.flatnonzero(rng.random(len(children)) < settings.mutation_rate)
        if self.bounds[0] < self.bounds[1]:
            children = _with_room(children, self.bounds[1])
            resizes = rng.random(len(mutants)) < settings.resize_rate
            resized, mutants = mutants[resizes], mutants[~resizes]
            with _changing(children, len(resized)) as (blocks, ids):
                blocks[len(blocks) - len(resized) :] = self.new_blocks(rng, len(resized))
                draws = rng.random((len(resized), 2))
                resize(
                    len(resized), blocks, ids, children.lengths, resized, draws, *self.bounds, n_key
                )
        if settings.mutation is not None:
            made = [
                varied_by("mutation", settings.mutation, [children[i]], self.bounds, context)
                for i in mutants.tolist()
            ]
            return self._with_blocks(children, mutants, made, context)
        draw_steps = self.canonical_mutation_steps if settings.canonical else self.mutation_steps
        draws, steps = rng.random(len(mutants)), draw_steps(rng, len(mutants))
        limits, relative = self.genes.limits, self.genes.relative
        with _changing(children, len(mutants)) as pool:
            arrays = *pool, children.lengths, mutants, draws, steps
            mutate_blocks(len(mutants), *arrays, limits, relative, n_key)
        return children

    def improve(self, children: Population, context: GenerationContext) -> Population:
        """Improve each child by a local search. The published algorithm has none.

        Parameters
        ----------
        children : Population
            They may be changed in place.
        context : GenerationContext
            The settings, the random generator and the clock.

        Returns
        -------
        Population
        """
        return children

    def _is_pooled(self, size: int) -> bool:
        most_blocks = min(_MOST_POOLED_BLOCKS, _MOST_POOLED_GENES // self.n_genes)
        return size * self.bounds[1] <= most_blocks and not self._is_overridden

    @cached_property
    def _is_overridden(self) -> bool:
        """Whether a subclass makes, checks or scores populations. It then gets only padded ones."""
        names = "populate", "adopt", "breed", "conform", "crossover", "mutate", "improve", "score"
        return self._has_own_error or any(map(self._overrides, names))

    def _overrides(self, method: str) -> bool:
        return getattr(type(self), method) is not getattr(PublishedProblem, method)

    def _calls(self, operator: str) -> bool:
        return not self._overrides("mutate" if operator == "mutation" else operator)

    def _cross_by(
        self, part: Part, parents: Population, couples: Array, context: GenerationContext
    ) -> Population:
        if not context.settings.canonical:  # A second child has the parents' roles swapped.
            couples = np.column_stack((couples, couples[:, ::-1])).reshape(-1, 2)
        children = parents.take(couples[:, 0])
        crossed = np.flatnonzero(context.rng.random(len(couples)) < context.settings.crossover_rate)
        made = [
            varied_by("crossover", part, [parents[father], parents[mother]], self.bounds, context)
            for father, mother in couples[crossed]
        ]
        return self._with_blocks(children, crossed, made, context)

    def _with_blocks(
        self, children: Population, where: Array, made: list[Array], context: GenerationContext
    ) -> Population:
        """Put in what a user's operator made, within the genes' limits and in any order needed."""
        if made:
            new = Population.of(made)
            new.blocks[:] = new.blocks.clip(*self.genes.limits)
            children.put(where, self._ordered(self.conform(new), context))
        return children

    def _ordered(self, population: Population, context: GenerationContext) -> Population:
        if context.settings.canonical:
            population = Population(population.blocks.copy(), population.lengths)
            sort_blocks(len(population), population.blocks, population.lengths, self.genes.n_key)
        return population

    def _evaluated(self, population: Population, errors: Array, settings: Settings) -> Evaluated:
        if np.shape(errors) != (len(population),):
            raise ValueError("an error function must return one number for each individual")
        errors = np.asarray(errors, np.float64)
        return Evaluated(population, errors, self.penalized(errors, population.lengths, settings))

    def _take_error(self, error: Part | None, arguments: tuple[str, ...], usual: type[Any]) -> None:
        """Note a user's error, whether given as a function or by overriding the `usual` class."""
        is_overridden = type(self).errors is not usual.errors
        if error is not None:
            check_part("error", error, arguments)
            if is_overridden or self.device != "cpu":
                cause = "overrides `errors`" if is_overridden else "is to score on the GPU"
                raise ValueError(
                    f"{type(self).__name__} {cause}, so it cannot use error={name_of(error)}"
                )
        self._error, self._has_own_error = error, is_overridden or error is not None

    def _pilot_errors(self, individuals: list[Array]) -> Array:
        """A user's errors of the solutions that the default length penalty is taken from."""
        pilots = Population.of(individuals)
        pilots = Population(pilots.blocks.astype(self.dtype), pilots.lengths)
        with own_count():  # Which step first needs the penalty depends on threads and workers.
            errors = self._evaluated(pilots, self.errors(pilots), Settings(length_penalty=0)).errors
        if not np.isfinite(errors).all():
            raise ValueError(
                "the error is not finite for the solutions that set the default length penalty: "
                "give a length_penalty"
            )
        return errors

    def _n_key(self, context: GenerationContext) -> int:
        return self.genes.n_key if context.settings.canonical else 0
