"""What a run may be told, apart from its problem."""

from dataclasses import dataclass

from rbfga._utils.checks import check_choice, check_integer, check_number


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Settings of the GA. `docs/api.md` explains each one."""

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
    n_islands: int = 1
    migration_interval: int = 20

    def __post_init__(self) -> None:
        check_integer("n_islands", self.n_islands, 1)
        check_integer("population_size", self.population_size, 2 * self.n_islands)
        check_integer("tournament_size", self.tournament_size, 1)
        check_integer("migration_interval", self.migration_interval, 1)
        check_choice("canonical", self.canonical, (False, True))
        check_choice("selection", self.selection, ("roulette", "tournament"))
        for name in ("crossover_rate", "mutation_rate", "resize_rate", "elite_fraction"):
            check_number(name, getattr(self, name), 0, 1)
        for name in ("max_error", "length_penalty"):
            if getattr(self, name) is not None:
                check_number(name, getattr(self, name), 0)

    def island_size(self, island: int) -> int:
        size, extra = divmod(self.population_size, self.n_islands)
        return size + (island < extra)

    def elite_size(self, size: int) -> int:
        return min(max(1, round(self.elite_fraction * size)), size - 1)


@dataclass(frozen=True, kw_only=True)
class Limits:
    """When a run ends."""

    n_generations: int = 1000
    patience: int | None = 100
    tolerance: float = 0.0  # The relative gain below which a generation counts as no progress.

    def __post_init__(self) -> None:
        check_integer("n_generations", self.n_generations, 0)
        if self.patience is not None:
            check_integer("patience", self.patience, 1)
