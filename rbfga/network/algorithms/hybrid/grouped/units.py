"""From a structure to its network: which rows get a unit, and the units' weights.

A group needs units only on as many rows as its covariance has rank: on all of them if it is narrow,
and on a dozen if it looks at one input. Pivoted Cholesky factorisation finds those rows.
"""

import contextlib
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpstrf

from rbfga.data.rows import MANY_INPUTS, Batch
from rbfga.evolution.clock import Clock
from rbfga.kernels import Array, cholesky
from rbfga.kernels.covariance import add_covariances
from rbfga.kernels.gradient import fill_design
from rbfga.kernels.tiles import tile_rows
from rbfga.kernels.units import DIAGONAL
from rbfga.network.design import from_shapes
from rbfga.network.model import Network

from .likelihood import linear_features, total_noise
from .structure import Structure

_MOST_CENTRES = 2048  # The rows that a group's centres are chosen from.
_NEGLIGIBLE = 0.01  # A row needs no unit if the others leave this share of the noise unexplained.
_ROUNDING = 1e-14
_MOST_ROWS_PER_FEATURE = 1.5  # For the dual form.
_CHUNK_ROWS = 1024
# Two ways of summing the units differ by about 7e-16 of the weights' norm.
_MOST_WEIGHT, _NOISE_FACTOR = 5e8, 8


class _Group(NamedTuple):
    """A group's units, each on the row that those before it explain least."""

    shapes: Array
    factor: Array  # Of their covariance, such that whitened activations have weights of variance 1.
    gains: Array  # The variance that each unit adds.

    def first(self, count: int) -> "_Group":
        return _Group(self.shapes[:count], self.factor[:count, :count].copy(), self.gains[:count])


def solve_network(
    structure: Structure, rows: Batch, most_units: int, n_left_out: int, clock: Clock
) -> tuple[Network, Array]:
    """The network, and the residuals of the first rows, each when it is left out.

    It raises TimeoutError once the clock has expired.
    """
    noise = total_noise(structure, len(rows.x))
    while True:
        groups = _choose_units(structure, rows.x[:_MOST_CENTRES], noise, most_units, clock)
        total = noise + _left_unexplained(groups, most_units, rows)
        with contextlib.suppress(np.linalg.LinAlgError):
            network, residuals = _solve(groups, structure.linear, total, rows, n_left_out, clock)
            if np.linalg.norm(network.weights, axis=0).max() < _MOST_WEIGHT:
                return network, residuals
        noise *= _NOISE_FACTOR


def _left_unexplained(groups: list[_Group], most_units: int, rows: Batch) -> float:
    """With many inputs, rows lie far apart, and what units on more of them would add is noise."""
    (n_rows, n_inputs), n_units = rows.x.shape, sum(len(group.gains) for group in groups)
    is_cut_short = min(most_units, _MOST_CENTRES) <= n_units < n_rows
    if n_inputs <= MANY_INPUTS or not is_cut_short:
        return 0.0
    return sum(float(group.gains[-1]) for group in groups) / 2


def _check(clock: Clock) -> None:
    if clock.expired():
        raise TimeoutError


def _choose_units(
    structure: Structure, rows: Array, noise: float, most_units: int, clock: Clock
) -> list[_Group]:
    x, groups = tile_rows(rows, np.float64), []
    for *precisions, variance in structure.groups:
        _check(clock)
        covariance = np.zeros((len(x) * x.shape[2],) * 2)
        add_covariances(x, rows, np.array([[*precisions, 1.0]]), covariance)
        tolerance = np.clip(_NEGLIGIBLE * noise / variance, _ROUNDING, 0.5)
        upper, order, rank, _ = dpstrf(covariance.T, tolerance, overwrite_a=True)
        rank = min(rank, most_units)
        factor, genes = upper.T[:rank, :rank], np.tile([*np.sqrt(precisions), 1], (rank, 1))
        shapes = np.column_stack((rows[order[:rank] - 1], genes))
        groups.append(_Group(shapes, factor / variance**0.5, variance * factor.diagonal() ** 2))

    owners = np.repeat(np.arange(len(groups)), [len(group.gains) for group in groups])
    ranks = np.argsort(-np.concatenate([group.gains for group in groups]), kind="stable")
    counts = np.bincount(owners[ranks[:most_units]], minlength=len(groups))
    return [group.first(count) for group, count in zip(groups, counts, strict=True) if count]


