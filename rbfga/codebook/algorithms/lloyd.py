"""Lloyd's algorithm."""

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
        codewords, error, is_unused, before = self.objective.lloyd_step(codewords)
        if is_unused.any() and before.errors.any():
            worst_served = draw_indices(before.errors.cumsum(), context.rng, is_unused.sum())
            codewords[is_unused] = self.objective.data.rows.take(worst_served).x
        return self.evaluated(codewords, error)
