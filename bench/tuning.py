"""Try other values of constants: `python -m bench.tuning DATA module.CONSTANT=value ...`.

Each value is compared with the present one, on the same rows and seeds. No error is measured on a
row that the benchmarks test on, or with one of their seeds.
"""

import argparse
import ast
import contextlib
import importlib
import sys
from functools import partial
from types import ModuleType
from typing import NamedTuple
from unittest import mock

import numpy as np
from scipy.stats import gmean
from sklearn.datasets import load_sample_image, make_blobs

from bench.evolution import relative, summary
from bench.functions import FURTHER, STANDARD, design
from bench.networks import PEER_SPLITS, REAL, real_splits, trial
from bench.tools import show, timed
from rbfga import RBFRegressor, VectorQuantizer

FIRST_SEED = 100  # The benchmarks' seeds lie below it.


class Alternative(NamedTuple):
    module: ModuleType
    name: str
    value: object

    @classmethod
    def parse(cls, text):
        path, _, value = text.removeprefix("rbfga.").partition("=")
        module_name, _, name = path.rpartition(".")
        if module_name.startswith("kernels"):
            raise argparse.ArgumentTypeError("a kernel's constants are compiled in: edit its file")
        try:
            module = importlib.import_module(f"rbfga.{module_name}")
            getattr(module, name)
            return cls(module, name, ast.literal_eval(value))
        except (ImportError, AttributeError, SyntaxError, ValueError) as error:
            message = f"{text} is not module.CONSTANT=value: {error}"
            raise argparse.ArgumentTypeError(message) from None

    def __str__(self):
        return f"{self.name} = {self.value}, not {getattr(self.module, self.name)}"

    @contextlib.contextmanager
    def applied(self):
        """A public constant also changes in the modules that have imported it."""
        present, modules = getattr(self.module, self.name), [self.module]
        if not self.name.startswith("_"):
            ours = (module for name, module in sys.modules.items() if name.startswith("rbfga."))
            modules = [module for module in ours if vars(module).get(self.name) is present]
        with contextlib.ExitStack() as stack:
            for module in modules:
                stack.enter_context(mock.patch.object(module, self.name, self.value))
            yield


def fit_network(split, seed):
    seconds, error = trial(RBFRegressor(random_state=seed), split)
    return seconds, relative(error, split)


def fit_codebook(X, k, seed):
    seconds, model = timed(VectorQuantizer(k, random_state=seed).fit, X)
    return seconds, model.inertia_


def functions(seed):
    for function, (low, _) in (STANDARD | FURTHER).items():
        for rows_per_input in (10, 40):
            yield partial(fit_network, design(function, rows_per_input * len(low), seed), seed)


def tables(seed):
    for name in REAL:
        yield partial(fit_network, validation_split(name, seed), seed)


def validation_split(name, seed):
    """Of the first split's training rows. It holds out half of those that no split tests on."""
    splits = real_splits(name, PEER_SPLITS)
    X, _, y, _ = splits[0]
    is_tested = X.index.isin(np.concatenate([X_test.index for _, X_test, _, _ in splits]))
    is_held_out = ~is_tested & (np.random.default_rng(seed).random(len(X)) < 0.5)
    return X[~is_held_out], X[is_held_out], y[~is_held_out], y[is_held_out]


def codebooks(seed):
    rng = np.random.default_rng(seed)
    blobs = partial(make_blobs, cluster_std=3, random_state=seed)
    for X, k in (
        (rng.random((1000, 2)), 50),
        (rng.random((3000, 2)), 100),
        (rng.lognormal(size=(700, 8)), 30),
        (blobs(5000, 16, centers=40)[0], 25),
        (rng.choice(load_sample_image("flower.jpg").reshape(-1, 3), 20_000), 64),
        (blobs(30_000, 192, centers=100)[0].astype("f4"), 256),  # Wide enough for short lists.
    ):
        yield partial(fit_codebook, X, k, seed)


def compare(fits, alternatives):
    """Each of the `fits` gives its seconds and its error."""

    def measure(alternative):
        with alternative.applied():
            new_seconds, new_errors = np.transpose([fit() for fit in fits])
        if np.array_equal(new_errors, errors):
            # The constant may also have been read once, at import, to compute something else.
            return alternative, "changed no result", "", "", "", gmean(new_seconds / seconds)
        _, ratio, *test = summary(alternative, new_errors, errors)
        return alternative, f"{ratio:.5f}", *test, gmean(new_seconds / seconds)

    seconds, errors = np.transpose([fit() for fit in fits])
    heads = "Alternative", "Error ratio", "Wins", "Losses", "p", "Time ratio"
    show(f"Against the present values, in {len(fits)} fits", heads, map(measure, alternatives))


def main():
    sources = {source.__name__: source for source in (functions, tables, codebooks)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", choices=sources)
    parser.add_argument("alternatives", nargs="+", type=Alternative.parse)
    parser.add_argument("--seeds", type=int, default=2, help="how many to fit each case with")
    parser.add_argument("--first-seed", type=int, default=FIRST_SEED)
    arguments = parser.parse_args()
    if arguments.first_seed < FIRST_SEED:
        parser.error(f"the seeds below {FIRST_SEED} are the benchmarks'")
    if arguments.seeds < 1:
        parser.error("--seeds must be 1 or more")

    source, first = sources[arguments.data], arguments.first_seed
    for fit in source(first):  # So that no timing includes compiling.
        fit()
    fits = [fit for seed in range(first, first + arguments.seeds) for fit in source(seed)]
    compare(fits, arguments.alternatives)


if __name__ == "__main__":
    main()
