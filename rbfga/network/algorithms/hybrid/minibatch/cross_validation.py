"""Training the fold models, and estimating their error on unseen rows as it goes."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from rbfga.data.folds import split
from rbfga.data.rows import Batch
from rbfga.evolution import GenerationContext
from rbfga.kernels import Array
from rbfga.kernels.units import EUCLIDEAN
from rbfga.network.adam import Regularization, TrainingSettings, train
from rbfga.network.algebra import round_units, take_units
from rbfga.network.design import head, outputs, tiled
from rbfga.network.least_squares import NormalEquations
from rbfga.network.losses import Measure
from rbfga.network.model import Network
from rbfga.network.objective import NetworkObjective

from .genome import FoldModels

_SOLVING_ROWS = 4096
_MOST_SOLVED_INPUTS = 1024  # With more, solving would outlast the training that follows it.
_SHRINKAGE = 0.03
_MARGIN = 0.06  # By how much the models may trail their rival half way through the folds.
_FIRST_GENERATION_MARGIN = 0.05  # On top of that, to keep the first generation varied.
_FINE_TUNING = 4  # With one fold, the last training has this many times fewer and smaller steps.


class Validated(NamedTuple):
    models: FoldModels
    error: float  # On the held-out rows, scaled up to all rows, in the user's units.


class CrossValidator:
    """Holds the folds. Up to `full_size` units get the usual `steps`; fewer may get more."""

    def __init__(
        self, objective: NetworkObjective, seed: int, steps: int, full_size: float
    ) -> None:
        data, self._objective = objective.data, objective
        self._steps, self._full_size = steps, full_size
        self._effective_rows = data.rows.n_rows / np.square(data.rows.weights).mean()

        shuffled = data.take(np.random.default_rng(seed).permutation(data.rows.n_rows))
        folds = split(shuffled, stratify=objective.loss.is_classification)
        self.held_out = [fold.held_out for fold in folds]
        self._held_out_tiles = [tiled(fold.held_out, data.dtype) for fold in folds]
        self.training = [tiled(fold.training, data.dtype) for fold in folds]
        del folds  # Each holds a copy of nearly all rows.
        self.training.append(tiled(shuffled, data.dtype))

    @cached_property
    def discriminants(self) -> list[Array]:
        """For each fold and for all rows, the linear term of linear discriminant analysis."""
        rows = self._objective.data.rows
        # A unit that is 1 everywhere does not vary, and so gets no weight.
        flat = round_units(EUCLIDEAN, np.zeros((1, rows.n_inputs)), 1e12, rows.n_outputs)
        equations = (NormalEquations.of(flat, tiles) for tiles in self.training)
        return [system.discriminant(_SHRINKAGE).linear for system in equations]

    def pruned(
        self, networks: list[Network], size: int, regularization: Regularization
    ) -> list[Network]:
        """Each network with its best units, and solved weights unless there are too many inputs."""
        if networks[0].n_inputs > _MOST_SOLVED_INPUTS:
            strengths = (np.square(network.weights).sum(axis=1) for network in networks)
            return [*map(take_units, networks, (np.argsort(-one)[:size] for one in strengths))]
        imitate = not self._objective.loss.is_quadratic
        ridge = regularization.ridge / self._effective_rows
        equations = (
            NormalEquations.of(network, head(tiles, _SOLVING_ROWS), imitate=imitate)
            for network, tiles in zip(networks, self.training, strict=True)
        )
        return [system.prune(size, ridge, regularization.dropout) for system in equations]

    def cross_validate(
        self,
        networks: list[Network],
        regularization: Regularization,
        context: GenerationContext,
        rival: FoldModels | None,
        is_needed: bool,
    ) -> Validated | None:
        """The trained models, or None if they trail `rival` or, unless needed, are too late."""
        if rival and networks[0].n_units < rival.networks[0].n_units:
            rival = None  # Smaller networks are of use even if they are worse.
        rng, clock, n_folds = context.rng, context.clock, len(self.held_out)
        settings = self._settings(networks[0].n_units, regularization)
        trained, predictions, losses = [], [], []
        for fold in range(n_folds):
            trained.append(train(networks[fold], self.training[fold], settings, rng, clock))
            padded = outputs(trained[-1], self._held_out_tiles[fold])
            predictions.append(padded[: len(self.held_out[fold].y)])
            measure = self._measure(predictions)
            losses.append(float(measure.losses.sum()))
            margin = _margin(fold + 1, n_folds, context.index)
            if rival and losses[fold] > rival.losses[fold] * (1 + margin):
                return None
            if clock.expired() and not is_needed:
                return None

        last = networks[-1]
        if n_folds == 1:  # The one fold saw nearly all rows, so a little training adds the rest.
            last = trained[0]
            settings = settings._replace(
                steps=settings.steps // _FINE_TUNING, rate=settings.rate / _FINE_TUNING
            )
        trained.append(train(last, self.training[-1], settings, rng, clock))
        if clock.expired() and not is_needed:
            return None
        models = FoldModels(trained, regularization, losses, measure.factor)
        return Validated(models, self._objective.error(measure.losses))

    def _settings(self, size: int, regularization: Regularization) -> TrainingSettings:
        duration = min(regularization.duration, max(1, self._full_size / size))
        per_row = regularization._replace(
            ridge=regularization.ridge / self._effective_rows,
            smoothing=regularization.smoothing / self._effective_rows,
        )
        steps = round(self._steps * duration)
        return TrainingSettings(self._objective.loss, steps, regularization=per_row)

    def _measure(self, predictions: list[Array]) -> Measure:
        """Of the predictions for the first few folds, taken together."""
        folds = self.held_out[: len(predictions)]
        truth = Batch(*(np.concatenate(column) for column in zip(*folds, strict=True)))
        return self._objective.loss.measure(np.concatenate(predictions), truth)


def _margin(n_done: int, n_folds: int, generation: int) -> float:
    """It shrinks as the estimate's noise does, to nothing after the last fold."""
    margin = float(_MARGIN * (n_folds / n_done - 1) ** 0.5)
    return margin + _FIRST_GENERATION_MARGIN if generation == 0 else margin
