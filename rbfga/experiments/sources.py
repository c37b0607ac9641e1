"""The data of an experiment: generated, bundled with scikit-learn, or read from a file."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn import datasets

from rbfga.data.table import Table
from rbfga.estimators.encoding import Targets, fit_encoder
from rbfga.io.dataset import Dataset
from rbfga.io.tables import blaming, read_table
from rbfga.kernels import Array


def sin_cos(rng: np.random.Generator, rows: int, noise: float) -> tuple[Array, Array]:
    """sin x · cos y on [−π, π]²."""
    X = rng.uniform(-np.pi, np.pi, (rows, 2))
    return X, np.sin(X[:, 0]) * np.cos(X[:, 1]) + noise * rng.standard_normal(rows)


def two_spirals(rng: np.random.Generator, rows: int, noise: float) -> tuple[Array, Array]:
    """Two arms of one and a half turns, within the unit circle."""
    radii, arms = np.sqrt(rng.uniform(0.01, 1, rows)), np.arange(rows) % 2
    points = radii * np.exp(1j * np.pi * (3 * radii + arms))
    X = np.column_stack((points.real, points.imag))
    return X + noise * rng.standard_normal(X.shape), arms


def blobs(rng: np.random.Generator, rows: int, noise: float) -> tuple[Array, Array]:
    """Sixteen round clusters near a 4 × 4 grid."""
    centres = np.indices((4, 4)).reshape(2, -1).T + rng.uniform(-0.15, 0.15, (16, 2))
    labels = np.arange(rows) % 16
    return centres[labels] + (0.1 + noise) * rng.standard_normal((rows, 2)), labels


def three_bumps(rng: np.random.Generator, rows: int, noise: float) -> tuple[Array, Array]:
    """Three Gaussian units on [−3, 3]², of which a search easily misses the weakest."""
    X, centres = rng.uniform(-3, 3, (rows, 2)), np.array([[-1.5, -1], [1.5, -1], [0, 1.5]])
    activations = np.exp(-np.square(X[:, None] - centres).sum(axis=2))
    return X, activations @ [1.5, -2.5, 1] + noise * rng.standard_normal(rows)


# Each with its usual task.
_GENERATED = {
    "sin_cos": (sin_cos, "regression"),
    "three_bumps": (three_bumps, "regression"),
    "two_spirals": (two_spirals, "classification"),
    "blobs": (blobs, "quantization"),
}
BUNDLED = {
    "iris": (datasets.load_iris, "classification"),
    "wine": (datasets.load_wine, "classification"),
    "digits": (datasets.load_digits, "classification"),
    "diabetes": (datasets.load_diabetes, "regression"),
}
BUILT_IN = [*_GENERATED, *BUNDLED]


def built_in(source: str, task: str | None = None, rows: int = 400, noise: float = 0.0) -> Dataset:
    if source in BUNDLED:
        load, usual_task = BUNDLED[source]
        X, y = load(return_X_y=True)
    else:
        generate, usual_task = _GENERATED[source]
        X, y = generate(np.random.default_rng(0), rows, noise)
    frame, task = pd.DataFrame(X).add_prefix("x"), task or usual_task
    if task == "quantization":
        return Dataset.of(Table.of(frame), [], task)
    return Dataset.of(Table.of(frame.assign(y=y)), ["y"], task)


def from_file(
    path: Path, task: str | None = None, target: Any = "last", ignore: Any = ()
) -> Dataset:
    targets, ignored = ([str(name) for name in np.atleast_1d(names)] for names in (target, ignore))
    if task == "quantization":
        targets = []
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always")
        table = read_table(path, as_text=targets)
        with blaming(path):
            dataset = Dataset.of(table, targets, task, ignored)
            # The runs will do this again, but a faulty column should stop them all beforehand.
            means = (
                None
                if dataset.y is None
                else Targets(["y"], np.zeros((len(dataset), 1)), np.ones(len(dataset)))
            )
            fit_encoder(dataset.X, means, dataset.ignore, ())
    for note in notes:
        warnings.warn(f"{path}: {note.message}", stacklevel=1)
    return dataset


def rounding_floor(data: Dataset) -> float:
    """The error that float32 alone would leave in a perfect model."""
    spacing = float(np.finfo(np.float32).eps)
    if data.task == "regression":
        return spacing * float(np.asarray(data.y).std(axis=0).mean())
    if data.task == "quantization":
        # The least variance, since the columns may be standardised or one of them may be huge.
        variances = data.X.frame.select_dtypes("number").var()
        return spacing**2 * float(min([1, *variances[variances > 0]]))
    return 0.0
