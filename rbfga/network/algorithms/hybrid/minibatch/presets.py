"""The hyperparameters of the first generation.

Each preset suits one kind of table. The first two of a list are quick, for runs with little time.
"""

from typing import NamedTuple

import numpy as np

from rbfga.kernels.units import DIAGONAL, EUCLIDEAN, FULL
from rbfga.network.adam import Regularization

from .hyperparameters import perturb


class Preset(NamedTuple):
    norm: int
    size_share: float  # Of the most units that the data allows.
    regularization: Regularization
    narrowness: float = 0.7  # The first units' width is √n / narrowness.


_REGRESSION = {
    "noisy": Preset(
        DIAGONAL, 1 / 32, Regularization(ridge=2, smoothing=1, sparsity=1.2, duration=0.5)
    ),
    "little noise": Preset(FULL, 1 / 6, Regularization(ridge=0.01, smoothing=0.02, duration=0.55)),
    "no noise": Preset(FULL, 1 / 3, Regularization(ridge=0.001, smoothing=0.002, duration=2.5)),
    "smooth under noise": Preset(FULL, 1 / 2, Regularization(ridge=0.05, smoothing=1)),
    "rough": Preset(
        FULL,
        2 / 3,
        Regularization(ridge=0.03, smoothing=0.003, dropout=0.05, sparsity=0.7),
        narrowness=1.2,
    ),
    "rough under noise": Preset(
        FULL,
        2 / 3,
        Regularization(ridge=3, smoothing=0.003, dropout=0.5, jitter=0.05),
        narrowness=2.5,
    ),
    "few inputs matter": Preset(
        DIAGONAL, 1 / 12, Regularization(ridge=0.2, smoothing=0.2, sparsity=2)
    ),
    "all inputs matter a little": Preset(
        EUCLIDEAN,
        1 / 12,
        Regularization(ridge=10, smoothing=0.1, dropout=0.2, jitter=0.3, duration=0.4),
    ),
}
_CLASSIFICATION = {
    "noisy": Preset(
        DIAGONAL, 1 / 32, Regularization(ridge=1, smoothing=1, sparsity=1.2, duration=0.5)
    ),
    "little noise": Preset(
        FULL, 1 / 6, Regularization(ridge=0.01, smoothing=0.1, jitter=0.1, duration=0.7)
    ),
    "intricate": Preset(
        FULL, 1 / 2, Regularization(ridge=0.01, smoothing=0.03, dropout=0.05, jitter=0.2)
    ),
    "intricate under noise": Preset(
        FULL,
        1 / 4,
        Regularization(ridge=0.1, smoothing=0.3, dropout=0.2, jitter=0.4, duration=0.5),
        narrowness=1.2,
    ),
    "few inputs matter": Preset(
        DIAGONAL, 1 / 8, Regularization(ridge=0.01, smoothing=0.03, dropout=0.02, sparsity=1.5)
    ),
    "smooth under noise": Preset(
        DIAGONAL,
        1 / 6,
        Regularization(ridge=0.1, smoothing=0.3, dropout=0.2, jitter=0.4, duration=0.5),
    ),
    "nearly linear": Preset(
        DIAGONAL,
        1 / 32,
        Regularization(ridge=10, smoothing=0.1, dropout=0.3, jitter=0.5, duration=0.3),
    ),
    "all inputs matter a little": Preset(
        EUCLIDEAN,
        1 / 6,
        Regularization(ridge=0.03, smoothing=0.1, dropout=0.05, jitter=0.2, duration=0.7),
    ),
}


def preset(number: int, is_classification: bool, rng: np.random.Generator) -> Preset:
    """The presets in turn, and then variations on them."""
    presets = list((_CLASSIFICATION if is_classification else _REGRESSION).values())
    chosen = presets[number % len(presets)]
    if number < len(presets):
        return chosen
    return chosen._replace(regularization=perturb(chosen.regularization, rng))
