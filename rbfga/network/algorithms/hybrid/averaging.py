"""Crossover between species: the weighted mean of networks is one network with all their units."""

import numpy as np
from scipy.optimize import nnls

from rbfga.kernels import Array
from rbfga.network.algebra import multiplied, total, with_norm

from .sample import Candidate, Sample

_LEAST_SHARE = 0.1  # Of the largest. A smaller one is not worth its units.


def best_shares(candidates: list[Candidate], sample: Sample) -> Array:
    """They sum to 1, and minimise the mean's error on the held-out rows (Breiman's stacking)."""
    roots = np.sqrt(sample.held_out.weights)[:, None]
    misses = np.column_stack([(roots * one.residuals).ravel() for one in candidates])
    misses /= np.linalg.norm(misses, axis=0).min() + 1e-100
    system = np.vstack((misses, np.ones(len(candidates))))
    shares: Array = nnls(system, np.append(np.zeros(len(misses)), 1))[0]
    shares[shares < _LEAST_SHARE * shares.max()] = 0
    return shares / float(shares.sum())


def average(candidates: list[Candidate], shares: Array) -> Candidate:
    parts = [(one, share) for one, share in zip(candidates, shares, strict=True) if share]
    norm = max(one.network.norm for one, _ in parts)
    network = total([multiplied(with_norm(one.network, norm), share) for one, share in parts])
    return Candidate(network, np.sum([share * one.residuals for one, share in parts], axis=0))
