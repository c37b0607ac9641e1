"""Kohonen learning."""

from . import Array
from .jit import serial
from .nearest import nearest_in_book


@serial
def pull_winners(book: Array, rows: Array, order: Array, rate: float) -> None:
    """For each row in `order`, move the nearest codeword of the tiled `book` towards it.

    The book's padding must be infinite, or it would stay behind as a codeword of its own.
    """
    for row in order:
        tile, lane = divmod(nearest_in_book(book, rows[row]), book.shape[2])
        for j in range(rows.shape[1]):
            book[tile, j, lane] += rate * (rows[row, j] - book[tile, j, lane])
