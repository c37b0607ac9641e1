"""Individuals, and populations of them as padded arrays."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from rbfga.kernels import Array
from rbfga.kernels.deduplication import compacted
from rbfga.kernels.pool import Pool

_NO_TRAITS = np.empty(0)


class Individual(NamedTuple):
    """One solution, and how good it is.

    Attributes
    ----------
    blocks : ndarray of shape (length, genes)
        Its units, codewords or other blocks.
    error : float
        The error to report.
    traits : ndarray of shape (traits,), optional
        Its genes that belong to no block.
    score : float, optional
        What the search minimises, if that is not the error itself: with a length penalty, say.
    """

    blocks: Array
    error: float
    traits: Array = _NO_TRAITS
    score: float = math.nan


@dataclass(frozen=True)
class Population:
    """Strings of blocks. The blocks past an individual's length are padding, and never count.

    `population[i]` gives the blocks of one individual, without the padding.

    Parameters
    ----------
    blocks : ndarray of shape (size, max length, genes)
        The genes.
    lengths : ndarray of shape (size,)
        The number of blocks in each individual.
    traits : ndarray of shape (size, traits), optional
        The genes that belong to no block. The published GAs have none.
    """

    blocks: Array
    lengths: Array
    traits: Array = field(default_factory=lambda: _NO_TRAITS)
    _pool: ClassVar[Pool | None] = None

    def __post_init__(self) -> None:
        if self.traits is _NO_TRAITS:
            object.__setattr__(self, "traits", np.empty((len(self.lengths), 0)))

    @classmethod
    def of(cls, individuals: Sequence[ArrayLike], traits: ArrayLike | None = None) -> Self:
        """Pad individuals of any lengths into a population.

        Parameters
        ----------
        individuals : sequence of array-like of shape (length, genes)
            The blocks of each individual.
        traits : array-like of shape (size, traits), optional
            Their genes that belong to no block.

        Returns
        -------
        Population
        """
        strings = [np.asarray(individual) for individual in individuals]
        if not strings or any(s.ndim != 2 or s.shape[1] != strings[0].shape[1] for s in strings):
            raise ValueError("individuals must be arrays (length, genes) with equally many genes")
        lengths = np.array([len(string) for string in strings])
        blocks = np.zeros((len(strings), lengths.max(), strings[0].shape[1]))
        for padded, string in zip(blocks, strings, strict=True):
            padded[: len(string)] = string
        return cls(blocks, lengths, _NO_TRAITS if traits is None else np.array(traits))

    # The published operators keep a population as a pool. It gets its `blocks` when someone first
    # asks for them. The pool is then dropped, since they may be changed.

    @classmethod
    def _of_pool(cls, pool: Pool, lengths: Array) -> Self:
        population = object.__new__(cls)
        vars(population).update(_pool=pool, lengths=lengths, traits=np.empty((len(lengths), 0)))
        return population

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name == "blocks" and (pool := self._pool) is not None:
                blocks = pool.padded(self.lengths.copy())
                blocks.flags.writeable = self.lengths.flags.writeable
                vars(self).setdefault("blocks", blocks)
                vars(self).pop("_pool", None)
            return object.__getattribute__(self, name)

    def __copy__(self) -> Self:
        return replace(self)  # So that the copy shares the blocks.

    @property
    def _genes(self) -> Pool | Array:
        """The pool if there is one, and else the blocks."""
        return self._pool or self.blocks

    def _as_pool(self) -> Pool:
        return self._pool or Pool.of(self.blocks)

    def _assign(self, pool: Pool) -> None:
        """Take the blocks of this pool, at the present lengths."""
        if self._pool:
            vars(self)["_pool"] = pool
        else:
            self.blocks[:] = pool.padded(self.lengths)

    def _pool_of(self, which: Array) -> Pool:
        """Of the individuals at these positions. It may hold others' blocks too."""
        if pool := self._pool:
            return Pool(pool.blocks, pool.ids.take(which, axis=0))
        return Pool.of(self.blocks[which])

    def _head(self, count: int) -> Self:
        if pool := self._pool:
            return self._of_pool(Pool(pool.blocks, pool.ids[:count]), self.lengths[:count])
        return self.take(slice(count))

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, index: int) -> Array:
        """One individual's blocks, (length, genes)."""
        return self.blocks[index, : self.lengths[index]]

    def individual(self, index: int) -> Individual:
        """Copy one individual, whose error is not known here.

        Parameters
        ----------
        index : int
            Its position.

        Returns
        -------
        Individual
        """
        if pool := self._pool:
            blocks = pool.blocks[pool.ids[index, : self.lengths[index]]]
        else:
            blocks = self[index].copy()
        return Individual(blocks, math.nan, self.traits[index].copy())

    def take(self, which: Array | slice) -> Self:
        """Pick some individuals.

        Parameters
        ----------
        which : ndarray or slice
            Their positions, as NumPy indexes.

        Returns
        -------
        Population
        """
        if self._pool and np.ndim(which) == 1:  # type: ignore[arg-type]
            pool = self._pool_of(np.arange(len(self))[which])
            return self._of_pool(pool, self.lengths[which])
        return type(self)(self.blocks[which], self.lengths[which], self.traits[which])

    def put(self, where: Array | slice, others: "Population") -> None:
        """Overwrite some individuals, in place.

        Parameters
        ----------
        where : ndarray or slice
            Their positions.
        others : Population
            What takes their places.
        """
        self.blocks[where, : others.blocks.shape[1]] = others.blocks
        self.blocks[where, others.blocks.shape[1] :] = 0
        self.lengths[where], self.traits[where] = others.lengths, others.traits

    def is_live(self) -> Array:
        """Tell the blocks from the padding.

        Returns
        -------
        ndarray of bool, of shape (size, max length)
        """
        return np.arange(self.blocks.shape[1]) < self.lengths[:, None]


