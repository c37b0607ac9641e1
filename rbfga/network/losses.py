"""What training minimises. A new loss is a class here, and a function in `kernels/losses.py`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax, softmax, xlogy

from rbfga.data.rows import Batch, Rows
from rbfga.data.scaling import Moments, Scaling
from rbfga.kernels import Array
from rbfga.kernels.losses import CROSS_ENTROPY, LARGEST_LOG_MEAN, POISSON, SQUARED_ERROR

from .algebra import multiplied
from .model import Network

_CALIBRATION_ROWS = 10_000  # Enough to fit one factor.
_LEAST_MEAN = 1e-100  # For a target that is 0 in every row.
_LEAST_LOG_CHANCE = -500  # Denormal results are very slow.
_LOG_FACTORS = -5, 6  # From all but uniform to all but certain.


def inverse_log_link(outputs: Array) -> Array:
    """It levels off at 1e152, above any target, so that a far row gets a number too."""
    return np.asarray(np.exp(np.minimum(outputs, 350)))


class Measure(NamedTuple):
    losses: Array  # The weighted mean loss of each output.
    factor: float = 1.0  # What the outputs must be multiplied by to have these losses.


class Loss(ABC):
    code: int  # The kernels' name for it.
    is_quadratic: bool  # Whether least squares on the targets minimises it.
    is_classification = False  # Whether the targets are one-hot classes.
    is_robust = False  # Whether rows with wild targets lose weight before training.

    @abstractmethod
    def target_scaling(self, rows: Rows) -> Scaling:
        """From the user's targets to those that training sees."""

    @abstractmethod
    def measure(self, outputs: Array, truth: Batch) -> Measure:
        """The loss of outputs for scaled rows."""

    def total(self, outputs: Array, truth: Batch) -> float:
        """The weighted sum of the losses of the outputs as they are, without calibration."""
        return float(self.measure(outputs, truth).losses.sum() * truth.weights.sum())

    def output_scaling(self, targets: Scaling) -> Scaling:
        """From a network's outputs in the user's units to those that training sees."""
        return targets

    def units(self, targets: Scaling) -> Array:
        """For each output, what a loss of 1 is in the user's units."""
        return np.square(targets.scale)

    def expected(self, outputs: Array) -> Array:
        """The mean of the targets that these outputs stand for."""
        return outputs

    def curvature(self, outputs: Array) -> Array:
        """For each row, a bound on how fast those means change with the outputs."""
        return np.ones(len(outputs), outputs.dtype)

    def divergence(self, outputs: Array, ideal: Array) -> Array:
        """For each output, its mean loss beyond that of the `ideal` one, if that is right."""
        excess: Array = np.square(outputs - ideal).mean(axis=0)
        return excess

    def finished(self, network: Network, rows: Rows) -> Network:
        """A trained network in the user's units, as the user is to get it."""
        return network

    def unfinished(self, network: Network, rows: Rows) -> Network:
        """The reverse of `finished`, for a network to start from."""
        return network


@dataclass(frozen=True)
class SquaredError(Loss):
    """With a `shared_scale` it is the plain SSE, in which a target in small units hardly counts."""

    shared_scale: bool = False

    code = SQUARED_ERROR
    is_quadratic = True

    def target_scaling(self, rows: Rows) -> Scaling:
        moments = Moments.of(rows, lambda batch: batch.y)
        return moments.shared_scale() if self.shared_scale else moments.own_scales()

    def measure(self, outputs: Array, truth: Batch) -> Measure:
        return Measure(np.average(np.square(outputs - truth.y), axis=0, weights=truth.weights))


class HuberLoss(SquaredError):
    """The squared error, on the rows that `robust.reweighted` gives."""

    is_robust = True


