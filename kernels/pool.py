"""A population whose individuals refer to their blocks by number.

Crossover passes on whole blocks, so after some generations few are distinct. In this form it
copies a number where it would copy a block, and a block that many share is evaluated once.
"""

from typing import NamedTuple, Self

import numpy as np

from . import Array
from .jit import MANY_INDIVIDUALS, parallel_from


class Pool(NamedTuple):
    blocks: Array  # (blocks, genes). They never change, so pools may share them.
    ids: Array  # (individuals, max length), in uint32. Those past a length are valid, but unused.

    @classmethod
    def of(cls, blocks: Array) -> Self:
        """Of padded blocks (individuals, max length, genes), which it does not copy."""
        size, longest, n_genes = blocks.shape
        ids = np.arange(size * longest, dtype=np.uint32).reshape(size, longest)
        return cls(np.require(blocks.reshape(-1, n_genes), None, ["C", "W"]), ids)

    def with_room(self, count: int) -> Array:
        """A copy of the blocks, and then room for so many more."""
        spares = np.zeros((count, self.blocks.shape[1]), self.blocks.dtype)
        return np.concatenate((self.blocks, spares))

    def padded(self, lengths: Array) -> Array:
        """(individuals, max length, genes), with zeros past each length."""
        padded = np.empty((*self.ids.shape, self.blocks.shape[1]), self.blocks.dtype)
        _fill_padded(len(padded), self.blocks, self.ids, lengths, padded)
        return padded


@parallel_from(MANY_INDIVIDUALS)
def _fill_padded(
    start: int, stop: int, blocks: Array, ids: Array, lengths: Array, padded: Array
) -> None:
    for individual in range(start, stop):
        for position in range(ids.shape[1]):
            if position < lengths[individual]:
                block = ids[individual, position]
                for gene in range(blocks.shape[1]):
                    padded[individual, position, gene] = blocks[block, gene]
            else:
                for gene in range(blocks.shape[1]):
                    padded[individual, position, gene] = 0