def _solve(
    groups: list[_Group], linear: float, noise: float, rows: Batch, n_left_out: int, clock: Clock
) -> tuple[Network, Array]:
    scales, chunks = np.sqrt(rows.weights / noise)[:, None], []
    for first in range(0, len(scales), _CHUNK_ROWS):
        _check(clock)
        chunk = slice(first, first + _CHUNK_ROWS)
        x = rows.x[chunk]
        features = *(_features(group, x) for group in groups), linear**0.5 * linear_features(x)
        chunks.append(np.hstack(features) * scales[chunk])

    is_dual = len(scales) <= _MOST_ROWS_PER_FEATURE * chunks[0].shape[1]
    weights, residuals = (_dual if is_dual else _primal)(chunks, rows.y * scales, n_left_out, clock)
    *parts, rest = np.split(weights, np.cumsum([len(group.shapes) for group in groups]))
    parts = [
        cholesky.unwhiten(one.factor, part.T).T for one, part in zip(groups, parts, strict=True)
    ]
    n = rows.x.shape[1]
    coefficients = np.vstack((*parts, rest[:n] * (linear / n) ** 0.5, rest[n:] * linear**0.5))
    network = from_shapes(DIAGONAL, np.vstack([group.shapes for group in groups]), coefficients)
    return network, residuals / scales[: len(residuals)]


def _features(group: _Group, rows: Array) -> Array:
    x, count = tile_rows(rows, np.float64), len(group.shapes)
    design = np.empty((count + rows.shape[1] + 1, len(x) * x.shape[2]))
    fill_design(x, group.shapes, DIAGONAL, design)
    return cholesky.whiten(group.factor, design[:count, : len(rows)].T)


def _with_ridge(gram: Array) -> Array:
    """The factor of gram + I."""
    diagonal = gram.reshape(-1)[:: len(gram) + 1]
    diagonal += 1 + _ROUNDING * diagonal
    return cholesky.factorise(gram)


def _primal(chunks: list[Array], y: Array, n_left_out: int, clock: Clock) -> tuple[Array, Array]:
    """Ridge regression with a penalty of 1: the weights, and some leave-one-out residuals."""
    targets = np.split(y, range(_CHUNK_ROWS, len(y), _CHUNK_ROWS))
    gram = np.zeros((chunks[0].shape[1],) * 2)
    for chunk in chunks:
        _check(clock)
        gram += chunk.T @ chunk
    factor = _with_ridge(gram)
    cross = np.sum(
        [target.T @ chunk for target, chunk in zip(targets, chunks, strict=True)], axis=0
    )
    weights = cholesky.solve(factor, cross).T
    residuals = []
    for chunk, target in zip(chunks[: -(-n_left_out // _CHUNK_ROWS)], targets, strict=False):
        _check(clock)
        leverages = np.square(cholesky.whiten(factor, chunk)).sum(axis=1, keepdims=True)
        residuals.append((target - chunk @ weights) / np.maximum(1 - leverages, 1e-6))
    return weights, np.vstack(residuals)


def _dual(chunks: list[Array], y: Array, n_left_out: int, clock: Clock) -> tuple[Array, Array]:
    """The same. With leverages near 1, `_primal` would divide one rounding error by another."""
    features = np.vstack(chunks)
    factor = _with_ridge(features @ features.T)
    _check(clock)
    alphas = cholesky.solve(factor, y.T).T
    return features.T @ alphas, alphas / cholesky.inverse(factor).diagonal()[:, None]
