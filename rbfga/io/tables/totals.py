"""Finding the rows below a table that sum it up. The arithmetic must hold, and not by chance."""

import re

import numpy as np
import pandas as pd

from rbfga.data.cells import key, spell
from rbfga.data.kinds import form
from rbfga.data.numbers import parse_numbers

_LABELS = {
    "sum": re.compile(r"\b(total[se]?|sum|summe|suma|somme|gesamt|celkem|součet|razem|итого|σ)\b"),
    "mean": re.compile(r"\b(mean|average|avg|mittelwert|moyenne|průměr|średnia|среднее)\b"),
}
_EXACT = 0.001  # Of the standard deviation: by chance, about one value in a thousand is so near.
_ROUNDED = 0.05  # Likewise, under one of the labels above, which vouches for the row.
_ROUNDED_SUM = 0.01  # Or this share of the value, as the errors of rounded terms add up.
_MANY_ROWS = 10  # The sum of so many lies too far from them all to be one more of them.


def count_totals(frame: pd.DataFrame, decimal: str | None) -> int:
    """How many of the last rows hold the sums or the means of at least two others."""
    for count in range(min(len(_LABELS), len(frame) - 2), 0, -1):
        if all(_is_total(frame, -i - 1, len(frame) - count, decimal) for i in range(count)):
            return count
    return 0


def _is_total(frame: pd.DataFrame, position: int, n_above: int, decimal: str | None) -> bool:
    row, above = frame.iloc[position].dropna().map(spell), frame.iloc[:n_above]
    forms = row.map(form)
    labels, figures = row[forms == "word"], row[forms.isin(["number", "measure"])]
    if "date" in set(forms) or len(figures) in (0, frame.shape[1]):
        return False
    if any(above[name].eq(label).any() for name, label in labels.items()):
        return False  # It has a category, as the others have.
    named = [name for name, words in _LABELS.items() if words.search(key(" ".join(labels)))]

    n_matches = 0
    for name in figures.index:
        values = parse_numbers(frame[name], decimal)
        if np.isinf(values).any():
            return False
        terms, value = values.iloc[:n_above], values.iloc[position]
        miss = min(abs(terms.agg(operation) - value) for operation in named or _LABELS)
        is_ordinary = terms.min() <= value <= terms.max()
        if named and miss <= max(_ROUNDED_SUM * abs(value), _ROUNDED * terms.std()):
            n_matches += 1
        elif miss <= _EXACT * terms.std():  # A whole number among the others proves nothing.
            n_matches += not (is_ordinary and value.is_integer())
        elif not (named and is_ordinary):  # A row of sums may hold a rate.
            return False
    if named:
        return 2 * n_matches >= len(figures)
    # One short column may match by chance, and so may several columns of two terms.
    is_beyond_chance = n_above >= _MANY_ROWS or (n_matches > 1 and n_above > 2)
    return n_matches > 0 and (is_beyond_chance or _is_odd(row.get(frame.columns[0]), above))


def _is_odd(label: str | None, above: pd.DataFrame) -> bool:
    """Whether a first cell is missing, or over twice as long as any of the words above it."""
    words = [text for text in map(spell, above.iloc[:, 0].dropna()) if form(text) == "word"]
    if label is None:
        return len(words) == len(above)
    return form(label) == "word" and len(label) > 2 * max(map(len, words), default=0)
