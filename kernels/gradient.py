"""A network's loss on a batch of tiles, and its analytic gradient.

In training, a network is two arrays. `shapes` (units, genes) holds each unit's centre, factor
and sharpness, 1 / width, which descends better than the width does. Beside a factor, the
sharpness is redundant and stays 1. `weights` (units + inputs + 1, outputs) weighs the rows of
the design: the units, the inputs and a constant.
"""

from typing import NamedTuple

import numpy as np

from . import Array
from .jit import inline, serial
from .simd import Vector, decay, filled, fma, logarithm, maximum, total, vectors
from .tiles import load_tile, scratch, store_tile
from .units import DIAGONAL, EUCLIDEAN, FULL, quadratic_form


class Table(NamedTuple):
    """Tiled training data."""

    x: Array  # (tiles, inputs, lanes)
    y: Array  # (tiles, outputs, lanes)
    weights: Array  # (tiles, lanes)


class Workspace(NamedTuple):
    """Matrices with a column for each sample of a batch."""

    design: Array  # (units + inputs + 1, samples)
    misses: Array  # (outputs, samples): ∂ loss / ∂ output
    pulls: Array  # (units, samples): -∂ loss / ∂ quadratic form
    monomials: Array  # (1 + inputs + squares or products of inputs, samples)


def workspace(batch: Table, n_units: int, norm: int) -> Workspace:
    n = batch.x.shape[1]
    n_products = n * (n + 1) // 2 if norm == FULL else n
    heights = n_units + n + 1, batch.y.shape[1], n_units, 1 + n + n_products
    return Workspace(*(scratch(rows * len(batch.x), batch.x).reshape(rows, -1) for rows in heights))


@serial
def fill_design(x: Array, shapes: Array, norm: int, design: Array) -> None:
    n_tiles, n, width = x.shape
    rows, h = vectors(design.reshape(len(design), n_tiles, width)), len(shapes)
    for tile in range(n_tiles):
        inputs = vectors(x)[tile]
        for unit in range(h):
            form, sharpness = quadratic_form(inputs, shapes[unit], norm)
            rows[unit, tile] = decay(form * (sharpness * sharpness))
        for j in range(n):
            rows[h + j, tile] = inputs[j]
        rows[h + n, tile] = filled(inputs, 1)


@inline
def _squared_loss(outputs: Array, y: Array, weight: Vector) -> float:
    loss = filled(y, 0)
    for s in range(len(y)):
        miss = outputs[s] - y[s]
        loss, outputs[s] = fma(miss, miss, loss), miss * (2 * weight)
    return float(total(loss * weight))


@inline
def _softmax_loss(outputs: Array, y: Array, weight: Vector) -> float:
    top, loss, denominator = outputs[0], filled(y, 0), filled(y, 0)
    for s in range(1, len(y)):
        top = maximum(outputs[s], top)
    for s in range(len(y)):
        lag = top - outputs[s]
        loss, outputs[s] = fma(y[s], lag, loss), decay(lag)
        denominator += outputs[s]
    share = 1 / denominator
    for s in range(len(y)):
        outputs[s] = (outputs[s] * share - y[s]) * weight
    return float(total((loss + logarithm(denominator)) * weight))


@inline
def _fill_monomials(x: Array, norm: int, monomials: Array) -> None:
    monomials[0], row = filled(x, 1), 1 + len(x)
    for i in range(len(x)):
        monomials[1 + i] = x[i]
        for j in range(i, len(x) if norm == FULL else i + 1):
            monomials[row] = x[i] * x[j]
            row += 1


@inline
def _axis_gradient(shape: Array, moments: Array, n: int, norm: int, out: Array) -> None:
    trace = filled(shape, 0)
    for j in range(n):
        drift = moments[1 + j] - shape[j] * moments[0]
        spread = moments[1 + n + j] - shape[j] * (moments[1 + j] + drift)
        factor = shape[n + j] if norm == DIAGONAL else shape[n]
        out[j] = 2 * factor * factor * drift
        if norm == DIAGONAL:
            out[n + j] = -2 * factor * spread
        trace += spread
    out[-1] = -2 * shape[n] * trace if norm == EUCLIDEAN else filled(shape, 0)


@inline
def _full_gradient(shape: Array, moments: Array, n: int, room: Array, out: Array) -> None:
    drift, spread, product = room[:n], room[n:], 1 + n
    for i in range(n):
        drift[i], out[i] = moments[1 + i] - shape[i] * moments[0], filled(shape, 0)
        for j in range(i, n):
            about_centre = moments[product] - shape[i] * moments[1 + j] - shape[j] * drift[i]
            spread[i * n + j] = spread[j * n + i] = about_centre
            product += 1
    row = n  # Row i of the factor has its column j at row + j.
    for i in range(n):
        projected = filled(shape, 0)
        for j in range(i, n):
            projected = fma(shape[row + j], drift[j], projected)
        for j in range(i, n):
            out[j] = fma(2 * projected, shape[row + j], out[j])
            slope = filled(shape, 0)
            for k in range(i, n):
                slope = fma(shape[row + k], spread[j * n + k], slope)
            out[row + j] = -2 * slope
        row += n - i - 1
    out[-1] = filled(shape, 0)


@serial
def _shape_gradient(shapes: Array, moments: Array, n: int, norm: int, out: Array) -> None:
    """Shift the moments to each unit's centre, and apply its factor. Units fill the lanes here."""
    n_genes, n_moments = shapes.shape[1], moments.shape[1]
    room = scratch(2 * n_genes + n_moments + (n * (n + 1) if norm == FULL else 0), shapes)
    shape, slope, moment = room[:n_genes], room[n_genes : 2 * n_genes], room[2 * n_genes :]
    for tile in range(-(-len(shapes) // room.shape[1])):
        load_tile(shapes, tile, shape)
        load_tile(moments, tile, moment)
        if norm == FULL:
            _full_gradient(
                vectors(shape), vectors(moment), n, vectors(moment)[n_moments:], vectors(slope)
            )
        else:
            _axis_gradient(vectors(shape), vectors(moment), n, norm, vectors(slope))
        store_tile(slope, tile, out)


@serial
def loss_and_gradient(
    batch: Table,
    network: tuple[Array, Array],
    norm: int,
    softmax: bool,
    work: Workspace,
    slopes: tuple[Array, Array],
) -> float:
    """The squared error or cross-entropy, given `work.design`. Its gradient goes to `slopes`.

    Each derivative of a unit follows from the inputs' moments under its pulls, up to the second,
    and those are one matrix product for all units.
    """
    (shapes, weights), (n_tiles, n, width) = network, batch.x.shape
    design, misses, pulls, monomials = work
    np.dot(weights.T, design, misses)
    outputs = vectors(misses.reshape(len(misses), n_tiles, width))
    products = vectors(monomials.reshape(len(monomials), n_tiles, width))
    loss = 0.0
    for tile in range(n_tiles):
        y, weight = vectors(batch.y)[tile], vectors(batch.weights)[tile]
        if softmax:
            loss += _softmax_loss(outputs[:, tile], y, weight)
        else:
            loss += _squared_loss(outputs[:, tile], y, weight)
        _fill_monomials(vectors(batch.x)[tile], norm, products[:, tile])

    np.dot(design, misses.T, slopes[1])
    np.dot(weights[: len(shapes)], misses, pulls)
    flat_pulls, answers = pulls.reshape(-1), design.reshape(-1)
    for k in range(len(flat_pulls)):
        flat_pulls[k] *= answers[k]
    _shape_gradient(shapes, np.dot(pulls, monomials.T), n, norm, slopes[0])
    return loss
