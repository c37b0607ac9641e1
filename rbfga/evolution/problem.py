"""What the genetic algorithm needs to know about the thing that it evolves."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from rbfga._utils.pickling import state_without_caches
from rbfga.kernels import Array
from rbfga.kernels.deduplication import GROUP_BLOCKS

from .clock import Clock
from .parts import name_of
from .population import Evaluated, Population
from .selection import Selector
from .settings import Limits, Settings

# A batch of children holds about this many genes, which keeps its arrays near the CPU's cache.
_BATCH_GENES = 2**21
_MOST_BATCH_GENES = 2**25
_GENES_OF_OVERHEAD = 32  # An individual's length, errors and random draws take about as much room.


@dataclass(frozen=True)
class GenerationContext:
    """The circumstances of one generation, as its operators see them.

    Parameters
    ----------
    index : int
        The generation that is being made, from 0.
    settings : Settings
        The rates and the other settings of the GA.
    rng : numpy.random.Generator
        The operators' only source of chance, which is what lets a run resume exactly.
    clock : Clock
        A slow operator should wrap up once `clock.expired()`.
    problem : Problem, optional
        What is being evolved. The GA always gives it.
    """

    index: int
    settings: Settings
    rng: np.random.Generator
    clock: Clock
    problem: Any = None


class Problem(ABC):
    """The operators that make, score and vary a GA's individuals.

    A problem holds nothing that changes in a run. Most are easier to write as a
    `PublishedProblem`, which brings the published crossover and mutation.

    Attributes
    ----------
    bounds : tuple of (int, int)
        The least and the most blocks in an individual.
    n_genes : int
        The genes in a block.
    n_traits : int
        The genes that belong to no block.
    dtype : numpy.dtype
        Of the blocks.
    distinct_elite : bool
        Whether individuals of equal score count as one in the elite.
    least_island_size : int
        The estimators' default population grows to give each island this many.
    migration_interval : int
        The usual number of generations between migrations.
    """

    bounds: tuple[int, int]
    n_genes: int
    n_traits = 0
    dtype: np.dtype[Any]
    distinct_elite = False
    least_island_size = 50
    migration_interval = 20
    _default_settings = Settings()

    __getstate__ = state_without_caches

    @property
    def default_settings(self) -> Settings:
        """The settings of a GA that is given none."""
        return self._default_settings

    @property
    def default_limits(self) -> Limits:
        """The limits of a run that is given none."""
        return Limits()

    @property
    def default_penalty(self) -> float:
        """The error that one more block must save, at variable length."""
        return 0.0

    @property
    def batch_size(self) -> int:
        """The most individuals to make in one call, which bounds its time and memory."""
        genes = self.bounds[1] * self.n_genes
        # Fewer than a group would have fewer blocks in common, so that is worth more memory.
        group = min(GROUP_BLOCKS // self.bounds[1], _MOST_BATCH_GENES // genes)
        return max(2, _BATCH_GENES // (genes + _GENES_OF_OVERHEAD), group)

    @property
    def working_bytes(self) -> int:
        """Roughly the memory that making one individual takes."""
        return self.bounds[1] * (512 + 80 * self.n_genes)

    @abstractmethod
    def populate(self, count: int, context: GenerationContext) -> Evaluated:
        """Make individuals of the first generation.

        Parameters
        ----------
        count : int
            How many. Fewer will do once the clock has expired.
        context : GenerationContext
            The settings, the random generator and the clock.

        Returns
        -------
        Evaluated
        """

    @abstractmethod
    def adopt(self, start: Population, context: GenerationContext) -> Evaluated:
        """Take a user's individuals into the first generation.

        Parameters
        ----------
        start : Population
            The individuals.
        context : GenerationContext
            The settings, the random generator and the clock.

        Returns
        -------
        Evaluated
        """

    @abstractmethod
    def breed(
        self, parents: Population, select: Selector, count: int, context: GenerationContext
    ) -> Evaluated:
        """Make children.

        Parameters
        ----------
        parents : Population
            The last generation.
        select : callable
            `select(rng, n)` draws the positions of n parents.
        count : int
            How many children. Fewer will do once the clock has expired.
        context : GenerationContext
            The settings, the random generator and the clock.

        Returns
        -------
        Evaluated
        """

    def penalized(self, errors: Any, lengths: Any, settings: Settings) -> Any:
        """Turn errors into scores, by adding a price for each block if the length can vary.

        Parameters
        ----------
        errors, lengths : ndarray or number
            Of some individuals, or of one.
        settings : Settings
            Its `length_penalty`, if any, overrules the default.

        Returns
        -------
        ndarray or float
        """
        chosen = settings.length_penalty
        if self.bounds[0] == self.bounds[1]:
            chosen = 0.0
        return errors + (self.default_penalty if chosen is None else chosen) * lengths

    def conform(self, population: Population) -> Population:
        """Check a population from outside, and lay it out as the kernels expect.

        Parameters
        ----------
        population : Population
            Its genes and lengths must suit the problem.

        Returns
        -------
        Population
        """
        blocks: Array = np.asarray(population.blocks)
        lengths: Array = np.asarray(population.lengths)
        if blocks.ndim != 3 or blocks.shape[2] != self.n_genes or not len(blocks):
            raise ValueError(f"blocks must be (size, length, {self.n_genes}), not {blocks.shape}")
        if lengths.shape != blocks.shape[:1] or lengths.dtype.kind not in "iu":
            raise ValueError(f"lengths must be {len(blocks)} integers, one for each individual")
        low, high = self.bounds
        if lengths.min() < low or lengths.max() > min(high, blocks.shape[1]):
            raise ValueError(f"every length must be from {low} to {high}, and within the blocks")
        return Population(
            np.require(blocks[:, :high], self.dtype, ["C", "W"]),
            np.require(lengths, np.int64, ["C", "W"]),
            population.traits,
        )

    def _settings_with(self, chosen: dict[str, Any], n_islands: int) -> Settings:
        defaults = self.default_settings
        size = max(defaults.population_size, self.least_island_size * n_islands)
        return replace(defaults, **{"population_size": size, **chosen})

    def _check_operators(self, settings: Settings) -> None:
        """Refuse a user's crossover or mutation that `breed` would ignore."""
        for name in ("crossover", "mutation"):
            if (part := getattr(settings, name)) is not None and not self._calls(name):
                raise ValueError(
                    f"{type(self).__name__} has a {name} of its own, so it cannot use "
                    f"{name}={name_of(part)}"
                )

    def _is_pooled(self, size: int) -> bool:
        """Whether a generation of so many individuals is best kept as a pool of blocks."""
        return False

    def _calls(self, operator: str) -> bool:
        return False
