"""Finding the rows below a table that sum it up."""

import re

import numpy as np
import pandas as pd

from rbfga.data import cells

# Arithmetic decides. A label like these only vouches for a match that is rounded, or may be chance.
_LABELS = {
    "sum": re.compile(
        r"\b(totals?|totale|sum|summe|suma|somme|gesamt|celkem|součet|razem|итого|σ)\b"
    ),
    "mean": re.compile(r"\b(mean|average|avg|mittelwert|moyenne|průměr|średnia|среднее)\b"),
}


def count_totals(frame: pd.DataFrame, decimal: str | None) -> int:
    """How many of the last rows hold the sums or the means of all the others."""
    for count in range(min(2, len(frame) - 2), 0, -1):
        if all(_is_total(frame, len(frame) - count, -i - 1, decimal) for i in range(count)):
            return count
    return 0


def _is_total(frame: pd.DataFrame, n_above: int, position: int, decimal: str | None) -> bool:
    row = frame.iloc[position].dropna()
    forms = {name: cells.form(cells.spell(cell)) for name, cell in row.items()}
    labels = [name for name, form in forms.items() if form in ("word", "date")]
    if any(
        forms[name] == "date" or frame[name].iloc[:n_above].eq(row[name]).any() for name in labels
    ):
        return False  # It has a date or a category, as the others have.
    label = cells.key(" ".join(str(row[name]) for name in labels))
    named = [operation for operation, words in _LABELS.items() if words.search(label)]
    if not named and (n_above < 3 or (not labels and len(row) == frame.shape[1])):
        return False
    matches = []
    for name in [name for name, form in forms.items() if form in ("number", "measure")]:
        try:
            values = cells.numbers(frame[name], decimal)
        except ValueError:
            return False
        above, value = values.iloc[:n_above].dropna(), values.iloc[position]
        # By chance, about one value in a thousand comes within the narrower tolerance.
        tolerance = max(0.01 * abs(value), 0.05 * above.std()) if named else 0.001 * above.std()
        match = {op for op in named or _LABELS if abs(above.agg(op) - value) <= tolerance}
        is_inside = above.min() <= value <= above.max()
        if not match and not (named and is_inside):  # A row of sums may hold a rate.
            return False
        matches.append(bool(match and (named or not is_inside or not np.equal(value % 1, 0))))
    return any(matches) and (not named or 2 * sum(matches) >= len(matches))
