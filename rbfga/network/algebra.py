"""Networks made from other networks: sums, parts, other norms and other units of measure."""

from collections.abc import Sequence

import numpy as np
from scipy.linalg import block_diag

from rbfga.data.scaling import Scaling
from rbfga.kernels import Array
from rbfga.kernels.units import DIAGONAL, EUCLIDEAN

from . import norms
from .model import Network


def round_units(norm: int, centres: Array, widths: Array | float, n_outputs: int) -> Network:
    """Round units with no weights yet."""
    h, n = centres.shape
    factors = np.tile(norms.on_diagonal(norm, n), (h, 1))
    genes = centres, factors, np.broadcast_to(widths, h), np.zeros((h, n_outputs))
    return Network(norm, np.column_stack(genes), np.zeros((n + 1, n_outputs)))


def total(networks: Sequence[Network], factor: float = 1.0) -> Network:
    """All their units in one network, whose output is `factor` times the sum of theirs."""
    units = np.vstack([network.units for network in networks])
    linear = np.sum([network.linear for network in networks], axis=0)
    return multiplied(Network(networks[0].norm, units, linear), factor)


def side_by_side(networks: Sequence[Network]) -> Network:
    """All their units in one network, which has all their outputs."""
    shapes = np.vstack([network.units[:, : -network.n_outputs] for network in networks])
    weights = block_diag(*(network.weights for network in networks))
    linear = np.hstack([network.linear for network in networks])
    return Network(networks[0].norm, np.column_stack((shapes, weights)), linear)


def multiplied(network: Network, factor: Array | float) -> Network:
    """With its outputs multiplied by one factor, or each by its own."""
    return with_coefficients(network, coefficients(network) * factor)


def take_units(network: Network, which: Array) -> Network:
    return Network(network.norm, network.units[which], network.linear)


def take_inputs(network: Network, which: Array) -> Network:
    """A diagonal network, as it would be if its other inputs counted for nothing."""
    genes = network.centers[:, which], network.factors[:, which], network.widths, network.weights
    return Network(DIAGONAL, np.column_stack(genes), network.linear[np.append(which, -1)])


def with_more_inputs(network: Network, places: Array, n_inputs: int) -> Network:
    """A diagonal network whose inputs have these places among others, which it ignores."""
    units = np.zeros((network.n_units, 2 * n_inputs + 1 + network.n_outputs))
    rest = np.arange(2 * n_inputs, units.shape[1])
    units[:, np.concatenate((places, n_inputs + places, rest))] = network.units
    linear = np.zeros((n_inputs + 1, network.n_outputs))
    linear[np.append(places, -1)] = network.linear
    return Network(DIAGONAL, units, linear)


def padded(network: Network, size: int) -> Network:
    """With silent copies of its units, if it has fewer than `size`."""
    if network.n_units >= size:
        return network
    larger = take_units(network, np.arange(size) % network.n_units)
    larger.weights[network.n_units :] = 0
    return larger


def coefficients(network: Network) -> Array:
    """All that the outputs are linear in: the weights, the linear term and the intercept."""
    return np.vstack((network.weights, network.linear))


def with_coefficients(network: Network, values: Array) -> Network:
    h, shapes = network.n_units, network.units[:, : -network.n_outputs]
    return Network(network.norm, np.column_stack((shapes, values[:h])), values[h:])


def with_norm(network: Network, norm: int) -> Network:
    """The same network under a richer norm, or a close one under a poorer."""
    if norm == network.norm:
        return network
    factors, scales = norms.convert(network.factors, network.norm, norm, network.n_inputs)
    widths = network.widths / np.maximum(scales, 1e-100)
    genes = network.centers, factors, widths, network.weights
    return Network(norm, np.column_stack(genes), network.linear)


def unscaled(network: Network, inputs: Scaling, outputs: Scaling) -> Network:
    """For a network from scaled inputs to scaled outputs, the one between the plain values."""
    if network.norm == EUCLIDEAN and np.ptp(inputs.scale):
        network = with_norm(network, DIAGONAL)
    norm, scale = network.norm, inputs.scale
    genes = (
        inputs.invert(network.centers),
        network.factors / scale[norms.factor_columns(norm, network.n_inputs)],
        network.widths * (scale[0] if norm == EUCLIDEAN else 1),
        network.weights * outputs.scale,
    )
    slopes = network.linear_coef / scale[:, None]
    intercept = outputs.invert(network.intercept - inputs.offset @ slopes)
    return Network(norm, np.column_stack(genes), np.vstack((slopes * outputs.scale, intercept)))
