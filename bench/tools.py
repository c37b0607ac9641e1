"""Timing and printing."""

import argparse
import time
from pathlib import Path

import numpy as np

from rbfga.kernels.jit import parallel
from rbfga.kernels.simd import fma, lanes, vectors


def timed(job, *args, **options):
    began = time.perf_counter()
    result = job(*args, **options)
    return time.perf_counter() - began, result


def best_time(job, *args, repeats=3, **options):
    """The least time of some runs, after one to warm up."""
    first = timed(job, *args, **options)[0]
    return min(first, *(timed(job, *args, **options)[0] for _ in range(repeats)))


def row(cells):
    def text(cell):
        if not isinstance(cell, float):
            return str(cell)
        return f"{cell:,.0f}" if 1000 <= abs(cell) < 1e7 else f"{cell:.3g}"

    return f"| {' | '.join(map(text, cells))} |"


def table(heads, rows):
    return "\n".join((row(heads), "|---" * len(heads) + "|", *map(row, rows)))


def show(title, heads, rows):
    """Print each row as it comes, and return them all."""
    print(f"\n{title}\n{table(heads, [])}", flush=True)
    return [cells for cells in rows if print(row(cells), flush=True) is None]


def run_parts(parts, needs_data=True):
    """Run the parts that the command line names, or all of them."""
    parser = argparse.ArgumentParser()
    if needs_data:
        parser.add_argument("data", type=Path, help="the folder with tables/, proben1/ and vq/")
    parser.add_argument(
        "parts", nargs="*", help=f"any of: {' '.join(part.__name__ for part in parts)}"
    )
    arguments = parser.parse_args()
    named = {part.__name__: part for part in parts}
    for name in arguments.parts or named:
        named[name](*([arguments.data] if needs_data else []))


@parallel
def _spin(start, stop, values, count):
    for task in range(start, stop):
        a, b, c, one = vectors(values)[task]
        for _ in range(count):
            a, b, c = fma(a, one, one), fma(b, one, one), fma(c, one, one)
        vectors(values)[task, 0] = a + b + c


def arithmetic_peak(n_tasks=256, count=100_000):
    """Float32 operations a second in chains of multiply-adds that never leave the registers."""
    values = np.ones((n_tasks, 4, lanes("f4")), "f4")
    return 6 * n_tasks * count * lanes("f4") / best_time(_spin, n_tasks, values, count)
