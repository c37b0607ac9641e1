"""Refining all of a network's parameters by Adam."""

from typing import NamedTuple

import numpy as np

from rbfga.evolution.clock import Clock
from rbfga.kernels import Array
from rbfga.kernels.adam import AdamState, Noise, Schedule, bias_correction, descend
from rbfga.kernels.gradient import Tiles, workspace
from rbfga.kernels.jit import launches
from rbfga.kernels.tiles import aligned
from rbfga.kernels.units import EUCLIDEAN

from .algebra import coefficients
from .design import from_shapes, to_shapes
from .losses import Loss
from .model import Network
from .norms import factor_columns

# These four were tuned on validation rows of the benchmark tables.
LEARNING_RATE = 0.03
_BATCH_ROWS = 256
_WARM_UP_STEPS = 30
_REWEIGHINGS = 8  # How often the group penalty looks at the inputs' use.
_NOISE_VALUES = 2**13  # A pool of noise that stays in cache.


class Regularization(NamedTuple):
    """What keeps training from overfitting. The two penalties are added to the mean loss."""

    ridge: float = 0.0  # On the squared output weights.
    smoothing: float = 0.0  # On the squared factors, which makes units wide.
    dropout: float = 0.0  # The chance that a unit is silent for a sample.
    jitter: float = 0.0  # The standard deviation of the noise added to the inputs.
    sparsity: float = 0.0  # How much harder the penalties bear on inputs that are little used.
    duration: float = 1.0  # As a multiple of the usual steps: stopping early regularises, too.


class TrainingSettings(NamedTuple):
    loss: Loss
    steps: int
    rate: float = LEARNING_RATE  # At the start; it falls to 0.
    regularization: Regularization = Regularization()


def train(
    network: Network,
    tiles: Tiles,
    settings: TrainingSettings,
    rng: np.random.Generator,
    clock: Clock,
) -> Network:
    """The network after the steps, or after as many as there was time for."""
    if not settings.steps:
        return network
    dtype, (n_tiles, _, lanes), norm = tiles.x.dtype, tiles.x.shape, network.norm
    batch_tiles = min(n_tiles, _BATCH_ROWS // lanes)
    batch = Tiles(*(aligned((batch_tiles, *array.shape[1:]), dtype) for array in tiles))
    work = workspace(batch, network.n_units, norm)

    # `shapes` and `weights` are views of the one vector that the kernel updates.
    values = np.concatenate((to_shapes(network), coefficients(network)), axis=None, dtype=dtype)
    n_weights = network.weights.size + network.linear.size
    shapes = values[:-n_weights].reshape(network.n_units, -1)
    weights = values[-n_weights:].reshape(-1, network.n_outputs)
    state = AdamState(values, *np.zeros((3, len(values)), dtype))

    schedule = _schedule(settings, n_tiles, batch_tiles, rng, dtype)
    noise = _noise(settings.regularization, rng, tiles.x)
    step_work = 32 * _BATCH_ROWS * (len(values) + 16 * network.n_units)
    stride = launches(settings.steps, step_work)[0].stop
    if settings.regularization.sparsity:
        stride = min(stride, -(-settings.steps // _REWEIGHINGS))
    for first in range(0, settings.steps, stride):
        decays = _decays(norm, shapes, weights, settings.regularization)
        state.decays[:] = decays * (batch_tiles / n_tiles)
        part = Schedule(*(array[first : first + stride] for array in schedule))
        descend(tiles, state, part, noise, norm, settings.loss.code, batch, work)
        if clock.expired():
            break
    return from_shapes(norm, shapes, weights)


def _decays(norm: int, shapes: Array, weights: Array, regularization: Regularization) -> Array:
    """The factor on each parameter's square in the penalty."""
    h, n = len(shapes), len(weights) - len(shapes) - 1
    on_shapes, on_weights = np.zeros(shapes.shape), np.zeros(weights.shape)
    on_shapes[:, n:-1] = regularization.smoothing
    on_shapes[:, -1] = n * regularization.smoothing if norm == EUCLIDEAN else 0
    on_weights[:-1] = regularization.ridge
    if sparsity := regularization.sparsity:
        if norm != EUCLIDEAN:
            inputs = factor_columns(norm, n)
            uses = np.bincount(inputs, np.square(shapes[:, n:-1]).sum(axis=0))
            on_shapes[:, n:-1] *= _group_weights(uses, sparsity)[inputs]
        uses = np.square(weights[h:-1]).sum(axis=1)
        on_weights[h:-1] *= _group_weights(uses, sparsity)[:, None]
    return np.concatenate((on_shapes, on_weights), axis=None)


def _group_weights(uses: Array, sparsity: float) -> Array:
    """Reweighing the squares like this makes the penalty a group lasso at a sparsity of 1."""
    factors: Array = ((uses + 1e-20) / (uses.max() + 1e-20) + 1e-4) ** (-sparsity / 2)
    return factors


def _schedule(
    settings: TrainingSettings,
    n_tiles: int,
    batch_tiles: int,
    rng: np.random.Generator,
    dtype: np.dtype,
) -> Schedule:
    n_steps, n_draws = settings.steps, settings.steps * batch_tiles
    epochs = rng.permuted(np.tile(np.arange(n_tiles), (-(-n_draws // n_tiles), 1)), axis=1)
    steps = np.arange(1, n_steps + 1)
    rates = settings.rate * np.minimum(steps / _WARM_UP_STEPS, 1) * (1 - steps / (n_steps + 1))
    return Schedule(
        epochs.ravel()[:n_draws].reshape(n_steps, batch_tiles),
        (rates * bias_correction(n_steps)).astype(dtype),
        rng.integers(2**32, size=n_steps),
    )


def _noise(regularization: Regularization, rng: np.random.Generator, like: Array) -> Noise:
    shape = _NOISE_VALUES // like.shape[2], like.shape[2]
    shifts = masks = np.empty((0, shape[1]))
    if regularization.jitter:
        shifts = rng.standard_normal(shape)
        shifts = regularization.jitter * (shifts - shifts.mean(axis=0))
    if regularization.dropout:
        # Each lane is silent equally often, or some samples would always see too strong a network.
        kept = np.arange(shape[0]) >= max(1, round(regularization.dropout * shape[0]))
        masks = rng.permuted(np.tile(kept[:, None] / kept.mean(), shape[1]), axis=0)
    return Noise(shifts.astype(like.dtype), masks.astype(like.dtype))
