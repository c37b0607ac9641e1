"""Where the published GA scores its populations."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rbfga._utils.checks import check_choice
from rbfga._utils.extras import require
from rbfga.data.training import TrainingData
from rbfga.kernels import Array
from rbfga.kernels.scoring import population_errors
from rbfga.kernels.tiles import tile_rows, tile_weights

Scorer = Callable[[Array, Array], Array]
"""From blocks and lengths to each individual's weighted sum of squared errors."""


def check_device(device: str) -> None:
    check_choice("device", device, ("cpu", "cuda"))
    if device == "cuda" and not require("numba.cuda", "cuda").is_available():
        raise ValueError(
            "device='cuda' found no usable CUDA GPU: it needs an NVIDIA GPU, its driver, "
            "and pip install 'rbfga[cuda]'"
        )


def population_scorer(data: TrainingData, device: str, norm: int = 0) -> Scorer:
    """Lay each shard out once, and add up their errors. Without targets, blocks are codewords."""
    scorers = [
        scorer(device, data.dtype, x, weights, y if data.rows.n_outputs else None, norm)
        for x, y, weights in data.shards()
    ]
    return lambda blocks, lengths: np.asarray(sum(score(blocks, lengths) for score in scorers))


def scorer(
    device: str,
    dtype: np.dtype[Any],
    rows: Array,
    weights: Array,
    targets: Array | None = None,
    norm: int = 0,
) -> Scorer:
    """For one shard."""
    if device == "cuda":
        from rbfga.kernels.cuda import CudaScorer

        return CudaScorer(dtype, rows, weights, targets, norm)
    x, w = tile_rows(rows, dtype), tile_weights(weights, dtype)
    y = None if targets is None else tile_rows(targets, dtype)
    return lambda blocks, lengths: population_errors(blocks, lengths, x, w, y, norm)
