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


@inline
def swap_blocks(blocks: Array, a: int, b: int) -> None:
    for gene in range(blocks.shape[1]):
        blocks[a, gene], blocks[b, gene] = blocks[b, gene], blocks[a, gene]


@inline
def sink_into_order(blocks: Array, position: int, n_key: int) -> None:
    """Move one block towards the head until the blocks up to `position` are in order."""
    while position > 0 and not in_order(blocks[position - 1], blocks[position], n_key):
        swap_blocks(blocks, position - 1, position)
        position -= 1


@parallel
def sort_blocks(start: int, stop: int, blocks: Array, lengths: Array, n_key: int) -> None:
    """Put each individual's blocks in order."""
    for individual in range(start, stop):
        for position in range(1, lengths[individual]):
            sink_into_order(blocks[individual], position, n_key)
