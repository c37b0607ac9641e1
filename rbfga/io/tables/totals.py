"""Finding the rows that sum up others. The arithmetic must hold, and not by chance."""

import enum
import functools
import re
from collections import Counter

import numpy as np
import pandas as pd

from rbfga.data.cells import key, spell
from rbfga.data.kinds import form
from rbfga.data.numbers import parse_numbers
from rbfga.kernels import Array

from .columns import Columns

_SUM_WORDS = (
    "(?:sub)?total[set]?|totaal|sum|(?:zwischen)?summe|summ?a|somme|gesamt|celkem|(?:mezi)?součet"
    "|spolu|razem|yhteensä|összesen|toplam|итого|всего|σ|[合小总総][计計]"
)
_MEAN_WORDS = "mean|average|avg|mittelwert|moyenne|průměr|średnia|среднее"
_LABELS = {
    "sum": re.compile(rf"\b({_SUM_WORDS})\b"),
    "mean": re.compile(rf"\b({_MEAN_WORDS})\b"),
    "count": re.compile(r"^(count|anzahl|počet):?$"),
    "median": re.compile(r"^medi[aá]ne?:?$"),
    "min": re.compile(r"^min(imum)?\.?:?$"),
    "max": re.compile(r"^max(imum)?\.?:?$"),
    "std": re.compile(r"^(sd|st(d|andard)?\.? ?(dev(iation)?)?)\.?:?$"),
}
_EXACT = 0.001  # Of the standard deviation: by chance, about one value in a thousand is so near.
_ROUNDED = 0.05  # Likewise, under one of the labels above, which vouches for the row.
_ROUNDED_SHARE = 0.01  # Or this share of the value.
_ROUNDED_SUM = 0.025  # More for a sum, as the errors of rounded terms add up.
_MANY_ROWS = 10  # The sum of so many lies too far from them all to be one more of them.
_LEAST_PIVOT_ROWS = 5  # Two groups, and three terms.
_LABEL_COLUMNS = 4  # A subtotal's label stands first, or after the names of its groups.


class _Verdict(enum.IntEnum):
    """On whether a row sums up some others."""

    NO = 0
    NO_EVIDENCE = 1  # Zeros, say.
    PERHAPS = 2  # It holds, but easily could by chance.
    YES = 3


def find_totals(frame: pd.DataFrame, decimal: str | None, columns: Columns) -> list[int]:
    """The labelled sums and means anywhere, and any sums, means or other statistics at the end."""
    if all(dtype.kind in "iuf" for dtype in frame.dtypes) and frame.tail(1).notna().all(axis=None):
        return []  # A total has a label, or a gap in its place.
    sheet = _Sheet(frame, decimal, columns)
    totals = _labelled_totals(sheet)
    rest = np.delete(np.arange(len(frame)), totals)
    for count in range(min(len(_LABELS), len(rest) - 2), 0, -1):
        above, last = rest[:-count], rest[-count:]
        is_name = count == 1 and not totals and sheet.statistics(last[0]) in (["min"], ["max"])
        if not is_name and all(sheet.is_summary(i, above) for i in last[::-1]):  # Max may be a man.
            totals += last.tolist()
            break
    else:
        _refuse_pivot_table(sheet, rest)
    return list(frame.index[sorted(totals)])


