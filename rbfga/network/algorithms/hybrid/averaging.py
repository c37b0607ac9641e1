"""Crossover by averaging: the weighted mean of networks is one network with all their units."""

import numpy as np
from scipy.optimize import nnls

from rbfga.kernels import Array
from rbfga.network.algebra import multiplied, take_units, total, with_norm

from .sample import Candidate, Sample

_LEAST_SHARE = 0.1  # Of the largest. A smaller one is not worth its units.
# The shares are chosen as if this many more rows showed the networks' misses to be independent.
# That evens them out, as errors from few rows call for. Tuned on validation rows of real tables.
_PRIOR_ROWS, _MOST_PRIOR_SHARE = 150, 1.0
_DOUBTFUL_ROWS, _CLEAR_Z, _FAR_WORSE = 20, 2.0, 5.0  # The last is a ratio of RMSEs.


def best_average(candidates: list[Candidate], sample: Sample, most_units: int) -> Candidate | None:
    """The mean with the least held-out error, as in Breiman's stacking, if it has several parts."""
    (_, y, weights), loss = sample.held_out, sample.objective.loss
    while len(candidates) > 1:
        misses = np.array([y - loss.expected(y - one.residuals) for one in candidates]).T
        misses *= np.sqrt(weights)[:, None]
        if loss.is_classification:  # Logits have a meaning only together.
            shares = _shares(misses.reshape(-1, len(candidates)), len(y))[:, None]
        else:
            shares = np.column_stack([_shares(of_output, len(y)) for of_output in misses])
        if sample.has_long_tail:
            shares = np.column_stack([*map(_hedged, shares.T, misses)])
        used = np.flatnonzero(shares.any(axis=1))
        if sum(candidates[k].network.n_units for k in used) <= most_units:
            return _average(candidates, shares, sample) if len(used) > 1 else None
        candidates = [candidates[k] for k in used[np.argsort(shares[used].sum(axis=1))[1:]]]
    return None


def _shares(misses: Array, n_rows: int) -> Array:
    """From (misses, candidates). They sum to 1."""
    lengths = np.linalg.norm(misses, axis=0) + 1e-100
    prior = min(_PRIOR_ROWS / n_rows, _MOST_PRIOR_SHARE) ** 0.5 * np.eye(len(lengths))
    system = np.vstack((misses / lengths, prior, lengths.min() / lengths))
    shares: Array = nnls(system, np.append(np.zeros(len(system) - 1), 1))[0] / lengths
    return _without_small(shares)


def telling_rows(misses: Array) -> float:
    """How many rows with equal misses would estimate the error as well as these do."""
    squares = np.square(misses)
    return float(squares.sum() ** 2 / (np.square(squares).sum() + 1e-300)) or 1.0


def _hedged(shares: Array, misses: Array) -> Array:
    """Where few rows tell, move towards all the networks that those do not show to be worse."""
    lengths = np.linalg.norm(misses, axis=0) + 1e-100
    excesses = np.square(misses) - np.square(misses[:, [lengths.argmin()]])
    z = excesses.sum(axis=0) / (np.linalg.norm(excesses, axis=0) + 1e-100)
    even = np.exp(-0.5 * np.square(z / _CLEAR_Z)) / lengths * (lengths < _FAR_WORSE * lengths.min())
    doubt = _DOUBTFUL_ROWS / (_DOUBTFUL_ROWS + telling_rows(misses @ shares))
    return _without_small((1 - doubt) * shares + doubt * even / even.sum())


def _without_small(shares: Array) -> Array:
    shares = np.where(shares < _LEAST_SHARE * shares.max(), 0, shares)
    return shares / float(shares.sum())


def _average(candidates: list[Candidate], shares: Array, sample: Sample) -> Candidate:
    parts = [(one, share) for one, share in zip(candidates, shares, strict=True) if share.any()]
    norm = max(one.network.norm for one, _ in parts)
    network = total([multiplied(with_norm(one.network, norm), share) for one, share in parts])
    network = take_units(network, network.weights.any(axis=1) | (np.arange(network.n_units) == 0))
    return sample.candidate(network, np.sum([share * one.residuals for one, share in parts], 0))
