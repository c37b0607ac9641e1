"""The public `run`, with algorithms and sources of rows that a user could write."""

import os
import signal
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import pytest

from rbfga.codebook.genetic import CodebookProblem
from rbfga.codebook.methods import METHODS, make_method
from rbfga.data.rows import ArrayRows, Batch, Rows
from rbfga.evolution import (
    Algorithm,
    CheckpointError,
    Evaluated,
    GeneticAlgorithm,
    Individual,
    Interrupted,
    Limits,
    Problem,
    Settings,
    evolve,
    run,
    runner,
)
from rbfga.network.algorithms.gradient import GradientLearning
from rbfga.network.algorithms.hybrid import HybridSearch, MinibatchProblem
from rbfga.network.genetic import NetworkProblem
from rbfga.network.losses import SquaredError
from rbfga.network.objective import NetworkObjective
from tests.samples import wave
from tests.test_runs import posix


@dataclass(frozen=True)
class Walker:
    here: Individual
    stride: float
    moves: int


class RandomWalk(Algorithm):
    """It takes every step, good or bad, so only the run knows its best."""

    state_type = Walker

    def __init__(self, goal):
        self.goal = np.asarray(goal, float)

    def start(self, initial, context):
        return self.step(Walker(Individual(np.zeros((1, 2)), np.inf), 1.0, 0), context)

    def step(self, state, context):
        blocks = state.here.blocks + context.rng.normal(0, state.stride, (1, 2))
        here = Individual(blocks, np.square(blocks - self.goal).sum())
        return Walker(here, state.stride * 0.9, state.moves + 1)

    def report(self, state):
        return Evaluated.of([state.here])


def until(generation):
    return Limits(n_generations=generation, patience=None)


def same(first, second):
    names = first.history.keys() - {"seconds"}
    is_same = all(np.array_equal(first.history[name], second.history[name]) for name in names)
    return is_same and np.array_equal(first.best.blocks, second.best.blocks)


def test_the_run_remembers_the_best_that_an_algorithm_forgets():
    result = run(RandomWalk([1, 1]), until(30))
    history = result.history
    assert history["best_error"].tolist() == np.minimum.accumulate(history["mean_error"]).tolist()
    assert result.best.error == history["best_error"][-1] < result.states[0].here.error
    assert history["evaluations"].tolist() == list(range(1, 32))


def test_limits_and_a_callback_end_any_algorithm():
    walk = RandomWalk([1, 1])
    assert run(walk, Limits(patience=4)).idle_generations == 4
    assert run(walk, Limits(max_time=0)).generation == 0
    assert run(walk, callback=lambda result: result.generation == 3).generation == 3


@pytest.mark.parametrize("n_islands", [1, 3])
def test_any_typed_state_resumes_from_a_checkpoint_or_a_result(n_islands, tmp_path):
    options = {"seed": 4, "n_islands": n_islands}
    whole = run(RandomWalk([1, 1]), until(12), **options)
    part = run(RandomWalk([1, 1]), until(5), checkpoint=tmp_path / "run", **options)
    resumed = run(RandomWalk([1, 1]), until(12), checkpoint=tmp_path / "run", **options)
    assert same(whole, resumed)
    assert same(whole, run(RandomWalk([1, 1]), until(12), resume=part, n_islands=n_islands))
    assert (part.generation, [state.moves for state in resumed.states]) == (5, [13] * n_islands)


def test_a_checkpoint_refuses_another_algorithm(tmp_path):
    def go(X, **settings):
        algorithm = GeneticAlgorithm(CodebookProblem(X, 3), Settings(**settings))
        return run(algorithm, until(2), checkpoint=tmp_path / "run")

    X = wave()[0]
    assert same(go(X), go(X.copy()))
    with pytest.raises(ValueError, match="different data"):
        go(X[::-1])
    with pytest.raises(ValueError, match="mutation_rate"):
        go(X, mutation_rate=1)
    with pytest.raises(ValueError, match="made with"):
        run(RandomWalk([1, 1]), checkpoint=tmp_path / "run")


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (np.zeros(2), np.ones(2)),
        (lambda x: x + 1, lambda x: x + 2),
        (lambda x: x + 1, lambda x: x - 1),
        (partial(max, 1), partial(max, 2)),
        (list(range(99)), list(range(100))),
        ([1, 2], [1, 2, 3]),
        (pd.DataFrame({"a": ["x"], "b": [1]}), pd.DataFrame({"a": ["y"], "b": [1]})),
    ],
)
def test_a_checkpoint_notices_any_changed_attribute(first, second, tmp_path):
    def go(hidden):
        walk = RandomWalk([1, 1])
        walk._hidden = hidden
        return run(walk, until(2), checkpoint=tmp_path / "run")

    assert same(go(first), go(first))
    with pytest.raises(ValueError, match="_hidden"):
        go(second)


