"""Codebook quality and speed: `python -m bench.codebooks DATA [PART ...]`."""

import itertools
import tracemalloc
import warnings
from functools import partial

import faiss
import numpy as np
import pandas as pd
from bkmeans import BKMeans
from huggingface_hub import hf_hub_download
from safetensors import safe_open
from scipy.io import arff
from scipy.stats import gmean
from sklearn import datasets
from sklearn.cluster import KMeans, MiniBatchKMeans
from sklearn.metrics import silhouette_score
from sklearn.preprocessing import scale
from superkmeans import SuperKMeans
from threadpoolctl import threadpool_limits

from bench.tools import best_time, run_parts, show, timed
from rbfga import VectorQuantizer, plots
from rbfga.kernels.nearest import nearest

warnings.filterwarnings("ignore", module="sklearn|bkmeans")


def load(data, name):
    if name == "glass":
        return pd.DataFrame(arff.loadarff(data / "vq/glass.arff")[0]).iloc[:, :-1].to_numpy()
    if name == "birch1":
        return np.loadtxt(data / "vq/birch1.data.gz")
    return np.loadtxt(data / f"vq/{name}.txt", skiprows=1)


def sse(X, codewords):
    errors = np.empty(len(X))
    nearest(X, codewords.astype(float), errors)
    return errors.sum()


def fits(make, X, seeds):
    """The mean time and SSE."""
    runs = [timed(make(random_state=seed).fit, X) for seed in seeds]
    return np.mean([(seconds, sse(X, model.cluster_centers_)) for seconds, model in runs], axis=0)


def ours(k, **settings):
    return lambda **seed: VectorQuantizer(k, **settings, **seed)


def warm_up():
    for dtype in ("f4", "f8"):
        VectorQuantizer(99, n_generations=1).fit(
            np.random.default_rng(0).random((40_000, 8), dtype)
        )
    KMeans(2).fit(np.eye(9))


def hgmeans(data):
    def measure(case):
        X = load(data, case.dataset)
        with threadpool_limits(1):
            seconds, error = fits(ours(case.k, n_jobs=1), X, range(10))
            kmeans = fits(lambda **seed: KMeans(case.k, n_init=10, **seed), X, range(5))[0]
        speed_up = case.time_over_sklearn_n_init_10 * kmeans / seconds
        return case.dataset, case.k, 100 * (error / case.mean_sse - 1), seconds / kmeans, speed_up

    heads = "Data", "k", "SSE above HG-means, %", "Time / KMeans", "Speed / HG-means"
    cases = pd.read_csv(data / "vq/hgmeans.csv").itertuples()
    rows = show("One thread, mean of 10 seeds", heads, map(measure, cases))
    print("Geometric means:", gmean([row[-2:] for row in rows]).round(2))


def optima(data):
    def measure(case):
        X = load(data, case.dataset)
        found = np.array(
            [VectorQuantizer(case.k, random_state=s).fit(X).inertia_ for s in range(20)]
        )
        return (
            case.dataset,
            case.k,
            np.mean(found <= case.sse * (1 + 2e-5)),
            f"{case.sse}",
            f"{found.min():.7g}",
        )

    rows = [measure(case) for case in pd.read_csv(data / "vq/optima.csv").itertuples()]
    odd = [row for row in rows if row[2] < 1 or float(row[4]) < float(row[3]) * (1 - 2e-5)]
    show("Optima missed or undercut, 20 seeds", ("Data", "k", "Reached", "Optimum", "Best"), odd)
    print(f"Reached in {np.mean([row[2] for row in rows]):.1%} of runs")


def bkmeans(data):
    def measure(name, k):
        X = load(data, name)
        seconds, theirs = fits(lambda **seed: BKMeans(n_clusters=k, **seed), X, range(3))
        used, error = fits(ours(k, max_time=seconds / 2), X, range(3))
        return name, k, seconds, used / seconds, 100 * (error / theirs - 1)

    cases = [
        *pd.read_csv(data / "vq/hgmeans.csv")[["dataset", "k"]].to_numpy(),
        ("letter", 100),
        ("birch1", 100),
    ]
    heads = "Data", "k", "bkmeans, s", "Our share of that", "SSE above bkmeans, %"
    show("Given half of the time of bkmeans", heads, (measure(*case) for case in cases))


