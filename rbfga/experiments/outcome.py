"""An experiment's tables, and what they show."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import stats

from rbfga.evolution.history import Record
from rbfga.plots.figures import literal, new_figure

_RUN = ["data", "setting", "seed"]
_RESULTS = ["metric", "error", "size", "generations", "evaluations", "seconds", "failure"]


@dataclass(frozen=True)
class Outcome:
    """What `run_experiment` gives.

    Attributes
    ----------
    results : pandas.DataFrame
        A row for each run.
    histories : pandas.DataFrame
        A row for each generation of each run.
    """

    results: pd.DataFrame
    histories: pd.DataFrame

    @classmethod
    def _of(cls, runs: dict[tuple[str, str, int], dict[str, Any]]) -> Self:
        rows, histories = [], []
        for run, row in runs.items():
            names = dict(zip(_RUN, run, strict=True))
            rows.append({**names, **dict.fromkeys(_RESULTS), **row})
            if "history" in row:
                histories.append(pd.DataFrame({**names, **rows[-1].pop("history")}))
        empty = pd.DataFrame(columns=[*_RUN, *Record._fields])
        return cls(pd.DataFrame(rows), pd.concat(histories or [empty], ignore_index=True))

    def summary(self) -> pd.DataFrame:
        """Median errors with 95 % bootstrap intervals, and a test against the first setting.

        `p` is from Wilcoxon's signed-rank test on runs of equal seed, adjusted for the false
        discovery rate over the table.

        Returns
        -------
        pandas.DataFrame
            A row for each data set and setting.
        """
        rows = []
        for data, runs in self.results[self.results["failure"].isna()].groupby("data", sort=False):
            errors = runs.pivot(index="seed", columns="setting", values="error")
            first = errors[runs["setting"].iloc[0]]
            for setting, own in runs.groupby("setting", sort=False):
                low, high = _interval(own["error"].to_numpy(float))
                medians = own[["error", "size", "seconds"]].median()
                rows.append(
                    {
                        "data": data,
                        "setting": setting,
                        "runs": len(own),
                        "metric": own["metric"].iloc[0],
                    }
                    | {"median": medians["error"], "low": low, "high": high}
                    | {"p": np.nan if setting == first.name else _p_value(errors[setting] - first)}
                    | {"size": medians["size"], "seconds": medians["seconds"]}
                )
        table = pd.DataFrame(rows)
        if rows and (tested := table["p"].notna()).any():
            table.loc[tested, "p"] = stats.false_discovery_control(table.loc[tested, "p"])
        return table

    def plot(self) -> Any:
        """For each data set, the best error against evaluations: its median and quartiles.

        Returns
        -------
        matplotlib.figure.Figure
        """
        groups = list(self.histories.groupby("data", sort=False))
        figure, axes = new_figure(max(1, len(groups)))
        for ax, (data, histories) in zip(axes, groups, strict=False):
            for setting, runs in histories.groupby("setting", sort=False):
                # A run that has stopped keeps its last error.
                errors = (
                    runs.pivot_table("best_error", "evaluations", "seed", "last").ffill().dropna()
                )
                low, median, high = np.quantile(errors, [0.25, 0.5, 0.75], axis=1)
                marker = "o" if len(errors) == 1 else None
                (line,) = ax.plot(errors.index, median, marker=marker, label=literal(setting))
                ax.fill_between(
                    errors.index, low, high, color=line.get_color(), alpha=0.2, linewidth=0
                )
            ax.set(title=literal(data), xlabel="evaluations", ylabel="best error", xscale="log")
            ax.set_yscale("log" if (histories["best_error"] > 0).all() else "linear")
            ax.legend()
        return figure


def _interval(errors: Any) -> tuple[float, float]:
    if len(errors) < 2:
        return np.nan, np.nan
    result = stats.bootstrap(
        (errors,), np.median, method="percentile", rng=np.random.default_rng(0)
    )
    return tuple(result.confidence_interval)


def _p_value(differences: pd.Series) -> float:
    differences = differences.dropna().astype(float)
    return float(stats.wilcoxon(differences).pvalue) if differences.any() else 1.0
