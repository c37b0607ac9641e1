"""What a search may be told, apart from its problem."""

import sys
from dataclasses import dataclass
from typing import Literal

from rbfga._utils.checks import check_choice, check_integer, check_number

from .parts import OPERATORS, Part, check_part


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The settings of a genetic algorithm.

    Parameters
    ----------
    population_size : int, default=200
        The number of individuals, over all islands.
    canonical : bool, default=False
        Whether to keep each individual's blocks in lexicographic order (5.7).
    selection : {"roulette", "tournament", "rank"} or callable, default="roulette"
        How parents are drawn. `selection(candidates, count, context)` returns their positions.
    survival : callable, optional
        `survival(candidates, count, context)` returns the positions of the next generation, among
        the parents followed by their children. It takes the place of the elite.
    n_children : int, optional
        With `survival`, the children of a generation, over all islands. By default,
        `population_size`.
    crossover : callable, optional
        `crossover(father, mother, context)` returns one child's blocks, (length, genes).
    mutation : callable, optional
        `mutation(blocks, context)` returns a mutant's blocks.
    tournament_size : int, default=3
        The individuals that compete in a tournament.
    crossover_rate : float, default=0.8
        A child's chance of having two parents.
    mutation_rate : float, default=0.5
        A child's chance of a mutation.
    resize_rate : float, default=0.1
        At variable length, the share of mutations that add or drop a block.
    elite_fraction : float, default=0.04
        The share of the best, at least one, that pass on unchanged.
    max_error : float, optional
        C in the fitness F = C − error (5.1). By default, the population's largest error.
    length_penalty : float, optional
        At variable length, what each block adds to the error. By default it follows the data.
    """

    population_size: int = 200
    canonical: bool = False
    selection: str | Part = "roulette"
    survival: Part | None = None
    n_children: int | None = None
    crossover: Part | None = None
    mutation: Part | None = None
    tournament_size: int = 3
    crossover_rate: float = 0.8
    mutation_rate: float = 0.5
    resize_rate: float = 0.1
    elite_fraction: float = 0.04
    max_error: float | None = None
    length_penalty: float | None = None

    def __post_init__(self) -> None:
        check_integer("population_size", self.population_size, 2)
        check_integer("tournament_size", self.tournament_size, 1)
        check_choice("canonical", self.canonical, (False, True))
        if isinstance(self.selection, str | None):
            check_choice("selection", self.selection, ("roulette", "tournament", "rank"))
        for name, part in self._own_operators().items():
            check_part(name, part, OPERATORS[name])
        if self.n_children is not None:
            check_integer("n_children", self.n_children, 1)
            if self.survival is None:
                raise ValueError(
                    "n_children needs a survival: without one, they fill the population"
                )
        for name in ("crossover_rate", "mutation_rate", "resize_rate", "elite_fraction"):
            check_number(name, getattr(self, name), 0, 1)
        for name in ("max_error", "length_penalty"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), 0)

    def _own_operators(self) -> dict[str, Part]:
        """The user's, by their settings."""
        parts = {name: part for name in OPERATORS if (part := getattr(self, name)) is not None}
        if isinstance(self.selection, str):
            del parts["selection"]
        return parts


@dataclass(frozen=True, init=False)
class Limits:
    """When a run ends: at whichever limit it meets first.

    Parameters
    ----------
    n_generations : int or "auto", default="auto"
        The number of the last generation. The first is generation 0. "auto" is 1000, or no limit
        with `max_evaluations`.
    patience : int, None or "auto", default="auto"
        The generations to go on without a gain. None never stops early. "auto" is 100, or None
        with `max_evaluations`.
    tolerance : float, default=0.0
        The relative gain in score below which a generation counts as no gain.
    max_time : float, optional
        Seconds, without compiling. A run always ends with a solution, however short this is.
    max_evaluations : int, optional
        The most individuals to score, on all islands together. A run ends before a generation
        that might pass it.
    """

    n_generations: int
    patience: int | None
    tolerance: float
    max_time: float | None
    max_evaluations: int | None

    def __init__(
        self,
        *,
        n_generations: int | Literal["auto"] = "auto",
        patience: int | Literal["auto"] | None = "auto",
        tolerance: float = 0.0,
        max_time: float | None = None,
        max_evaluations: int | None = None,
    ) -> None:
        if n_generations == "auto":
            n_generations = 1000 if max_evaluations is None else sys.maxsize
        if patience == "auto":
            patience = 100 if max_evaluations is None else None
        check_integer("n_generations", n_generations, 0)
        check_number("tolerance", tolerance, 0)
        if patience is not None:
            check_integer("patience", patience, 1)
        if max_time is not None:
            check_number("max_time", max_time, 0)
        if max_evaluations is not None:
            check_integer("max_evaluations", max_evaluations, 1)
        vars(self).update(
            n_generations=n_generations,
            patience=patience,
            tolerance=tolerance,
            max_time=max_time,
            max_evaluations=max_evaluations,
        )
