"""Find the blocks that individuals share, by their genes.

Individuals are taken in groups, which keeps the tables in cache however large the population is.
"""

import numpy as np

from . import Array
from .jit import inline, parallel, serial
from .pool import Pool

GROUP_BLOCKS = 2**15
_NONE = np.uint32(2**32 - 1)


def group_size(size: int, longest: int, group_blocks: int = GROUP_BLOCKS) -> int:
    """The individuals in a group, such that all groups are about as large."""
    return -(-size // min(size, -(-size * longest // group_blocks)))


def deduplicate(
    pool: Pool, lengths: Array, group_blocks: int = GROUP_BLOCKS
) -> tuple[Array, Array]:
    """The numbers in the pool of each group's distinct blocks, and ids that refer to those."""
    size, longest = pool.ids.shape
    members = group_size(size, longest, group_blocks)
    n_groups = -(-size // members)
    sources = np.empty((n_groups, members * longest), np.uint32)
    counts, ids = np.empty(n_groups, np.uint32), np.zeros_like(pool.ids)
    _number_blocks(n_groups, pool.blocks.view(np.uint32), pool.ids, lengths, sources, counts, ids)
    for group, offset in enumerate(counts[:-1].cumsum(dtype=np.uint32), start=1):
        ids[group * members : (group + 1) * members] += offset
    return np.concatenate([own[:count] for own, count in zip(sources, counts, strict=True)]), ids


def compacted(pool: Pool, lengths: Array) -> Pool:
    """A pool of only the blocks that are used, each once in a group."""
    sources, ids = deduplicate(pool, lengths)
    return Pool(pool.blocks.take(sources, axis=0), ids)


def used_blocks(pool: Pool, lengths: Array) -> Array:
    """The numbers of the pool's blocks that some individual has."""
    listed = np.empty(len(pool.blocks), np.uint32)
    return listed[: _list_used(pool.ids, lengths, np.zeros(len(listed), bool), listed)]


@inline
def _table_size(count: int) -> int:
    """The least power of two that is at least `count`."""
    size = 1
    while size < count:
        size *= 2
    return size


@inline
def _hash(words: Array) -> np.uint64:
    digest = np.uint32(0)
    for j in range(len(words)):  # The terms are independent, so the loop vectorises.
        term = np.uint32(words[j] * np.uint32(0x9E3779B1 + 2 * j))
        digest = np.uint32(digest + (term ^ (term >> np.uint32(15))))
    return np.uint64(digest) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32)


@inline
def _same(first: Array, second: Array) -> bool:
    difference = np.uint32(0)
    for j in range(len(first)):
        difference = np.uint32(difference | (first[j] ^ second[j]))
    return bool(difference == 0)


@serial
def _list_used(ids: Array, lengths: Array, is_used: Array, listed: Array) -> int:
    """List the ids in use, each once and in rising order. `is_used` is False before and after."""
    least, most = _NONE, np.uint32(0)
    for individual in range(len(ids)):
        for position in range(np.uint64(lengths[individual])):
            block = ids[individual, position]
            is_used[block], least, most = True, min(least, block), max(most, block)
    count = 0
    for block in range(least, most + np.uint32(1)):
        listed[count] = block
        count += is_used[block]  # No branch, to be mispredicted.
        is_used[block] = False
    return count


@inline
def _entry(words: Array, listed: Array, digests: Array, seen: Array, place: int) -> np.uint64:
    """Where the open-addressing table `seen` has an equal block, or else has room for this one."""
    mask = np.uint64(len(seen) - 1)
    probe = digests[place] & mask
    while seen[probe] != _NONE:
        other = seen[probe]
        if digests[other] == digests[place] and _same(words[listed[other]], words[listed[place]]):
            break
        probe = (probe + np.uint64(1)) & mask
    return np.uint64(probe)


@inline
def _number_listed(words: Array, listed: Array, digests: Array, seen: Array, numbers: Array) -> int:
    """Give equal blocks one number, and leave the first of each at that place in the list."""
    for place in range(len(listed)):  # On its own, so that no branch stalls it.
        digests[place] = _hash(words[listed[place]])
    for entry in range(len(seen)):
        seen[entry] = _NONE
    count = 0
    for place in range(len(listed)):
        found = _entry(words, listed, digests, seen, place)
        if seen[found] == _NONE:
            seen[found], listed[count], digests[count] = count, listed[place], digests[place]
            count += 1
        numbers[listed[place]] = seen[found]
    return count


@parallel
def _number_blocks(
    start: int,
    stop: int,
    words: Array,
    ids: Array,
    lengths: Array,
    sources: Array,
    counts: Array,
    new_ids: Array,
) -> None:
    most = min(sources.shape[1], len(words))
    members = sources.shape[1] // ids.shape[1]
    is_used, numbers = np.zeros(len(words), np.bool_), np.empty(len(words), np.uint32)
    digests, seen = np.empty(most, np.uint32), np.empty(_table_size(3 * most), np.uint32)
    for group in range(start, stop):
        own = slice(group * members, (group + 1) * members)
        old, new, own_lengths = ids[own], new_ids[own], lengths[own]
        count = _list_used(old, own_lengths, is_used, sources[group])
        table = seen[: _table_size(3 * count)]
        counts[group] = _number_listed(words, sources[group, :count], digests, table, numbers)
        for individual in range(len(old)):
            for position in range(np.uint64(own_lengths[individual])):
                new[individual, position] = numbers[old[individual, position]]
