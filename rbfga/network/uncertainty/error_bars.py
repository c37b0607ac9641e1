"""Standard deviations and intervals, calibrated on the misses of rows that were left out."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import stdtrit

from rbfga.data.rows import Batch
from rbfga.data.scaling import Scaling
from rbfga.evolution.clock import SLOW_FLOPS, Clock
from rbfga.kernels import Array
from rbfga.network.losses import PoissonDeviance, inverse_log_link
from rbfga.network.model import Network
from rbfga.network.objective import NetworkObjective

from .posterior import Kernel, Posterior
from .spread import fit_spread

_LEAST_ROWS, _MOST_ROWS = 64, 2048  # Of the posterior.
_HELD_OUT_FACTOR = 2
_MOST_MAIN_OUTPUTS = 32
_MOST_NOVELTY = 1e4
_LEAST_MISS = 1e-9  # Of a target's spread. Rounding alone can miss by so much.
_FLOOR_FACTORS = 0, 0.01, 0.1, 0.3, 1, 3, 30
# The search has seen the held-out rows, so their variance is too low by 1 / √rows, and by this many
# rows' worth. Tuned on validation rows of tables, and on test functions.
_LUCKY_ROWS = 15

# Intervals follow the held-out misses, and Student's t where too few of those lie beyond.
_FREEDOM, _PRIOR_MISSES = 8, 3
_COVERAGES = np.array([0, 0.2, 0.4, 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.95, 0.975, 0.99, 0.999])


class Evidence(NamedTuple):
    """What a search knows of its best network's errors, in its own units."""

    network: Network
    held_out: Batch
    residuals: Array  # The targets less the outputs, each row's when it was left out.
    rows: Batch  # In random order, and starting with those that were held out.
    kernel: Kernel | None  # That of the best grouped network.


@dataclass(frozen=True)
class ErrorBars:
    """A variance is a Gaussian process's, times a factor that the `spread` network gives."""

    network: Network  # The one that was measured, in the user's units.
    has_log_link: bool
    inputs: Scaling  # Into the units of the search, which the parts below work in.
    outputs: Scaling
    posterior: Posterior
    floor: float  # Of its variances.
    spread: Network
    half_widths: Array  # In standard deviations: (coverages, outputs).

    @classmethod
    def fit(cls, objective: NetworkObjective, evidence: Evidence, clock: Clock) -> Self:
        """With little time left, it looks at fewer rows."""
        loss, data, n = objective.loss, objective.data, objective.data.rows.n_inputs
        affordable = int(np.clip(np.cbrt(clock.left() * SLOW_FLOPS) / 2, _LEAST_ROWS, _MOST_ROWS))
        x, y, weights = evidence.held_out.part(slice(_HELD_OUT_FACTOR * affordable))
        outputs = y - evidence.residuals[: len(y)]
        squares = np.square(y - loss.expected(outputs)) + _LEAST_MISS**2
        kernel = evidence.kernel or Kernel.wide(n, float(squares.mean()))
        posterior = Posterior.of(kernel, evidence.rows.part(slice(affordable)))

        own = posterior.left_out_variances()[: len(x)]
        variances = np.append(own, posterior.variances(x[len(own) :]))
        has_log_link = isinstance(loss, PoissonDeviance)
        fitted = np.square(y - loss.expected(evidence.network.predict(x)))
        share = (weights @ fitted / (weights @ squares)).mean()
        squares /= loss.expected(outputs) if has_log_link else 1
        floor = _floor(variances, squares, weights, share)
        variances += floor
        squares /= variances[:, None]
        clues = _clues(x, variances, outputs)
        spread, logs = fit_spread(Batch(clues, squares, weights / weights.mean()), len(clues.T) - n)

        luck = 1 + data.rows.n_rows**-0.5 + _LUCKY_ROWS / data.rows.n_rows
        ratios = squares * np.exp(-logs) * luck
        factors = np.average(ratios, axis=0, weights=weights)
        spread.intercept[:] += np.log(factors)
        widths = np.column_stack([_half_widths(one, weights) for one in (ratios / factors).T])
        network, scalings = objective.decode(evidence.network), (data.inputs, objective.outputs)
        # The copy is without the posterior's large factor, which may never be needed again.
        return cls(network, has_log_link, *scalings, replace(posterior), floor, spread, widths)

    def deviations(self, x: Array, means: Array, novelty: Array) -> Array:
        """Of the targets about these `means`, which may be those of another network."""
        outputs = self.network.predict(x)
        scaled = self.inputs.apply(x).clip(-1e30, 1e30)
        base = self.posterior.variances(scaled) + self.floor
        clues = _clues(scaled, base, self.outputs.apply(outputs))
        variances = base[:, None] * np.exp(self.spread.predict(clues))
        # Outside the domain, no held-out row vouches for the factor.
        beyond, scales = np.log(novelty.clip(1, _MOST_NOVELTY))[:, None], self.outputs.scale
        if self.has_log_link:
            outputs, scales = inverse_log_link(outputs), np.exp(self.outputs.offset)
            variances *= np.minimum(outputs / scales, 1e100)
            beyond = beyond * np.maximum(outputs / scales, 1)
        return np.asarray(np.hypot(np.hypot(np.sqrt(variances), beyond) * scales, means - outputs))

    def half_width(self, coverage: float) -> Array:
        """For each output, in standard deviations."""
        known, wanted = _student(_COVERAGES), _student(coverage)
        widths = [np.interp(wanted, known, one) for one in self.half_widths.T]
        return np.asarray(np.multiply(widths, max(1, wanted / known[-1])))


def _floor(variances: Array, squares: Array, weights: Array, share: float) -> float:
    """What to add to the variances, where the network does not follow its rows as closely.

    It is at least the `share` of the error that remains on rows that the network has seen.
    """

    def cost(floor: float) -> float:
        totals = (variances + floor)[:, None]
        scales = np.average(squares / totals, axis=0, weights=weights)
        return float(np.average(np.log(totals * scales).mean(axis=1), weights=weights))

    factors = share + np.array(_FLOOR_FACTORS)
    return float(min(factors * np.median(variances), key=cost))


def _clues(x: Array, variances: Array, outputs: Array) -> Array:
    """The inputs of the spread network."""
    return np.column_stack((np.log(variances), outputs[:, :_MOST_MAIN_OUTPUTS], x))


def _student(coverage: Array | float) -> Array:
    return np.asarray(stdtrit(_FREEDOM, (1 + coverage) / 2) * (1 - 2 / _FREEDOM) ** 0.5)


def _half_widths(ratios: Array, weights: Array) -> Array:
    count = weights.sum() ** 2 / np.square(weights).sum()
    levels = np.minimum(_COVERAGES * (count + 1) / count, 1)
    seen = np.sqrt(np.quantile(ratios, levels, weights=weights, method="inverted_cdf"))
    beyond = count * np.minimum(_COVERAGES, 1 - _COVERAGES)
    trust = beyond / (beyond + _PRIOR_MISSES)
    return np.maximum.accumulate(trust * seen + (1 - trust) * _student(_COVERAGES))
