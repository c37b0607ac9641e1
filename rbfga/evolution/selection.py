"""Who breeds and who survives. Scores are penalised errors: lower is better, and inf is out."""

import warnings
from collections.abc import Callable

import numpy as np
from scipy.stats import rankdata

from rbfga.kernels import Array
from rbfga.kernels.selection import spin_roulette

from .settings import Settings

Selector = Callable[[np.random.Generator, int], Array]
"""Draws that many indices of parents."""

_LEAST_FIT_SHARE = 0.05


def selector(scores: Array, settings: Settings) -> Selector:
    if settings.selection == "tournament":
        return tournament(scores, settings.tournament_size)
    if settings.selection == "rank":
        return roulette(ranks(scores))
    return roulette(fitness(scores, settings.max_error))


def ranks(scores: Array) -> Array:
    """Linear ranking: 1 for the worst finite score, 2 for the next, and their mean for ties."""
    alive, values = np.isfinite(scores), np.zeros(len(scores))
    values[alive] = rankdata(-scores[alive])
    return values


def check_max_error(scores: Array, settings: Settings) -> None:
    """Warn if the roulette can tell hardly any of these scores apart."""
    if settings.selection != "roulette" or settings.max_error is None:
        return
    alive = scores[np.isfinite(scores)]
    if (n_fit := np.count_nonzero(alive < settings.max_error)) < _LEAST_FIT_SHARE * len(alive):
        effect = "only those can breed" if n_fit else "the roulette draws uniformly"
        warnings.warn(
            f"{n_fit} of the first generation's {len(alive)} scores, which run from "
            f"{alive.min():.4g} to {alive.max():.4g}, are below max_error={settings.max_error:g}, "
            f"so {effect}: raise it, or leave it out",
            stacklevel=1,
        )


def fitness(scores: Array, max_error: float | None = None) -> Array:
    """(5.1): F = C − error, never below 0. If that leaves nobody, all finite scores tie."""
    alive = np.isfinite(scores)
    ceiling = scores.max(where=alive, initial=-np.inf) if max_error is None else max_error
    values: Array = np.where(alive, np.maximum(ceiling - scores, 0), 0)
    return values if values.any() else alive.astype(np.float64)


def roulette(fitness: Array) -> Selector:
    """(5.2): draw individual i with probability Fᵢ / ΣF."""
    cumulative = np.cumsum(fitness / fitness.max())  # Scaled, so that the sum cannot overflow.

    def draw(rng: np.random.Generator, count: int) -> Array:
        chosen = np.empty(count, np.int64)
        spin_roulette(count, cumulative, rng.random(count), chosen)
        return chosen

    return draw


def tournament(scores: Array, size: int) -> Selector:
    """Draw the best of `size` random individuals."""
    alive = np.flatnonzero(np.isfinite(scores))

    def draw(rng: np.random.Generator, count: int) -> Array:
        entrants = alive[rng.integers(len(alive), size=(count, size))]
        winners: Array = entrants[np.arange(count), scores[entrants].argmin(axis=1)]
        return winners

    return draw


def elite_size(size: int, fraction: float) -> int:
    """At least one, and never everyone."""
    return min(max(1, round(fraction * size)), size - 1)


def elite(scores: Array, count: int, distinct: bool = False) -> Array:
    """The indices of the best, best first. With `distinct`, equal scores count as one."""
    if distinct:
        ranked = np.argsort(scores, kind="stable")
        previous = np.concatenate(([-np.inf], scores[ranked[:-1]]))
        best = ranked[scores[ranked] > previous * (1 + 1e-9)][:count]
    else:
        rank = min(count, len(scores)) - 1
        contenders = np.flatnonzero(scores <= np.partition(scores, rank)[rank])
        best = contenders[np.argsort(scores[contenders], kind="stable")[:count]]
    return best[np.isfinite(scores[best])]
