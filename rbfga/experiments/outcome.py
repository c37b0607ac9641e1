"""An experiment's tables, and what they show."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Self

import pandas as pd

from rbfga._utils.checks import check_choice
from rbfga.evolution.history import Record
from rbfga.plots.comparison import comparison

from . import markup
from .design import Design
from .panels import arrange
from .report import Report, make_report
from .summary import Friedman, rank, summarize

_RUN = ["data", "setting", "seed"]
_RESULTS = "metric", "error", "size", "generations", "evaluations", "seconds", "failure", "warning"


@dataclass(frozen=True)
class Outcome:
    """What `run_experiment` gives. Printing it shows the comparison.

    Attributes
    ----------
    results : pandas.DataFrame
        A row for each run.
    histories : pandas.DataFrame
        A row for each generation of each run. `seconds` counts from the start of the fit. In some
        generations, `error` holds the error that the run would have had if it had ended there.
    """

    results: pd.DataFrame
    histories: pd.DataFrame
    _design: Design = field(default_factory=Design, repr=False)

    @classmethod
    def _of(cls, runs: dict[tuple[str, str, int], dict[str, Any]], design: Design) -> Self:
        rows, histories = [], []
        for run, row in runs.items():
            names = dict(zip(_RUN, run, strict=True))
            rows.append({**names, **dict.fromkeys(_RESULTS), **row})
            if "history" in row:
                histories.append(pd.DataFrame({**names, **rows[-1].pop("history")}))
        empty = pd.DataFrame(columns=[*_RUN, *Record._fields, "error"])
        return cls(pd.DataFrame(rows), pd.concat(histories or [empty], ignore_index=True), design)

    def with_baseline(self, baseline: str) -> Self:
        """Compare the same runs with another setting.

        Parameters
        ----------
        baseline : str
            A setting's name, as for the spec's key `baseline`.

        Returns
        -------
        Outcome
        """
        return replace(self, _design=self._design.with_baseline(baseline))

    def summary(self) -> pd.DataFrame:
        """Describe each setting's runs, and test them against the baseline's of equal seeds.

        Errors that differ by under a millionth count as equal.

        Returns
        -------
        pandas.DataFrame
            A row for each data set and setting that has a finished run, with these columns:

            - `runs` and `failed`: how many runs finished, and how many did not.
            - `median`, `low` and `high`: of the `metric`, with a 95 % bootstrap interval.
            - `size`, `evaluations` and `seconds`: their medians.
            - `wins`, `ties` and `losses`: against the `baseline`. A win is a lower error.
            - `a12`: Vargha and Delaney's effect size. Above 0.5, the setting is the better.
            - `p_raw`: from Wilcoxon's two-sided signed-rank test. Over the whole table, `p_holm`
              is adjusted by Holm's method, and `p` for the false discovery rate.
            - With a `target_error`: `success_rate`, `expected_evaluations` and `expected_seconds`.
        """
        return summarize(self.results, self.histories, self._design)

    def friedman(self, settings: str | Sequence[str] | None = None) -> Friedman:
        """Rank the settings over the data sets, and test whether they differ.

        Parameters
        ----------
        settings : str or list of str, optional
            Those to rank; by default all. If each point of a grid has its own baseline, it has its
            own ranks, as in the printed summary: one setting's name then chooses the point. A
            setting that has no result on some data set is left out.

        Returns
        -------
        Friedman
        """
        known = list(self.results["setting"].unique())
        groups = self._design.ranked_together(known)
        if not settings and len(groups) > 1:
            raise ValueError(
                "each point of the grid has its own ranks: name a setting at one, as in "
                f"friedman({known[0]!r})"
            )
        if isinstance(settings, str):
            settings = next((group for group in groups if settings in group), [settings])
        for setting in settings or ():
            check_choice("a setting", setting, known)
        chosen = self.results[self.results["setting"].isin(settings or known)]
        if (ranks := rank(chosen, self._design)) is None:
            raise ValueError("ranks need results of two or more settings on two or more data sets")
        return ranks

    def to_markdown(self) -> str:
        """Write the comparison as Markdown: a table for each data set, the ranks, and notes.

        Returns
        -------
        str
        """
        return markup.as_markdown(self._report())

    def to_latex(self) -> str:
        """Write the comparison as LaTeX, for a document that loads booktabs and graphicx.

        Returns
        -------
        str
        """
        return markup.as_latex(self._report())

    def __str__(self) -> str:
        return markup.as_text(self._report())

    def _report(self) -> Report:
        return make_report(self.results, self.histories, self._design)

    def plot(self, against: str = "seconds", panels: Sequence[str] | None = None) -> Any:
        """Draw the summary's error as the runs went on: its median and quartiles over the seeds.

        Parameters
        ----------
        against : {"seconds", "evaluations"}, default="seconds"
            The horizontal axis. Evaluations compare only settings of one method, and leave out
            the estimators that count none, with a warning.
        panels : list of str, optional
            The keys of the grid whose values each get a panel; the others get curves. By default
            all of them, or all but the first if the spec names no settings to compare.

        Returns
        -------
        matplotlib.figure.Figure
            `rbfga.plots.save` writes it as PDF, SVG or PNG.
        """
        check_choice("against", against, ("seconds", "evaluations"))
        uncounted = self.results[self.results["failure"].isna() & self.results[against].isna()]
        if names := ", ".join(uncounted["setting"].unique()):
            warnings.warn(f"the figure leaves out what counts no {against}: {names}", stacklevel=2)
        keys = [panels] if isinstance(panels, str) else panels
        return comparison(
            arrange(self.results, self.histories, self._design, against, keys), against
        )
