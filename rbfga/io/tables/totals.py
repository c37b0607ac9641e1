"""Finding the rows that sum up others. The arithmetic must hold, and not by chance."""

import functools
import re
from collections.abc import Callable, Iterator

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
}
_GROUP_MEAN = re.compile(rf"\b({_MEAN_WORDS})\W*$")  # North average; not Mean Girls.
_OPERATIONS: dict[str, Callable[[Array], float]] = {
    "sum": np.sum,
    "mean": np.mean,
    "count": np.size,
}
_EXACT = 0.001  # Of the standard deviation: by chance, about one value in a thousand is so near.
_ROUNDED = 0.05  # Likewise, under one of the labels above, which vouches for the row.
_ROUNDED_SUM = 0.01  # Or this share of the value, as the errors of rounded terms add up.
_MANY_ROWS = 10  # The sum of so many lies too far from them all to be one more of them.
_LABEL_COLUMNS = 2  # A subtotal's label stands first, or after the name of its group.


def find_totals(frame: pd.DataFrame, decimal: str | None, columns: Columns) -> list[int]:
    """The labelled sums and means anywhere, and any sums, means or counts at the end."""
    if all(dtype.kind in "iuf" for dtype in frame.dtypes) and frame.tail(1).notna().all(axis=None):
        return []  # A total has a label, or a gap in its place.
    sheet = _Sheet(frame, decimal, columns)
    totals = _labelled_totals(sheet)
    rest = np.delete(np.arange(len(frame)), totals)
    for count in range(min(len(_LABELS), len(rest) - 2), 0, -1):
        above, last = rest[:-count], rest[-count:]
        if all(sheet.is_apart(i, above) and sheet.is_total(i, above) for i in last[::-1]):
            totals += last.tolist()
            break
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

    def is_apart(self, i: int, above: Array) -> bool:
        """Whether a row has a new word or a gap, and no date or category, as data would have."""
        if self.cells(i, "date"):
            return False
        matches = (self.column(j).eq(self.row(i)[j]).array[above] for j in self.cells(i, "word"))
        is_category = [same.any() for same in matches if not same.all()]  # Unless all rows have it.
        has_gap = len(self.cells(i)) < len(self.row(i))
        return not any(is_category) and (bool(is_category) or has_gap)

    def is_total(self, i: int, rows: Array) -> bool:
        """Whether the filled cells of row `i` are the sums, the means or the counts of `rows`."""
        labels, figures = self.cells(i, "word").values(), self.cells(i, "number", "measure")
        if self._columns.are_known(labels):
            return False
        named = [
            name for name, words in _LABELS.items() if any(map(words.search, map(key, labels)))
        ]
        n_matches = n_zeros = 0
        for j in figures:
            terms, value = self.numbers(j)[rows], self.numbers(j)[i]
            terms = terms[~np.isnan(terms)]
            if np.isinf(value) or np.isinf(terms).any() or (value and not len(terms)):
                return False
            if value == 0 and not terms.any():  # This proves nothing.
                n_zeros += 1
                continue
            miss = min(abs(_OPERATIONS[name](terms) - value) for name in named or ("sum", "mean"))
            deviation = terms.std(ddof=1) if len(terms) > 1 else np.nan
            is_ordinary = terms.min() <= value <= terms.max()
            if named and miss <= max(_ROUNDED_SUM * abs(value), _ROUNDED * deviation):
                n_matches += 1
            elif miss <= _EXACT * deviation:  # Nor does a whole number among the others.
                n_matches += not (is_ordinary and value.is_integer())
            elif not (named and is_ordinary):  # A row of sums may hold a rate.
                return False
        if not n_matches:
            return False
        if named:
            return 2 * n_matches >= len(figures) - n_zeros
        # One short column may match by chance, and so may several columns of two terms.
        if len(rows) >= _MANY_ROWS or (n_matches > 1 and len(rows) > 2):
            return True
        firsts = map(spell, self.column(0).iloc[rows])
        return 0 not in self.cells(i) and all(form(text) == "word" for text in firsts)


def _labelled_totals(sheet: _Sheet) -> list[int]:
    """Each stands right below or above its terms, which may be several groups of rows.

    A label that fails once is a category.
    """
    labels = _labels(sheet.frame)
    rows = sorted(labels)
    others = np.delete(np.arange(len(sheet.frame)), rows)
    if len(others) < 2:
        return []
    cuts = others.searchsorted(rows)
    edges = np.unique([0, *cuts, len(others)])
    sums_to_edges = functools.cache(
        lambda j: np.append(0, np.nan_to_num(sheet.numbers(j)[others], posinf=0).cumsum())[edges]
    )

    def groups(i: int, cut: int) -> Iterator[Array]:
        own = int(edges.searchsorted(cut))
        ends = [max(own - 1, 0), min(own + 1, len(edges) - 1), 0, len(edges) - 1]
        for j in sheet.cells(i, "number", "measure"):  # Where each column's sum comes nearest.
            misses = np.abs(
                np.abs(sums_to_edges(j) - sums_to_edges(j)[own]) - abs(sheet.numbers(j)[i])
            )
            ends.append(int(misses.argmin()))
        spans = (others[min(cut, edge) : max(cut, edge)] for edge in dict.fromkeys(edges[ends]))
        return (span for span in spans if len(span) >= (1 if len(rows) > 1 else 2))

    categories = set()
    for i, cut in zip(rows, cuts, strict=True):
        if labels[i] not in categories and not any(sheet.is_total(i, g) for g in groups(i, cut)):
            categories.add(labels[i])
    return [i for i in rows if labels[i] not in categories]


def _labels(frame: pd.DataFrame) -> dict[int, str]:
    """Of the rows that call themselves sums or means. A lone Average may be a grade."""
    labels: dict[int, str] = {}
    for _, column in frame.iloc[:, :_LABEL_COLUMNS].reset_index(drop=True).items():
        if column.dtype.kind in "OU":
            # pandas narrows the cells down quickly, but may not know the ends of non-ASCII words.
            words = f"{_SUM_WORDS}|{_MEAN_WORDS}"
            found = column[column.astype(str).str.contains(words, case=False, na=False)]
            labels |= {i: str(cell).lower() for i, cell in found.items()}
    sums = {i: label for i, label in labels.items() if _LABELS["sum"].search(label)}
    means = {i: label for i, label in labels.items() if _GROUP_MEAN.search(label)}
    return sums | means if len(sums | means) > 1 else sums
