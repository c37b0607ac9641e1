"""The one `run`: limits, history, islands, checkpoints and clusters, for any algorithm."""

import contextlib
import copy
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

from rbfga._utils.blas import serial_blas
from rbfga._utils.checks import check_integer
from rbfga._utils.files import PathLike
from rbfga._utils.interrupts import holding_ctrl_c

from .algorithm import Algorithm
from .checkpoint import Checkpoint
from .clock import Clock
from .history import accumulate, combine
from .identity import describe
from .islands import Executor, IslandResult, IslandTask, executor
from .population import Population
from .result import Gain, Result
from .settings import Limits

_SECONDS_WORTH_KEEPING = 1.0  # Ctrl-C drops a first generation that has had less time.


class Interrupted(KeyboardInterrupt):
    """Ctrl-C ended a run that had found something.

    Parameters
    ----------
    result : Result
        The run so far, kept as the attribute of this name.
    """

    def __init__(self, result: Result) -> None:
        super().__init__()
        self.result = result


def run(
    algorithm: Algorithm[Any],
    limits: Limits | None = None,
    *,
    seed: int = 0,
    start: Population | None = None,
    n_islands: int = 1,
    migration_interval: int | None = None,
    checkpoint: PathLike | Checkpoint | None = None,
    resume: Result | None = None,
    client: Any = None,
    callback: Callable[[Result], bool | None] | None = None,
) -> Result:
    """Step an algorithm until it meets a limit.

    Parameters
    ----------
    algorithm : Algorithm
        A `GeneticAlgorithm`, or any other, your own included.
    limits : Limits, optional
        By default, the algorithm's own.
    seed : int, default=0
        Without a time limit, a seed gives the same result on any threads or cluster.
    start : Population, optional
        Solutions for each island to start from.
    n_islands : int, default=1
        The number of states that evolve side by side.
    migration_interval : int, optional
        The generations between the islands' exchanges. By default, the algorithm's own.
    checkpoint : path, optional
        A file to keep the run in, and to resume from if it exists. It refuses an algorithm whose
        attributes or code have changed; it cannot see into other packages, or global objects.
    resume : Result, optional
        An earlier run of this algorithm to go on from, with its seed. It is left as it is.
    client : distributed.Client or str, optional
        A Dask cluster, or its scheduler's address, on which to run the islands.
    callback : callable, optional
        Gets the run so far after each generation (on a cluster: after each migration), and
        stops it by returning True.

    Returns
    -------
    Result

    Raises
    ------
    Interrupted
        On Ctrl-C.
    CheckpointError
        If the checkpoint could not be written at the end. Both hold the run as `result`.
    """
    if not isinstance(algorithm, Algorithm) or not isinstance(limits, Limits | None):
        raise ValueError(f"run takes an Algorithm and Limits, not {algorithm!r} and {limits!r}")
    limits = limits or algorithm.default_limits
    interval = algorithm.migration_interval if migration_interval is None else migration_interval
    check_integer("seed", seed, 0)
    check_integer("n_islands", n_islands, 1)
    check_integer("migration_interval", interval, 1)
    if not isinstance(checkpoint, Checkpoint | None):
        islands = {"n_islands": n_islands, "migration_interval": interval}
        checkpoint = Checkpoint(
            checkpoint, {**describe(algorithm), **islands, "seed": seed}, algorithm.state_type
        )
        resume = resume or checkpoint.load(algorithm)
    if resume and resume.states and len(resume.states) != n_islands:
        raise ValueError(f"the run to resume has {len(resume.states)} islands, not {n_islands}")

    result = copy.deepcopy(replace(resume, _before_deadline=None)) if resume else Result(seed)
    interval = interval if n_islands > 1 else 1
    stride = 1 if client is None else interval
    driver = _Driver(algorithm, limits, Clock(limits.max_time), n_islands, interval, stride)
    try:
        with serial_blas(), executor(algorithm, client) as execute:
            for _ in driver.advance(result, start, execute):
                if checkpoint:
                    checkpoint.save_if_due(result)
                if callback and callback(result):
                    break
        if checkpoint:
            checkpoint.save(result)
    except KeyboardInterrupt:
        if not result.states:
            raise
        with contextlib.suppress(KeyboardInterrupt), holding_ctrl_c():
            if checkpoint:
                checkpoint.save_or_warn(result)
        raise Interrupted(result) from None
    return result


