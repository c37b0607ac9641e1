"""Lloyd's algorithm and Kohonen learning."""

import numpy as np
from scipy.sparse import csc_array

from rbfga.evolution import Individual, Turn
from rbfga.evolution.hybrid import LocalSearch
from rbfga.evolution.settings import Limits
from rbfga.kernels import Array
from rbfga.kernels.jit import launches
from rbfga.kernels.kohonen import pull_winners
from rbfga.kernels.tiles import tile_rows, untile
from rbfga.samples import draw_indices

from .data import CodebookData

_SEEDING_ROWS = 4096
_LEAST_EPOCH = 2048


class _FromSeeds(CodebookData, LocalSearch):
    """Starts from k-means++ seeds, on a sample if the data is large."""

    def begin(self, turn: Turn) -> Individual:
        from sklearn.cluster import kmeans_plusplus

        size = self.elbow.size
        rows, weights = self.rows, self.weights
        if len(rows) > (n_rows := max(_SEEDING_ROWS, 8 * size)):
            rows, weights = rows[self.draw_rows(turn.rng, n_rows)], np.ones(n_rows)
        seed = int(turn.rng.integers(2**31))
        seeds, _ = kmeans_plusplus(
            self.scaled(rows), size, sample_weight=weights, random_state=seed
        )
        return self._scored(self.decode(seeds))

    def _scored(self, codewords: Array) -> Individual:
        return Individual(self.scaled(codewords), float(self.weighted_errors(codewords)[1].mean()))


class LloydProblem(_FromSeeds):
    """A round moves each codeword to the mean of its rows. Its error is before relabelling."""

    @property
    def default_limits(self) -> Limits:
        return Limits(n_generations=300, patience=1, tolerance=1e-6)

    def advance(self, current: Individual, turn: Turn) -> Individual:
        codewords, n_rows = self.decode(current.blocks), len(self.rows)
        labels, errors = self.weighted_errors(codewords)
        masses = np.bincount(labels, self.weights, len(codewords))
        membership = csc_array(
            (self.weights, labels, np.arange(n_rows + 1)), (len(codewords), n_rows)
        )
        used = masses > 0
        means = (membership @ self.rows)[used] / masses[used, None]
        saved = masses[used] @ np.square(means - codewords[used]).sum(axis=1)
        codewords[used] = means
        if not used.all() and errors.any():
            codewords[~used] = self.rows[
                draw_indices(errors.cumsum(), turn.rng, int((~used).sum()))
            ]
        return Individual(self.scaled(codewords), max(0.0, (errors.sum() - saved) / n_rows))


class KohonenProblem(_FromSeeds):
    """A round shows as many random rows as there are, at a rate that falls from round to round."""

    @property
    def default_limits(self) -> Limits:
        return Limits(n_generations=50, patience=20, tolerance=1e-6)

    def advance(self, current: Individual, turn: Turn) -> Individual:
        rate = 0.3 / (1 + (turn.index / 3) ** 2)
        book = tile_rows(self.decode(current.blocks), np.float64)
        book[-1, :, (len(current.blocks) - 1) % book.shape[2] + 1 :] = np.inf
        order = self.draw_rows(turn.rng, max(_LEAST_EPOCH, len(self.rows)))
        for part in launches(len(order), 4 * book.size):
            if not turn.clock.expired():
                pull_winners(book, self.rows, order[part], rate)
        return self._scored(untile(book, len(current.blocks)))
