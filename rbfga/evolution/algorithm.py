"""What `run` needs to know about an algorithm."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np

from rbfga._utils.pickling import state_without_caches

from .clock import Clock
from .counting import evaluations
from .population import Evaluated, Individual, Population
from .settings import Limits

State = TypeVar("State")


@dataclass(frozen=True)
class StepContext:
    """The circumstances of one step of an algorithm.

    Parameters
    ----------
    index : int
        The generation that the step makes, from 0.
    rng : numpy.random.Generator
        The step's only source of chance. It is keyed by the seed, the island and the generation,
        so threads, checkpoints and clusters change no result.
    clock : Clock
        A long step should wrap up once `clock.expired()`.
    island, n_islands : int
        Which island this is, from 0, and how many there are.
    """

    index: int
    rng: np.random.Generator
    clock: Clock
    island: int = 0
    n_islands: int = 1

    @classmethod
    def _keyed(cls, seed: int, index: int, clock: Clock, island: int, n_islands: int) -> Self:
        rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(island, index)))
        return cls(index, rng, clock, island, n_islands)


class Algorithm(ABC, Generic[State]):
    """A search that starts a state, and then steps it. Give one to `run`.

    An algorithm holds its data and settings, and nothing that changes in a run. The state is an
    `Individual` or an `Evaluated`, unless `state_type` names another; then `report` must be
    overridden too. The run remembers the best solutions, so the state need not.

    Attributes
    ----------
    state_type : type
        A dataclass or named tuple of arrays, numbers, further such classes and lists of them,
        which is what lets checkpoints store it.
    migration_interval : int
        The usual number of generations between migrations.
    """

    state_type: ClassVar[type[Any]] = Individual
    migration_interval = 20

    __getstate__ = state_without_caches

    @property
    def default_limits(self) -> Limits:
        """The limits of a run that is given none."""
        return Limits()

    @abstractmethod
    def start(self, initial: Population | None, context: StepContext) -> State:
        """Make generation 0.

        Parameters
        ----------
        initial : Population or None
            The solutions that the user gave to start from.
        context : StepContext
            The random generator and the clock.

        Returns
        -------
        state
        """

    @abstractmethod
    def step(self, state: State, context: StepContext) -> State:
        """Make the next generation.

        Parameters
        ----------
        state
            The last generation, which must be left as it is.
        context : StepContext
            The random generator and the clock.

        Returns
        -------
        state
        """

    def report(self, state: State) -> Evaluated:
        """Give the solutions that a state holds, for the history and the hall of fame.

        Parameters
        ----------
        state
            What `start` or `step` returned.

        Returns
        -------
        Evaluated
        """
        if isinstance(state, Evaluated):
            return state
        if not isinstance(state, Individual):
            raise ValueError(
                f"{type(self).__name__} made a state of type {type(state).__name__}: `start` and "
                "`step` must return an Individual or an Evaluated, or else it needs `report` "
                "overridden"
            )
        return Evaluated.of([state])

    def count_evaluations(self, state: State) -> int:
        """Count the solutions that were scored in making a state.

        By default, they are those that a problem's `evaluate`, `score` and `errors` got on this
        thread, and at least one.

        Parameters
        ----------
        state
            What `start` or `step` returned.

        Returns
        -------
        int
        """
        return max(1, evaluations())

    def most_evaluations(self, index: int, n_islands: int) -> int:
        """Bound the solutions that a generation will score. By default, one on each island.

        `run` stops before a generation that might pass `max_evaluations`. If one passes it all the
        same, it is dropped.

        Parameters
        ----------
        index : int
            The generation, from 0.
        n_islands : int
            The bound is for all of them together.

        Returns
        -------
        int
        """
        return n_islands

    def migrate(self, states: list[State]) -> list[State]:
        """Exchange solutions between islands. By default, islands are independent restarts.

        Parameters
        ----------
        states : list
            Each island's state. They may be changed in place.

        Returns
        -------
        list
        """
        return states

    def check(self, state: State) -> None:
        """Raise a ValueError if a state from a file is unfit to go on from.

        Parameters
        ----------
        state
            One island's state.
        """
