"""What a run remembers: a few numbers a generation, and the best individual of each length."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from rbfga.kernels import Array
from rbfga.kernels.deduplication import count_distinct

from .loop import Generation
from .population import Individual

_DIVERSITY_SAMPLE = 64

Champions = dict[int, Individual]
"""The individual with the least error, by length."""


class Record(NamedTuple):
    """One generation's row of the history."""

    generation: int
    best_score: float
    best_error: float
    mean_error: float
    best_length: int
    mean_length: float
    diversity: float
    evaluations: int
    seconds: float


def record(generation: Generation, seconds: float) -> Record:
    population, best = generation.population, generation.scores.argmin()
    sample = population.take(slice(None, None, -(-len(population) // _DIVERSITY_SAMPLE)))
    n_distinct = count_distinct(np.ascontiguousarray(sample.blocks), sample.lengths.copy())
    return Record(
        generation=generation.index,
        best_score=generation.scores[best],
        best_error=generation.errors[best],
        mean_error=generation.errors[generation.scores < np.inf].mean(),
        best_length=population.lengths[best],
        mean_length=population.lengths.mean(),
        diversity=n_distinct / sample.lengths.sum(),
        evaluations=generation.evaluations,
        seconds=seconds,
    )


def combine(islands: Sequence[Record]) -> Record:
    """The islands' records of one generation, as one."""
    if len(islands) == 1:
        return islands[0]
    mean = Record(*np.mean(islands, axis=0))
    return min(islands, key=lambda island: island.best_score)._replace(
        mean_error=mean.mean_error,
        mean_length=mean.mean_length,
        diversity=mean.diversity,
        evaluations=sum(island.evaluations for island in islands),
        seconds=max(island.seconds for island in islands),
    )


def columns(rows: Array) -> dict[str, Array]:
    """Records (generations, fields) as named columns."""
    kinds = Record.__annotations__.items()
    return {name: column.astype(kind) for (name, kind), column in zip(kinds, rows.T, strict=True)}


def crown(champions: Champions, generation: Generation) -> None:
    """Enter the individuals that beat the champion of their length."""
    population, errors = generation.population, generation.errors
    to_beat = np.full(population.blocks.shape[1] + 1, np.inf)
    to_beat[list(champions)] = [champion.error for champion in champions.values()]
    better = np.flatnonzero((errors < to_beat[population.lengths]) & (generation.scores < np.inf))
    if len(better):
        better = better[np.argsort(errors[better], kind="stable")]
        lengths, firsts = np.unique(population.lengths[better], return_index=True)
        for length, index in zip(lengths.tolist(), better[firsts], strict=True):
            champions[length] = population.individual(index, errors[index])
