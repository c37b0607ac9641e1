"""Huber's loss, by iteratively reweighted least squares.

Pilot fits find the weights under which the squared error has the same minimum. So every method can
use this loss, with nothing to change but its rows.
"""

import numpy as np
from sklearn.neighbors import NearestNeighbors

from rbfga.data.rows import ArrayRows, Batch
from rbfga.evolution import StepContext
from rbfga.evolution.clock import Clock
from rbfga.kernels import Array

from .algorithms.hybrid import HybridSearch, WideSearch, is_wide
from .losses import SquaredError
from .objective import NetworkObjective

_MOST_PILOTS, _TIME_SHARE = 6, 0.15  # Each gets that share of the time that is left.
_SETTLED = 0.85  # A pilot whose threshold is above this share of the last one's is the last.
_TAIL_SHARE, _FIRST_MARGIN = 0.1, 3  # The first pilot sees no target far beyond the usual range.
_THRESHOLD = 3 * 1.4826  # In median misses: three standard deviations of normal noise.
_LEAST_THRESHOLD = 0.02  # Of the usual range. A smaller miss is never wild.
_SHARE_BEYOND = 0.2  # Nor is one below this share of how far its prediction lies beyond that range.
_RECOVERY, _RECOVERED = 3, 0.01  # While a weight rises so much, another pilot is worth its time.
_GROSS = 2  # In thresholds. Beyond, a target's pull falls again, as in Hampel's estimate.
_FARTHEST = 1000  # In thresholds. A target is held to that, or rounding would give it a say.
_NEIGHBOURS, _MOST_REFERENCE_ROWS, _MOST_LOCAL_FACTOR = 12, 4096, 3


def reweighted(rows: Batch, seed: int, clock: Clock) -> Batch:
    """The rows, with less weight on wild targets."""
    y = rows.y.reshape(len(rows.y), -1)
    low, high, usual = _usual_range(y)
    margin, last = _FIRST_MARGIN * usual, np.full(len(usual), np.inf)
    tamed = rows._replace(y=y.clip(low - margin, high + margin))
    for _ in range(_MOST_PILOTS):
        predictions = _pilot_predictions(tamed, seed, Clock(_TIME_SHARE * clock.left()))
        misses = np.abs(y - predictions)
        overall = usual_thresholds(y, predictions)
        thresholds = _local_thresholds(rows.x, misses, overall)
        # Where the targets truly run far out, as a skewed one's do, misses are large too.
        beyond = np.abs(predictions - predictions.clip(low, high))
        thresholds = np.maximum(thresholds, _SHARE_BEYOND * beyond)
        before, tamed = tamed, weighed(rows._replace(y=y), predictions, thresholds)
        is_recovering = (
            tamed.weights > _RECOVERY * before.weights + _RECOVERED * rows.weights
        ).any()
        is_settled = np.all(overall >= _SETTLED * last) and not is_recovering
        if is_settled or np.all(misses <= thresholds) or clock.expired():
            break
        last = overall
    return tamed._replace(y=tamed.y.reshape(rows.y.shape))


def usual_thresholds(y: Array, predictions: Array) -> Array:
    """For each target, the miss beyond which it is wild."""
    misses = np.median(np.abs(y - predictions), axis=0)
    return np.asarray(np.maximum(_THRESHOLD * misses, _LEAST_THRESHOLD * _usual_range(y)[2]))


def _usual_range(y: Array) -> tuple[Array, Array, Array]:
    """Its ends, and its length, which is never 0."""
    low, high = np.quantile(y, [_TAIL_SHARE, 1 - _TAIL_SHARE], axis=0)
    lengths = [gap or _usual_gap(one) for gap, one in zip(high - low, y.T, strict=True)]
    return low, high, np.array(lengths)


def _usual_gap(values: Array) -> float:
    """Of a target that nearly always has one value: how far the others lie from that."""
    gaps = np.abs(values - np.median(values))
    return float(np.median(gaps[gaps > 0])) if gaps.any() else 1.0


def weighed(rows: Batch, predictions: Array, thresholds: Array) -> Batch:
    """A row has one weight, so a wild target beside good ones is moved towards its prediction."""
    residuals = (rows.y - predictions).clip(-_FARTHEST * thresholds, _FARTHEST * thresholds)
    ratios = np.maximum(np.abs(residuals) / thresholds, 1)
    trust = 1 / ratios / np.square(np.maximum(ratios / _GROSS, 1))
    shared = trust.mean(axis=1, keepdims=True)
    y = np.where(ratios > 1, predictions + residuals * np.minimum(trust / shared, 1), rows.y)
    return Batch(rows.x, y, rows.weights * shared[:, 0])


def _pilot_predictions(rows: Batch, seed: int, clock: Clock) -> Array:
    """By the hybrid's first generation. A row's own target is left out where that is known."""
    objective = NetworkObjective(ArrayRows(*rows), SquaredError())
    search = (WideSearch if is_wide(objective, "auto") else HybridSearch)(objective, seed=seed)
    state = search.start(None, StepContext(0, np.random.default_rng(seed), clock))
    evidence = search.evidence([state])
    predictions = objective.decode(evidence.network).predict(rows.x)
    left_out = objective.outputs.invert(evidence.held_out.y - evidence.residuals)
    predictions[search.sample.numbers[: len(left_out)]] = left_out
    return predictions


def _local_thresholds(x: Array, misses: Array, overall: Array) -> Array:
    """A large miss among other large misses is not wild: the noise is larger there."""
    thresholds = np.tile(overall, (len(x), 1))
    if (suspects := (misses > overall).any(axis=1)).any():
        some = slice(None, None, -(-len(x) // _MOST_REFERENCE_ROWS))
        scales = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), 1)
        finder = NearestNeighbors(n_neighbors=min(_NEIGHBOURS, len(x[some])))
        near = finder.fit(x[some] / scales).kneighbors(x[suspects] / scales, return_distance=False)
        local = _THRESHOLD * np.median(misses[some][near], axis=1)
        thresholds[suspects] = local.clip(overall, _MOST_LOCAL_FACTOR * overall)
    return thresholds
