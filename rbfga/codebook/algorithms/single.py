"""What the methods that keep a single codebook share."""

from abc import abstractmethod

import numpy as np
from sklearn.cluster import kmeans_plusplus

from rbfga.codebook.objective import CodebookObjective
from rbfga.evolution import Algorithm, Individual, Population, StepContext
from rbfga.kernels import Array

# On large data, k-means++ sees this many rows, since it is slower than all that follows.
_SEEDING_ROWS = 4096
_SEEDING_ROWS_PER_CODEWORD = 8


class SingleCodebookAlgorithm(Algorithm[Individual]):
    """The state is one codebook, which starts from k-means++ seeds at the suggested size."""

    def __init__(self, objective: CodebookObjective, length_penalty: float | None = None) -> None:
        if length_penalty is None or objective.bounds[0] == objective.bounds[1]:
            length_penalty = objective.default_penalty
        self.objective, self.length_penalty = objective, length_penalty

    @abstractmethod
    def improve(self, codewords: Array, context: StepContext) -> Individual:
        """One round, on codewords in the user's units."""

    def start(self, initial: Population | None, context: StepContext) -> Individual:
        if initial is not None:
            return self.step(initial.individual(0), context)
        data, size, rng = self.objective.data, self.objective.elbow.size, context.rng
        n_rows = max(_SEEDING_ROWS, _SEEDING_ROWS_PER_CODEWORD * size)
        if data.rows.n_rows > n_rows:
            x, weights = data.take(data.rows.draw(rng, n_rows)).x, np.ones(n_rows)
        else:
            x, _, weights = data.take(np.arange(data.rows.n_rows))
        seed = int(rng.integers(2**31))
        seeds, _ = kmeans_plusplus(x, size, sample_weight=weights, random_state=seed)
        return self.evaluated(self.objective.decode(seeds))

    def step(self, state: Individual, context: StepContext) -> Individual:
        return self.improve(self.objective.decode(state.blocks), context)

    def evaluated(self, codewords: Array, error: float | None = None) -> Individual:
        """With its error measured, unless that is known."""
        if error is None:
            error = float(self.objective.assign(codewords).errors.mean())
        data = self.objective.data
        blocks = data.inputs.apply(codewords).astype(data.dtype)
        return Individual(blocks, error, score=error + self.length_penalty * len(blocks))
