"""What evolution adds to the hybrid regressor: `python -m bench.evolution DATA [PART ...]`."""

import contextlib
import itertools
from unittest import mock

import numpy as np
from joblib import Parallel, delayed
from scipy.stats import gmean, wilcoxon
from sklearn.metrics import root_mean_squared_error

from bench.functions import FURTHER, STANDARD, design
from bench.networks import real_splits, standard_splits, trial
from bench.tools import run_parts, show, timed
from rbfga import RBFRegressor
from rbfga.network.algorithms.hybrid import averaging, free
from rbfga.network.algorithms.hybrid.grouped import structure

MOST_RATIO = 10  # Either way, so that a few very large wins or losses do not carry a mean.
LEAST_ERROR = 1e-6  # Of the targets' spread. Below it, a fit counts as exact.


def summary(name, errors, others):
    ratios = np.clip(np.divide(errors, others), 1 / MOST_RATIO, MOST_RATIO)
    wins, losses = int(np.sum(ratios < 0.999)), int(np.sum(ratios > 1.001))
    return name, gmean(ratios), wins, losses, wilcoxon(np.log(ratios)).pvalue


def relative(error, split):
    return max(error / split[3].std(), LEAST_ERROR)


def restarts(data):
    """Restarts go on until they have had the default fit's time. The least estimated error wins."""

    def measure(split):
        X, X_test, y, y_test = split
        budget, evolved = trial(RBFRegressor(random_state=0), split)
        models = []
        with mock.patch(
            "rbfga.network.algorithms.hybrid.search.complete_front", lambda *given: given[1]
        ):
            budget = min(budget, timed(RBFRegressor(random_state=0).fit, X, y)[0])
            while budget > 0:
                models.append(RBFRegressor(n_generations=0, random_state=len(models)))
                budget -= timed(models[-1].fit, X, y)[0]
        best = min(models, key=lambda model: model.history_["best_score"][-1])
        restarted = root_mean_squared_error(y_test, best.predict(X_test))
        return relative(evolved, split), relative(restarted, split)

    functions = [
        measure(design(function, rows * len(low), seed))
        for (function, (low, _)), rows, seed in itertools.product(
            STANDARD.items(), (10, 40), (0, 1)
        )
    ]
    splits = [
        next(standard_splits(data, name)) for name in ("yacht", "energy", "concrete", "wine_red")
    ]
    splits += [real_splits(name, 2)[1] for name in ("Auto", "Credit", "Electricity", "quakes")]
    tables = [measure(split) for split in splits]
    groups = {"functions": functions, "tables": tables, "all": functions + tables}
    rows = (summary(name, *zip(*pairs, strict=True)) for name, pairs in groups.items())
    show("Evolution against restarts", ("Data", "RMSE ratio", "Wins", "Losses", "p"), rows)


@contextlib.contextmanager
def without(part):
    """Give the settings that leave a part of the search out, or patch it out."""
    mutations = {one.__name__.strip("_"): one for one in structure.MUTATIONS}
    with contextlib.ExitStack() as stack:
        if part in mutations:
            stack.enter_context(mock.patch.dict(structure.MUTATIONS, {mutations[part]: 0}))
        elif part == "the full norm":
            stack.enter_context(mock.patch.object(free, "_FULL_CHANCE", 0))
        elif part == "averaging":
            stack.enter_context(mock.patch.object(averaging, "_LEAST_SHARE", 1.0))
        yield {f"{part}_rate": 0.0} if part in ("crossover", "mutation") else {}


def error_without(part, split, **settings):
    with without(part) as more:
        model = RBFRegressor(random_state=0, n_jobs=1, **settings, **more)
        return relative(trial(model, split)[1], split)


def operators(_):
    def compare(title, parts, splits, **settings):
        def errors(part):
            return Parallel(-1)(delayed(error_without)(part, one, **settings) for one in splits)

        whole = errors("nothing")
        rows = (summary(part, errors(part), whole) for part in parts)
        show(title, ("Without", "RMSE ratio", "Better", "Worse", "p"), rows)

    functions, seeds = STANDARD | FURTHER, range(2)
    splits = [design(f, 20 * len(low), seed) for f, (low, _) in functions.items() for seed in seeds]
    mutations = [one.__name__.strip("_") for one in structure.MUTATIONS]
    compare("18 functions, 20 rows an input", ["crossover", *mutations], splits)
    splits = [design(function, 400, 0) for function in functions]
    compare("6 units on 400 rows", ["mutation", "the full norm"], splits, n_units=6)
    small = "cpus", "Hitters", "Auto", "biomass", "quakes", "bdims", "Electricity", "Sacramento"
    compare("8 real tables", ["averaging"], [real_splits(name, 2)[1] for name in small])


if __name__ == "__main__":
    trial(RBFRegressor(n_generations=1), design(next(iter(STANDARD)), 600, 0))
    run_parts([restarts, operators])