@dataclass(frozen=True)
class BrierScore(SquaredError):
    """The squared error of one-hot classes. A finished network's outputs are scaled into logits."""

    shared_scale: bool = True

    is_classification = True

    def finished(self, network: Network, rows: Rows) -> Network:
        sample = rows.spread(_CALIBRATION_ROWS)
        return multiplied(network, CrossEntropy().measure(network.predict(sample.x), sample).factor)

    def unfinished(self, network: Network, rows: Rows) -> Network:
        # Outputs that were fitted to one-hot targets sum to about 1.
        mean_sum = network.predict(rows.spread(_CALIBRATION_ROWS).x).sum(axis=1).mean()
        return multiplied(network, 1 / (mean_sum or 1))


class PoissonDeviance(Loss):
    """The outputs are the logarithms of the targets' means."""

    code = POISSON
    is_quadratic = False

    def target_scaling(self, rows: Rows) -> Scaling:
        means = Moments.of(rows, lambda batch: batch.y).means
        return Scaling(np.zeros(len(means)), np.maximum(means, _LEAST_MEAN))

    def output_scaling(self, targets: Scaling) -> Scaling:
        return Scaling(np.log(targets.scale), np.ones(len(targets.scale)))

    def units(self, targets: Scaling) -> Array:
        return targets.scale

    def expected(self, outputs: Array) -> Array:
        return np.asarray(np.exp(outputs.clip(-LARGEST_LOG_MEAN, LARGEST_LOG_MEAN)))

    def curvature(self, outputs: Array) -> Array:
        return np.asarray(self.expected(outputs).max(axis=1))

    def divergence(self, outputs: Array, ideal: Array) -> Array:
        truth = Batch(np.empty(0), self.expected(ideal), np.ones(len(ideal)))
        return self.measure(outputs, truth).losses

    def measure(self, outputs: Array, truth: Batch) -> Measure:
        means = self.expected(outputs)
        deviances = 2 * (xlogy(truth.y, truth.y / means) - truth.y + means)
        return Measure(np.average(deviances.clip(0), axis=0, weights=truth.weights))


class CrossEntropy(Loss):
    """The log loss of the outputs' softmax, once the best factor has calibrated them."""

    code = CROSS_ENTROPY
    is_quadratic = False
    is_classification = True

    def target_scaling(self, rows: Rows) -> Scaling:
        return Scaling.identity(rows.n_outputs)

    def expected(self, outputs: Array) -> Array:
        return np.asarray(softmax(outputs, axis=1))

    def curvature(self, outputs: Array) -> Array:
        chances = self.expected(outputs)
        return np.asarray(2 * (chances * (1 - chances)).max(axis=1))

    def divergence(self, outputs: Array, ideal: Array) -> Array:
        logs = log_softmax(ideal, axis=1)
        excess = np.vdot(np.exp(logs), logs - log_softmax(outputs, axis=1))
        return np.full(outputs.shape[1], max(excess, 0) / outputs.size)

    def total(self, outputs: Array, truth: Batch) -> float:
        return -float(truth.weights @ np.vecdot(truth.y, log_softmax(outputs, axis=1)))

    def measure(self, outputs: Array, truth: Batch) -> Measure:
        if not np.isfinite(outputs).all():
            return Measure(np.full(outputs.shape[1], np.inf))
        # As in Platt's method, the targets are softened by one row's worth, so that outputs which
        # separate the classes do not call for an infinite factor.
        doubt = 1 / (len(outputs) + 2)
        shares, shifted = (
            truth.weights / truth.weights.sum(),
            outputs - outputs.max(axis=1)[:, None],
        )
        on_targets = (1 - doubt) * np.vecdot(truth.y, shifted) + doubt * shifted.mean(axis=1)

        def loss(log_factor: float) -> float:
            factor = np.exp(log_factor)
            chances = np.exp(np.maximum(factor * shifted, _LEAST_LOG_CHANCE))
            return float(shares @ (np.log(chances.sum(axis=1)) - factor * on_targets))

        best = minimize_scalar(loss, bounds=_LOG_FACTORS, options={"xatol": 0.01})
        # All outputs are on one scale, so how the loss is shared among them does not matter.
        return Measure(
            np.full(outputs.shape[1], best.fun / outputs.shape[1]), float(np.exp(best.x))
        )
