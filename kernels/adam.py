"""Training by Adam on small batches, with weight decay, dropout of units and jittered inputs.

Adam divides a running mean of each parameter's gradient by the root of a running mean of its
square, so that all parameters move at about the same rate. One call takes many steps, since a step
on a small batch is quicker than a call from Python.

Kingma and Ba, "Adam: A Method for Stochastic Optimization", ICLR 2015.
"""

from typing import NamedTuple

import numpy as np

from . import Array
from .gradient import Tiles, Workspace, fill_design, loss_and_gradient
from .jit import inline, serial
from .simd import vectors

_BETA_1, _BETA_2 = 0.9, 0.99  # How slowly the two moments change.
_TINY = 1e-20  # Keeps the moments of a dead parameter out of the slow denormal range.


class AdamState(NamedTuple):
    """The parameters and their moments, as flat arrays: the shapes, then the weights."""

    values: Array
    decays: Array  # The penalty is Σ decay · value².
    means: Array  # The running mean of the gradient.
    squares: Array  # The running mean of its square.


class Schedule(NamedTuple):
    """A row for each step."""

    tiles: Array  # (steps, tiles a batch)
    rates: Array  # (steps,)
    draws: Array  # (steps,): random integers that pick from `Noise`


class Noise(NamedTuple):
    """Pools of random vectors, each (a power of two, lanes), or empty for none."""

    shifts: Array  # Added to the inputs.
    masks: Array  # Multiply the units' activations.


def bias_correction(n_steps: int) -> Array:
    """Adam's factor on the rate of each step."""
    steps = np.arange(1, n_steps + 1)
    factors: Array = np.sqrt(1 - _BETA_2**steps) / (1 - _BETA_1**steps)
    return factors


@inline
def _pick(pool: Array, draw: int, position: int) -> int:
    return (draw + position * (draw >> 16 | 1)) & (len(pool) - 1)


@inline
def _gather(data: Tiles, tiles: Array, shifts: Array, draw: int, batch: Tiles) -> None:
    """Copy these tiles of `data` into `batch`, with jitter on the inputs."""
    n = data.x.shape[1]
    for t in range(len(tiles)):
        for j in range(n):
            value = vectors(data.x)[tiles[t], j]
            if len(shifts):
                value += vectors(shifts)[_pick(shifts, draw, t * n + j)]
            vectors(batch.x)[t, j] = value
        for s in range(data.y.shape[1]):
            vectors(batch.y)[t, s] = vectors(data.y)[tiles[t], s]
        vectors(batch.weights)[t] = vectors(data.weights)[tiles[t]]


@inline
def _update(state: AdamState, gradient: Array, rate: float) -> None:
    values, decays, means, squares = state
    for k in range(len(values)):
        derivative = gradient[k] + np.float32(2) * decays[k] * values[k] + np.float32(_TINY)
        means[k] += np.float32(1 - _BETA_1) * (derivative - means[k])
        squares[k] += np.float32(1 - _BETA_2) * (
            derivative * derivative + np.float32(_TINY) - squares[k]
        )
        values[k] -= rate * means[k] / np.sqrt(squares[k])


@serial
def descend(
    data: Tiles,
    state: AdamState,
    schedule: Schedule,
    noise: Noise,
    norm: int,
    loss: int,
    batch: Tiles,
    work: Workspace,
) -> None:
    """Take the scheduled steps, in place. `batch` and `work` are room for one batch.

    `loss` is a code from `losses`.
    """
    h, m = len(work.form_gradients), data.y.shape[1]
    split = len(state.values) - len(work.design) * m
    gradient = np.empty_like(state.values)
    network = state.values[:split].reshape(h, -1), state.values[split:].reshape(-1, m)
    gradients = gradient[:split].reshape(h, -1), gradient[split:].reshape(-1, m)
    activations = vectors(work.design.reshape(-1, data.x.shape[2]))[: h * len(batch.x)]
    for step in range(len(schedule.rates)):
        draw = schedule.draws[step]
        _gather(data, schedule.tiles[step], noise.shifts, draw, batch)
        fill_design(batch.x, network[0], norm, work.design)
        if len(noise.masks):
            for k in range(len(activations)):
                activations[k] *= vectors(noise.masks)[_pick(noise.masks, draw, k)]
        loss_and_gradient(batch, network, norm, loss, work, gradients)
        _update(state, gradient, schedule.rates[step])
