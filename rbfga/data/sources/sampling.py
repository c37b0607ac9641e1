"""Samples of a source. They depend on neither the chunks' lengths nor where they lie."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from rbfga.data.table import Table
from rbfga.kernels import Array

from .source import Chunk, Source

Chances = Callable[[Chunk], Array]


def uniform_sample(source: Source, size: int) -> Chunk:
    """About `size` rows, or all if there are no more."""
    return draw(source, even_chances(source, size))


def even_chances(source: Source, size: int) -> Chances:
    """With weights, half of a sample goes by those, and half to any row that has some."""
    rate = size / max(source.n_rows, 1)
    if rate >= 1 or not source.is_weighted:
        return lambda chunk: np.full(chunk.n_rows, rate)
    count, mass = source.total(lambda chunk: (np.count_nonzero(chunk.weights), chunk.weights.sum()))
    if not count:
        raise ValueError("sample_weight is zero for every row: some weight must be non-zero")
    return lambda chunk: size / 2 * ((chunk.weights > 0) / count + chunk.weights / mass)


def draw(source: Source, chances: Chances) -> Chunk:
    """Take each row with its own chance, and divide its weight by that, so that sums stay right."""
    parts = list(source.map(partial(_draw_from, chances)))
    if not parts:
        raise ValueError("X is empty: it has 0 sample(s)")
    X, y, weights, _ = zip(*parts, strict=True)
    return Chunk(_joined(X), None if y[0] is None else _joined(y), np.concatenate(weights), 0)


def _draw_from(chances: Chances, chunk: Chunk) -> Chunk:
    own = np.minimum(chances(chunk), 1)
    draws = np.random.Generator(np.random.PCG64(0).advance(chunk.first)).random(chunk.n_rows)
    chosen = np.flatnonzero(draws < own)
    part = chunk.part(chosen)
    return part._replace(weights=part.weights / own[chosen])


def _joined(parts: Sequence[Any]) -> Any:
    if isinstance(parts[0], np.ndarray):
        return np.concatenate(parts)
    if not isinstance(parts[0], Table):
        return pd.concat(parts)
    frames = [part.frame for part in parts]
    # Parts that know different categories would be joined as plain values.
    categorical = dict.fromkeys(frames[0].select_dtypes("category"), "category")
    return replace(parts[0], frame=pd.concat(frames).astype(categorical))
