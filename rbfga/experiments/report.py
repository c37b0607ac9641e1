"""A comparison as tables and sentences for people, before any markup."""

import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .design import Design
from .summary import Friedman, rank, summarize

_LEVEL = 0.05
_UNEQUAL = 1.25  # Evaluations that differ by a greater factor are pointed out.
_MOST_DIGITS = 7


class Table(NamedTuple):
    caption: str
    columns: dict[str, list[str]]  # The first holds names, and the others numbers.


class Report(NamedTuple):
    tables: list[Table]
    notes: list[str]


def make_report(results: pd.DataFrame, histories: pd.DataFrame, design: Design) -> Report:
    summary = summarize(results, histories, design)
    groups = summary.groupby(["data", "baseline"], sort=False)
    tables = [_comparison(data, baseline, rows) for (data, baseline), rows in groups]
    for settings in design.ranked_together(list(results["setting"].unique())):
        if ranks := rank(results[results["setting"].isin(settings)], design):
            n_data_sets = summary.loc[summary["setting"].isin(settings), "data"].nunique()
            tables.append(_ranking(ranks, n_data_sets))
    return Report(tables, [*_explanations(summary), *_cautions(results, summary)])


def _comparison(data: str, baseline: str, rows: pd.DataFrame) -> Table:
    digits = _digits(rows)

    def error(value: float) -> str:
        return _significant(value, digits)

    def cells(write: Callable[..., str], *names: str) -> list[str]:
        values = zip(*(rows[name] for name in names), strict=True)
        return ["" if pd.isna(one[0]) else write(*one) for one in values]

    caption = f"The {rows['metric'].iloc[0]} on {data}"
    has_equal_runs = rows["runs"].nunique() == 1 and not rows["failed"].any()
    if has_equal_runs:
        caption += f" (n = {rows['runs'].iloc[0]})"
    if (rows["setting"] != baseline).any():
        caption += f", against the baseline {baseline}"
    columns = {
        "Setting": cells(str, "setting"),
        "Runs": cells(lambda n, lost: f"{n} of {n + lost}" if lost else str(n), "runs", "failed"),
        "Median": cells(error, "median"),
        "95 % CI": cells(lambda low, high: f"{error(low)}–{error(high)}", "low", "high"),
        "Size": cells("{:g}".format, "size"),
        "Evaluations": cells("{:,.0f}".format, "evaluations"),
        "Seconds": cells(lambda value: _significant(value, 2), "seconds"),
        "W/T/L": cells("{}/{}/{}".format, "wins", "ties", "losses"),
        "A12": cells("{:.2f}".format, "a12"),
        "p": cells(_p_value, "p_raw"),
        "p (Holm)": cells(_p_value, "p_holm"),
    }
    if has_equal_runs:
        del columns["Runs"]
    if "target_error" in rows and pd.notna(target := rows["target_error"].iloc[0]):
        caption += f", with the target {target:g}"
        columns["Success"] = cells(lambda rate: f"{100 * rate:.0f} %", "success_rate")
        columns["ERT"] = cells(_count, "expected_evaluations")
    filled = {name: column for name, column in columns.items() if any(column)}
    return Table(f"{caption}.", filled)


def _ranking(ranks: Friedman, n_data_sets: int) -> Table:
    caption = (
        f"Mean ranks over {n_data_sets} data sets. Friedman's statistic is {ranks.statistic:.2f} "
        f"(p = {_significant(ranks.p, 2)}), and Nemenyi's critical difference is "
        f"{ranks.critical_difference:.2f}."
    )
    means = ranks.mean_ranks
    return Table(caption, {"Setting": [*means.index], "Rank": [f"{one:.2f}" for one in means]})


