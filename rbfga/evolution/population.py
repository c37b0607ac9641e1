"""Individuals, and populations of them as padded arrays."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from rbfga.kernels import Array

_NO_TRAITS = np.empty(0)


class Individual(NamedTuple):
    """One solution and its error."""

    blocks: Array  # (length, genes)
    error: float
    traits: Array = _NO_TRAITS


@dataclass(frozen=True)
class Population:
    """Strings of blocks. The blocks past an individual's length are padding, and never count.

    `traits` holds the genes that belong to no block. The published GAs have none.
    """

    blocks: Array  # (size, max length, genes)
    lengths: Array  # (size,)
    traits: Array = field(default_factory=lambda: _NO_TRAITS)  # (size, traits)

    def __post_init__(self) -> None:
        if self.traits is _NO_TRAITS:
            object.__setattr__(self, "traits", np.empty((len(self.lengths), 0)))

    @classmethod
    def of(cls, individuals: Sequence[ArrayLike]) -> Self:
        """Pad a list of (length, genes) arrays into a population."""
        strings = [np.asarray(individual) for individual in individuals]
        if not strings or any(s.ndim != 2 or s.shape[1] != strings[0].shape[1] for s in strings):
            raise ValueError("individuals must be arrays (length, genes) with equally many genes")
        lengths = np.array([len(string) for string in strings])
        blocks = np.zeros((len(strings), lengths.max(), strings[0].shape[1]))
        for padded, string in zip(blocks, strings, strict=True):
            padded[: len(string)] = string
        return cls(blocks, lengths)

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, index: int) -> Array:
        """One individual's blocks, (length, genes)."""
        return self.blocks[index, : self.lengths[index]]

    def individual(self, index: int, error: float = np.nan) -> Individual:
        """A copy of one individual."""
        return Individual(self[index].copy(), float(error), self.traits[index].copy())

    def take(self, which: Array | slice) -> Self:
        return type(self)(self.blocks[which], self.lengths[which], self.traits[which])

    def put(self, where: Array | slice, others: "Population") -> None:
        """Overwrite some individuals, in place."""
        self.blocks[where, : others.blocks.shape[1]] = others.blocks
        self.blocks[where, others.blocks.shape[1] :] = 0
        self.lengths[where], self.traits[where] = others.lengths, others.traits

    def is_live(self) -> Array:
        """A mask (size, max length) of the blocks that are not padding."""
        return np.arange(self.blocks.shape[1]) < self.lengths[:, None]
