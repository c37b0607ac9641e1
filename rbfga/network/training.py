"""Refining all of a network's parameters by gradient."""

from typing import NamedTuple

import numpy as np

from rbfga.evolution.clock import Clock
from rbfga.kernels import Array
from rbfga.kernels.adam import AdamState, Noise, Schedule, bias_correction, descend
from rbfga.kernels.gradient import Tiles, workspace
from rbfga.kernels.jit import launches
from rbfga.kernels.losses import CROSS_ENTROPY, SQUARED_ERROR
from rbfga.kernels.tiles import scratch
from rbfga.kernels.units import EUCLIDEAN

from .draft import Draft
from .norms import factor_columns

BATCH_ROWS = 256
RATE = 0.03
_WARM_UP = 30
_REWEIGHINGS = 8
_NOISE_VALUES = 2**13


class Restraint(NamedTuple):
    """What keeps training from overfitting. The two penalties are added to the mean loss."""

    ridge: float = 0.0  # On the squared output weights.
    smoothing: float = 0.0  # On the squared factors, which makes units wide.
    dropout: float = 0.0  # The chance that a unit is silent for a sample.
    jitter: float = 0.0  # The standard deviation of the noise added to the inputs.
    sparsity: float = 0.0  # How much harder the penalties bear on inputs that are little used.
    duration: float = 1.0  # As a multiple of the usual steps: stopping early restrains, too.


class Lesson(NamedTuple):
    steps: int
    rate: float = RATE  # At the start; it falls to 0.
    restraint: Restraint = Restraint()
    softmax: bool = False  # Cross-entropy, in place of the squared error.


def train(
    draft: Draft, table: Tiles, lesson: Lesson, rng: np.random.Generator, clock: Clock
) -> Draft:
    """The draft after the lesson, or after as much of it as there was time for."""
    dtype, (n_tiles, _, width) = table.x.dtype, table.x.shape
    batch_tiles = min(n_tiles, BATCH_ROWS // width)
    batch = Tiles(*(_room_like(array[:batch_tiles]) for array in table))
    work = workspace(batch, draft.size, draft.norm)

    values = np.concatenate((draft.shapes.ravel(), draft.weights.ravel()), dtype=dtype)
    loss = CROSS_ENTROPY if lesson.softmax else SQUARED_ERROR
    parameters = AdamState(values, *np.zeros((3, len(values)), dtype))
    shapes, weights = np.split(values, [draft.shapes.size])
    draft = Draft(
        draft.norm, shapes.reshape(draft.shapes.shape), weights.reshape(draft.weights.shape)
    )
    schedule = _schedule(lesson, n_tiles, batch_tiles, rng, dtype)
    noise = _noise(lesson.restraint, rng, table.x)
    stride = launches(lesson.steps, 32 * BATCH_ROWS * (len(values) + 16 * draft.size))[0].stop
    if lesson.restraint.sparsity:
        stride = min(stride, -(-lesson.steps // _REWEIGHINGS))
    for first in range(0, lesson.steps, stride):
        parameters.decays[:] = _decays(draft, lesson.restraint) * (batch_tiles / n_tiles)
        part = Schedule(*(array[first : first + stride] for array in schedule))
        descend(table, parameters, part, noise, draft.norm, loss, batch, work)
        if clock.expired():
            break
    return draft


def _room_like(tiles: Array) -> Array:
    return scratch(tiles.size // tiles.shape[-1], np.empty((0, 0, 0), tiles.dtype)).reshape(
        tiles.shape
    )


def _decays(draft: Draft, restraint: Restraint) -> Array:
    on_shapes, on_weights, n = (
        np.zeros(draft.shapes.shape),
        np.zeros(draft.weights.shape),
        draft.n_inputs,
    )
    on_shapes[:, n:-1] = restraint.smoothing
    on_shapes[:, -1] = n * restraint.smoothing if draft.norm == EUCLIDEAN else 0
    on_weights[:-1] = restraint.ridge
    if restraint.sparsity:
        if draft.norm != EUCLIDEAN:
            inputs = factor_columns(draft.norm, n)
            uses = np.bincount(inputs, np.square(draft.shapes[:, n:-1]).sum(axis=0))
            on_shapes[:, n:-1] *= _surcharges(uses, restraint.sparsity)[inputs]
        uses = np.square(draft.weights[draft.size : -1]).sum(axis=1)
        on_weights[draft.size : -1] *= _surcharges(uses, restraint.sparsity)[:, None]
    return np.concatenate((on_shapes.ravel(), on_weights.ravel()))


def _surcharges(uses: Array, sparsity: float) -> Array:
    """Reweighing the squares like this makes the penalty a group lasso at a sparsity of 1."""
    factors: Array = ((uses + 1e-20) / (uses.max() + 1e-20) + 1e-4) ** (-sparsity / 2)
    return factors


def _schedule(
    lesson: Lesson, n_tiles: int, batch_tiles: int, rng: np.random.Generator, dtype: np.dtype
) -> Schedule:
    n_draws = lesson.steps * batch_tiles
    epochs = rng.permuted(np.tile(np.arange(n_tiles), (-(-n_draws // n_tiles), 1)), axis=1)
    steps = np.arange(1, lesson.steps + 1)
    rates = lesson.rate * np.minimum(steps / _WARM_UP, 1) * (1 - steps / (lesson.steps + 1))
    return Schedule(
        epochs.ravel()[:n_draws].reshape(lesson.steps, batch_tiles),
        (rates * bias_correction(lesson.steps)).astype(dtype),
        rng.integers(2**32, size=lesson.steps),
    )


def _noise(restraint: Restraint, rng: np.random.Generator, like: Array) -> Noise:
    shape = _NOISE_VALUES // like.shape[2], like.shape[2]
    shifts = masks = np.empty((0, shape[1]))
    if restraint.jitter:
        shifts = rng.standard_normal(shape)
        shifts = restraint.jitter * (shifts - shifts.mean(axis=0))
    if restraint.dropout:
        # Each lane is silent equally often, or some samples would always see too strong a network.
        kept = np.arange(shape[0]) >= max(1, round(restraint.dropout * shape[0]))
        masks = rng.permuted(np.tile(kept[:, None] / kept.mean(), shape[1]), axis=0)
    return Noise(shifts.astype(like.dtype), masks.astype(like.dtype))
