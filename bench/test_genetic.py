"""The published GA against its peers: `python -m pytest bench`."""

import time
from functools import partial
from itertools import islice

import numpy as np
import pytest

from bench import peers
from bench.cases import KINDS, LENGTH, Case
from rbfga.evolution import GenerationContext, Settings
from rbfga.evolution.clock import Clock
from rbfga.evolution.selection import selector

SHAPES = [(50, 200), (50, 100_000), (1000, 200), (1000, 10_000), (10_000, 200)]
CASES = [Case(kind, n, *shape) for kind in KINDS for n in (2, 8, 32) for shape in SHAPES]
RUNS = [case for case in CASES if case.size == 1000]
USUAL = [case for case in RUNS if case.n_inputs == 8]
GENERATIONS = 200


@pytest.fixture(autouse=True)
def idle_pools():
    """The last contestant's threads spin for a while, and would slow the next one."""
    time.sleep(0.15)


def applies(who, case):
    return who != "faiss" or case.kind == "codebook"


@pytest.mark.parametrize(
    ("case", "who"),
    [(case, who) for case in CASES for who in ("rbfga", *peers.SCORERS) if applies(who, case)],
    ids=str,
)
def test_scoring(benchmark, case, who):
    blocks = case.distinct_blocks()
    ours = partial(case.scorer("cpu"), blocks, np.full(case.size, blocks.shape[1]))
    job = ours if who == "rbfga" else peers.scoring_job(who, case, blocks)
    rounds = 2 if case.flops > 1e9 else 10  # The least counts, so the first may compile.
    errors = benchmark.pedantic(job, rounds=rounds)
    np.testing.assert_allclose(
        errors[:9], case.scorer("cpu")(blocks[:9], np.full(9, LENGTH)), rtol=1e-3
    )


@pytest.mark.parametrize("case", RUNS, ids=str)
def test_generation(benchmark, case):
    list(islice(case.generations(), 2))
    benchmark.extra_info["generations"] = GENERATIONS
    scores = benchmark.pedantic(
        lambda: [generation.scores.min() for generation in islice(case.generations(), GENERATIONS)],
        rounds=3 if case.n_rows < 1000 else 1,
    )
    assert scores[-1] < scores[0]


@pytest.mark.parametrize("who", ["pygad", "deap"])
@pytest.mark.parametrize("case", USUAL, ids=str)
def test_library(benchmark, case, who):
    """Their generations all cost the same, so a few stand for the run."""
    benchmark.extra_info["generations"] = 5  # Scoring the first population counts as one.
    benchmark.pedantic(getattr(peers, f"run_{who}"), (case, case.distinct_blocks(), 4))


@pytest.mark.parametrize("case", [case for case in RUNS if case.n_rows == 10_000], ids=str)
def test_operators(benchmark, case):
    problem, first = case.problem(), next(case.generations())
    context = GenerationContext(1, Settings(), np.random.default_rng(0), Clock())

    def breed():
        couples = selector(first.scores, context.settings)(context.rng, case.size).reshape(-1, 2)
        return problem.mutate(problem.crossover(first.population, couples, context), context)

    assert len(benchmark.pedantic(breed, rounds=20)) == case.size
