"""An island's share of a run, and where it is carried out."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from . import dask
from .algorithm import Algorithm, StepContext
from .clock import Clock
from .counting import own_count
from .history import HallOfFame, Record, improvements, record
from .loaded import loaded_code
from .population import Evaluated, Population
from .threads import map_on_threads

_BRIEF_SECONDS = 0.003  # Threads would spend more of a shorter step waiting for Python's lock.


class IslandResult(NamedTuple):
    state: Any
    records: list[Record]  # One for each generation that there was time for.
    improvements: HallOfFame


@dataclass(frozen=True)
class IslandTask:
    """Some generations of one island. It can be sent to another machine, and repeated."""

    seed: int
    island: int
    n_islands: int
    clock: Clock
    generations: range
    state: Any  # Of the generation before these; None before generation 0.
    initial: Population | None
    best_scores: dict[int, float]  # Of the hall of fame, by length.

    def __call__(self, algorithm: Algorithm[Any]) -> IslandResult:
        state, best_scores = self.state, dict(self.best_scores)
        records: list[Record] = []
        found: HallOfFame = {}
        for index in self.generations:
            if index > 0 and self.clock.expired():
                break
            began = self.clock.elapsed()
            context = StepContext._keyed(self.seed, index, self.clock, self.island, self.n_islands)
            with own_count():
                if index == 0:
                    state = algorithm.start(self.initial, context)
                else:
                    state = algorithm.step(state, context)
                solutions, count = algorithm.report(state), algorithm.count_evaluations(state)
            if not isinstance(solutions, Evaluated):
                raise ValueError(
                    f"{type(algorithm).__name__}.report must return an Evaluated, but returned "
                    f"an object of type {type(solutions).__name__}"
                )
            solutions = solutions._ranked()
            found |= improvements(solutions, best_scores)
            best_scores |= {length: individual.score for length, individual in found.items()}
            seconds = self.clock.elapsed() - began
            records.append(record(solutions, index, count, seconds))
        return IslandResult(state, records, found)


Executor = Callable[[Sequence[IslandTask]], list[IslandResult]]


@dataclass
class _LocalExecutor:
    """Islands get threads of their own, unless their last steps were too brief for that to pay."""

    algorithm: Algorithm[Any]
    is_brief: bool = False

    def __call__(self, tasks: Sequence[IslandTask]) -> list[IslandResult]:
        if self.is_brief:
            islands = [task(self.algorithm) for task in tasks]
        else:
            islands = map_on_threads(lambda task: task(self.algorithm), tasks, tasks[0].clock)
        steps = (record.seconds for island in islands for record in island.records)
        self.is_brief = max(steps, default=0) < _BRIEF_SECONDS
        return islands


@contextlib.contextmanager
def executor(algorithm: Algorithm[Any], client: Any) -> Iterator[Executor]:
    """Carry out tasks on a Dask cluster or, without a client, on the local cores."""
    if client is None:
        yield _LocalExecutor(algorithm)
        return
    code = loaded_code(algorithm)
    with dask.connect(client) as connected, dask.broadcast(connected, algorithm, code) as submit:
        yield lambda tasks: list(connected.gather([submit(task) for task in tasks]))
