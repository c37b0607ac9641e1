"""Crossover between species: the weighted mean of networks is one network with all their units."""

import numpy as np
from scipy.optimize import nnls

from rbfga.kernels import Array
from rbfga.network.algebra import multiplied, take_units, total, with_norm

from .sample import Candidate, Sample

_LEAST_SHARE = 0.1  # Of the largest. A smaller one is not worth its units.


def best_shares(candidates: list[Candidate], sample: Sample) -> Array:
    """(candidates, outputs). They minimise the mean's held-out error, as in Breiman's stacking."""
    misses = np.array([one.residuals for one in candidates]).T
    misses *= np.sqrt(sample.held_out.weights)[:, None]
    return np.column_stack([_shares(of_output) for of_output in misses])


def _shares(misses: Array) -> Array:
    """From (rows, candidates). They sum to 1."""
    lengths = np.linalg.norm(misses, axis=0) + 1e-100
    system = np.vstack((misses / lengths, lengths.min() / lengths))
    shares: Array = nnls(system, np.append(np.zeros(len(misses)), 1))[0] / lengths
    shares[shares < _LEAST_SHARE * shares.max()] = 0
    return shares / float(shares.sum())


def average(candidates: list[Candidate], shares: Array) -> Candidate:
    parts = [(one, share) for one, share in zip(candidates, shares, strict=True) if share.any()]
    norm = max(one.network.norm for one, _ in parts)
    network = total([multiplied(with_norm(one.network, norm), share) for one, share in parts])
    network = take_units(network, network.weights.any(axis=1) | (np.arange(network.n_units) == 0))
    return Candidate(network, np.sum([share * one.residuals for one, share in parts], axis=0))
