"""Exact nearest codewords, at float32 speed.

A float32 matrix product screens the codewords. A row whose two nearest lie within the rounding
error of each other is decided by float64 direct differences.
"""

import numpy as np

from . import Array
from .jit import inline, launches, parallel, serial
from .simd import (
    Vector,
    filled,
    first_lane,
    fma,
    lanes,
    lanes_less,
    lanes_unequal,
    lowest,
    maximum,
    minimum,
    vectors,
    where_less,
)
from .tiles import as_rows, scratch, tile_rows
from .transposing import load_scaled
from .units import squared_distance

_WIDTH = lanes(np.float32)
GROUP = 6 if _WIDTH == 64 else 3  # The codewords that share each load: as many as registers allow.
_FEW_ROWS = 16  # Below this, preparing to screen takes longer than an exact search.
# With few inputs, ranking a cost takes longer than computing it. So among many codewords only each
# block's least cost is ranked, and the best block is then searched exactly.
_BLOCK_TILES = 3
_BLOCK_GROUPS = _BLOCK_TILES * lanes(np.float64) // GROUP
_LEAST_BLOCKED, _BLOCKED_PER_INPUT = 768, 128
_WAITING_ROWS = 256  # Close calls are decided together, so that the codebook is read once for all.
NO_LABEL = -1


