"""Users' own operators and errors: checking them, what they get, and what they return."""

import inspect
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import Any

import numpy as np

from rbfga.data.rows import Batch, Rows
from rbfga.kernels import Array

from .population import Evaluated, Population

Part = Callable[..., Any]

OPERATORS = {
    "selection": ("candidates", "count", "context"),
    "survival": ("candidates", "count", "context"),
    "crossover": ("father", "mother", "context"),
    "mutation": ("blocks", "context"),
}
"""The settings that take a user's operator, and what each is called with."""


def name_of(part: Any) -> str:
    """Of a function or a class, or of an object's class."""
    if isinstance(part, partial):
        return name_of(part.func)
    return str(getattr(part, "__name__", type(part).__name__))


def check_part(setting: str, part: Any, arguments: tuple[str, ...]) -> None:
    wanted = f"{setting} must be a function of ({', '.join(arguments)})"
    if not callable(part):
        raise ValueError(f"{wanted}, not {part!r}")
    try:
        signature = inspect.signature(part)
    except ValueError:  # Compiled functions may not tell.
        return
    try:
        signature.bind(*arguments)
    except TypeError:
        raise ValueError(f"{wanted}, but {name_of(part)} takes {signature}") from None


def given_rows(rows: Rows) -> Batch:
    """All rows as an error gets them: read-only, with the weights on the user's scale."""
    shards = list(rows.shards())
    x, y, weights = (
        shards[0] if len(shards) == 1 else map(np.concatenate, zip(*shards, strict=True))
    )
    return Batch(
        _read_only(x), _read_only(y), _read_only(weights * (rows.total_weight / rows.n_rows))
    )


def chosen_by(setting: str, part: Part, candidates: Evaluated, count: int, context: Any) -> Array:
    """The positions of the `count` candidates that a selection or a survival picks."""
    population = _read_only_population(candidates.population)
    shown = Evaluated(population, _read_only(candidates.errors), _read_only(candidates.scores))
    returned = part(shown, count, context)
    positions = _array(returned)
    if positions.shape != (count,) or positions.dtype.kind not in "iu":
        raise _misfit(setting, part, f"{count} positions, as integers", _brief(returned))
    if positions.min() < 0 or positions.max() >= len(population):
        span = f"positions from {positions.min()} to {positions.max()}"
        raise _misfit(setting, part, f"positions from 0 to {len(population) - 1}", span)
    return positions.astype(np.int64)


def varied_by(
    setting: str, part: Part, parents: list[Array], bounds: tuple[int, int], context: Any
) -> Array:
    """The blocks that a crossover or a mutation makes from copies of the parents' blocks."""
    returned = part(*(blocks.astype(np.float64) for blocks in parents), context)
    blocks, n_genes, (low, high) = _array(returned), parents[0].shape[1], bounds
    is_blocks = blocks.dtype.kind in "iuf" and blocks.shape[1:] == (n_genes,)
    if not (is_blocks and low <= len(blocks) <= high):
        length = low if low == high else f"{low} to {high}"
        wanted = f"one individual's blocks, of shape ({length}, {n_genes})"
        raise _misfit(setting, part, wanted, _brief(returned))
    if not np.isfinite(blocks).all():
        raise _misfit(setting, part, "finite genes", "NaN or infinity")
    return blocks


def measured_by(error: Part, *arguments: Any) -> float:
    """What a user's error gives for one solution."""
    returned = error(*arguments)
    value = returned[()] if isinstance(returned, np.ndarray) else returned
    if not isinstance(value, Real):
        raise _misfit("error", error, "one number", _brief(returned))
    return float(value)


def _read_only_population(population: Population) -> Population:
    if population._pool:  # Most selections never ask for the blocks.
        return Population._of_pool(population._pool, _read_only(population.lengths))
    arrays = population.blocks, population.lengths, population.traits
    return Population(*map(_read_only, arrays))


def _read_only(array: Array) -> Array:
    view = array.view()
    view.flags.writeable = False
    return view


def _misfit(setting: str, part: Part, wanted: str, returned: str) -> ValueError:
    return ValueError(f"{setting}={name_of(part)} must return {wanted}, but returned {returned}")


def _array(value: Any) -> Array:
    try:
        return np.asarray(value)
    except (ValueError, TypeError):  # Ragged lists, for one.
        return np.array(None)


def _brief(value: Any) -> str:
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype}, of shape {value.shape}"
    if isinstance(value, list | tuple):
        return f"a {type(value).__name__} of {len(value)} items"
    return "None" if value is None else f"an object of type {type(value).__name__}"
