"""Population errors on a CUDA GPU, from the formulas in `units`.

A block of threads scores one individual on a tile of samples. Each thread keeps a few samples in
registers, so that a unit's genes are loaded once for all of them. Where a unit costs more to
compute than to fetch, those that individuals share are computed once, into a table.
"""

import functools
import math
import warnings
from collections.abc import Callable
from types import FunctionType
from typing import Any

import numpy as np
from numba import config, cuda

from . import Array, units
from .deduplication import deduplicate
from .interrupts import defer_interrupts
from .jit import launches
from .pool import Pool

_THREADS = 128
_ENOUGH_BLOCKS = 16384  # To fill a large GPU evenly.
_SPEED_UP = 100  # Over one core, at least: a launch may hold that much more work.
_MOST_UNROLLED_INPUTS = 48
_TABLE_BYTES = 2**25  # About what the cache of a large GPU holds.
_FETCH_COST = 60  # Of a value from the table, in arithmetic operations.
_NO_TABLE = np.empty(0, np.uint32), np.empty((0, 0), np.uint32)


class CudaScorer:
    """Keeps the samples on the device, and gives each individual's weighted squared error."""

    def __init__(
        self, dtype: np.dtype[Any], rows: Array, weights: Array, targets: Array | None, norm: int
    ) -> None:
        n, m = rows.shape[1], 0 if targets is None else targets.shape[1]
        # As many samples a thread as fit in its registers, beside the genes that they share.
        registers = (n + m) * dtype.itemsize // 4
        depth = 1 if norm == units.FULL and n > 12 else min(8, max(1, 144 // registers))
        depth = 1 << depth.bit_length() - 1
        self._kernels, self._width = _kernels(dtype.name, n, m, norm, depth), _THREADS * depth

        # A tile holds its samples' inputs, targets and weights, column after column.
        columns = np.column_stack((rows, *([] if targets is None else [targets]), weights))
        padded = np.pad(columns.astype(dtype), ((0, -len(rows) % self._width), (0, 0)), "edge")
        padded[len(rows) :, -1] = 0
        tiles = padded.reshape(-1, self._width, n + m + 1).transpose(0, 2, 1)
        self._tiles = cuda.to_device(tiles.reshape(len(tiles), -1).copy())

    def __call__(self, genes: Array | Pool, lengths: Array) -> Array:
        blocks = genes.padded(lengths) if isinstance(genes, Pool) else genes
        size, n_tiles = len(blocks), self._tiles.shape[0]
        tabulate, sum_computed, sum_fetched = self._kernels
        sources, slots = _worth_tabulating(blocks, lengths)
        if len(sources) * self._width * blocks.itemsize > _TABLE_BYTES:  # Even for one tile.
            sources, slots = _NO_TABLE
        tile_values = len(sources) * self._width
        step = launches(n_tiles, blocks.size * self._width // _SPEED_UP)[0].stop
        step = min(step, n_tiles, max(1, _TABLE_BYTES // (1 + tile_values * blocks.itemsize)))
        n_parts = min(step, -(-_ENOUGH_BLOCKS // size))

        arrays = blocks, lengths, slots, sources, np.zeros((size, n_parts))
        blocks, lengths, slots, sources, sums = map(cuda.to_device, arrays)
        table = cuda.device_array((step, tile_values) if tile_values else (1, 1), blocks.dtype)
        sum_errors = (sum_fetched if tile_values else sum_computed)[(size, n_parts), _THREADS]
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "(?s).*under-utilization")
            for first in range(0, n_tiles, step):
                tiles = self._tiles, first, min(step, n_tiles - first), table
                if not tile_values:
                    cuda.synchronize()  # These launches are long, and Ctrl-C is heard between them.
                with defer_interrupts():  # The first launch compiles.
                    if tile_values:
                        tabulate[len(sources), _THREADS](blocks, sources, *tiles)
                    sum_errors(blocks, lengths, slots, *tiles, sums)
        errors: Array = sums.copy_to_host().sum(axis=1)
        return errors


def _worth_tabulating(blocks: Array, lengths: Array) -> tuple[Array, Array]:
    """The distinct blocks, by flat index, and each block's place among them, if that saves time."""
    cost = 1.5 * blocks.shape[2]
    if cost > _FETCH_COST:
        sources, slots = deduplicate(Pool.of(blocks), lengths, group_blocks=blocks.size)
        if (cost + _FETCH_COST) * len(sources) < (cost - _FETCH_COST) * lengths.sum():
            return sources, slots
    return _NO_TABLE


def _unrolled(count: int, step: Any, device: Callable[[Any], Any]) -> Any:
    """`for i in range(count): value = step(i, value, a, b, c)` as a chain of calls.

    The compiler leaves a long loop rolled up, and the arrays that it indexes out of registers.
    """
    last = count - 1
    before = _unrolled(last, step, device) if last else device(lambda value, a, b, c: value)
    return device(lambda value, a, b, c: step(last, before(value, a, b, c), a, b, c))


def _formulas(real: Any, n: int, device: Callable[[Any], Any]) -> dict[str, Any]:
    """The functions of `units`, compiled for one sample in place of a vector of them."""
    scope = dict(vars(units))
    scope["filled"] = device(lambda _, value: real(value))
    scope["fma"] = device(lambda a, b, c: a * b + c)
    scope["exp_neg"] = device(lambda q: math.exp(-q))
    for name, value in vars(units).items():
        if hasattr(value, "py_func"):
            scope[name] = device(FunctionType(value.py_func.__code__, scope))
    if n <= _MOST_UNROLLED_INPUTS:
        add_rows = _unrolled((n + 1) // 2, scope["_add_row_pair"], device)
        scope["_full_form"] = device(lambda x, centre, factor: add_rows(real(0), x, centre, factor))
    return scope


@functools.cache
def _kernels(dtype: str, n: int, m: int, norm: int, depth: int) -> tuple[Any, Any, Any]:
    """Sizes are compiled in, so that the loops unroll and the arrays become registers."""
    real = np.dtype(dtype).type
    # Here fast math means the hardware's float32 exponential, which is good to 1e-6.
    jit = functools.partial(cuda.jit, fastmath=real is np.float32)
    device = jit(device=True, **({} if config.ENABLE_CUDASIM else {"forceinline": True}))
    formulas = _formulas(real, n, device)
    activation, squared_distance = formulas["activation"], formulas["squared_distance"]
    n_results, width = max(m, 1), _THREADS * depth

    def evaluate_one(r: int, _: int, x: Any, block: Any, values: Any) -> int:
        values[r] = activation(x[r], block, norm) if m else squared_distance(x[r], block)
        return 0

    evaluate = _unrolled(depth, device(evaluate_one), device)

    def load(tile: Any, x: Any) -> None:
        for r in range(depth):
            for j in range(n):
                x[r, j] = tile[j * width + r * _THREADS]

    def accumulate(values: Any, block: Any, results: Any) -> None:
        for r in range(depth):
            for s in range(n_results):
                if m:
                    results[r, s] += values[r] * block[len(block) - m + s]
                else:
                    results[r, s] = min(results[r, s], values[r])

    load, accumulate = device(load), device(accumulate)

    def tabulate(blocks: Any, sources: Any, tiles: Any, first: int, count: int, table: Any) -> None:
        slot, thread = cuda.blockIdx.x, cuda.threadIdx.x
        x, values = cuda.local.array((depth, n), real), cuda.local.array(depth, real)
        individual, position = divmod(np.int32(sources[slot]), np.int32(blocks.shape[1]))
        for tile in range(count):
            load(tiles[first + tile, thread:], x)
            evaluate(0, x, blocks[individual, position], values)
            for r in range(depth):
                table[tile, slot * width + r * _THREADS + thread] = values[r]

    def summing(fetch: bool) -> Any:
        def sum_errors(
            blocks: Any,
            lengths: Any,
            slots: Any,
            tiles: Any,
            first: int,
            count: int,
            table: Any,
            sums: Any,
        ) -> None:
            individual, part, thread = cuda.blockIdx.x, cuda.blockIdx.y, cuda.threadIdx.x
            x, values = cuda.local.array((depth, n), real), cuda.local.array(depth, real)
            results = cuda.local.array((depth, n_results), real)  # Residuals, or least distances.
            error = 0.0
            for tile in range(part, count, cuda.gridDim.y):
                own = tiles[first + tile, thread:]
                if not fetch:
                    load(own, x)
                for r in range(depth):
                    for s in range(n_results):
                        results[r, s] = (
                            -own[(n + s) * width + r * _THREADS] if m else real(math.inf)
                        )

                for position in range(lengths[individual]):
                    block = blocks[individual, position]
                    if fetch:
                        start = np.int64(slots[individual, position]) * width + thread
                        for r in range(depth):
                            values[r] = table[tile, start + r * _THREADS]
                    else:
                        evaluate(0, x, block, values)
                    accumulate(values, block, results)

                for r in range(depth):
                    loss = real(0)
                    for s in range(n_results):
                        loss += results[r, s] * results[r, s] if m else results[r, s]
                    error += loss * own[(n + m) * width + r * _THREADS]

            # In a fixed order, not by atomics, so that a seed repeats.
            errors = cuda.shared.array(_THREADS, np.float64)
            errors[thread] = error
            cuda.syncthreads()
            if thread == 0:
                for other in range(1, _THREADS):
                    error += errors[other]
                sums[individual, part] += error

        return jit(sum_errors)

    return jit(tabulate), summing(fetch=False), summing(fetch=True)
