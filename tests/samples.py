"""Small data, and every estimator with every method at quick settings."""

import subprocess
import sys

import numpy as np
import pytest

from rbfga import RBFClassifier, RBFRegressor, VectorQuantizer

NETWORK_METHODS = ["hybrid", "genetic", "three_step", "gradient"]
CODEBOOK_METHODS = ["hybrid", "genetic", "lloyd", "kohonen"]
PAIRS = [
    *((kind, method) for kind in (RBFRegressor, RBFClassifier) for method in NETWORK_METHODS),
    *((VectorQuantizer, method) for method in CODEBOOK_METHODS),
]
every_method = pytest.mark.parametrize(("kind", "method"), PAIRS)


def wave(n_rows=150, seed=0):
    X = np.random.default_rng(seed).uniform(-2, 2, (n_rows, 2))
    return X, np.sin(X[:, 0]) * np.cos(X[:, 1])


def data_for(kind, n_rows=150):
    X, y = wave(n_rows)
    return X, np.where(y > 0, "up", "down") if kind is RBFClassifier else y


def quick(kind, method="hybrid", size=4, **settings):
    effort = {"n_generations": 10, "population_size": 30}
    if method != "genetic":
        effort = {"n_generations": 2, "population_size": 4}
    return kind(size, method=method, **{"random_state": 0, **effort, **settings})


def answers(model, X):
    """An estimator's most telling output."""
    name = next(name for name in ("predict_proba", "transform", "predict") if hasattr(model, name))
    return getattr(model, name)(X)


def same_run(first, second):
    columns = first.history_.keys() - {"seconds"}
    return all(np.array_equal(first.history_[name], second.history_[name]) for name in columns)


def python(code, *arguments, **options):
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=600,
        **options,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