@dataclass(frozen=True)
class Evaluated:
    """A population, and how good each of its individuals is.

    Parameters
    ----------
    population : Population
        The individuals.
    errors : ndarray of shape (size,)
        Their errors.
    scores : ndarray of shape (size,)
        What the search minimises: the errors plus any penalty. If one is not finite, its
        individual is out of the running.
    """

    population: Population
    errors: Array
    scores: Array

    def __post_init__(self) -> None:
        if not len(self.errors) == len(self.scores) == len(self.population.lengths):
            raise ValueError("there must be one error and one score for each individual")

    def _ranked(self) -> Self:
        """With infinity for each score that is not finite, as selection and the history expect."""
        if np.isfinite(self.scores).all():
            return self
        return replace(self, scores=np.where(np.isfinite(self.scores), self.scores, np.inf))

    @staticmethod
    def of(individuals: Sequence[Individual]) -> "Evaluated":
        """Gather individuals.

        Parameters
        ----------
        individuals : sequence of Individual
            Those without a score are scored by their error.

        Returns
        -------
        Evaluated
        """
        blocks, errors, traits, scores = zip(*individuals, strict=True)
        return Evaluated(
            Population.of(blocks, traits),
            np.array(errors, np.float64),
            np.where(np.isnan(scores), errors, scores),
        )

    @staticmethod
    def _pooled(parts: Sequence["Evaluated"], longest: int) -> "Evaluated":
        """All their individuals, in one pool."""
        pools = [part.population._as_pool() for part in parts]
        for k, (blocks, own) in enumerate(pools):
            if len(blocks) > own.size:  # The elite still has its whole generation's blocks.
                pools[k] = compacted(pools[k], parts[k].population.lengths)
        lengths = np.concatenate([part.population.lengths for part in parts])
        ids, row, first_id = np.zeros((len(lengths), longest), np.uint32), 0, 0
        for blocks, own in pools:
            np.add(own, first_id, out=ids[row : row + len(own), : own.shape[1]])
            row, first_id = row + len(own), first_id + len(blocks)
        pool = Pool(np.concatenate([pool.blocks for pool in pools]), ids)
        errors, scores = (
            np.concatenate([getattr(part, name) for part in parts]) for name in ("errors", "scores")
        )
        return Evaluated(Population._of_pool(pool, lengths), errors, scores)

    @property
    def best(self) -> Individual:
        """The individual with the least score."""
        return self.individual(int(self._ranked().scores.argmin()))

    def individual(self, index: int) -> Individual:
        """Copy one individual, with its error and score.

        Parameters
        ----------
        index : int
            Its position.

        Returns
        -------
        Individual
        """
        error, score = float(self.errors[index]), float(self.scores[index])
        return self.population.individual(index)._replace(error=error, score=score)

    def take(self, which: Array | slice) -> "Evaluated":
        """Pick some individuals.

        Parameters
        ----------
        which : ndarray or slice
            Their positions, as NumPy indexes.

        Returns
        -------
        Evaluated
        """
        return Evaluated(self.population.take(which), self.errors[which], self.scores[which])

    def put(self, where: Array | slice, others: "Evaluated") -> None:
        """Overwrite some individuals, in place.

        Parameters
        ----------
        where : ndarray or slice
            Their positions.
        others : Evaluated
            What takes their places.
        """
        self.population.put(where, others.population)
        self.errors[where], self.scores[where] = others.errors, others.scores