def run_faiss(X, k):
    """On all rows. By default, faiss trains on a sample of 256 for each codeword."""
    model = faiss.Kmeans(X.shape[1], k, max_points_per_centroid=len(X), min_points_per_centroid=1)
    model.train(X)
    return model.centroids


def large(data):
    def blobs(n_rows, n, centres):
        return datasets.make_blobs(n_rows, n, centers=centres, cluster_std=4, random_state=0)[0]

    def cases():
        yield "birch1", load(data, "birch1"), 100
        yield "photo", datasets.load_sample_image("china.jpg").reshape(-1, 3), 64
        for n_rows, n, k in ((1_000_000, 16, 256), (100_000, 128, 1024)):
            yield f"{n_rows:,} × {n}, blobs", blobs(n_rows, n, k // 2), k
            yield f"{n_rows:,} × {n}, normal", np.random.default_rng(0).normal(size=(n_rows, n)), k

    def measure(name, X, k):
        X, cells = X.astype("f4"), []
        for peer in (
            default_faiss,
            run_faiss,
            lambda X, k: KMeans(k, random_state=0).fit(X).cluster_centers_,
        ):
            seconds, codewords = timed(peer, X, k)
            used, error = fits(ours(k, max_time=seconds / 2), X, [0])
            cells += seconds, used / seconds, 100 * (error / sse(X, codewords) - 1)
        unhurried = fits(ours(k), X, [0])[0]
        tracemalloc.start()
        VectorQuantizer(k, random_state=0).fit(X)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return name, k, *cells, unhurried, (peak + X.nbytes) / (24 * X.size + 1e8)

    heads = "Our share", "SSE above, %"
    heads = (
        "Data",
        "k",
        "faiss, s",
        *heads,
        "On all rows, s",
        *heads,
        "KMeans, s",
        *heads,
        "Default, s",
        "Memory / limit",
    )
    show("Given half of each peer's time, in float32", heads, (measure(*case) for case in cases()))


def predict(_):
    def measure(n, k):
        n_rows = min(1_000_000, 2**26 // n, 2**35 // (k * (n + 8)))
        X = np.random.default_rng(0).standard_normal((n_rows, n), "f4")
        kmeans = KMeans(k, init="random", max_iter=2, random_state=0).fit(X[: max(4 * k, 2000)])
        codewords, model = kmeans.cluster_centers_, VectorQuantizer(1).fit(X[:2])
        model.cluster_centers_ = codewords
        jobs = model.predict, kmeans.predict, lambda X: faiss.knn(X, codewords, 1)
        mine, *theirs = (best_time(job, X, repeats=2) for job in jobs)
        return n, k, n_rows, mine * 1e3, theirs[0] / mine, theirs[1] / mine

    cases = ((n, k) for n in (2, 8, 32, 128, 384, 1024) for k in (16, 256, 4096))
    heads = "Inputs", "k", "Rows", "ms", "KMeans / ours", "faiss / ours"
    rows = show("predict in float32", heads, (measure(*case) for case in cases))
    print(f"Against the faster peer, geometric mean: {gmean([min(row[-2:]) for row in rows]):.2f}")


def picture(data):
    figure, axes = plots.new_figure(2)
    for ax, (name, k) in zip(axes, (("tsplib3038", 100), ("letter", 100)), strict=True):
        X = load(data, name)
        for method in ("hybrid", "genetic", "lloyd", "kohonen"):
            VectorQuantizer(k, method=method, n_generations=1).fit(X)
            history = VectorQuantizer(k, method=method, random_state=0, max_time=3).fit(X).history_
            ax.plot(history["seconds"], history["best_error"] * len(X), label=method)
        for peer, job in {
            "KMeans": lambda X, k: KMeans(k, random_state=0).fit(X).cluster_centers_,
            "KMeans, 10 starts": lambda X, k: KMeans(k, n_init=10).fit(X).cluster_centers_,
            "bkmeans": lambda X, k: BKMeans(n_clusters=k, random_state=0).fit(X).cluster_centers_,
            "faiss": lambda X, k: run_faiss(X.astype("f4"), k),
        }.items():
            seconds, codewords = timed(job, X, k)
            ax.plot(seconds, sse(X, codewords), "o", label=peer)
        least = min(line.get_ydata().min() for line in ax.lines)
        ax.set(title=f"{name}, {k} codewords", xlabel="seconds", ylabel="SSE", xscale="log")
        ax.set_ylim(0.99 * least, 1.2 * least)
    axes[0].legend(fontsize="small", loc="upper left")
    plots.save(figure, "docs/codebooks.png")


def token_tables():
    for name, model, tensor in (
        ("GPT-2", "distilbert/distilgpt2", "transformer.wte.weight"),
        ("MiniLM", "sentence-transformers/all-MiniLM-L6-v2", "embeddings.word_embeddings.weight"),
    ):
        yield name, safe_open(hf_hub_download(model, "model.safetensors"), "np").get_tensor(tensor)


def default_faiss(X, k, **settings):
    model = faiss.Kmeans(X.shape[1], k, min_points_per_centroid=1, **settings)
    model.train(X)
    return model.centroids


def embeddings(_):
    def superkmeans(X, k, is_hierarchical):
        model = SuperKMeans(k, X.shape[1], hierarchical=is_hierarchical)
        model.assign(X, codewords := model.train(X))
        return codewords

    def measure(name, X, k):
        its_seconds, codewords = timed(default_faiss, X, k)
        seconds, error = fits(ours(k), X, [0])
        cells = [seconds, seconds / its_seconds, 100 * (error / sse(X, codewords) - 1)]
        for is_hierarchical in (False, True):
            its_seconds, codewords = timed(superkmeans, X, k, is_hierarchical)
            seconds, error = fits(ours(k, max_time=its_seconds), X, [0])
            cells += seconds / its_seconds, 100 * (error / sse(X, codewords) - 1)
        return name, k, *cells

    VectorQuantizer(128, max_time=9, n_generations=0).fit(next(token_tables())[1][:20_000])
    peers = "faiss's", "flat SuperKMeans'", "hierarchical"
    heads = [head for peer in peers for head in (f"Time / {peer}", "SSE above, %")]
    rows = (measure(name, X, k) for name, X in token_tables() for k in (256, 1024, 4096))
    show("Embeddings", ("Data", "k", "Default fit, s", *heads), rows)


def many(_):
    """faiss runs for the largest size only, which takes it some ten minutes."""
    rng, spreads = np.random.default_rng(0), np.arange(1, 129, dtype="f4") ** -0.5
    centres = spreads * rng.standard_normal((5000, 128), "f4")
    X = centres[(5000 * rng.random(1_000_000) ** 2).astype(int)]
    X += 0.2 * rng.standard_normal(X.shape, "f4")
    VectorQuantizer(128, n_generations=0).fit(X[:70_000])
    rows = ((k, *fits(ours(k), X, [0])) for k in (1024, 4096, 16_384))
    *_, (k, seconds, error) = show("1,000,000 × 128, clustered", ("k", "Seconds", "SSE"), rows)
    its_seconds, codewords = timed(default_faiss, X, k)
    print(f"Time / faiss's {seconds / its_seconds:.3f}; SSE / its {error / sse(X, codewords):.4f}")


def sizes(data):
    """The number of clusters that is chosen, beside the best silhouette of a `KMeans` sweep."""

    def cases():
        yield "iris", datasets.load_iris().data, 3
        yield "wine, standardised", scale(datasets.load_wine().data), 3
        yield "breast cancer, standardised", scale(datasets.load_breast_cancer().data), 2
        yield "digits", datasets.load_digits().data, 10
        yield "ruspini", load(data, "ruspini"), 4
        yield "unbalance", np.loadtxt(data / "vq/unbalance.data.gz"), 8
        corners = 15 * np.array([[0, 0], [1, 0], [0, 1], [1, 1], [2, 0.5]])
        yield "five uneven blobs", make_blobs([2000, 2000, 30, 30, 30], centers=corners)[0], 5
        for k, n in itertools.product((4, 9, 20), (2, 6, 24)):
            counts = np.geomspace(30, 400, k).astype(int)
            yield f"{k} blobs in {n} inputs", make_blobs(counts, n, center_box=(-25, 25))[0], k

    def sweep(X, high):
        labels = (KMeans(k, random_state=0).fit_predict(X) for k in range(2, high + 1))
        return 2 + int(np.argmax([silhouette_score(X, one) for one in labels]))

    def measure(name, X, k):
        seconds, model = timed(VectorQuantizer((2, 2 * k + 4), random_state=0).fit, X)
        its_seconds, its_size = timed(sweep, X, 2 * k + 4)
        return name, k, model.n_clusters_, its_size, seconds, its_seconds

    make_blobs = partial(datasets.make_blobs, random_state=0)
    heads = "Data", "Classes", "rbfga", "Silhouette", "Seconds", "The sweep's"
    rows = np.array([row[1:] for row in show("Sizes", heads, itertools.starmap(measure, cases()))])
    print("Right:", (rows[:, 1:3] == rows[:, :1]).sum(axis=0), "Seconds:", rows[:, 3:].sum(axis=0))


def recall(_):
    """Of the ten nearest, for 1,000 queries that are kept out of the index."""

    def measure(name, X):
        X = np.random.default_rng(0).permutation(X / np.linalg.norm(X, axis=1, keepdims=True))
        queries, X, cells = X[:1000], X[1000:], []
        truth = np.argsort(-queries @ X.T, axis=1)[:, :10]
        cosine = VectorQuantizer(256, metric="cosine", random_state=0).fit(X)
        for codewords in cosine.cluster_centers_, default_faiss(X, 256, spherical=True):
            coarse = faiss.IndexFlatIP(X.shape[1])
            coarse.add(codewords.astype("f4"))
            index = faiss.IndexIVFFlat(coarse, X.shape[1], 256, faiss.METRIC_INNER_PRODUCT)
            index.add(X)
            index.nprobe = 8
            faiss.cvar.indexIVF_stats.reset()
            found = index.search(queries, 10)[1]
            hits = (found[:, :, None] == truth[:, None]).any(axis=1).mean()
            cells += hits, faiss.cvar.indexIVF_stats.ndis / len(queries)
        return name, *cells

    heads = "Data", "Our recall", "Rows scanned", "faiss's recall", "Rows scanned"
    show("An IVF index of 256 lists, 8 probed", heads, (measure(*one) for one in token_tables()))


def streams(data):
    def measure(name, k):
        X, cells = load(data, name), []
        whole = VectorQuantizer(k, random_state=0).fit(X).inertia_
        for order in X[:, 0].argsort(), np.random.default_rng(0).permutation(len(X)):
            for model in VectorQuantizer(k, random_state=0), MiniBatchKMeans(k, random_state=0):
                for chunk in np.array_split(X[order], 20):
                    model.partial_fit(chunk)
                cells.append(100 * (sse(X, model.cluster_centers_) / whole - 1))
        return name, k, *cells

    heads = "Data", "k", "Sorted", "MiniBatchKMeans", "Shuffled", "MiniBatchKMeans"
    cases = ("birch1", 100), ("letter", 100), ("pendigit", 25)
    show("SSE above a whole fit's, %, from 20 chunks", heads, (measure(*case) for case in cases))


if __name__ == "__main__":
    warm_up()
    run_parts(
        [
            hgmeans,
            optima,
            bkmeans,
            large,
            embeddings,
            many,
            sizes,
            recall,
            streams,
            predict,
            picture,
        ]
    )
