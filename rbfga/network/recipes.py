"""What the hybrid searches over besides the units themselves: norm, size and restraint."""

from typing import NamedTuple

import numpy as np

from rbfga.kernels import Array
from rbfga.kernels.units import DIAGONAL, EUCLIDEAN, FULL

from .training import Restraint


class Recipe(NamedTuple):
    norm: int
    size: int
    restraint: (
        Restraint  # Its penalties are counted in rows: training divides them by their number.
    )


class Founder(NamedTuple):
    norm: int
    share: float  # Of the most units that the data allows.
    restraint: Restraint
    sharpness: float = 0.7


# Each suits one kind of table. The first two are quick, for runs with little time.
_FOUNDERS = (
    Founder(DIAGONAL, 1 / 32, Restraint(2, 1, sparsity=1.2, duration=0.5)),  # Noisy.
    Founder(FULL, 1 / 6, Restraint(0.01, 0.02, duration=0.55)),
    Founder(FULL, 1 / 3, Restraint(0.001, 0.002, duration=2.5)),  # Nearly free of noise.
    Founder(FULL, 1 / 2, Restraint(0.05, 1)),  # Smooth under noise.
    Founder(FULL, 2 / 3, Restraint(0.03, 0.003, 0.05, sparsity=0.7), 1.2),  # Rough.
    Founder(FULL, 2 / 3, Restraint(3, 0.003, 0.5, 0.05), 2.5),  # Rough under noise.
    Founder(DIAGONAL, 1 / 12, Restraint(0.2, 0.2, sparsity=2)),  # Most inputs are irrelevant.
    Founder(EUCLIDEAN, 1 / 12, Restraint(10, 0.1, 0.2, 0.3, duration=0.4)),  # All matter a little.
)
_CLASS_FOUNDERS = (
    Founder(DIAGONAL, 1 / 32, Restraint(1, 1, sparsity=1.2, duration=0.5)),
    Founder(FULL, 1 / 6, Restraint(0.01, 0.1, 0, 0.1, duration=0.7)),
    Founder(FULL, 1 / 2, Restraint(0.01, 0.03, 0.05, 0.2)),
    Founder(FULL, 1 / 4, Restraint(0.1, 0.3, 0.2, 0.4, duration=0.5), 1.2),
    Founder(DIAGONAL, 1 / 8, Restraint(0.01, 0.03, 0.02, sparsity=1.5)),
    Founder(DIAGONAL, 1 / 6, Restraint(0.1, 0.3, 0.2, 0.4, duration=0.5)),
    Founder(DIAGONAL, 1 / 32, Restraint(10, 0.1, 0.3, 0.5, duration=0.3)),
    Founder(EUCLIDEAN, 1 / 6, Restraint(0.03, 0.1, 0.05, 0.2, duration=0.7)),
)

# A restraint varies on a logarithmic scale. Below its floor, dropout, jitter and sparsity are off.
_FLOORS = np.array(Restraint(1e-5, 1e-5, 0.01, 0.03, 0.4, 0.25))
_CEILINGS = np.array(Restraint(1e3, 1e3, 0.6, 1.0, 2.0, 4.0))
_BELOW_FLOORS = np.array(Restraint(1e-5, 1e-5, duration=0.25))
_STEPS = np.array(Restraint(1.2, 1.2, 0.85, 0.5, 0.5, 0.4))


def _logs(restraint: Restraint) -> Array:
    logs: Array = np.log(np.maximum(restraint, 0.85 * _FLOORS))
    return logs


def _from_logs(logs: Array) -> Restraint:
    values = np.minimum(np.exp(logs), _CEILINGS)
    return Restraint(*np.where(values < _FLOORS, _BELOW_FLOORS, values).tolist())


def _perturbed(restraint: Restraint, rng: np.random.Generator) -> Restraint:
    moved = rng.random(len(restraint)) < 0.4
    return _from_logs(_logs(restraint) + moved * _STEPS * rng.standard_normal(len(restraint)))


def founder(number: int, classes: bool, rng: np.random.Generator) -> Founder:
    """The founders in turn, and then variations on them."""
    founders = _CLASS_FOUNDERS if classes else _FOUNDERS
    chosen = founders[number % len(founders)]
    if number < len(founders):
        return chosen
    return chosen._replace(restraint=_perturbed(chosen.restraint, rng))


def blend(parents: list[Recipe], rng: np.random.Generator) -> Recipe:
    """Mostly the first parent's recipe, at its size or with room for both parents' units."""
    if len(parents) == 1:
        return parents[0]
    (norm, size, restraint), other = parents
    shares = 0.6 * rng.random(len(restraint))
    logs = (1 - shares) * _logs(restraint) + shares * _logs(other.restraint)
    return Recipe(norm, size + other.size * (rng.random() < 0.5), _from_logs(logs))


def mutate(recipe: Recipe, rng: np.random.Generator) -> Recipe:
    norm, size, restraint = recipe
    factor = rng.choice([0.25, 0.5, 0.75, 1, 2, 4], p=[0.1, 0.15, 0.1, 0.35, 0.2, 0.1])
    if rng.random() < 0.15:
        norm = int(rng.choice([EUCLIDEAN, FULL])) if norm == DIAGONAL else DIAGONAL
    return Recipe(norm, max(1, round(size * factor)), _perturbed(restraint, rng))
