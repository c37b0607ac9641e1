"""Error bars and the other losses: `python -m bench.uncertainty [PART ...]`.

The tables' likelihoods and coverages come with their errors, from `bench.networks`.
"""

import itertools

import numpy as np
from joblib import Parallel, delayed
from scipy.stats import norm, qmc
from sklearn.datasets import make_friedman1
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import mean_poisson_deviance
from sklearn.model_selection import train_test_split

from bench.functions import STANDARD, branin, design, hartmann
from bench.networks import coverage, scaled, trial
from bench.surrogates import gaussian_process, ours
from bench.tools import run_parts, show

# The least value, the gap to it that counts as found, and the most evaluations.
MINIMA = {branin: (0.397887, 0.01, 60), hartmann: (-3.32237, 0.2, 120)}


def exact():
    def measure(function):
        def covered(rows, seed):
            split = design(function, rows * len(STANDARD[function][0]), seed)
            return coverage(ours().fit(split[0], split[2]), split)

        shares = (np.mean([covered(rows, seed) for seed in range(3)]) for rows in (10, 40))
        return function.__name__, *shares

    heads = "Function", "10 rows an input", "40 rows an input"
    rows = show("Coverage of 90 % intervals", heads, map(measure, STANDARD))
    print("Means:", np.mean([row[1:] for row in rows], axis=0).round(3))


def evaluations_to_minimum(model, function, seed):
    """By the loop of `docs/surrogate.md`."""
    (low, high), (least, gap, budget) = np.array(STANDARD[function]), MINIMA[function]
    rng, n = np.random.default_rng(seed), len(low)
    X = qmc.scale(qmc.LatinHypercube(n, rng=rng).random(2 * n + 2), low, high)
    y = function(*X.T)
    while y.min() > least + gap and len(y) < budget:
        steps = rng.normal(size=(2000, n)) * 10 ** rng.uniform(-3, -0.7, (2000, 1))
        near = (X[y.argmin()] + steps * (high - low)).clip(low, high)
        candidates = np.vstack((near, rng.uniform(low, high, (2000, n))))
        mean, std = model.fit(X, y).predict(candidates, return_std=True)
        z = (y.min() - mean) / std
        X = np.vstack((X, candidates[np.argmax(std * (z * norm.cdf(z) + norm.pdf(z)))]))
        y = np.append(y, function(*X[-1:].T))
    return len(y)


def optimisation():
    def measure(function):
        counts = [
            Parallel(-1)(delayed(evaluations_to_minimum)(model, function, s) for s in range(10))
            for model in (ours(n_jobs=1), gaussian_process(len(STANDARD[function][0])))
        ]
        return function.__name__, *np.median(counts, axis=1), *map(sorted, counts)

    heads = "Function", "rbfga", "Gaussian process", "Our ten", "Its ten"
    show("Median evaluations by expected improvement", heads, map(measure, MINIMA))


def huber():
    def measure(function, n_rows, noise):
        X, X_test, y, y_test = design(function, n_rows, 0, noise)
        rng, wild = np.random.default_rng(0), y.copy()
        rows = rng.choice(n_rows, round(0.03 * n_rows), replace=False)
        wild[rows] += y.std() * rng.uniform(3, 20, len(rows)) * rng.choice([-1, 1, 1], len(rows))
        seconds, clean = trial(ours(), (X, X_test, y, y_test))
        fits = [
            trial(ours(loss=loss), (X, X_test, targets, y_test))
            for loss, targets in (("squared_error", wild), ("huber", wild), ("huber", y))
        ]
        return function.__name__, n_rows, noise, *(e / clean for _, e in fits), fits[1][0] / seconds

    heads = "Function", "Rows", "Noise", "Squared error", "Huber", "Huber, clean", "Its time"
    cases = itertools.product(list(STANDARD)[::3], (200, 1000), (0.01, 0.1))
    show("RMSE with 3 % wild targets / without", heads, itertools.starmap(measure, cases))


def poisson():
    def measure(n_rows, usual_count):
        X, logs = make_friedman1(n_rows + 3000, random_state=0)
        means = usual_count * np.exp((logs - logs.mean()) / logs.std())
        counts = np.random.default_rng(0).poisson(means)
        X, X_test, y, _, _, truth = train_test_split(
            X, counts, means, train_size=n_rows, shuffle=False
        )
        boosting = HistGradientBoostingRegressor(loss="poisson")
        models = ours(loss="poisson"), boosting, scaled(PoissonRegressor(alpha=1e-3))
        fits = [model.fit(X, y).predict(X_test) for model in models]
        return n_rows, usual_count, *(mean_poisson_deviance(truth, fit) for fit in fits)

    heads = "Rows", "Usual count", "rbfga", "Boosting", "Linear"
    cases = itertools.starmap(measure, itertools.product((300, 3000), (0.3, 30)))
    show("Poisson deviance from the true means", heads, cases)


def decades():
    def measure(name, function, n_rows, n_inputs):
        rng = np.random.default_rng(0)
        logs = rng.uniform(-3, 3, (n_rows + 2000, n_inputs))
        y = function(logs) + 0.1 * rng.normal(size=len(logs))
        X, X_test, y, y_test = train_test_split(10**logs, y, train_size=n_rows, shuffle=False)
        models = ours(), HistGradientBoostingRegressor()
        return name, n_rows, *(f"{model.fit(X, y).score(X_test, y_test):.4f}" for model in models)

    cases = (
        ("a sum of 3 logarithms", lambda logs: logs.sum(axis=1), 1000, 3),
        ("a product of 2", lambda logs: logs.prod(axis=1), 1000, 2),
        ("a sine, a step and 2 idle", lambda logs: np.sin(logs[:, 0]) + (logs[:, 1] > -1), 3000, 4),
    )
    heads = "Target", "Rows", "rbfga", "Boosting"
    show("R² with inputs over six decades", heads, itertools.starmap(measure, cases))


if __name__ == "__main__":
    trial(ours(n_generations=1), design(branin, 600, 0))
    run_parts([exact, optimisation, huber, poisson, decades], needs_data=False)
