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
def _splice(head: Array, tail: Array, child: Array) -> int:
    """Write head + tail, pad with zeros, and return the number of genes."""
    for gene in range(len(head)):
        child[gene] = head[gene]
    rest = child[len(head) :]
    for gene in range(len(tail)):
        rest[gene] = tail[gene]
    padding = rest[len(tail) :]
    for gene in range(len(padding)):
        padding[gene] = 0
    return len(head) + len(tail)


@inline
def _joins_in_order(head: Array, i: int, tail: Array, j: int, n_key: int, n_genes: int) -> bool:
    return i == 0 or j == len(tail) or in_order(head[i - n_genes :], tail[j:], n_key)


@parallel_from(MANY_INDIVIDUALS)
def cross_over(
    start: int,
    stop: int,
    genomes: Array,
    lengths: Array,
    couples: Array,
    draws: Array,
    rate: float,
    low: int,
    high: int,
    n_genes: int,
    n_key: int,
    split: bool,
    children: Array,
    child_lengths: Array,
) -> None:
    """Give each couple two children, or one if the order is canonical (`n_key` > 0).

    genomes, children: (individuals, max length · genes). couples: (couples, 2).
    draws: (couples, 4), uniform in [0, 1).
    """
    for couple in range(start, stop):
        f, m = couples[couple, 0], couples[couple, 1]
        father, mother = genomes[f, : lengths[f] * n_genes], genomes[m, : lengths[m] * n_genes]
        draw = draws[couple]
        if draw[2] >= rate:
            i, j = len(father), len(mother)
        elif low == high:
            i = j = _fixed_cut(low, n_genes, split, draw[0])
        else:
            i, j = _variable_cuts(lengths[f], lengths[m], low, high, draw)
            inside = int(draw[3] * n_genes) if split else 0
            i, j = i * n_genes + inside, j * n_genes + inside

        if n_key:
            straight = _joins_in_order(father, i, mother, j, n_key, n_genes)
            reverse = _joins_in_order(mother, j, father, i, n_key, n_genes)
            if reverse and (not straight or draw[3] < 0.5):
                father, mother, i, j = mother, father, j, i
        n_children = 1 if n_key else 2
        for child in range(couple * n_children, min((couple + 1) * n_children, len(children))):
            child_lengths[child] = _splice(father[:i], mother[j:], children[child]) // n_genes
            father, mother, i, j = mother, father, j, i
