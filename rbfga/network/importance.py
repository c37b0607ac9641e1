"""How much a network depends on each of the user's columns."""

import numpy as np

from rbfga.kernels import Array
from rbfga.kernels.threads import limit_threads

from .model import Network
from .objective import NetworkObjective

# A mean of this many squares is good to about a tenth. Large networks get fewer rows.
_MOST_ROWS, _LEAST_ROWS = 512, 64
_MOST_WORK, _MOST_DERIVATIVES = 2**27, 2**20
_MOST_SHUFFLED_COLUMNS = 64


def column_importances(network: Network, objective: NetworkObjective, columns: Array) -> Array:
    """For each column, half the mean squared change in the scaled outputs when it is shuffled.

    `columns` gives each input's. With many, that is taken to first order, from the derivatives.
    """
    distinct, divisor = np.unique(columns), objective.outputs.divisor
    with limit_threads(1):  # Too little work to repay compiling the kernels for several threads.
        if len(distinct) > _MOST_SHUFFLED_COLUMNS:
            x = _sample(objective, _MOST_DERIVATIVES // (network.n_inputs * network.n_outputs))
            slopes = network.jacobian(x) * np.sqrt(objective.input_variances) / divisor[:, None]
            return np.bincount(columns, np.square(slopes).sum(axis=1).mean(axis=0))

        x = _sample(objective, _MOST_WORK // (len(distinct) * network.units.size))
        outputs, others, changes = network.predict(x), np.roll(x, 1, axis=0), []
        for column in distinct:
            shuffled = network.predict(np.where(columns == column, others, x))
            changes.append(np.square((shuffled - outputs) / divisor).sum(axis=1).mean() / 2)
        return np.bincount(distinct, changes)


def _sample(objective: NetworkObjective, affordable: int) -> Array:
    rows, count = objective.data.rows, min(max(affordable, _LEAST_ROWS), _MOST_ROWS)
    return rows.take(rows.draw(np.random.default_rng(0), count)).x
