"""A network's loss on a batch of tiles, and its analytic gradient.

In training, a network is two arrays. `shapes` (units, genes) holds each unit's centre, factor
and inverse width, which descends better than the width does. Beside a factor, the inverse width
is redundant and stays 1. `weights` (units + inputs + 1, outputs) weighs the rows of the design
matrix: the units, the inputs and a constant.

A unit's exponent is quadratic in the inputs. So its whole gradient follows from the inputs' moments
up to the second, with each sample weighted by the loss's derivative with respect to that exponent.
The moments of all units are one matrix product.
"""

from typing import NamedTuple

import numpy as np

from . import Array
from .jit import inline, serial
from .losses import tile_loss
from .simd import exp_neg, filled, fma, vectors
from .tiles import load_tile, scratch, store_tile
from .units import DIAGONAL, EUCLIDEAN, FULL, quadratic_form


class Tiles(NamedTuple):
    """Tiled training data."""

    x: Array  # (tiles, inputs, lanes)
    y: Array  # (tiles, outputs, lanes)
    weights: Array  # (tiles, lanes)


class Workspace(NamedTuple):
    """Matrices with a column for each sample of a batch."""

    design: Array  # (units + inputs + 1, samples)
    output_gradients: Array  # (outputs, samples): ∂ loss / ∂ output
    form_gradients: Array  # (units, samples): -∂ loss / ∂ quadratic form
    monomials: Array  # (1 + inputs + squares or products of inputs, samples)


def workspace(batch: Tiles, n_units: int, norm: int) -> Workspace:
    """Room for training a network of this size on batches like this one."""
    n = batch.x.shape[1]
    n_products = n * (n + 1) // 2 if norm == FULL else n
    heights = n_units + n + 1, batch.y.shape[1], n_units, 1 + n + n_products
    return Workspace(*(scratch(rows * len(batch.x), batch.x).reshape(rows, -1) for rows in heights))


@serial
def fill_design(x: Array, shapes: Array, norm: int, design: Array) -> None:
    """Fill the design matrix for the tiled inputs `x`."""
    n_tiles, n, width = x.shape
    rows, h = vectors(design.reshape(len(design), n_tiles, width)), len(shapes)
    for tile in range(n_tiles):
        inputs = vectors(x)[tile]
        for unit in range(h):
            form, inverse_width = quadratic_form(inputs, shapes[unit], norm)
            rows[unit, tile] = exp_neg(form * (inverse_width * inverse_width))
        for j in range(n):
            rows[h + j, tile] = inputs[j]
        rows[h + n, tile] = filled(inputs, 1)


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
        first_moment = moments[1 + j] - shape[j] * moments[0]
        second_moment = moments[1 + n + j] - shape[j] * (moments[1 + j] + first_moment)
        factor = shape[n + j] if norm == DIAGONAL else shape[n]
        out[j] = 2 * factor * factor * first_moment
        if norm == DIAGONAL:
            out[n + j] = -2 * factor * second_moment
        trace += second_moment
    out[-1] = -2 * shape[n] * trace if norm == EUCLIDEAN else filled(shape, 0)


@inline
def _full_gradient(shape: Array, moments: Array, n: int, room: Array, out: Array) -> None:
    first_moment, second_moment, product = room[:n], room[n:], 1 + n
    for i in range(n):
        first_moment[i], out[i] = moments[1 + i] - shape[i] * moments[0], filled(shape, 0)
        for j in range(i, n):
            about_centre = moments[product] - shape[i] * moments[1 + j] - shape[j] * first_moment[i]
            second_moment[i * n + j] = second_moment[j * n + i] = about_centre
            product += 1
    row = n  # Row i of the factor has its column j at row + j.
    for i in range(n):
        projected = filled(shape, 0)
        for j in range(i, n):
            projected = fma(shape[row + j], first_moment[j], projected)
        for j in range(i, n):
            out[j] = fma(2 * projected, shape[row + j], out[j])
            gradient = filled(shape, 0)
            for k in range(i, n):
                gradient = fma(shape[row + k], second_moment[j * n + k], gradient)
            out[row + j] = -2 * gradient
        row += n - i - 1
    out[-1] = filled(shape, 0)


@serial
def _shape_gradient(shapes: Array, moments: Array, n: int, norm: int, out: Array) -> None:
    """Shift the moments to each unit's centre, and apply its factor. Units fill the lanes here."""
    n_genes, n_moments = shapes.shape[1], moments.shape[1]
    room = scratch(2 * n_genes + n_moments + (n * (n + 1) if norm == FULL else 0), shapes)
    shape, gradient, moment = room[:n_genes], room[n_genes : 2 * n_genes], room[2 * n_genes :]
    for tile in range(-(-len(shapes) // room.shape[1])):
        load_tile(shapes, tile, shape)
        load_tile(moments, tile, moment)
        if norm == FULL:
            _full_gradient(
                vectors(shape), vectors(moment), n, vectors(moment)[n_moments:], vectors(gradient)
            )
        else:
            _axis_gradient(vectors(shape), vectors(moment), n, norm, vectors(gradient))
        store_tile(gradient, tile, out)


@serial
def loss_and_gradient(
    batch: Tiles,
    network: tuple[Array, Array],
    norm: int,
    loss: int,
    work: Workspace,
    gradients: tuple[Array, Array],
) -> float:
    """The loss with this code, given `work.design`. Its gradient goes to `gradients`."""
    (shapes, weights), (n_tiles, n, width) = network, batch.x.shape
    design, output_gradients, form_gradients, monomials = work
    np.dot(weights.T, design, output_gradients)  # The outputs, until the loss overwrites them.
    outputs = vectors(output_gradients.reshape(len(output_gradients), n_tiles, width))
    products = vectors(monomials.reshape(len(monomials), n_tiles, width))
    summed_loss = 0.0
    for tile in range(n_tiles):
        y, weight = vectors(batch.y)[tile], vectors(batch.weights)[tile]
        summed_loss += tile_loss(loss, outputs[:, tile], y, weight)
        _fill_monomials(vectors(batch.x)[tile], norm, products[:, tile])

    np.dot(design, output_gradients.T, gradients[1])
    np.dot(weights[: len(shapes)], output_gradients, form_gradients)
    flat_gradients, activations = form_gradients.reshape(-1), design.reshape(-1)
    for k in range(len(flat_gradients)):
        flat_gradients[k] *= activations[k]
    _shape_gradient(shapes, np.dot(form_gradients, monomials.T), n, norm, gradients[0])
    return summed_loss
