"""Kohonen learning."""

import numpy as np

from rbfga.evolution import Individual, Limits, Population, StepContext
from rbfga.kernels import Array
from rbfga.kernels.jit import launches
from rbfga.kernels.kohonen import pull_winners
from rbfga.kernels.tiles import as_rows, tile_rows, untile

from .single import SingleCodebookAlgorithm

# The source leaves the schedule open. This one is a rule of thumb.
_FIRST_RATE = 0.3
_HALVING_ROUNDS = 3
_LEAST_ROUND_ROWS = 2048
_BATCH_VALUES = 2**15  # The rows to show are fetched in batches that stay in cache.


class KohonenLearning(SingleCodebookAlgorithm):
    """A round shows as many random rows as there are, at a rate that falls from round to round."""

    @property
    def default_limits(self) -> Limits:
        return Limits(n_generations=50, patience=20, tolerance=1e-6)

    def start(self, initial: Population | None, context: StepContext) -> Individual:
        if initial is None:
            return super().start(None, context)
        # The first rounds are rough, so a given codebook must be on record before them.
        return self.evaluated(self.objective.decode(initial[0]))

    def improve(self, codewords: Array, context: StepContext) -> Individual:
        rows, rate = (
            self.objective.data.rows,
            _FIRST_RATE / (1 + (context.index / _HALVING_ROUNDS) ** 2),
        )
        tiles = tile_rows(codewords, np.float64)
        tiles[-1, :, (len(codewords) - 1) % tiles.shape[2] + 1 :] = np.inf
        order = rows.draw(context.rng, max(_LEAST_ROUND_ROWS, rows.n_rows))
        size = min(launches(len(order), 4 * tiles.size)[0].stop, 1 + _BATCH_VALUES // rows.n_inputs)
        for first in range(0, len(order), size):
            if not context.clock.expired():
                shown = as_rows(rows.take(order[first : first + size]).x)
                pull_winners(tiles, shown, np.arange(len(shown)), rate)
        return self.evaluated(self.objective.projected(untile(tiles, len(codewords))))
