"""What a run remembers: a few numbers a generation, and the best individual of each length."""

from collections.abc import Sequence, Sized
from typing import NamedTuple

import numpy as np

from rbfga.kernels import Array
from rbfga.kernels.deduplication import deduplicate

from .population import Evaluated, Individual

_DIVERSITY_SAMPLE = 64

HallOfFame = dict[int, Individual]
"""The individual with the least score, by length."""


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


def record(solutions: Evaluated, generation: int, evaluations: int, seconds: float) -> Record:
    """One island's record, with the evaluations and seconds of this generation alone."""
    population, best = solutions.population, solutions.scores.argmin()
    finite_errors = solutions.errors[solutions.scores < np.inf]
    return Record(
        generation=generation,
        best_score=solutions.scores[best],
        best_error=solutions.errors[best],
        mean_error=finite_errors.mean() if len(finite_errors) else np.inf,
        best_length=population.lengths[best],
        mean_length=population.lengths.mean(),
        diversity=_diversity(solutions),
        evaluations=evaluations,
        seconds=seconds,
    )


def _diversity(solutions: Evaluated) -> float:
    """The share of distinct blocks in a sample of the individuals."""
    population = solutions.population
    sample = np.arange(0, len(population), -(-len(population) // _DIVERSITY_SAMPLE))
    lengths = population.lengths[sample]
    distinct: Sized
    if population._pool:
        distinct, _ = deduplicate(population._pool_of(sample), lengths)
    else:  # A hybrid's few individuals are not worth compiling a kernel for.
        distinct = {block.tobytes() for i in sample.tolist() for block in population[i]}
    return float(len(distinct) / lengths.sum())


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


def accumulate(previous: Record, row: Record) -> Record:
    """A generation's record, with the best so far and the totals so far."""
    best = row if row.best_score <= previous.best_score else previous
    return row._replace(
        best_score=best.best_score,
        best_error=best.best_error,
        best_length=best.best_length,
        evaluations=previous.evaluations + row.evaluations,
        seconds=previous.seconds + row.seconds,
    )


def columns(rows: Array) -> dict[str, Array]:
    """Records (generations, fields) as named columns."""
    kinds = Record.__annotations__.items()
    return {name: column.astype(kind) for (name, kind), column in zip(kinds, rows.T, strict=True)}


def improvements(solutions: Evaluated, best_scores: dict[int, float]) -> HallOfFame:
    """The best individual of each length, where it beats the best score of that length."""
    lengths, scores = solutions.population.lengths, solutions.scores
    to_beat = np.full(max([lengths.max(), *best_scores]) + 1, np.inf)
    to_beat[list(best_scores)] = list(best_scores.values())
    better = np.flatnonzero(scores < to_beat[lengths])
    if not len(better):
        return {}
    better = better[np.argsort(scores[better], kind="stable")]
    _, firsts = np.unique(lengths[better], return_index=True)
    return {int(lengths[index]): solutions.individual(index) for index in better[firsts]}