class _Sheet:
    """A table's rows and columns by their positions, each read only once it is needed."""

    def __init__(self, frame: pd.DataFrame, decimal: str | None, columns: Columns) -> None:
        self.frame, self._columns = frame, columns
        self.column = functools.cache(lambda j: frame.iloc[:, j])
        self.numbers = functools.cache(lambda j: parse_numbers(self.column(j), decimal).to_numpy())
        self.row = functools.cache(lambda i: frame.iloc[i].tolist())

    def cells(self, i: int, *forms: str) -> dict[int, str]:
        """The filled cells of a row, or only those of these forms."""
        texts = {j: spell(cell) for j, cell in enumerate(self.row(i)) if not pd.isna(cell)}
        return {j: text for j, text in texts.items() if not forms or form(text) in forms}

    def statistics(self, i: int) -> list[str]:
        """Those that a row's words name."""
        words = [key(word) for word in self.cells(i, "word").values()]
        return [name for name, label in _LABELS.items() if any(map(label.search, words))]

    def is_summary(self, i: int, above: Array) -> bool:
        """Whether a last row sums up the rest. Data would have a date, a category, or no gap."""
        if self.cells(i, "date") or self.verdict(i, above) < _Verdict.PERHAPS:
            return False
        matches = (self.column(j).eq(self.row(i)[j]).array[above] for j in self.cells(i, "word"))
        is_category = [same.any() for same in matches if not same.all()]  # Unless all rows have it.
        has_gap = len(self.cells(i)) < len(self.row(i))
        return not any(is_category) and (bool(is_category) or has_gap)

    def verdict(self, i: int, rows: Array) -> _Verdict:
        """On whether the filled cells of row `i` are statistics of `rows`."""
        if self._columns.are_known(self.cells(i, "word").values()):
            return _Verdict.NO
        named, found = self.statistics(i), Counter[str]()
        for j in self.cells(i, "number", "measure"):
            found[kind := _compare(self.numbers(j), i, rows, named)] += 1
            if kind == "other":
                return _Verdict.NO
        n_matches = found["exact"] + found["rounded"]
        # A total may hold a rate or a mean, but then its sums must be exact.
        is_rough = found["rounded"] and not found["exact"] and "sum" in named
        most_rates = n_matches if found["exact"] else 0
        if found["ordinary"] > most_rates or (is_rough and found["whole"]):
            return _Verdict.NO
        if named and n_matches:
            return _Verdict.YES if len(rows) > 1 else _Verdict.PERHAPS
        if named:
            is_as_named = found["whole"] and "sum" not in named
            return _Verdict.PERHAPS if is_as_named else _Verdict.NO_EVIDENCE
        # One short column may match by chance, and so may several columns of two terms.
        is_sure = len(rows) >= _MANY_ROWS or (n_matches > 1 and len(rows) > 2)
        is_unnamed = 0 not in self.cells(i) and self._are_named(rows)
        return _Verdict.YES if n_matches and (is_sure or is_unnamed) else _Verdict.NO

    def _are_named(self, rows: Array) -> bool:
        return all(form(spell(cell)) == "word" for cell in self.column(0).iloc[rows])


def _compare(column: Array, i: int, rows: Array, named: list[str]) -> str:
    """How cell `i` stands to the `rows` of its column.

    It is a statistic of theirs that is "exact", "rounded", or a "whole" number among them. Or it
    is an "ordinary" value, a "key" that proves nothing, or some "other" value.
    """
    terms, value = column[rows], column[i]
    terms = terms[~np.isnan(terms)]
    if np.isinf(value) or np.isinf(terms).any() or (value and not len(terms)):
        return "other"
    if value == 0 and not terms.any():
        return "key"
    is_ordinary = terms.min() <= value <= terms.max()
    std = terms.std(ddof=1) if len(terms) > 1 else 0.0
    statistics = {"sum": terms.sum(), "mean": terms.mean(), "count": len(terms), "std": std}
    statistics |= {name: getattr(np, name)(terms) for name in named if name not in statistics}
    # A pivot table of means calls them totals too.
    for name in {*named, "mean"} if "sum" in named else named or ("sum", "mean"):
        miss = abs(statistics[name] - value)
        if miss <= _EXACT * std + 1e-12 * abs(value):
            is_whole = name != "sum" and is_ordinary and value.is_integer()
            return "whole" if is_whole else "exact"
    for name in named:
        share = abs(value) * (_ROUNDED_SUM if name == "sum" else _ROUNDED_SHARE)
        if abs(statistics[name] - value) <= max(share, _ROUNDED * std):
            return "rounded"
    if named and np.ptp(np.diff(column[max(0, i - _MANY_ROWS) : i + _MANY_ROWS])) == 0:
        return "key"  # The rows' numbers.
    return "ordinary" if named and is_ordinary else "other"


