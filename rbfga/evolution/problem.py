"""What the loop needs to know about the thing it evolves."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from rbfga.kernels import Array
from rbfga.kernels.deduplication import GROUP_BLOCKS

from .clock import Clock
from .population import Population
from .selection import Selector
from .settings import Limits, Settings

Scored = tuple[Population, Array]
"""Individuals and their errors."""


@dataclass(frozen=True)
class Turn:
    """The circumstances of one generation, as its operators see them."""

    index: int
    settings: Settings
    rng: np.random.Generator  # Keyed by seed, island and generation, so a run can resume.
    clock: Clock


class Problem(ABC):
    """Makes, scores and varies individuals. It holds data, and nothing that changes in a run."""

    bounds: tuple[int, int]  # The least and the most blocks in an individual.
    n_genes: int
    n_traits = 0
    dtype: np.dtype[Any]
    distinct_elite = False
    starts_alone = False  # Whether a given start is the whole first generation.
    least_island = 50  # The default population grows to give each island this many.

    @property
    def default_settings(self) -> Settings:
        return Settings()

    @property
    def default_limits(self) -> Limits:
        return Limits()

    @property
    def default_penalty(self) -> float:
        """The error that one more block must save, at variable length."""
        return 0.0

    @property
    def batch_size(self) -> int:
        """The most individuals to make in one call, which bounds its time and memory."""
        genes = self.bounds[1] * self.n_genes
        # Fewer than a group would share fewer blocks, so that is worth more memory.
        return max(2, 2**21 // (genes + 32), min(GROUP_BLOCKS // self.bounds[1], 2**25 // genes))

    @property
    def working_bytes(self) -> int:
        """Roughly what making one individual takes."""
        return self.bounds[1] * (512 + 80 * self.n_genes)

    @abstractmethod
    def populate(self, count: int, turn: Turn) -> Scored:
        """Make up to `count` individuals of the first generation."""

    @abstractmethod
    def adopt(self, start: Population, turn: Turn) -> Scored:
        """Take a user's individuals into the first generation."""

    @abstractmethod
    def breed(self, parents: Population, select: Selector, count: int, turn: Turn) -> Scored:
        """Make up to `count` children."""

    def settings(self, **chosen: Any) -> Settings:
        """The default settings, with the `chosen` ones in their place."""
        defaults = self.default_settings
        size = max(defaults.population_size, self.least_island * chosen.get("n_islands", 1))
        return replace(defaults, **{"population_size": size, **chosen})

    def scores(self, errors: Array, lengths: Array, settings: Settings) -> Array:
        """The errors plus, at variable length, a penalty for each block."""
        if self.bounds[0] == self.bounds[1]:
            return errors.copy()
        chosen = settings.length_penalty
        scores: Array = errors + (self.default_penalty if chosen is None else chosen) * lengths
        return scores

    def blank(self, size: int) -> Population:
        blocks = np.empty((size, self.bounds[1], self.n_genes), self.dtype)
        return Population(blocks, np.zeros(size, np.int64), np.zeros((size, self.n_traits)))

    def conform(self, population: Population) -> Population:
        """Check a population from outside, and lay it out as the kernels expect."""
        blocks, lengths = np.asarray(population.blocks), np.asarray(population.lengths)
        if blocks.ndim != 3 or blocks.shape[2] != self.n_genes or not len(blocks):
            raise ValueError(f"blocks must be (size, length, {self.n_genes}), not {blocks.shape}")
        if lengths.shape != blocks.shape[:1] or lengths.dtype.kind not in "iu":
            raise ValueError(f"lengths must be {len(blocks)} integers, one for each individual")
        low, high = self.bounds
        if lengths.min() < low or lengths.max() > min(high, blocks.shape[1]):
            raise ValueError(f"every length must be from {low} to {high}, and within the blocks")
        blocks = blocks[:, :high]
        blocks, lengths = (
            np.require(blocks, self.dtype, ["C", "W"]),
            np.require(lengths, np.int64, ["C", "W"]),
        )
        return Population(blocks, lengths, population.traits)

    def __getstate__(self) -> dict[str, Any]:
        # Cached layouts suit one CPU or GPU only, so a copy on another machine makes its own.
        return {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }
