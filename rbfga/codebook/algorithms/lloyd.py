"""Lloyd's algorithm."""

import numpy as np

from rbfga.data.rows import draw_indices
from rbfga.evolution import Individual, Limits, StepContext
from rbfga.kernels import Array

from .single import SingleCodebookAlgorithm


class Lloyd(SingleCodebookAlgorithm):
    """A round moves each codeword to the mean of its rows. Its error is before relabelling."""

    @property
    def default_limits(self) -> Limits:
        return Limits(n_generations=300, patience=1, tolerance=1e-6)

    def improve(self, codewords: Array, context: StepContext) -> Individual:
        rows, (labels, errors) = self.objective.data.rows, self.objective.assign(codewords)
        means, masses = self.objective.centroids(codewords, labels)
        saved = masses @ np.square(means - codewords).sum(axis=1)
        if (unused := masses == 0).any() and errors.any():
            means[unused] = rows.take(draw_indices(errors.cumsum(), context.rng, unused.sum())).x
        return self.evaluated(means, max(0.0, (errors.sum() - saved) / rows.n_rows))
