"""The published operators' invariants."""

from itertools import islice, pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from rbfga.codebook.genetic import CodebookProblem
from rbfga.evolution import GenerationContext, Population, Settings, evolve, selection
from rbfga.evolution.clock import Clock
from rbfga.network.genetic import NetworkProblem
from tests.reference import NORMS

seeds = st.integers(0, 2**32)
bounds = st.tuples(st.integers(1, 5), st.integers(0, 4)).map(lambda pair: (pair[0], sum(pair)))
kinds = st.sampled_from([None, *NORMS])


def make(kind, bounds):
    X = np.random.default_rng(0).integers(3, size=(30, 3)).astype(float)  # With many ties.
    return CodebookProblem(X, bounds) if kind is None else NetworkProblem(X, X[:, :2], bounds, kind)


def turn(seed, **settings):
    return GenerationContext(1, Settings(**settings), np.random.default_rng(seed), Clock())


def is_ordered(blocks):
    return all(a <= b for a, b in pairwise(blocks[:, :3].tolist()))


def frequencies(select, n):
    return np.bincount(select(np.random.default_rng(0), 100_000), minlength=n)


@pytest.mark.parametrize(
    ("errors", "max_error", "expected"),
    [
        ([1, 2, 4, 5], None, [4, 3, 1, 0]),
        ([1, 2, 4, 5], 10, [9, 8, 6, 5]),
        ([1, 2, 4, 5], 3, [2, 1, 0, 0]),
        ([1, 2, np.inf, 5], 0.5, [1, 1, 0, 1]),
        ([3, 3, 3], None, [1, 1, 1]),
        ([np.inf, 1, 3, 4], None, [0, 3, 1, 0]),
        ([1, 2, 3, 1.7e308], None, [1, 1, 1, 0]),
    ],
)
def test_roulette_follows_the_fitness(errors, max_error, expected):
    select = selection.selector(np.array(errors, float), Settings(max_error=max_error))
    counts, expected = frequencies(select, len(errors)), np.array(expected)
    assert not counts[expected == 0].any()
    assert (
        chisquare(counts[expected > 0], 100_000 * expected[expected > 0] / expected.sum()).pvalue
        > 0.001
    )


def test_tournaments_favour_the_best():
    counts = frequencies(selection.tournament(np.array([3, np.inf, 1, 2]), 2), 4)
    assert counts[1] == 0
    assert chisquare(counts[[2, 3, 0]], 100_000 * np.array([5, 3, 1]) / 9).pvalue > 0.001


def test_the_elite_is_the_finite_best():
    scores = np.array([2, np.inf, 1, 2, np.inf])
    assert selection.elite(scores, 4).tolist() == [2, 0, 3]
    assert selection.elite(scores, 4, distinct=True).tolist() == [2, 0]
    assert [selection.elite_size(size, 0.04) for size in (2, 10, 100, 1000)] == [1, 1, 4, 40]


@given(seeds, bounds, kinds, st.booleans())
def test_children_are_a_head_and_a_tail(seed, bounds, kind, canonical):
    problem, context = make(kind, bounds), turn(seed, canonical=canonical, crossover_rate=1)
    parents = problem.populate(8, context).population
    couples = np.arange(8).reshape(4, 2)
    children = problem.crossover(parents, couples, context)
    assert len(children) == (4 if canonical else 8)
    assert ((bounds[0] <= children.lengths) & (children.lengths <= bounds[1])).all()

    n = problem.n_genes
    step = 1 if kind is None and not canonical else n
    for number, (f, m) in enumerate(couples):
        father, mother = parents[f].ravel().tolist(), parents[m].ravel().tolist()
        litters = [
            [father[:i] + mother[j:], mother[:j] + father[i:]]
            for i in range(0, len(father) + 1, step)
            for j in range(i % n, len(mother) + 1, n)
            if i == j or bounds[0] < bounds[1]
        ]
        if canonical:
            assert any(children[number].ravel().tolist() in litter for litter in litters)
            assert is_ordered(children[number])
        else:
            assert [children[2 * number + k].ravel().tolist() for k in (0, 1)] in litters


