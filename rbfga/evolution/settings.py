"""What a search may be told, apart from its problem."""

from dataclasses import dataclass

from rbfga._utils.checks import check_choice, check_integer, check_number


@dataclass(frozen=True, kw_only=True)
class Settings:
    """The settings of a genetic algorithm.

    Parameters
    ----------
    population_size : int, default=200
        The number of individuals, over all islands.
    canonical : bool, default=False
        Whether to keep each individual's blocks in lexicographic order (5.7).
    selection : {"roulette", "tournament"}, default="roulette"
        How parents are drawn.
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
    selection: str = "roulette"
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
        check_choice("selection", self.selection, ("roulette", "tournament"))
        for name in ("crossover_rate", "mutation_rate", "resize_rate", "elite_fraction"):
            check_number(name, getattr(self, name), 0, 1)
        for name in ("max_error", "length_penalty"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), 0)


@dataclass(frozen=True, kw_only=True)
class Limits:
    """When a run ends: at whichever limit it meets first.

    Parameters
    ----------
    n_generations : int, default=1000
        The number of the last generation. The first is generation 0.
    patience : int or None, default=100
        The generations to go on without a gain. None never stops early.
    tolerance : float, default=0.0
        The relative gain in score below which a generation counts as no gain.
    max_time : float, optional
        Seconds, without compiling. A run always ends with a solution, however short this is.
    """

    n_generations: int = 1000
    patience: int | None = 100
    tolerance: float = 0.0
    max_time: float | None = None

    def __post_init__(self) -> None:
        check_integer("n_generations", self.n_generations, 0)
        check_number("tolerance", self.tolerance, 0)
        if self.patience is not None:
            check_integer("patience", self.patience, 1)
        if self.max_time is not None:
            check_number("max_time", self.max_time, 0)
