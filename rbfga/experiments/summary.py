"""From a row for each run to a row for each data set and setting."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from . import statistics
from .design import Design

_COLUMNS = [
    *("data", "setting", "runs", "failed", "metric", "median", "low", "high"),
    *("size", "evaluations", "seconds", "baseline", "wins", "ties", "losses", "a12"),
    *("p_raw", "p_holm", "p"),
]
_TARGET_COLUMNS = ["target_error", "success_rate", "expected_evaluations", "expected_seconds"]
_COSTS = ["evaluations", "seconds"]


class Friedman(NamedTuple):
    """How the settings rank over the data sets, by their median errors.

    Parameters
    ----------
    mean_ranks : pandas.Series
        By setting, the best first. The least error on a data set has rank 1.
    statistic : float
        Friedman's χ², corrected for ties.
    p : float
        From permutations of each data set's ranks: all of them, or 9,999 if there are more.
    critical_difference : float
        By Nemenyi's test, mean ranks that lie further apart differ at the 5 % level.
    """

    mean_ranks: pd.Series
    statistic: float
    p: float
    critical_difference: float


def summarize(results: pd.DataFrame, histories: pd.DataFrame, design: Design) -> pd.DataFrame:
    baselines = design.baselines(list(results["setting"].unique()))
    rows = []
    for data, runs in results.groupby("data", sort=False):
        finished, floor = runs[runs["failure"].isna()], design.floors.get(data, 0.0)
        for setting, own in finished.groupby("setting", sort=False):
            n_tried, baseline = int((runs["setting"] == setting).sum()), baselines[setting]
            row = {"data": data, "setting": setting, "baseline": baseline}
            row |= _description(own, n_tried)
            if setting != baseline:
                row |= _comparison(own, finished[finished["setting"] == baseline], floor)
            if data in design.targets:
                steps = histories[(histories["data"] == data) & (histories["setting"] == setting)]
                row |= _success(own, n_tried, steps, design.targets[data], floor)
            rows.append(row)
    table = pd.DataFrame(rows, columns=_COLUMNS + (_TARGET_COLUMNS if design.targets else []))
    if (tested := table["p_raw"].notna()).any():
        raw = table.loc[tested, "p_raw"].to_numpy(float)
        table.loc[tested, "p_holm"] = statistics.holm(raw)
        table.loc[tested, "p"] = stats.false_discovery_control(raw)
    return table.astype(dict.fromkeys(("wins", "ties", "losses"), "Int64"))


def _description(runs: pd.DataFrame, n_tried: int) -> dict[str, Any]:
    errors = runs["error"].to_numpy(float)
    low, high = statistics.median_interval(errors)
    return {
        "runs": len(runs),
        "failed": n_tried - len(runs),
        "metric": runs["metric"].iloc[0],
        "median": np.median(errors),
        "low": low,
        "high": high,
        **runs[["size", *_COSTS]].astype(float).median(),
    }


def _comparison(runs: pd.DataFrame, baseline: pd.DataFrame, floor: float) -> dict[str, Any]:
    pairs = runs.merge(baseline, on="seed")[["error_x", "error_y"]].to_numpy(float)
    if not len(pairs):
        return {}
    return {
        **statistics.paired_test(pairs[:, 0], pairs[:, 1], floor)._asdict(),
        "a12": statistics.a12(pairs[:, 0], pairs[:, 1], floor),
    }


def _success(
    runs: pd.DataFrame, n_tried: int, steps: pd.DataFrame, target: float, floor: float
) -> dict[str, Any]:
    """A run succeeds if it ends at the target or below. It then costs what it took to get there."""
    limit = target + statistics.slack(np.array(target), floor)
    runs = runs.set_index("seed")
    succeeded = runs.index[runs["error"] <= limit]
    hits = steps[(steps["error"] <= limit) & steps["seed"].isin(succeeded)]
    costs = hits.groupby("seed")[_COSTS].first().combine_first(runs[_COSTS]).astype(float)
    expected = {
        f"expected_{cost}": statistics.expected_cost(costs[cost].to_numpy(), len(succeeded))
        for cost in _COSTS
    }
    return {"target_error": target, "success_rate": len(succeeded) / n_tried, **expected}


def rank(results: pd.DataFrame, design: Design) -> Friedman | None:
    """Of the settings with results on every data set, if there are two or more of each."""
    errors = results[results["failure"].isna()].astype({"error": float})
    medians = errors.pivot_table("error", "data", "setting", "median", sort=False).dropna(axis=1)
    if min(medians.shape) < 2:
        return None
    ranks = np.array(
        [
            statistics.tied_ranks(row, statistics.slack(row, design.floors.get(data, 0.0)))
            for data, row in zip(medians.index, medians.to_numpy(), strict=True)
        ]
    )
    means = pd.Series(ranks.mean(axis=0), medians.columns, name="mean_rank")
    return Friedman(
        means.sort_values(kind="stable"),
        *statistics.friedman_test(ranks),
        statistics.critical_difference(*ranks.shape),
    )
