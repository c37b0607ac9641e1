"""The published genetic algorithm's operators, for any kind of block."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np

from rbfga.kernels import Array
from rbfga.kernels.crossover import cross_over
from rbfga.kernels.mutation import mutate_blocks, resize
from rbfga.kernels.order import sort_blocks

from .population import Population
from .problem import Problem, Scored, Turn
from .selection import Selector


@dataclass(frozen=True)
class Genes:
    """How the operators treat the genes of a block."""

    limits: Array  # (2, genes): mutation stays between these.
    relative: Array  # (genes,): which genes are multiplied by exp(step), and so keep their sign.
    n_key: int  # How many leading genes give the canonical order.
    splittable: bool = False  # Whether crossover may cut inside a block.


def mixed_steps(rng: np.random.Generator, shape: tuple[int, int]) -> Array:
    """Steps within ±1, each row on its own scale, from 0.002 to 1."""
    scales = np.exp2(-9 * rng.random((shape[0], 1), np.float32))
    steps: Array = (2 * rng.random(shape, np.float32) - 1) * scales
    return steps


class PublishedProblem(Problem):
    """Override `errors` for another objective, or `crossover`, `mutate` or `improve`."""

    genes: Genes
    device = "cpu"

    @property
    def batch_size(self) -> int:
        if self.device == "cpu":
            return super().batch_size
        return max(2, 2**28 // (self.bounds[1] * self.n_genes + 256))  # A GPU shares blocks widely.

    @abstractmethod
    def new_blocks(self, rng: np.random.Generator, count: int) -> Array:
        """Random blocks, (count, genes)."""

    @abstractmethod
    def mutation_steps(self, rng: np.random.Generator, count: int) -> Array:
        """Random changes to a block, (count, genes)."""

    @abstractmethod
    def errors(self, population: Population) -> Array:
        """The error of each individual."""

    def score(self, population: Population) -> Array:
        """The errors of a population that you built. NaN genes give a NaN error."""
        population = self.conform(population)
        errors = self.errors(population)
        if np.isnan(population.blocks.min()):
            broken = np.isnan(population.blocks).any(axis=2) & population.is_live()
            errors[broken.any(axis=1)] = np.nan
        return errors

    def populate(self, count: int, turn: Turn) -> Scored:
        low, high = self.bounds
        blocks = self.new_blocks(turn.rng, count * high).reshape(count, high, self.n_genes)
        lengths = turn.rng.integers(low, high + 1, count)
        return self.adopt(Population(np.ascontiguousarray(blocks, self.dtype), lengths), turn)

    def adopt(self, start: Population, turn: Turn) -> Scored:
        if turn.settings.canonical:
            start = Population(start.blocks.copy(), start.lengths)
            sort_blocks(len(start), start.blocks, start.lengths, self.genes.n_key)
        return start, self.score(start)

    def breed(self, parents: Population, select: Selector, count: int, turn: Turn) -> Scored:
        n_couples = count if turn.settings.canonical else (count + 1) // 2
        couples = select(turn.rng, 2 * n_couples).reshape(n_couples, 2)
        children = self.crossover(parents, couples, turn).take(slice(count))
        children = self.conform(self.improve(self.mutate(children, turn), turn))
        return children, self.errors(children)

    def crossover(self, parents: Population, couples: Array, turn: Turn) -> Population:
        """Two children for each row of `couples`, or one if canonical."""
        n_key = self._n_key(turn)
        count = len(couples) * (1 if n_key else 2)
        blocks = np.empty((count, *parents.blocks.shape[1:]), self.dtype)
        lengths = np.empty(count, np.int64)
        cross_over(
            len(couples),
            parents.blocks.reshape(len(parents), -1),
            parents.lengths,
            couples,
            turn.rng.random((len(couples), 4)),
            float(turn.settings.crossover_rate),
            *self.bounds,
            self.n_genes,
            n_key,
            self.genes.splittable and not n_key,
            blocks.reshape(count, -1),
            lengths,
        )
        return Population(blocks, lengths)

    def mutate(self, children: Population, turn: Turn) -> Population:
        """Change, add or drop one block in some of the children. This may work in place."""
        rng, settings, n_key = turn.rng, turn.settings, self._n_key(turn)
        arrays = children.blocks, children.lengths
        mutants = np.flatnonzero(rng.random(len(children)) < settings.mutation_rate)
        if self.bounds[0] < self.bounds[1]:
            resizes = rng.random(len(mutants)) < settings.resize_rate
            resized, mutants = mutants[resizes], mutants[~resizes]
            spares = self.new_blocks(rng, len(resized))
            draws = rng.random((len(resized), 2))
            resize(len(resized), *arrays, resized, draws, spares, *self.bounds, n_key)
        draws, steps = rng.random(len(mutants)), self.mutation_steps(rng, len(mutants))
        limits, relative = self.genes.limits, self.genes.relative
        mutate_blocks(len(mutants), *arrays, mutants, draws, steps, limits, relative, n_key)
        return children

    def improve(self, children: Population, turn: Turn) -> Population:
        """A local improvement of each child. The published algorithm has none."""
        return children

    def _n_key(self, turn: Turn) -> int:
        return self.genes.n_key if turn.settings.canonical else 0
