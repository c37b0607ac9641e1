"""The headline ratios, on bundled and generated data: `python -m bench.headline [--picture PATH]`.

Each is a small sample of a longer benchmark, so its figure differs a little from that one's.
The defaults were tuned on other designs of these functions, and on training rows of these tables.
"""

import argparse
from itertools import islice

import faiss
import numpy as np
from catboost import CatBoostRegressor
from matplotlib.figure import Figure
from scipy.stats import gmean
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, load_sample_image, make_blobs

from bench.cases import KINDS, Case
from bench.codebooks import default_faiss, run_faiss, sse
from bench.functions import STANDARD, design
from bench.networks import QUIET, REAL, real_splits, trial
from bench.peers import scoring_job
from bench.surrogates import FLOOR, gaussian_process, ours
from bench.test_genetic import GENERATIONS
from bench.tools import best_time, show, timed
from rbfga import VectorQuantizer, plots


def report(title, heads, rows):
    """Print rows of a name and its ratios, and their means. Return the columns of ratios."""
    ratios = [cells[1:] for cells in show(title, heads, rows)]
    means = zip(heads[1:], gmean(ratios), strict=True)
    print("Geometric means:", "; ".join(f"{head} {mean:.3g}" for head, mean in means))
    return np.transpose(ratios)


def against(peer, split):
    """Our error and our time, each over the peer's."""
    seconds, error = np.divide(trial(ours(), split), trial(peer, split))
    return error, seconds


def surrogates():
    def measure(function, rows_per_input):
        n_inputs = len(STANDARD[function][0])
        split = design(function, rows_per_input * n_inputs, 0)
        error, seconds = against(gaussian_process(n_inputs), split)
        return f"{function.__name__}, {len(split[0])} rows", max(error, FLOOR), seconds

    trial(ours(), design(next(iter(STANDARD)), 600, 0))  # It compiles.
    title = f"Surrogates: ours / a Gaussian process's, with RMSE ratios floored at {FLOOR}"
    rows = (measure(function, count) for function in STANDARD for count in (10, 40))
    return report(title, ("Function", "RMSE", "Time"), rows)


def tables():
    def measure(name):
        (split,) = real_splits(name, 1)
        words = list(split[0].select_dtypes(exclude=["number", "bool"]))
        return name, *against(CatBoostRegressor(cat_features=words, **QUIET), split)

    trial(ours(), real_splits("College", 1)[0])  # It compiles.
    heads = "Table", "RMSE", "Time"
    errors, times = report("Real tables: ours / CatBoost's", heads, map(measure, REAL))
    print(f"Median RMSE ratio: {np.median(errors):.3g}")
    return errors, times


def codebooks():
    def our_codewords(X, k):
        return VectorQuantizer(k, random_state=0).fit(X).cluster_centers_

    def kmeans(X, k):
        return KMeans(k, random_state=0).fit(X).cluster_centers_

    def measure(name, X, k):
        X, outcomes = X.astype("f4"), []
        our_codewords(X, k)  # It compiles.
        for fit in our_codewords, default_faiss, run_faiss, kmeans:
            seconds, codewords = timed(fit, X, k)
            outcomes.append((sse(X, codewords), seconds))
        return f"{name}, k = {k}", *np.divide(outcomes[0], outcomes[1:]).ravel()

    blobs = make_blobs(50_000, 128, centers=256, cluster_std=4, random_state=0)[0]
    cases = (
        ("digits", load_digits().data, 50),
        ("a photo", load_sample_image("china.jpg").reshape(-1, 3), 64),
        ("50,000 × 128, blobs", blobs, 512),
    )
    peers = "faiss", "faiss on all rows", "KMeans"
    heads = "Data", *(f"{figure} / {peer}" for peer in peers for figure in ("SSE", "Time"))
    return report("Codebooks: ours / each peer's", heads, (measure(*case) for case in cases))


def predict():
    def measure(n_inputs, k):
        X = np.random.default_rng(0).standard_normal((500_000, n_inputs), "f4")
        kmeans = KMeans(k, init="random", max_iter=2, random_state=0).fit(X[:2000])
        model = VectorQuantizer(1).fit(X[:2])
        model.cluster_centers_ = codewords = kmeans.cluster_centers_
        theirs = min(best_time(kmeans.predict, X), best_time(faiss.knn, X, codewords, 1))
        return f"{n_inputs} inputs, k = {k}", theirs / best_time(model.predict, X)

    title = "A codebook's predict on 500,000 rows, against the faster of faiss and KMeans"
    rows = (measure(n_inputs, k) for n_inputs in (2, 8, 32, 128) for k in (16, 256))
    return report(title, ("Case", "Its time / ours"), rows)


def generation():
    def evolve(case):
        for _ in islice(case.generations(), GENERATIONS):
            pass

    def ratio(case):
        theirs = best_time(scoring_job("jax", case, case.distinct_blocks()), repeats=1)
        return theirs / (best_time(evolve, case, repeats=1) / GENERATIONS)

    title = "JAX's scoring / a whole generation of the published GA, of 1,000 individuals"
    rows = ((kind, *(ratio(Case(kind, 8, 1000, n)) for n in (200, 10_000))) for kind in KINDS)
    return report(title, ("Blocks, with 8 inputs", "200 rows", "10,000 rows"), rows)


def draw(errors, times, path):
    """A dot for each case, and a bar at their geometric mean."""
    figure = Figure((10, 3), layout="constrained")
    panels = ("Our error / the peer's", errors), ("Our time / the peer's", times)
    for ax, (title, jobs) in zip(figure.subplots(1, 2), panels, strict=True):
        for place, ratios in enumerate(jobs.values()):
            ax.plot(ratios, np.full(len(ratios), place), "o", color="tab:blue", alpha=0.4)
            ax.plot(gmean(ratios), place, "k|", markersize=16, markeredgewidth=2)
        ax.axvline(1, color="0.5", linewidth=1)
        ax.set(title=title, xlabel="below 1, rbfga wins", ylim=(len(jobs) - 0.5, -0.5))
        ax.set_xscale("log", base=2 if jobs is errors else 10)
        ax.xaxis.set_major_formatter("{x:g}")
        ax.set_yticks(range(len(jobs)), jobs)
    plots.save(figure, path)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--picture", help="draw the ratios in this file")
    picture = parser.parse_args().picture

    errors, times = {}, {}
    for job, ratios in (
        ("Surrogates: Gaussian process", surrogates()),
        ("Tables: CatBoost", tables()),
        ("Codebooks: KMeans", codebooks()[-2:]),
    ):
        errors[job], times[job] = ratios
    times["A codebook's predict: faiss, KMeans"] = 1 / predict().ravel()
    times["A GA generation: JAX's scoring"] = 1 / generation().ravel()
    if picture:
        draw(errors, times, picture)


if __name__ == "__main__":
    main()
