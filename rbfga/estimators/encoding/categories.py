"""Columns of words or codes."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from sklearn.preprocessing import OneHotEncoder

from rbfga.data import cells, kinds
from rbfga.kernels import Array

from .mean_targets import Targets, mean_targets

MOST_ONE_HOT = 50  # Without targets, further categories get no input.
# With targets, a column of more categories, or of many thin ones, becomes their mean targets, and
# a few common ones keep an input of their own. Chosen on validation rows of two real tables.
_ALWAYS_ONE_HOT, _ROWS_PER_ONE_HOT = 20, 30
_MOST_BESIDE_MEANS = 10
_LEAST_SHARE_BESIDE_MEANS = 0.02

_EMPTY = ""  # The category of empty cells.
_LOST_BY_PANDAS = "NA", "None"  # Real categories that `read_csv` turns into NaN.


@dataclass(frozen=True)
class CategoryColumn:
    """An input for each of `categories`, then one for each target that `means` holds."""

    name: str
    position: int
    categories: list[str]
    means: dict[str, list[float]] = field(default_factory=dict)  # Shrunk towards the overall ones.
    overall_means: dict[str, float] = field(default_factory=dict)  # By the target's name.

    @classmethod
    def fit(
        cls, name: str, position: int, words: pd.Series, targets: Targets | None, model: Self | None
    ) -> tuple[Self, Array]:
        """The column, and its training inputs, which are those of `model` if there is one."""
        words = words.map(cells.spellings(words)).fillna(_EMPTY).astype(object)
        if model:
            words = words.map(word_finder(model.known_words)).astype(object)
            categories, averaged = model.categories, list(model.overall_means)
        else:
            categories, averaged = _choose_inputs(words, targets)
        column = cls(name, position, categories)
        if targets is None or not averaged:
            return column, column._inputs(words)

        codes, distinct = pd.factorize(words)
        means = mean_targets(codes, targets.named(averaged))
        column = replace(
            column,
            means=dict(zip(distinct, means.by_category.tolist(), strict=True)),
            overall_means=dict(zip(averaged, means.overall.tolist(), strict=True)),
        )
        return column, np.hstack((column._one_hot(distinct)[codes], means.by_row))

    @property
    def input_names(self) -> list[str]:
        return [
            *(f"{self.name}={word}" for word in self.categories),
            *(f"{self.name}: mean {target}" for target in self.overall_means),
        ]

    @property
    def known_words(self) -> list[str]:
        return sorted({*self.categories, *self.means}, key=_order)

    def encode(self, column: pd.Series, is_from_file: bool) -> Array:
        known = set(self.known_words)
        has_numbers = column.dtype.kind in "iuf" and column.notna().any()
        if has_numbers and not any(kinds.form(word) == "number" for word in known):
            raise ValueError(f"column {self.name!r} holds numbers, but the model learnt words")
        lost = [] if is_from_file or _EMPTY in known else [*known.intersection(_LOST_BY_PANDAS)]
        learnt = word_finder(known)
        codes, distinct = pd.factorize(column)
        words = [*(learnt(cells.spell(cell)) for cell in distinct), min(lost, default=_EMPTY)]
        if lost and (codes < 0).any():
            cells.note(f"column {self.name!r}: took NaN for the category {min(lost)!r}")
        return self._inputs(pd.Series(np.array(words, object)[codes], dtype=object))

    def inputs_of(self, words: Collection[str]) -> Array:
        """A row for each of these distinct words."""
        means = [self.means.get(word, [*self.overall_means.values()]) for word in words]
        return np.hstack((self._one_hot(pd.Index(words, dtype=object)), means))

    def _inputs(self, words: pd.Series) -> Array:
        codes, distinct = pd.factorize(words)
        if count := (~distinct.isin(self.known_words)[codes]).sum():
            cells.note(f"rare or new words count as no category: {self.name!r} ({count})")
        return np.asarray(self.inputs_of(distinct)[codes])

    def _one_hot(self, words: pd.Index) -> Array:
        if not self.categories:
            return np.empty((len(words), 0))
        encoder = OneHotEncoder(
            categories=[self.categories], handle_unknown="ignore", sparse_output=False
        ).set_output(transform="default")
        return np.asarray(encoder.fit_transform(words.to_numpy(object)[:, None]))


def _choose_inputs(words: pd.Series, targets: Targets | None) -> tuple[list[str], list[str]]:
    """The categories that get an input of their own, and the targets whose means do."""
    counts = words.value_counts()
    counts = counts[sorted(counts.index, key=_order)]
    averaged = targets.names[:MOST_ONE_HOT] if targets else []
    if targets and targets.values.dtype == bool and len(averaged) == 2:  # One implies the other.
        averaged = averaged[:1]
    supported = max(len(words) // _ROWS_PER_ONE_HOT, _ALWAYS_ONE_HOT, len(averaged))
    if not averaged or len(counts) <= min(supported, MOST_ONE_HOT):
        return sorted(counts.nlargest(MOST_ONE_HOT).index, key=_order), []
    common = counts[counts >= _LEAST_SHARE_BESIDE_MEANS * len(words)]
    return sorted(common.nlargest(_MOST_BESIDE_MEANS).index, key=_order), averaged


def word_finder(known: Collection[str]) -> Callable[[str], str]:
    """A function that gives the known word for another spelling of it, or else the spelling."""
    by_key = {_loose_key(word): word for word in sorted(known)}

    def find(word: str) -> str:
        if word in known:
            return word
        return by_key.get(_loose_key(word), _EMPTY if word.casefold() in cells.MISSING else word)

    return find


def _order(word: str) -> tuple[str, str]:
    return cells.key(word), word


def _loose_key(word: str) -> str:
    """The same for a code and for the number that a reader may have made of it: 02134 and 2134."""
    try:
        return word.lstrip("0") if word.isdigit() and int(word) else cells.spell(float(word))
    except ValueError:
        return cells.key(word)