@dataclass(frozen=True)
class _Driver:
    algorithm: Algorithm[Any]
    limits: Limits
    clock: Clock
    n_islands: int
    interval: int  # Generations between migrations.
    stride: int  # Generations in a task.

    def advance(
        self, result: Result, start: Population | None, execute: Executor
    ) -> Iterator[None]:
        """Evolve up to a limit, pausing whenever all islands have come back."""
        if not result.states:
            self._check_first_generation(self.algorithm.most_evaluations(0, self.n_islands))
            with holding_ctrl_c(self._wrap_up):
                islands = execute(self._tasks(result, range(1), start))
                self._check_first_generation(*_evaluations(islands))
                self._absorb(result, islands)
            yield
        while not self._is_over(result):
            following = (result.generation // self.stride + 1) * self.stride
            last = min(following, self.limits.n_generations)
            generations = self._affordable(result, range(result.generation + 1, last + 1))
            while generations:
                islands = execute(self._tasks(result, generations, None))
                if any(len(island.records) < len(generations) for island in islands):
                    return  # Time ran out for some, and islands only go on together.
                affordable = self._affordable(result, generations, _evaluations(islands))
                if affordable == generations:
                    break
                generations = affordable  # They scored more than the algorithm had said.
            else:
                return
            self._absorb(result, islands)
            yield

    def _check_first_generation(self, evaluations: int) -> None:
        if (budget := self.limits.max_evaluations) is not None and budget < evaluations:
            raise ValueError(
                f"max_evaluations={budget} is below the {evaluations} individuals of the first "
                "generation: raise it, or make the population smaller"
            )

    def _affordable(
        self, result: Result, generations: range, counts: list[int] | None = None
    ) -> range:
        """The first of these that stay within `max_evaluations`, by their counts or bounds."""
        if self.limits.max_evaluations is None:
            return generations
        left = self.limits.max_evaluations - result.latest.evaluations
        for number, index in enumerate(generations):
            bound = self.algorithm.most_evaluations(index, self.n_islands)
            count = counts[number] if counts else bound
            if max(count, bound) > left:
                return generations[:number]
            left -= count
        return generations

    def _wrap_up(self) -> None:
        """Let Ctrl-C act as the deadline, since a run has nothing before its first generation."""
        if self.clock.is_stopped or self.clock.elapsed() < _SECONDS_WORTH_KEEPING:
            raise KeyboardInterrupt
        self.clock.stop()

    def _is_over(self, result: Result) -> bool:
        patience = self.limits.patience
        is_stalled = patience is not None and result.idle_generations >= patience
        # A cluster reports only at migrations, and a local run must end where it would.
        if is_stalled and result.generation % self.interval == 0:
            return True
        return result.generation >= self.limits.n_generations or self.clock.expired()

    def _tasks(
        self, result: Result, generations: range, start: Population | None
    ) -> list[IslandTask]:
        scores = {length: individual.score for length, individual in result.hall_of_fame.items()}
        return [
            IslandTask(
                result.seed, island, self.n_islands, self.clock, generations, state, start, scores
            )
            for island, state in enumerate(result.states or [None] * self.n_islands)
        ]

    def _absorb(self, result: Result, islands: list[IslandResult]) -> None:
        """Enter the islands' work in the result."""
        hall_of_fame = dict(result.hall_of_fame)
        for island in islands:
            for length, individual in island.improvements.items():
                if length not in hall_of_fame or individual.score < hall_of_fame[length].score:
                    hall_of_fame[length] = individual
        if not hall_of_fame:
            raise ValueError("no individual of generation 0 has a finite error")

        rows, gain, row = array("d"), result._last_gain, result.latest if result.states else None
        for records in zip(*(island.records for island in islands), strict=True):
            row = accumulate(row, combine(records)) if row else combine(records)
            rows.extend(row)
            if gain.score - row.best_score > self.limits.tolerance * abs(row.best_score):
                gain = Gain(row.generation, row.best_score)

        states, generation = [island.state for island in islands], islands[0].records[-1].generation
        if self.n_islands > 1 and generation > 0 and generation % self.interval == 0:
            states = self.algorithm.migrate(states)
        if self.clock.expired():
            result._before_deadline = replace(result, _records=result._records[:])
        # No call stands between these, so Ctrl-C cannot leave the result half updated.
        result.states, result.hall_of_fame, result._last_gain = states, hall_of_fame, gain
        result._records += rows


def _evaluations(islands: list[IslandResult]) -> list[int]:
    """Of each generation."""
    generations = zip(*(island.records for island in islands), strict=True)
    return [sum(record.evaluations for record in records) for records in generations]
