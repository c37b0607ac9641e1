"""From what a user gives a codebook's `fit` to the points that it clusters."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from rbfga._utils.checks import check_magnitude, sample_weights
from rbfga.codebook.passes import sample_size, sampling_chances
from rbfga.codebook.space import Space
from rbfga.data.rows import ArrayRows
from rbfga.data.sources import Chunk, Source, draw, uniform_sample
from rbfga.kernels import Array

from .encoding import Encoder
from .encoding.standardization import standardization


class Points(NamedTuple):
    """Rows in the space where distances are measured, those of no weight too."""

    encoder: Encoder
    space: Space
    values: Array
    weights: Array

    @classmethod
    def of(cls, model: Any, encoder: Encoder, inputs: Array, sample_weight: Any) -> "Points":
        weights = sample_weights(sample_weight, len(inputs))
        scaling = standardization(encoder, inputs, weights) if model.standardize else None
        space = Space(scaling, is_spherical=model.metric == "cosine")
        return cls(encoder, space, space.apply(inputs), weights)

    @property
    def rows(self) -> ArrayRows:
        return ArrayRows(self.values, sample_weight=self.weights)

    @property
    def encoding(self) -> Callable[[Chunk], Chunk]:
        """It makes points of further rows."""
        return partial(_encoded, self.encoder, self.space)


def representative_sample(model: Any, source: Source) -> Chunk:
    size = sample_size(source.n_columns, np.max(model.n_clusters))
    sample = uniform_sample(source, size)
    if source.n_rows <= size:
        return sample
    encoder, inputs = model._encode(sample.X)
    # The pass that follows refuses a row without a direction, and can say where it is.
    kept = inputs.any(axis=1) if model.metric == "cosine" else slice(None)
    points = Points.of(model, encoder, inputs[kept], sample.weights[kept])
    chances = partial(_chances, points.encoding, sampling_chances(points.rows, size))
    del sample, inputs, points
    return draw(source, chances)


def _encoded(encoder: Encoder, space: Space, chunk: Chunk) -> Chunk:
    points = space.apply(encoder.transform(chunk.X, "VectorQuantizer", takes_nan=False))
    check_magnitude("X", points)
    return chunk._replace(X=points)


def _chances(
    encoding: Callable[[Chunk], Chunk], chances: Callable[[Array, Array], Array], chunk: Chunk
) -> Array:
    return chances(encoding(chunk).X, chunk.weights)
