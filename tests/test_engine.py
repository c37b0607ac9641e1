"""The engine, as a researcher uses it."""

import tracemalloc
from itertools import islice

import numpy as np
import pytest

from rbfga.codebook.genetic import CodebookProblem
from rbfga.evolution import GeneticAlgorithm, Population, Settings, evolve
from rbfga.network.genetic import NetworkProblem
from rbfga.network.model import Network
from tests import reference
from tests.samples import wave


def test_scoring_networks_in_the_users_units(rng):
    X, y, weights = rng.normal(5, [1, 30, 0.1], (99, 3)), rng.normal(9, 4, (99, 2)), rng.random(99)
    factors = rng.normal(size=(4, 3, 3)) / [1, 30, 0.1]
    parts = X[:4], rng.uniform(1, 2, 4), rng.normal(size=(4, 2)), factors.mT @ factors
    problem = NetworkProblem(X, y, (2, 4), "full", sample_weight=weights, dtype="float64")
    mean = np.average(y, axis=0, weights=weights)
    population = problem.encode(
        [Network.of(*(part[:h] for part in parts), intercept=mean) for h in (4, 2)]
    )

    answers = reference.activations(X, parts[0], parts[3], parts[1])
    expected = [
        weights @ np.square(answers[:, :h] @ parts[2][:h] + mean - y).sum(axis=1) for h in (4, 2)
    ]
    np.testing.assert_allclose(problem.score(population), expected, rtol=1e-9)
    np.testing.assert_allclose(
        problem.decode(population.individual(0)).precisions, parts[3], rtol=1e-8
    )


def test_starting_from_a_population():
    X, _ = wave()
    problem = CodebookProblem(X, (2, 3))
    start = problem.encode([X[:3], X[3:5]])
    first = next(evolve(problem, Settings(population_size=5), start=start))
    expected = [reference.codebook_sse(book, X, np.ones(150)) / 150 for book in (X[:3], X[3:5])]
    assert len(first.population) == 5
    np.testing.assert_allclose(first.errors[:2], expected, rtol=1e-5)


@pytest.mark.parametrize(
    ("blocks", "lengths", "cause"),
    [
        (np.zeros((2, 3, 5)), [3, 3], "blocks"),
        (np.zeros((2, 3, 2)), [3, 9], "length"),
        (np.zeros((2, 3, 2)), [3], "lengths"),
    ],
)
def test_a_malformed_population_is_refused(blocks, lengths, cause):
    with pytest.raises(ValueError, match=cause):
        CodebookProblem(wave()[0], 3).score(Population(blocks, np.array(lengths)))


def test_nan_counts_in_a_block_but_not_in_padding():
    blocks = np.zeros((2, 2, 2))
    blocks[:, 1] = np.nan
    errors = CodebookProblem(wave()[0], (1, 2)).score(Population(blocks, np.array([1, 2])))
    assert np.isnan(errors).tolist() == [False, True]


def test_an_own_error_function_and_operator():
    class Gathering(CodebookProblem):
        def errors(self, population):
            errors = np.abs(population.blocks).sum(axis=(1, 2)).astype(float)
            errors[::3] = np.nan
            return errors

        def mutate(self, children, turn):
            return Population(children.blocks / 2, children.lengths)

    *_, last = islice(evolve(Gathering(wave()[0], 3), Settings(population_size=20)), 30)
    assert last.best.error < 1e-6


def test_a_run_with_no_finite_error_fails():
    class Hopeless(CodebookProblem):
        def errors(self, population):
            return np.full(len(population), np.inf)

    with pytest.raises(ValueError, match="finite error"):
        next(evolve(Hopeless(wave()[0], 3)))


def test_migration_sends_the_best_round_the_ring():
    problem = CodebookProblem(wave()[0], 3)
    islands = [next(evolve(problem, Settings(population_size=10), seed=seed)) for seed in range(3)]
    bests, worsts = (
        [island.best for island in islands],
        [island.scores.argmax() for island in islands],
    )
    GeneticAlgorithm(problem).migrate(islands)
    for number, island in enumerate(islands):
        assert np.array_equal(island.population[worsts[number]], bests[number - 1].blocks)
        assert island.errors[worsts[number]] == bests[number - 1].error


def test_a_large_population_takes_at_most_four_arrays():
    problem = CodebookProblem(wave(20)[0], 16)
    list(islice(evolve(problem), 2))
    tracemalloc.start()
    for generation in islice(evolve(problem, Settings(population_size=400_000)), 3):
        one_array = generation.population.blocks.nbytes
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * one_array
