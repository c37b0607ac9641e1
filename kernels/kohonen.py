"""Kohonen learning with no neighbourhood: each row in turn moves its nearest codeword towards it.

Kohonen, "The Self-Organizing Map", Proceedings of the IEEE, 1990.
"""

from . import Array
from .jit import serial
from .nearest import nearest_codeword


@serial
def pull_winners(codebook: Array, rows: Array, order: Array, rate: float) -> None:
    """For each row in `order`, move the nearest codeword of the tiled `codebook` towards it.

    The codebook's padding must be infinite, or it would stay behind as a codeword of its own.
    """
    for row in order:
        tile, lane = divmod(nearest_codeword(codebook, rows[row]), codebook.shape[2])
        for j in range(rows.shape[1]):
            codebook[tile, j, lane] += rate * (rows[row, j] - codebook[tile, j, lane])