def test_a_state_that_would_not_come_back_is_refused_at_once(tmp_path):
    class Listing(RandomWalk):
        def step(self, state, context):
            return replace(super().step(state, context), moves=[1])

    with pytest.raises(ValueError, match="island/0/moves, a list"):
        run(Listing([1, 1]), checkpoint=tmp_path / "run")


def test_run_and_evolve_make_the_same_generations():
    problem = CodebookProblem(wave()[0], (2, 5))
    by_hand = [generation.scores.min() for _, generation in zip(range(9), evolve(problem, seed=3))]  # noqa: B905
    assert (
        run(GeneticAlgorithm(problem), until(8), seed=3).history["best_score"].tolist() == by_hand
    )


def test_a_checkpoint_that_cannot_be_written_does_not_cost_the_run(tmp_path):
    (tmp_path / "gone").mkdir()

    def take_the_folder_away(result):
        if result.generation == 2:
            (tmp_path / "gone").rename(tmp_path / "elsewhere")

    with pytest.raises(CheckpointError, match="gone") as failure:
        run(
            RandomWalk([1, 1]),
            until(9),
            checkpoint=tmp_path / "gone/run",
            callback=take_the_folder_away,
        )
    assert same(failure.value.result, run(RandomWalk([1, 1]), until(9)))


def pressing_ctrl_c(generation, presses):
    """A walk that presses it in one generation, and not again."""
    pending = [signal.SIGINT] * presses

    class Pressing(RandomWalk):
        def step(self, state, context):
            while pending and context.index == generation:
                os.kill(os.getpid(), pending.pop())
            return super().step(state, context)

    return Pressing([1, 1])


@posix
@pytest.mark.parametrize(("generation", "last"), [(0, 0), (3, 2)])
def test_ctrl_c_keeps_the_run_even_in_its_first_generation(generation, last, tmp_path, monkeypatch):
    monkeypatch.setattr(runner, "_SECONDS_WORTH_KEEPING", 0)
    with pytest.raises(Interrupted) as interruption:
        run(pressing_ctrl_c(generation, 1), until(9), checkpoint=tmp_path / "run")
    assert same(interruption.value.result, run(RandomWalk([1, 1]), until(last)))
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    resumed = run(pressing_ctrl_c(generation, 0), until(9), checkpoint=tmp_path / "run")
    assert same(resumed, run(RandomWalk([1, 1]), until(9)))


@posix
def test_a_second_ctrl_c_does_not_wait(monkeypatch):
    monkeypatch.setattr(runner, "_SECONDS_WORTH_KEEPING", 0)
    with pytest.raises(KeyboardInterrupt) as interruption:
        run(pressing_ctrl_c(0, 2))
    assert not isinstance(interruption.value, Interrupted)


class ShardedRows(Rows):
    """The same rows, in parts that never meet."""

    def __init__(self, whole, n_shards):
        self.n_rows, self.n_inputs, self.n_outputs = whole.n_rows, whole.n_inputs, whole.n_outputs
        self.total_weight = whole.total_weight
        self.numbers = np.array_split(np.arange(whole.n_rows), n_shards)
        self.parts = [whole.take(numbers) for numbers in self.numbers]

    def shards(self):
        return iter(self.parts)

    def take(self, indices):
        picked = Batch(*(np.empty((len(indices), *part.shape[1:])) for part in self.parts[0]))
        for numbers, part in zip(self.numbers, self.parts, strict=True):
            here = np.isin(indices, numbers)
            for out, column in zip(picked, part, strict=True):
                out[here] = column[indices[here] - numbers[0]]
        return picked


def best_errors(method):
    algorithm = GeneticAlgorithm(method) if isinstance(method, Problem) else method
    return run(algorithm, until(1)).history["best_error"]


@pytest.mark.parametrize("name", METHODS)
def test_every_codebook_method_works_on_shards(name, rng):
    whole = ArrayRows(wave(300)[0], sample_weight=rng.random(300))
    errors = [
        best_errors(make_method(name, rows, (4, 4))[1]) for rows in (whole, ShardedRows(whole, 3))
    ]
    np.testing.assert_allclose(*errors, rtol=1e-5)


@pytest.mark.parametrize(
    "method", [NetworkProblem, GradientLearning, MinibatchProblem, HybridSearch]
)
def test_network_methods_work_on_shards(method, rng):
    whole = ArrayRows(*wave(300), rng.random(300))
    errors = [
        best_errors(method(NetworkObjective(rows, SquaredError()), n_units=3))
        for rows in (whole, ShardedRows(whole, 3))
    ]
    np.testing.assert_allclose(*errors, rtol=1e-3)
