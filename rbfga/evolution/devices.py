"""Where the published GA scores its populations."""

from collections.abc import Callable
from typing import Any

import numpy as np

from rbfga._utils.checks import check_choice
from rbfga._utils.extras import require
from rbfga.data.rows import Batch
from rbfga.data.training import TrainingData
from rbfga.kernels import Array
from rbfga.kernels.pool import Pool
from rbfga.kernels.scorer import CpuScorer

Scorer = Callable[[Array | Pool, Array], Array]
"""From blocks and lengths to each individual's weighted sum of squared errors."""


def check_device(device: str) -> None:
    check_choice("device", device, ("cpu", "cuda"))
    if device == "cuda" and not require("numba.cuda", "cuda").is_available():
        raise ValueError(
            "device='cuda' found no usable CUDA GPU: it needs an NVIDIA GPU, its driver, "
            "and pip install 'rbfga[cuda]'"
        )


def population_scorer(data: TrainingData, device: str, norm: int = 0) -> Scorer:
    """Add up the errors on each shard. Without targets, blocks are codewords."""
    dtype, inputs, targets = data.dtype, data.inputs, data.targets

    def for_shard(shard: Batch) -> Scorer:
        y = targets.apply(shard.y) if shard.y.shape[1] else None
        return scorer(device, dtype, inputs.apply(shard.x), shard.weights, y, norm)

    if not data.rows.is_in_memory:  # The population goes to the rows.
        return lambda *population: data.rows.total(lambda own: (for_shard(own)(*population),))[0]
    scorers = [for_shard(shard) for shard in data.rows.shards()]
    if len(scorers) == 1:
        return scorers[0]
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
    return CpuScorer(dtype, rows, weights, targets, norm)
