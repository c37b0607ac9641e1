"""Roulette-wheel selection: a parent's chance is proportional to its fitness.

Chance enters the operator kernels only through arrays of uniform draws.
"""

import numpy as np

from . import Array
from .jit import MANY_INDIVIDUALS, parallel_from


@parallel_from(MANY_INDIVIDUALS)
def spin_roulette(start: int, stop: int, cumulative: Array, draws: Array, chosen: Array) -> None:
    """(5.2): choose the first individual whose cumulative fitness exceeds draw · ΣF."""
    own, marks, span = chosen[start:stop], draws[start:stop], len(cumulative)
    total = cumulative[-1]
    for spin in range(len(own)):
        own[spin] = 0
    while span > 1:  # Binary searches, side by side, so that none waits for its last comparison.
        half = span // 2
        for spin in range(len(own)):
            own[spin] += half * (cumulative[np.uint64(own[spin] + half - 1)] <= marks[spin] * total)
        span -= half
