"""Each category's mean targets, which stand in for inputs of its own where there are too many."""

from typing import NamedTuple

import numpy as np
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder

from rbfga.kernels import Array

_CROSS_FITTING_FOLDS = 5


class Targets(NamedTuple):
    """Numbers, or one-hot classes."""

    names: list[str]
    values: Array  # (rows, targets)
    weights: Array

    def named(self, names: list[str]) -> "Targets":
        """Only these. If there is none of a name, as after renaming, they are taken in order."""
        if not set(names) <= set(self.names):
            return Targets(names, self.values[:, : len(names)], self.weights)
        return Targets(names, self.values[:, [*map(self.names.index, names)]], self.weights)


class MeanTargets(NamedTuple):
    overall: Array  # (targets,)
    by_category: Array  # (categories, targets), shrunk towards the overall means
    by_row: Array  # (rows, targets), from the other rows, or they would give the row's own away


def mean_targets(codes: Array, targets: Targets) -> MeanTargets:
    """For categories that are numbered from 0."""
    values, weights = targets.values.astype(np.float64), targets.weights / targets.weights.mean()
    overall = np.average(values, axis=0, weights=weights)
    # `TargetEncoder` takes no weights, but a weighted mean is the ratio of two plain ones.
    masses = _shrunk_means(codes, weights) if np.ptp(weights) else np.ones(1)
    sums = np.column_stack([_shrunk_means(codes, weights * own) for own in (values - overall).T])
    means = np.clip(overall + sums / masses[:, None], values.min(axis=0), values.max(axis=0))
    return MeanTargets(overall, means[len(codes) :], means[: len(codes)])


def _shrunk_means(codes: Array, values: Array) -> Array:
    """For each row, cross-fitted, and then for each category."""
    folds = KFold(min(_CROSS_FITTING_FOLDS, len(codes)), shuffle=True, random_state=0)
    encoder = TargetEncoder(target_type="continuous", cv=folds).set_output(transform="default")
    by_row = encoder.fit_transform(codes[:, None], values)[:, 0]
    return np.concatenate((by_row, encoder.encodings_[0]))
