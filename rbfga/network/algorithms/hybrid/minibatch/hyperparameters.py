"""What is searched over besides the units themselves: norm, size and regularization."""

from typing import NamedTuple

import numpy as np

from rbfga.kernels import Array
from rbfga.kernels.units import DIAGONAL, EUCLIDEAN, FULL
from rbfga.network.adam import Regularization


class Hyperparameters(NamedTuple):
    norm: int
    size: int
    regularization: Regularization  # Its penalties count in rows, so they fade as the data grows.


# Regularization varies on a logarithmic scale, by normal steps of these standard deviations.
_STEPS = Regularization(
    ridge=1.2, smoothing=1.2, dropout=0.85, jitter=0.5, sparsity=0.5, duration=0.4
)
_MOST = Regularization(
    ridge=1e3, smoothing=1e3, dropout=0.6, jitter=1.0, sparsity=2.0, duration=4.0
)
_LEAST = Regularization(
    ridge=1e-5, smoothing=1e-5, dropout=0.01, jitter=0.03, sparsity=0.4, duration=0.25
)
_BELOW_LEAST = _LEAST._replace(dropout=0.0, jitter=0.0, sparsity=0.0)
_OFF = 0.85  # What is off counts as this share of its least, so a small step can turn it on.

_STEP_CHANCE = 0.4  # For each part of the regularization.
_NORM_CHANCE = 0.15
_SIZE_FACTOR_CHANCES = {0.25: 0.1, 0.5: 0.15, 0.75: 0.1, 1: 0.35, 2: 0.2, 4: 0.1}
_MOST_FROM_WORSE_PARENT = 0.6
_UNION_CHANCE = 0.5  # That a child has room for both parents' units.


def blend(parents: list[Hyperparameters], rng: np.random.Generator) -> Hyperparameters:
    """Mostly those of the first parent, which is the better."""
    if len(parents) == 1:
        return parents[0]
    better, worse = parents
    shares = _MOST_FROM_WORSE_PARENT * rng.random(len(Regularization._fields))
    logs = (1 - shares) * _logs(better.regularization) + shares * _logs(worse.regularization)
    size = better.size + worse.size if rng.random() < _UNION_CHANCE else better.size
    return Hyperparameters(better.norm, size, _from_logs(logs))


def mutate(parent: Hyperparameters, rng: np.random.Generator) -> Hyperparameters:
    norm, size, regularization = parent
    factor = rng.choice(list(_SIZE_FACTOR_CHANCES), p=list(_SIZE_FACTOR_CHANCES.values()))
    if rng.random() < _NORM_CHANCE:
        norm = int(rng.choice([EUCLIDEAN, FULL])) if norm == DIAGONAL else DIAGONAL
    return Hyperparameters(norm, max(1, round(size * factor)), perturb(regularization, rng))


def perturb(regularization: Regularization, rng: np.random.Generator) -> Regularization:
    moved = rng.random(len(regularization)) < _STEP_CHANCE
    steps = moved * np.array(_STEPS) * rng.standard_normal(len(regularization))
    return _from_logs(_logs(regularization) + steps)


def _logs(regularization: Regularization) -> Array:
    logs: Array = np.log(np.maximum(regularization, _OFF * np.array(_LEAST)))
    return logs


def _from_logs(logs: Array) -> Regularization:
    values = np.minimum(np.exp(logs), _MOST)
    return Regularization(*np.where(values < np.array(_LEAST), _BELOW_LEAST, values).tolist())
