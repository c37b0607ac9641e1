"""The trade-off between size and error: a network for each rung of a ladder up to the best one."""

import numpy as np

from rbfga.evolution.clock import Clock
from rbfga.network.algebra import padded
from rbfga.network.architecture import size_ladder
from rbfga.network.objective import Solution

from .distillation import Distiller, can_distil
from .pricing import priced, unpriced
from .ranking import Ranking

_GOOD_ENOUGH = 0.002  # Of the best network's loss. A student so close is not refined.
# Before a student takes its teacher's place, its excess counts this many times. With few rows it
# counts more, since the teacher's own error is then often far below its estimate.
_CAUTION, _ENOUGH_ROWS = 4.0, 200


def complete_front(
    ranking: Ranking, found: dict[int, Solution], rng: np.random.Generator, clock: Clock
) -> dict[int, Solution]:
    """From the best networks that a search `found`, by size. Late rungs are left out."""
    best = min(found.values(), key=lambda solution: solution.score)
    objective, genome, penalty = ranking.sample.objective, ranking.genome, ranking.length_penalty
    top, unit = best.network.n_units, objective.loss_unit
    rungs, solutions = size_ladder((ranking.bounds[0], top))[:-1], dict(found)
    if rungs and can_distil(best.network, clock):
        distiller = Distiller(objective, genome, best.network, rungs[-1], rng, clock)
        loss = unpriced(objective, best.score, top, penalty)
        caution = _CAUTION * max(1, _ENOUGH_ROWS / objective.data.rows.n_rows) ** 2
        for network, excess in distiller.students(rungs, _GOOD_ENOUGH * loss / unit):
            size, error = network.n_units, best.error + objective.error(excess)
            extra = excess.sum() * unit * (caution if penalty is None else 1)
            score = priced(objective, loss + extra, size, penalty)
            # With several targets, the sum could hide harm to the most exact one.
            if penalty is None and genome.n_outputs > 1 and objective.loss.is_quadratic:
                score = max(score, np.nextafter(best.score, np.inf))
            if size not in found or error < found[size].error:
                solutions[size] = Solution(network, error, score)
    return best_by_size(solutions, set(rungs))


def best_by_size(solutions: dict[int, Solution], rungs: set[int]) -> dict[int, Solution]:
    """Those with less error than all smaller ones. At other rungs, the last of them is padded."""
    front: dict[int, Solution] = {}
    last = None
    for size, solution in sorted(solutions.items()):
        if last is None or solution.error < last.error or solution.score < last.score:
            front[size] = last = solution
        elif size in rungs:
            front[size] = Solution(padded(last.network, size), last.error, solution.score)
    return front
