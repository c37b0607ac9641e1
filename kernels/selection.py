"""Roulette-wheel selection: a parent's chance is proportional to its fitness.

Chance enters the operator kernels only through arrays of uniform draws.
"""

from . import Array
from .jit import MANY_INDIVIDUALS, parallel_from


@parallel_from(MANY_INDIVIDUALS)
def spin_roulette(start: int, stop: int, cumulative: Array, draws: Array, chosen: Array) -> None:
    """(5.2): choose the first individual whose cumulative fitness exceeds draw · ΣF."""
    for spin in range(start, stop):
        mark = draws[spin] * cumulative[-1]
        first, span = 0, len(cumulative)
        while span > 1:  # A search without branches to mispredict.
            half = span // 2
            first += half * (cumulative[first + half - 1] <= mark)
            span -= half
        chosen[spin] = first
