"""The statistics of a comparison. Errors that differ only by rounding count as equal in all."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from rbfga.kernels import Array

ROUNDING = 1e-6  # Relative. About eight times float32's spacing.


def slack(errors: Array, floor: float = 0.0) -> Array:
    """How far rounding may have moved each error. The `floor` is for errors that are all but 0."""
    return np.maximum(ROUNDING * np.abs(errors), floor)


def tied_ranks(values: Array, slacks: Array) -> Array:
    """Ranks from 1. Values within their slack of a group's least share that group's mean rank."""
    merged, order = np.array(values, float), np.argsort(values, kind="stable")
    least = order[0]
    for index in order[1:]:
        if values[index] - values[least] <= max(slacks[index], slacks[least]):
            merged[index] = values[least]
        else:
            least = index
    return np.asarray(stats.rankdata(merged))


def median_interval(errors: Array) -> tuple[float, float]:
    """The 95 % percentile bootstrap interval."""
    if len(errors) < 2:
        return np.nan, np.nan
    rng = np.random.default_rng(0)
    low, high = stats.bootstrap(
        (errors,), np.median, method="percentile", rng=rng
    ).confidence_interval
    return low, high


class Paired(NamedTuple):
    wins: int
    ties: int
    losses: int
    p_raw: float


def paired_test(errors: Array, baseline: Array, floor: float = 0.0) -> Paired:
    """Wilcoxon's two-sided signed-rank test, without the pairs that tie. A win is a lower error."""
    gains, slacks = baseline - errors, slack(np.maximum(errors, baseline), floor)
    differs = np.abs(gains) > slacks
    if not differs.any():
        return Paired(0, len(errors), 0, 1.0)
    signed = np.sign(gains[differs]) * tied_ranks(np.abs(gains[differs]), slacks[differs])
    wins, losses = int((signed > 0).sum()), int((signed < 0).sum())
    return Paired(wins, len(errors) - wins - losses, losses, float(stats.wilcoxon(signed).pvalue))


def a12(errors: Array, baseline: Array, floor: float = 0.0) -> float:
    """Vargha and Delaney's effect size: the chance of a lower error, with ties counted half."""
    gains, slacks = baseline - errors[:, None], slack(np.maximum(baseline, errors[:, None]), floor)
    return float(np.where(np.abs(gains) > slacks, gains > 0, 0.5).mean())


def holm(p_values: Array) -> Array:
    """Holm's step-down adjustment, which bounds the chance of any false finding."""
    order, adjusted = np.argsort(p_values), np.empty(len(p_values))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1)


def friedman_test(ranks: Array) -> tuple[float, float]:
    """The statistic, corrected for ties, and its p, from ranks of shape (data sets, settings).

    The p comes from shuffling each data set's ranks, since χ² misleads with few data sets.
    """
    centred = ranks - ranks.mean()
    if not centred.any():
        return 0.0, 1.0
    scale = (ranks.shape[1] - 1) / np.square(centred).sum()

    def statistic(*settings: Array, axis: int) -> Array:
        return np.asarray(scale * sum(np.square(one.sum(axis)) for one in settings))

    result = stats.permutation_test(
        centred.T,
        statistic,
        permutation_type="samples",
        alternative="greater",
        rng=np.random.default_rng(0),
    )
    return float(result.statistic), float(result.pvalue)


def critical_difference(n_data_sets: int, n_settings: int) -> float:
    """Nemenyi's: two mean ranks that lie further apart differ at the 5 % level."""
    quantile = stats.studentized_range.ppf(0.95, n_settings, np.inf)
    return float(quantile * np.sqrt(n_settings * (n_settings + 1) / (12 * n_data_sets)))


def expected_cost(costs: Array, n_successes: int) -> float:
    """What one success costs if a run that misses is started again: all costs over successes."""
    total = float(costs.sum())
    return total / n_successes if n_successes else total * np.inf
