"""Find the blocks that individuals share, so that each distinct block is evaluated once.

Crossover copies whole blocks, so few are distinct after some generations. Individuals are taken
in groups, which keeps a group's table of values in cache however large the population is.
"""

from typing import NamedTuple

import numpy as np

from . import Array
from .jit import inline, parallel

GROUP_BLOCKS = 2**15


class Plan(NamedTuple):
    """Where each block's value is found in its group's table.

    The table holds the shared blocks first, then the current individual's own blocks, which the
    next individual overwrites.
    """

    sources: Array  # (groups, blocks): the shared blocks, then each individual's own, by flat index
    starts: Array  # (groups, individuals + 1): where an individual's own blocks begin in `sources`
    slots: Array  # (population, max length): each block's row in the table


def deduplicate(blocks: Array, lengths: Array, group_blocks: int = GROUP_BLOCKS) -> Plan:
    """Plan the scoring of `blocks` (population, max length, genes)."""
    size, longest, _ = blocks.shape
    n_groups = min(size, -(-size * longest // group_blocks))
    members = -(-size // n_groups)
    n_groups = -(-size // members)
    plan = Plan(
        np.empty((n_groups, members * longest), np.uint32),
        np.empty((n_groups, members + 1), np.int64),
        np.empty((size, longest), np.uint32),
    )
    _plan_groups(n_groups, blocks.reshape(size * longest, -1).view(np.uint32), lengths, *plan)
    return plan


def count_distinct(blocks: Array, lengths: Array) -> int:
    """The number of distinct blocks, summed over the groups."""
    return int(deduplicate(blocks, lengths).starts[:, -1].sum())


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


@inline
def _first_copy(words: Array, block: int, seen: Array, digests: Array) -> int:
    """The earliest block equal to `block`, from an open-addressing table of those `seen`."""
    mask = len(seen) - 1
    probe = np.int64(digests[block]) & mask
    while seen[probe] >= 0:
        other = seen[probe]
        if digests[other] == digests[block] and _same(words[other], words[block]):
            return int(other)
        probe = (probe + 1) & mask
    seen[probe] = block
    return block


@parallel
def _plan_groups(
    start: int, stop: int, words: Array, lengths: Array, sources: Array, starts: Array, slots: Array
) -> None:
    members, longest = starts.shape[1] - 1, slots.shape[1]
    capacity = 2
    while capacity < 2 * members * longest:
        capacity *= 2
    seen, digests = np.empty(capacity, np.int32), np.empty(members * longest, np.uint32)
    shared_slot = np.empty(members * longest, np.int32)

    for group in range(start, stop):
        first, last = group * members, min((group + 1) * members, len(lengths))
        base = first * longest
        seen.fill(-1)
        shared_slot.fill(-1)
        own_words, count = words[base : last * longest], 0
        for block in range(len(own_words)):  # On its own, so that no branch stalls it.
            digests[block] = _hash(own_words[block])
        for individual in range(first, last):
            for position in range(lengths[individual]):
                block = individual * longest + position - base
                original = _first_copy(own_words, block, seen, digests)
                if original != block and shared_slot[original] < 0:
                    shared_slot[original], sources[group, count] = count, base + original
                    count += 1
                shared_slot[block] = shared_slot[original]

        n_shared = count
        for individual in range(first, first + members):
            starts[group, individual - first] = own_start = count
            for position in range(lengths[individual] if individual < last else 0):
                block = individual * longest + position
                slot = shared_slot[block - base]
                if slot < 0:
                    slot, sources[group, count] = n_shared + count - own_start, block
                    count += 1
                slots[individual, position] = slot
        starts[group, members] = count
