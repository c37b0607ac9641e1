"""Populations that share their blocks give what padded ones do."""

import copy
import pickle
from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rbfga.codebook.genetic import CodebookProblem
from rbfga.evolution import Population, Settings, evolve
from rbfga.evolution.devices import scorer
from rbfga.kernels.deduplication import GROUP_BLOCKS, compacted
from rbfga.kernels.memo import Memo
from rbfga.kernels.pool import Pool
from rbfga.kernels.tiles import tile_rows
from tests import reference
from tests.reference import NORMS
from tests.test_operators import bounds, kinds, make, seeds


def changing_pools(rng, n, m, norm, dtype, sizes):
    """Each has some of the last one's blocks, in other places, and some new ones."""
    blocks = reference.random_blocks(rng, (sizes[0],), n, m, norm).astype(dtype)
    for size in sizes:
        new = reference.random_blocks(rng, (size // 3,), n, m, norm).astype(dtype)
        blocks = rng.permutation(np.vstack((rng.choice(blocks, size - len(new)), new)))
        yield Pool(blocks, rng.integers(size, size=(40, 7), dtype="u4")), rng.integers(1, 8, 40)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("norm", [None, *NORMS])
@pytest.mark.parametrize("n", [3, 70])
def test_an_error_is_the_same_from_a_pool_from_the_memo_and_unshared(dtype, norm, n, rng):
    X, y, weights = rng.normal(size=(400, n)), rng.normal(size=(400, 2)), rng.random(400)
    network = () if norm is None else (y, NORMS.index(norm))
    score = scorer("cpu", np.dtype(dtype), X, weights, *network)
    for pool, lengths in changing_pools(rng, n, 2, norm, dtype, [30, 30, 31, 29, 60, 55, 9, 9]):
        errors, blocks = score(pool, lengths), pool.padded(lengths)
        np.testing.assert_array_equal(errors, score(blocks, lengths))
        np.testing.assert_array_equal(errors, score._errors(Pool.of(blocks), lengths))
        own = blocks[0, : lengths[0]]
        if norm is None:
            expected = reference.codebook_sse(own, X, weights)
        else:
            expected = reference.network_sse(own, X, y, weights, norm)
        assert errors[0] == pytest.approx(expected, rel=1e-5)
    assert bool(len(score._memo._known)) == (n == 70)


def test_the_memo_asks_only_for_new_blocks_and_forgets_when_interrupted(rng):
    memo = Memo(tile_rows(np.ones((100, 2)), "f4"))
    first = Pool.of(rng.random((5, 4, 2), "f4"))
    second = Pool(np.vstack((first.blocks[:2:-1], rng.random((3, 2), "f4"))), first.ids)

    def n_missing(pool):
        with memo.recalling(pool) as recalled:
            if recalled:
                own = recalled.pool
                np.testing.assert_array_equal(own.blocks[own.ids], pool.blocks[pool.ids])
            return recalled and len(recalled.missing)

    assert [n_missing(pool) for pool in (first, first, second, second)] == [None, 20, 3, 0]
    with memo.recalling(second):
        assert n_missing(second) is None
    with pytest.raises(KeyboardInterrupt), memo.recalling(first):
        raise KeyboardInterrupt
    assert n_missing(first) == 20


def test_groups_are_compacted_apart(rng):
    size = GROUP_BLOCKS // 2 + 1
    pool = Pool(
        rng.integers(3, size=(50, 2)).astype("f8"), rng.integers(50, size=(size, 4), dtype="u4")
    )
    lengths = rng.integers(1, 5, size)
    smaller = compacted(pool, lengths)
    assert len(smaller.blocks) == 3 * len(np.unique(pool.blocks, axis=0))
    np.testing.assert_array_equal(smaller.padded(lengths), pool.padded(lengths))


@given(seeds, bounds, kinds, st.booleans(), st.integers(2, 30))
def test_looking_at_the_blocks_changes_no_run(seed, bounds, kind, canonical, size):
    settings = Settings(population_size=size, canonical=canonical, resize_rate=0.3)
    unseen, seen = (evolve(make(kind, bounds), settings, seed=seed) for _ in range(2))
    for one, other in islice(zip(unseen, seen, strict=False), 8):
        twin = pickle.loads(pickle.dumps(one.population))
        np.testing.assert_array_equal(twin.blocks, other.population.blocks)
        np.testing.assert_array_equal(one.errors, other.errors)
        assert one.population._pool is not None


def test_large_populations_are_padded_and_run_alike(monkeypatch):
    settings = Settings(population_size=60, resize_rate=0.3)
    pooled = next(islice(evolve(make(None, (2, 5)), settings), 6, None))
    monkeypatch.setattr("rbfga.evolution.published._MOST_POOLED_BLOCKS", 10)
    padded = next(islice(evolve(make(None, (2, 5)), settings), 6, None))
    assert padded.population._pool is None
    np.testing.assert_array_equal(pooled.population.blocks, padded.population.blocks)


def test_blocks_that_a_user_changes_are_what_breeds():
    generations = evolve(make(None, (3, 3)), Settings(population_size=20, mutation_rate=0))
    copy.copy(next(islice(generations, 3, None)).population).blocks[:] = 0.25
    assert (next(generations).population.blocks == 0.25).all()


def test_lengths_that_a_user_changes_are_checked():
    class Growing(CodebookProblem):
        def improve(self, children, context):
            children.lengths[:] += 3
            return children

    with pytest.raises(ValueError, match="every length must be from 2 to 4"):
        list(islice(evolve(Growing(np.eye(5), (2, 4))), 2))


def test_an_override_may_use_its_array_again(rng):
    class Reusing(CodebookProblem):
        batch_size, out = 10, np.empty(10)

        def errors(self, population):
            self.out[: len(population)] = super().errors(population)
            return self.out[: len(population)]

    X = rng.random((20, 2))
    third = next(islice(evolve(Reusing(X, 3), Settings(population_size=35)), 2, None))
    np.testing.assert_allclose(third.errors, CodebookProblem(X, 3).score(third.population))


def test_an_overridden_conform_sees_the_children(rng):
    class OnGrid(CodebookProblem):
        def conform(self, population):
            return super().conform(Population(population.blocks.round(), population.lengths))

    third = next(islice(evolve(OnGrid(rng.random((20, 2)), 3)), 2, None))
    assert not (third.population.blocks[-100:] % 1).any()


def test_children_of_a_narrow_crossover_can_grow(rng):
    class Short(CodebookProblem):
        def crossover(self, parents, couples, context):
            return Population.of([parents[i][:1] for i in couples.ravel()])

    settings = Settings(mutation_rate=1, resize_rate=1)
    second = next(islice(evolve(Short(rng.random((20, 2)), (1, 4)), settings), 1, None))
    assert (second.population.lengths[-100:] == 2).all()
