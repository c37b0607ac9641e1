"""Finding the rows that sum up others. The arithmetic must hold, and not by chance."""

import functools
import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from rbfga.data.cells import key, spell
from rbfga.data.kinds import form
from rbfga.data.numbers import parse_numbers

from .columns import Columns

_SUM_WORDS = (
    "(?:sub)?total[set]?|totaal|sum|(?:zwischen)?summe|summ?a|somme|gesamt|celkem|(?:mezi)?součet"
    "|spolu|razem|yhteensä|összesen|toplam|итого|всего|σ|[合小总総][计計]"
)
_LABELS = {
    "sum": re.compile(rf"\b({_SUM_WORDS})\b"),
    "mean": re.compile(r"\b(mean|average|avg|mittelwert|moyenne|průměr|średnia|среднее)\b"),
    "count": re.compile(r"^(count|anzahl|počet):?$"),
}
_EXACT = 0.001  # Of the standard deviation: by chance, about one value in a thousand is so near.
_ROUNDED = 0.05  # Likewise, under one of the labels above, which vouches for the row.
_ROUNDED_SUM = 0.01  # Or this share of the value, as the errors of rounded terms add up.
_MANY_ROWS = 10  # The sum of so many lies too far from them all to be one more of them.
_LABEL_COLUMNS = 2  # A subtotal's label stands first, or after the name of its group.

IsTotal = Callable[[int, pd.Index], bool]  # Of a row and its terms, by the frame's index.


def find_totals(frame: pd.DataFrame, decimal: str | None, columns: Columns) -> list[int]:
    """The rows that are labelled sums anywhere, or else sums, means or counts at the end."""
    if all(dtype.kind in "iuf" for dtype in frame.dtypes) and frame.tail(1).notna().all(axis=None):
        return []  # A total has a label, or a gap in its place.
    numbers = functools.cache(lambda name: parse_numbers(frame[name], decimal))

    def is_total(i: int, terms: pd.Index) -> bool:
        row = frame.loc[i].dropna().map(spell)
        return not columns.are_known(row) and _sums_up(row, i, terms, numbers, frame)

    sums = _labelled_sums(frame, is_total)
    rest = frame.drop(index=sums) if sums else frame
    for count in range(min(len(_LABELS), len(rest) - 2), 0, -1):
        above, last = rest.iloc[:-count], rest.index[-count:]
        if all(_is_apart(rest.loc[i], above) and is_total(i, above.index) for i in last):
            return sorted([*sums, *last])
    return sums


def _labelled_sums(frame: pd.DataFrame, is_total: IsTotal) -> list[int]:
    """Those of the group above or below, or of all. A label that fails once is a category."""
    labels: dict[int, str] = {}
    for _, column in frame.iloc[:, :_LABEL_COLUMNS].items():
        if column.dtype.kind in "OU":
            # pandas narrows the cells down quickly, but may not know the ends of non-ASCII words.
            column = column[column.astype(str).str.contains(_SUM_WORDS, case=False, na=False)]
            distinct = column.unique().tolist()
            found = [cell for cell in distinct if _LABELS["sum"].search(str(cell).lower())]
            labels |= column[column.isin(found)].to_dict()
    rows, others = sorted(labels), frame.index.drop(list(labels))
    if len(others) < 2:
        return []
    cuts = [0, *others.searchsorted(rows), len(others)]
    fewest_terms = 1 if len(rows) > 1 else 2
    categories = set()
    for k, i in enumerate(rows):
        start = 0 if i == rows[-1] else cuts[k]  # The first and the last may be grand totals.
        stop = len(others) if i == rows[0] else cuts[k + 2]
        cut = cuts[k + 1]
        spans = [(cuts[k], cut), (cut, cuts[k + 2]), (start, cut), (cut, stop)]
        groups = (others[low:high] for low, high in spans if high - low >= fewest_terms)
        if labels[i] not in categories and not any(is_total(i, group) for group in groups):
            categories.add(labels[i])
    return [i for i in rows if labels[i] not in categories]


def _is_apart(row: pd.Series, above: pd.DataFrame) -> bool:
    """Whether a row has a new word or a gap, and no date or category, as data would have."""
    forms = row.dropna().map(spell).map(form)
    matches = (above[name].eq(row[name]) for name in forms.index[forms == "word"])
    is_category = [same.any() for same in matches if not same.all()]  # Unless all rows have it.
    has_gap = forms.size < row.size
    return "date" not in set(forms) and not any(is_category) and (bool(is_category) or has_gap)


def _sums_up(
    row: pd.Series, i: int, rows: pd.Index, numbers: Callable[[str], pd.Series], frame: pd.DataFrame
) -> bool:
    """Whether the filled cells of row `i` are the sums, the means or the counts of `rows`."""
    forms = row.map(form)
    labels, figures = row[forms == "word"].map(key), row[forms.isin(["number", "measure"])]
    named = [name for name, words in _LABELS.items() if any(map(words.search, labels))]
    n_matches = n_zeros = 0
    for name in figures.index:
        terms, value = numbers(name).loc[rows], numbers(name).loc[i]
        if np.isinf(value) or np.isinf(terms).any():
            return False
        miss = min(abs(terms.agg(operation) - value) for operation in named or ("sum", "mean"))
        is_ordinary = terms.min() <= value <= terms.max()
        if value == 0 and not terms.any():  # This proves nothing.
            n_zeros += 1
        elif named and miss <= max(_ROUNDED_SUM * abs(value), _ROUNDED * terms.std()):
            n_matches += 1
        elif miss <= _EXACT * terms.std():  # Nor does a whole number among the others.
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
    first = frame.iloc[:, 0]
    return first.name not in row and all(form(spell(cell)) == "word" for cell in first.loc[rows])