def _explanations(summary: pd.DataFrame) -> Iterator[str]:
    if len(summary):
        yield "Errors, sizes, evaluations and seconds are medians. CI is a bootstrap interval."
    if n_tests := summary["p_raw"].count():
        yield "W/T/L counts the seeds with a lower, equal and higher error than the baseline's."
        yield "A12 is the chance that a run has a lower error than a run of the baseline."
        family = f" Holm's adjustment covers all {n_tests} tests." if n_tests > 1 else ""
        yield f"p is from Wilcoxon's two-sided signed-rank test.{family}"
    if "target_error" in summary:
        yield "ERT is the expected number of evaluations to reach the target, with restarts."


def _cautions(results: pd.DataFrame, summary: pd.DataFrame) -> Iterator[str]:
    """What a reader must know before trusting the tables."""
    for (data, setting), failures in results.groupby(["data", "setting"], sort=False)["failure"]:
        if count := failures.count():
            is_baseline = setting in summary.loc[summary["data"] == data, "baseline"].to_numpy()
            name = f"the baseline {setting}" if is_baseline else setting
            effect = "Nothing is compared with it" if is_baseline else "It is left out"
            effect = effect if count == len(failures) else "Those seeds are left out"
            yield f"On {data}, {count} of {len(failures)} runs of {name} failed. {effect}."

    pairs = summary.merge(summary, left_on=["data", "baseline"], right_on=["data", "setting"])
    ratios = (pairs["evaluations_x"] / pairs["evaluations_y"]).to_numpy(float)
    ratios = np.maximum(ratios, 1 / ratios)
    if (ratios > _UNEQUAL).any():
        yield (
            f"The evaluations differ from the baseline's, by a factor of up to "
            f"{_significant(np.nanmax(ratios), 2)}. They are equal work only within one method."
        )
    sized = pairs[pairs["metric_x"] == "E_VQ"].dropna(subset=["size_x", "size_y"])
    for data, rows in sized[sized["size_x"] != sized["size_y"]].groupby("data", sort=False):
        yield (
            f"On {data}, the size differs from the baseline's for {', '.join(rows['setting_x'])}. "
            "More codewords lower E_VQ by themselves."
        )
    for settings in _identical(results):
        yield (
            f"The errors are identical on every seed for {' and '.join(settings)}. What differs "
            "between them may have no effect."
        )
    n_tests, n_seeds = summary["p_raw"].count(), results["seed"].nunique()
    if n_tests * 2.0 ** (1 - n_seeds) > _LEVEL:
        needed = math.ceil(math.log2(n_tests / _LEVEL)) + 1
        yield f"No adjusted p can fall below {_LEVEL} with so few seeds: that takes {needed}."


def _identical(results: pd.DataFrame) -> list[list[str]]:
    """The groups of settings whose runs all have the same errors."""
    groups: dict[tuple[Any, ...], list[str]] = {}
    for setting, runs in results[results["failure"].isna()].groupby("setting", sort=False):
        errors = runs[["data", "seed", "error"]].itertuples(index=False)
        groups.setdefault(tuple(errors), []).append(setting)
    return [settings for settings in groups.values() if len(settings) > 1]


def _digits(rows: pd.DataFrame) -> int:
    """Three, or as many as tell apart the medians of a significant difference."""
    medians = rows.set_index("setting")["median"]
    significant = rows[rows["p_holm"] < _LEVEL]
    pairs = zip(significant["median"], medians[significant["baseline"]], strict=True)
    needed = (
        next((n for n in range(3, _MOST_DIGITS) if _significant(a, n) != _significant(b, n)), 3)
        for a, b in pairs
    )
    return max(needed, default=3)


def _significant(value: Any, digits: int) -> str:
    if value == 0:
        return "0"
    rounded = f"{value:.{digits - 1}e}"
    mantissa, exponent = rounded.split("e")
    if not -4 <= int(exponent) < 7:
        return f"{mantissa}e{int(exponent)}"
    return f"{float(rounded):,.{max(0, digits - 1 - int(exponent))}f}"


def _count(value: float) -> str:
    return "∞" if math.isinf(value) else f"{value:,.0f}"


def _p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"
