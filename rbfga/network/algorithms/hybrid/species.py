"""What the hybrid needs of each kind of network that it evolves."""

from abc import abstractmethod

import numpy as np

from rbfga.evolution import Generation, Individual
from rbfga.evolution.clock import Clock
from rbfga.evolution.memetic import MemeticProblem
from rbfga.kernels import Array
from rbfga.network.model import Network

from .sample import Candidate

# Among noisy rows a small gain is mostly chance, and close rivals gain more by being averaged.
# These were tuned on validation rows of real tables.
MUCH_NOISE, MANY_ROWS, _CLEAR_LEAD, _CLOSE = 0.015, 1024, 1.15, 1.05
_LEAST_GAIN = 1.01
_PAIRS_OF_TURNS_AHEAD = 2


class Species(MemeticProblem):
    """It has genes and errors of its own. Species meet only through their best networks."""

    most_units: int  # Of an average of its networks.
    n_averaged = 1  # How many of its best are averaged, unless there is little noise.
    idle_turns = 3  # The turns without a gain after which it gets no more.
    margin = 1.5  # How many times the least loss its own may be, and still be of use in an average.
    early_gain = 1.5  # By what factor its score may fall in each of its first turns.

    @property
    def is_feasible(self) -> bool:
        """Whether it suits these rows and the user's bounds, at a fair cost."""
        return True

    @abstractmethod
    def candidate(self, individual: Individual, clock: Clock) -> Candidate:
        """The individual in the form in which species are compared and averaged.

        If that is slow, it may raise TimeoutError once the clock has expired.
        """

    def runners_up(self, generation: Generation, clock: Clock) -> list[Candidate]:
        """Those that are averaged with the best. No two have the same score."""
        scores, ranks = np.unique(generation.scores, return_index=True)
        ranks = ranks[np.isfinite(scores)][1 : self.n_averaged]
        return [self.candidate(generation.individual(k), clock) for k in ranks]

    def may_beat_noise(self, best: Individual, scores: Array, ratio: float, n_rows: int) -> bool:
        """Whether a turn may pay among noisy rows. `ratio` is its loss over its best rival's."""
        has_gained = len(scores) == 1 or scores[-2] > scores[-1] * (1 + n_rows**-0.5)
        return ratio < 1 / _CLEAR_LEAD or (n_rows > MANY_ROWS and ratio < _CLOSE and has_gained)

    def is_promising(self, scores: Array, loss: float, least_loss: float) -> bool:
        """Whether it has gained in its last turns, which gave `scores`, and might catch up."""
        before = scores[: -self.idle_turns]
        if len(before) and before[-1] < _LEAST_GAIN * scores[-1]:
            return False
        gains = np.append([self.early_gain] * 2, scores[:-1] / (scores[1:] + 1e-300))[-2:]
        return bool(loss <= least_loss * self.margin * gains.prod() ** _PAIRS_OF_TURNS_AHEAD)

    def adopted(self, network: Network) -> Individual | None:
        """A user's network as an individual to start from, if this species can hold it."""
        return None