def _labelled_totals(sheet: _Sheet) -> list[int]:
    """Each stands right below or above its terms, which may be several groups of rows.

    A label that fails once is a category. Those that may hold by chance need one that surely holds.
    """
    labels = _labels(sheet.frame)
    others = np.delete(np.arange(len(sheet.frame)), list(labels))
    if len(others) < 2:
        return []
    cuts = others.searchsorted(list(labels))
    edges = np.unique([0, *cuts, len(others)])
    sums_to_edges = functools.cache(
        lambda j: np.append(0, np.nan_to_num(sheet.numbers(j)[others], posinf=0).cumsum())[edges]
    )

    def judge(i: int, cut: int) -> _Verdict:
        own, best = int(edges.searchsorted(cut)), _Verdict.NO
        ends = [max(own - 1, 0), min(own + 1, len(edges) - 1), 0, len(edges) - 1]
        for j in sheet.cells(i, "number", "measure"):  # Where each column's sum comes nearest.
            sums = np.abs(sums_to_edges(j) - sums_to_edges(j)[own])
            ends.append(int(np.abs(sums - abs(sheet.numbers(j)[i])).argmin()))
        for edge in dict.fromkeys(edges[ends]):
            if edge != cut and best < _Verdict.YES:
                best = max(best, sheet.verdict(i, others[min(cut, edge) : max(cut, edge)]))
        return best

    verdicts, categories = {}, set()
    for (i, label), cut in zip(labels.items(), cuts, strict=True):
        if label not in categories:
            verdicts[i] = judge(i, cut)
            categories |= {label} if verdicts[i] == _Verdict.NO else set()
    totals = [i for i, label in labels.items() if label not in categories]
    return totals if any(verdicts[i] == _Verdict.YES for i in totals) else []


def _labels(frame: pd.DataFrame) -> dict[int, str]:
    """Of the rows that call themselves sums or means. A lone Average may be a grade."""
    labels: dict[int, str] = {}
    for _, column in frame.iloc[:, :_LABEL_COLUMNS].items():
        if column.dtype.kind in "OU":
            # pandas narrows the cells down quickly, but may not know the ends of non-ASCII words.
            distinct = pd.Series(column.unique()).dropna()
            words = f"{_SUM_WORDS}|{_MEAN_WORDS}"
            if len(found := distinct[distinct.astype(str).str.contains(words, case=False)]):
                rows = np.flatnonzero(column.isin(found))
                labels |= zip(rows.tolist(), map(key, map(str, column.iloc[rows])), strict=True)
    sums = {i: label for i, label in labels.items() if _LABELS["sum"].search(label)}
    means = {i: label for i, label in labels.items() if _LABELS["mean"].search(label)}
    is_lone = len(means) == 1 and not {0, len(frame) - 1} & means.keys()
    return dict(sorted((sums if is_lone else sums | means).items()))


def _refuse_pivot_table(sheet: _Sheet, rows: Array) -> None:
    """In a compact one, groups' sums stand among their terms with nothing to mark them."""
    if len(rows) > _LEAST_PIVOT_ROWS and "sum" in sheet.statistics(rows[-1]):
        columns = [sheet.numbers(j)[rows] for j in sheet.cells(rows[-1], "number", "measure")]
        if any(one[-1] and np.isclose(np.nansum(one[:-1]), 2 * one[-1]) for one in columns):
            raise ValueError(
                f"row {sheet.frame.index[rows[-1]]} is half the sum of the rows above it, so "
                "some of those are subtotals: save the table without them"
            )
