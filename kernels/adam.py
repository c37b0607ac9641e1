"""Training by Adam on small batches, with weight decay, dropped units and jittered inputs."""

from typing import NamedTuple

import numpy as np

from . import Array
from .gradient import Table, Workspace, fill_design, loss_and_gradient
from .jit import inline, serial
from .simd import vectors

_MOMENTUM, _MEMORY = 0.9, 0.99
_TINY = 1e-20  # Keeps the moments of a dead parameter out of the slow denormal range.


class Parameters(NamedTuple):
    """Flat arrays: the shapes, then the weights."""

    values: Array
    decays: Array  # The penalty is Σ decay · value².
    means: Array  # Adam's moments of the gradient.
    squares: Array


class Schedule(NamedTuple):
    """A row for each step."""

    tiles: Array  # (steps, tiles a batch)
    rates: Array  # (steps,)
    draws: Array  # (steps,): random integers that pick from `Noise`


class Noise(NamedTuple):
    """Pools of random vectors, each (a power of two, lanes), or empty for none."""

    shifts: Array  # Added to the inputs.
    masks: Array  # Multiply the units' answers.


def bias_correction(n_steps: int) -> Array:
    """Adam's factor on the rate of each step."""
    steps = np.arange(1, n_steps + 1)
    factors: Array = np.sqrt(1 - _MEMORY**steps) / (1 - _MOMENTUM**steps)
    return factors


@inline
def _pick(pool: Array, draw: int, position: int) -> int:
    return (draw + position * (draw >> 16 | 1)) & (len(pool) - 1)


@inline
def _gather(table: Table, tiles: Array, shifts: Array, draw: int, batch: Table) -> None:
    n = table.x.shape[1]
    for t in range(len(tiles)):
        for j in range(n):
            value = vectors(table.x)[tiles[t], j]
            if len(shifts):
                value += vectors(shifts)[_pick(shifts, draw, t * n + j)]
            vectors(batch.x)[t, j] = value
        for s in range(table.y.shape[1]):
            vectors(batch.y)[t, s] = vectors(table.y)[tiles[t], s]
        vectors(batch.weights)[t] = vectors(table.weights)[tiles[t]]


@inline
def _update(parameters: Parameters, gradient: Array, rate: float) -> None:
    values, decays, means, squares = parameters
    for k in range(len(values)):
        slope = gradient[k] + np.float32(2) * decays[k] * values[k] + np.float32(_TINY)
        means[k] += np.float32(1 - _MOMENTUM) * (slope - means[k])
        squares[k] += np.float32(1 - _MEMORY) * (slope * slope + np.float32(_TINY) - squares[k])
        values[k] -= rate * means[k] / np.sqrt(squares[k])


@serial
def descend(
    table: Table,
    parameters: Parameters,
    schedule: Schedule,
    noise: Noise,
    norm: int,
    softmax: bool,
    batch: Table,
    work: Workspace,
) -> None:
    """Take the scheduled steps, in place. `batch` and `work` are room for one batch."""
    h, m = len(work.pulls), table.y.shape[1]
    split = len(parameters.values) - len(work.design) * m
    gradient = np.empty_like(parameters.values)
    network = parameters.values[:split].reshape(h, -1), parameters.values[split:].reshape(-1, m)
    slopes = gradient[:split].reshape(h, -1), gradient[split:].reshape(-1, m)
    answers = vectors(work.design.reshape(-1, table.x.shape[2]))[: h * len(batch.x)]
    for step in range(len(schedule.rates)):
        draw = schedule.draws[step]
        _gather(table, schedule.tiles[step], noise.shifts, draw, batch)
        fill_design(batch.x, network[0], norm, work.design)
        if len(noise.masks):
            for k in range(len(answers)):
                answers[k] *= vectors(noise.masks)[_pick(noise.masks, draw, k)]
        loss_and_gradient(batch, network, norm, softmax, work, slopes)
        _update(parameters, gradient, schedule.rates[step])