@pytest.mark.parametrize(("kind", "cuts"), [(None, range(1, 9)), ("euclidean", [6, 12])])
def test_every_inner_cut_is_drawn(kind, cuts):
    problem = make(kind, (3, 3))
    parents = problem.conform(
        Population.of([np.ones((3, problem.n_genes)), np.zeros((3, problem.n_genes))])
    )
    children = problem.crossover(parents, np.tile([0, 1], (400, 1)), turn(0, crossover_rate=0.5))
    heads = children.blocks[::2].sum(axis=(1, 2))
    assert set(heads) == {*cuts, 3 * problem.n_genes}
    assert np.mean(heads < 3 * problem.n_genes) == pytest.approx(0.5, abs=0.08)


@given(seeds, bounds, kinds, st.booleans())
def test_the_published_mutation_changes_one_block(seed, bounds, kind, canonical):
    problem, context = (
        make(kind, bounds),
        turn(seed, canonical=canonical, mutation_rate=1, resize_rate=0),
    )
    before = problem.populate(20, context).population
    after = problem.mutate(before.take(np.arange(20)), context)
    changed = before.blocks != after.blocks
    assert np.array_equal(before.lengths, after.lengths)
    assert changed.any()
    assert not changed[~before.is_live()].any()
    assert (changed.any(axis=2).sum(axis=1) <= 1).all()
    assert kind or canonical or (changed.sum(axis=(1, 2)) <= 1).all()
    assert (after.blocks[after.is_live()][:, problem.genes.relative] > 0).all()


@pytest.mark.parametrize(("canonical", "n_coordinates"), [(False, 1), (True, 4)])
def test_only_the_canonical_mutation_moves_a_whole_codeword(canonical, n_coordinates, rng):
    problem = CodebookProblem(rng.normal(size=(200, 4)), 5)
    context = turn(0, canonical=canonical, mutation_rate=1)
    before = problem.populate(2000, context).population
    after = problem.mutate(before.take(np.arange(2000)), context)
    counts = (before.blocks != after.blocks).sum(axis=(1, 2))
    assert np.mean(counts == n_coordinates) > 0.97  # The others lie on the edge of the data.
    assert not canonical or all(map(is_ordered, after))


@given(seeds, bounds.filter(lambda pair: pair[0] < pair[1]), kinds, st.booleans())
def test_resizing_adds_or_drops_one_block(seed, bounds, kind, canonical):
    problem, context = (
        make(kind, bounds),
        turn(seed, canonical=canonical, mutation_rate=1, resize_rate=1),
    )
    before = problem.populate(20, context).population
    after = problem.mutate(before.take(np.arange(20)), context)
    for i in range(20):
        short, long = sorted((before[i], after[i]), key=len)
        assert bounds[0] <= len(short) == len(long) - 1 < bounds[1]
        assert any(np.array_equal(np.delete(long, k, axis=0), short) for k in range(len(long)))


@given(seeds, bounds, kinds, st.sampled_from(["roulette", "tournament"]), st.integers(2, 25))
def test_a_run_keeps_its_order_and_its_elite(seed, bounds, kind, how, size):
    settings = Settings(
        population_size=size,
        canonical=True,
        selection=how,
        mutation_rate=1,
        resize_rate=0.3,
        elite_fraction=0.2,
    )
    problem = make(kind, bounds)
    for old, new in pairwise(islice(evolve(problem, settings, seed=seed), 12)):
        assert len(new.population) == size
        assert all(map(is_ordered, new.population))
        assert new.scores.min() <= old.scores.min()
        for place, index in enumerate(
            np.argsort(old.scores, kind="stable")[: selection.elite_size(size, 0.2)]
        ):
            assert np.array_equal(new.population[place], old.population[index])
    np.testing.assert_allclose(new.errors, problem.score(new.population), rtol=1e-12)
