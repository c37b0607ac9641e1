"""One-point crossover, for every variant: fixed or variable length, split blocks, canonical.

A child is the head of one parent joined to the tail of the other. In the canonical variant a couple
has one child, from the join that keeps the blocks in order. Equation numbers are those of Kudová's
master's thesis (Charles University, 2001).
"""

from . import Array
from .jit import MANY_INDIVIDUALS, inline, parallel_from
from .order import in_order


@inline
def _fixed_cut(length: int, n_genes: int, split: bool, draw: float) -> int:
    """An inner cut, in genes: at a block boundary, or anywhere if blocks may be split (5.6)."""
    step = 1 if split else n_genes
    return step * (1 + int(draw * (length * n_genes // step - 1)))


@inline
def _variable_cuts(father: int, mother: int, low: int, high: int, draws: Array) -> tuple[int, int]:
    """A block in each parent, such that both children's lengths are within the bounds."""
    i = int(draws[0] * father)
    first = max(0, i - min(high - mother, father - low))
    last = min(mother - 1, i - max(low - mother, father - high))
    return i, first + int(draws[1] * (last - first + 1))


@inline
def _joins_in_order(blocks: Array, head: Array, tail: Array, n_key: int) -> bool:
    return len(head) == 0 or len(tail) == 0 or in_order(blocks[head[-1]], blocks[tail[0]], n_key)


@inline
def _splice(head: Array, tail: Array, child: Array) -> int:
    """Write head + tail, and return the length."""
    for position in range(len(head)):
        child[position] = head[position]
    rest = child[len(head) :]
    for position in range(len(tail)):
        rest[position] = tail[position]
    return len(head) + len(tail)


@inline
def _split_block(blocks: Array, head: int, tail: int, inside: int, spare: int) -> int:
    """The block with one's first genes and the other's rest. It is the `spare`, if it is new."""
    is_head = is_tail = True
    for gene in range(blocks.shape[1]):
        value = blocks[head if gene < inside else tail, gene]
        blocks[spare, gene] = value
        is_head &= value == blocks[head, gene]
        is_tail &= value == blocks[tail, gene]
    return head if is_head else tail if is_tail else spare


@parallel_from(MANY_INDIVIDUALS)
def cross_over(
    start: int,
    stop: int,
    blocks: Array,
    ids: Array,
    lengths: Array,
    draws: Array,
    rate: float,
    low: int,
    high: int,
    n_key: int,
    split: bool,
    children: Array,
    child_lengths: Array,
) -> None:
    """Give each couple two children, or one if the order is canonical (`n_key` > 0).

    The pool's individuals are the fathers and the mothers, in turn. If blocks may be split, it ends
    with a spare block for each child. draws: (couples, 4), uniform in [0, 1).
    """
    n_genes, first_spare = blocks.shape[1], len(blocks) - len(children)
    for couple in range(start, stop):
        f, m = 2 * couple, 2 * couple + 1
        father, mother, draw = ids[f, : lengths[f]], ids[m, : lengths[m]], draws[couple]
        if draw[2] >= rate:
            i, j, inside = len(father), len(mother), 0
        elif low == high:
            i, inside = divmod(_fixed_cut(low, n_genes, split, draw[0]), n_genes)
            j = i
        else:
            i, j = _variable_cuts(len(father), len(mother), low, high, draw)
            inside = int(draw[3] * n_genes) if split else 0

        if n_key:
            straight = _joins_in_order(blocks, father[:i], mother[j:], n_key)
            reverse = _joins_in_order(blocks, mother[:j], father[i:], n_key)
            if reverse and (not straight or draw[3] < 0.5):
                father, mother, i, j = mother, father, j, i
        n_children = 1 if n_key else 2
        for child in range(couple * n_children, (couple + 1) * n_children):
            child_lengths[child] = _splice(father[:i], mother[j:], children[child])
            if inside:
                head, tail = int(father[i]), int(mother[j])
                children[child, i] = _split_block(blocks, head, tail, inside, first_spare + child)
            father, mother, i, j = mother, father, j, i