def nearest(rows: Array, codewords: Array, errors: Array | None = None) -> Array:
    """Each row's nearest codeword (the first, in a tie). `errors` gets the squared distances.

    A row whose distances are not finite gets `NO_LABEL`.
    """
    rows, labels = as_rows(rows), np.empty(len(rows), np.int32)
    codewords = np.require(codewords, np.float64, ["C", "W"])
    codebook, (k, n) = tile_rows(codewords, np.float64), codewords.shape
    if len(rows) < _FEW_ROWS and errors is None:
        _search_exactly(rows, codebook, labels)
        return labels

    centre = codewords.mean(axis=0).astype(rows.dtype)
    reach = max((codewords.max(axis=0) - centre).max(), (centre - codewords.min(axis=0)).max())
    scale = 2.0 ** -max(np.frexp(reach)[1], np.finfo(rows.dtype).minexp)
    frame, groups = (centre, rows.dtype.type(scale)), np.empty((-(-k // GROUP), n + 1, GROUP), "f4")
    _fill_groups(codewords, *frame, groups)
    largest_square = float(groups[:, n].reshape(-1)[:k].max())
    by_blocks = k >= _LEAST_BLOCKED + _BLOCKED_PER_INPUT * n

    for part in launches(len(rows), groups.size):
        n_tiles, own = -(-len(rows[part]) // _WIDTH), labels[part]
        _screen(n_tiles, rows[part], *frame, groups, largest_square, by_blocks, codebook, own)
        if errors is not None:
            _measure(len(own), rows[part], codewords, own, errors[part])
    return labels


@serial
def _fill_groups(codewords: Array, centre: Array, scale: float, groups: Array) -> None:
    """The costs ‖c‖² − 2 x·c, laid out as `in_groups` does."""
    n = len(centre)
    for label in range(len(groups) * GROUP):
        terms, square = groups[label // GROUP, :, label % GROUP], 0.0
        for j in range(n):
            value = (codewords[min(label, len(codewords) - 1), j] - centre[j]) * scale
            terms[j] = -2 * value
            square += value * value
        terms[n] = square if label < len(codewords) else np.inf


def in_groups(slopes: Array, constants: Array) -> Array:
    """Linear costs of a row, as `group_costs` takes them. The padding costs infinitely much."""
    terms = np.zeros((len(slopes) + -len(slopes) % GROUP, slopes.shape[1] + 1), np.float32)
    terms[:, -1] = np.inf
    terms[: len(slopes), :-1], terms[: len(slopes), -1] = slopes, constants
    return terms.reshape(-1, GROUP, terms.shape[1]).transpose(0, 2, 1).copy()


def distances(rows: Array, codewords: Array) -> Array:
    """The Euclidean distance from each row to each codeword, in float64."""
    rows, codebook = as_rows(rows), tile_rows(codewords, np.float64)
    out = np.empty((len(rows), len(codewords)))
    for part in launches(len(rows), 4 * codewords.size):
        _distances(len(rows[part]), rows[part], codebook, out[part])
    return out


@inline
def least_lane(values: Vector) -> int:
    """The first lane that holds the least value."""
    return int(first_lane(~lanes_unequal(values, lowest(values))))


@inline
def nearest_codeword(codebook: Array, row: Array) -> int:
    """The nearest codeword to one row, in a tiled `codebook`: (tiles, inputs, lanes)."""
    label, least = 0, np.inf
    for tile in range(len(codebook)):
        distance = squared_distance(vectors(codebook)[tile], row)
        if lanes_less(distance, least):
            label, least = tile * codebook.shape[2] + least_lane(distance), lowest(distance)
    return label


@serial
def _search_exactly(rows: Array, codebook: Array, labels: Array) -> None:
    _decide(rows, np.arange(len(rows)), codebook, np.empty(len(rows)), labels)


@inline
def _rank(cost: Vector, label: int, best_two: tuple[Vector, ...]) -> tuple[Vector, ...]:
    winner, first, second = best_two
    second = minimum(maximum(cost, first), second)
    return where_less(cost, first, label, winner), minimum(cost, first), second


@inline
def _rank_three(
    costs: tuple[Vector, ...], label: int, best_two: tuple[Vector, ...]
) -> tuple[Vector, ...]:
    return _rank(costs[2], label + 2, _rank(costs[1], label + 1, _rank(costs[0], label, best_two)))


@inline
def _add_three(x: Vector, terms: Array, costs: tuple[Vector, ...]) -> tuple[Vector, ...]:
    return fma(x, terms[0], costs[0]), fma(x, terms[1], costs[1]), fma(x, terms[2], costs[2])


@inline
def group_costs(x: Array, terms: Array) -> tuple[tuple[Vector, ...], tuple[Vector, ...]]:
    """A tile's costs for the first three of a group, and for the last three."""
    norms = terms[len(x)]
    low: tuple[Vector, ...] = filled(x, norms[0]), filled(x, norms[1]), filled(x, norms[2])
    high: tuple[Vector, ...] = filled(x, norms[-3]), filled(x, norms[-2]), filled(x, norms[-1])
    for j in range(len(x)):
        low, high = _add_three(x[j], terms[j], low), _add_three(x[j], terms[j, GROUP - 3 :], high)
    return low, high


@inline
def _two_nearest(x: Array, groups: Array) -> tuple[Vector, ...]:
    """The nearest codeword, and the two least values of ‖c‖² − 2 x·c."""
    best_two: tuple[Vector, ...] = filled(x, 0), filled(x, np.inf), filled(x, np.inf)
    for number in range(len(groups)):
        low, high = group_costs(x, groups[number])
        best_two = _rank_three(low, number * GROUP, best_two)
        if GROUP == 6:
            best_two = _rank_three(high, number * GROUP + 3, best_two)
    return best_two


@inline
def _least_of_three(costs: tuple[Vector, ...], least: Vector) -> Vector:
    return minimum(minimum(costs[0], costs[1]), minimum(costs[2], least))


@inline
def _two_nearest_blocks(x: Array, groups: Array) -> tuple[Vector, ...]:
    """The block of the nearest codeword, and the least costs of the two best blocks."""
    best_two: tuple[Vector, ...] = filled(x, 0), filled(x, np.inf), filled(x, np.inf)
    for first in range(0, len(groups), _BLOCK_GROUPS):
        least = filled(x, np.inf)
        for number in range(first, min(first + _BLOCK_GROUPS, len(groups))):
            low, high = group_costs(x, groups[number])
            least = _least_of_three(low, least)
            if GROUP == 6:
                least = _least_of_three(high, least)
        best_two = _rank(least, first // _BLOCK_GROUPS, best_two)
    return best_two


@inline
def _decide(rows: Array, which: Array, codebook: Array, least: Array, labels: Array) -> None:
    """As `nearest_codeword`, for several rows, with each tile of the codebook read once."""
    for k in range(len(which)):
        labels[which[k]], least[k] = NO_LABEL, np.inf
    for tile in range(len(codebook)):
        for k in range(len(which)):
            distance = squared_distance(vectors(codebook)[tile], rows[which[k]])
            if lanes_less(distance, least[k]):
                labels[which[k]] = tile * codebook.shape[2] + least_lane(distance)
                least[k] = lowest(distance)


@parallel
def _screen(
    start: int,
    stop: int,
    rows: Array,
    centre: Array,
    scale: float,
    groups: Array,
    largest_square: float,
    by_blocks: bool,
    codebook: Array,
    labels: Array,
) -> None:
    n = rows.shape[1]
    room = scratch(n + 1, groups)
    x, winners = vectors(room)[:n], room[n]
    waiting, least, n_waiting = np.empty(_WAITING_ROWS, np.int64), np.empty(_WAITING_ROWS), 0
    for tile in range(start, stop):
        first_row = tile * _WIDTH
        count = min(_WIDTH, len(rows) - first_row)
        load_scaled(rows[first_row : first_row + count], centre, scale, room)
        best_two = _two_nearest_blocks(x, groups) if by_blocks else _two_nearest(x, groups)
        vectors(room)[n], first, second = best_two

        size = filled(x, 2 * largest_square)
        for j in range(n):
            size = fma(x[j], x[j], size)
        # Each cost is off by under (n + 3) · 2⁻²⁴ · (‖x‖² + 2‖c‖²).
        clear = lanes_less(size * ((n + 4) * 2.0**-23), second - first)
        own = labels[first_row : first_row + count]
        for lane in range(count):
            own[lane] = winners[lane]
        for lane in range(count if by_blocks else 0):
            block = codebook[_BLOCK_TILES * own[lane] : _BLOCK_TILES * (own[lane] + 1)]
            own[lane] *= _BLOCK_GROUPS * GROUP
            own[lane] += nearest_codeword(block, rows[first_row + lane])
        for lane in range(count if ~clear else 0):
            if not clear >> lane & 1:
                waiting[n_waiting], n_waiting = first_row + lane, n_waiting + 1
        if n_waiting > _WAITING_ROWS - _WIDTH or tile == stop - 1:
            _decide(rows, waiting[:n_waiting], codebook, least, labels)
            n_waiting = 0


@parallel
def _measure(
    start: int, stop: int, rows: Array, codewords: Array, labels: Array, out: Array
) -> None:
    for row in range(start, stop):
        error = 0.0
        for j in range(rows.shape[1]):
            error += (rows[row, j] - codewords[labels[row], j]) ** 2
        out[row] = error


@parallel
def _distances(start: int, stop: int, rows: Array, codebook: Array, out: Array) -> None:
    room = scratch(len(codebook), codebook)
    squares = room.reshape(-1)
    for row in range(start, stop):
        for tile in range(len(codebook)):
            vectors(room)[tile] = squared_distance(vectors(codebook)[tile], rows[row])
        for label in range(out.shape[1]):
            out[row, label] = np.sqrt(squares[label])
