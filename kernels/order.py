"""The canonical order (5.7): lexicographic and non-strict, on a block's first `n_key` genes.

Any permutation of its blocks is the same network or codebook. Keeping them sorted leaves the search
one genome for each.
"""

from . import Array
from .jit import inline, parallel


@inline
def in_order(first: Array, second: Array, n_key: int) -> bool:
    """Whether first ⪯ second. With no key, any order will do."""
    for j in range(n_key):
        if first[j] != second[j]:
            return bool(first[j] < second[j])
    return True


@parallel
def sort_blocks(start: int, stop: int, blocks: Array, lengths: Array, n_key: int) -> None:
    """Put each individual's blocks in order, by insertion."""
    for individual in range(start, stop):
        own = blocks[individual]
        for position in range(1, lengths[individual]):
            k = position
            while k > 0 and not in_order(own[k - 1], own[k], n_key):
                for gene in range(own.shape[1]):
                    own[k - 1, gene], own[k, gene] = own[k, gene], own[k - 1, gene]
                k -= 1
