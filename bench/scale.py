"""Large populations, clusters, start-up and every feature: `python -m bench.scale [PART ...]`."""

import os
import pickle
import subprocess
import sys
import tempfile
import tracemalloc
import warnings
from itertools import islice, starmap
from pathlib import Path

import numpy as np
import pandas as pd
from distributed import Client, LocalCluster
from sklearn.datasets import load_diabetes, load_iris
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import RidgeCV

import rbfga
from bench.cases import Case
from bench.tools import best_time, run_parts, show, timed
from rbfga import RBFClassifier, RBFRegressor, VectorQuantizer, plots
from rbfga.codebook.genetic import CodebookProblem
from rbfga.evolution import GeneticAlgorithm, Limits, Settings, run
from rbfga.experiments import run_experiment
from rbfga.io.c_source import export_c
from rbfga.io.tables import read_table


def million():
    def cost(case):
        """Seconds an individual over the first ten generations."""
        return timed(lambda: [None for _ in islice(case.generations(), 10)])[0] / case.size / 10

    def measure(kind, n, n_rows):
        small, large = (Case(kind, n, size, n_rows) for size in (10_000, 1_000_000))
        least = min(cost(small) for _ in range(3))
        tracemalloc.start()
        one_array = max(
            generation.population.blocks.nbytes for generation in islice(large.generations(), 2)
        )
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return (
            f"{kind}, {n} inputs, {n_rows} rows",
            least * 1e6,
            cost(large) / least,
            peak / one_array,
        )

    heads = "Case", "µs an individual at 10,000", "1,000,000 / 10,000", "Peak / population array"
    show(
        "A million individuals",
        heads,
        (measure(*case) for case in (("codebook", 2, 200), ("diagonal", 8, 1000))),
    )


def cluster():
    case = Case("diagonal", 8, 1000, 10_000)
    X, y = case.data()
    spec = {"seeds": 16, "data": {"sin_cos": {"rows": 2000}}, "defaults": {"method": "genetic"}}

    def islands(client, n_rows=None, generations=100, interval=20):
        model = RBFRegressor(
            32, method="genetic", population_size=4000, n_islands=4, random_state=0, patience=None
        )
        model.set_params(n_generations=generations, migration_interval=interval)
        return timed(model.fit, X[:n_rows], y[:n_rows], client=client)[0]

    def measure(n_workers):
        loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        with (
            LocalCluster(n_workers=n_workers, threads_per_worker=1, **loopback) as workers,
            Client(workers) as client,
            tempfile.TemporaryDirectory() as folder,
        ):
            run_experiment({**spec, "seeds": 4}, Path(folder, "warm"), client=client)
            islands(client, generations=1)
            migration = (islands(client, 64, 40, 1) - islands(client, 64, 40, 40)) / 39
            return (
                n_workers,
                islands(client),
                timed(run_experiment, spec, Path(folder, "timed"), client=client)[0],
                migration * 1e3,
            )

    heads = "Workers", "4 islands, s", "16 runs, s", "A migration, ms"
    one, two = show("One-thread Dask workers", heads, map(measure, (1, 2)))
    print(f"Speed-ups: islands {one[1] / two[1]:.2f}, experiment {one[2] / two[2]:.2f}")
    print(
        f"An island of 1,000 is {len(pickle.dumps(next(case.generations()))) / 1e6:.2f} MB each way"
    )


def startup():
    with tempfile.TemporaryDirectory() as folder:
        for name, load in (("iris", load_iris), ("diabetes", load_diabetes)):
            load(as_frame=True).frame.to_csv(Path(folder, f"{name}.csv"), index=False)

        def python(*arguments, cache="cache"):
            environment = {**os.environ, "NUMBA_CACHE_DIR": str(Path(folder, cache))}
            subprocess.run(
                [sys.executable, *arguments],
                cwd=folder,
                env=environment,
                check=True,
                capture_output=True,
            )

        def rows():
            unit = best_time(python, "-c", "import numba, sklearn.base")
            yield "import numba, sklearn.base", unit, 1
            commands = (
                "--help",
                "fit iris.csv -o m --task classification",
                "fit diabetes.csv -o m",
                "predict m diabetes.csv",
                "quantize iris.csv -k 3",
            )
            for number, command in enumerate(commands):  # Each starts with an empty cache.
                arguments = "-m", "rbfga", *command.split()
                first = timed(python, *arguments, cache=f"cache {number}")[0]
                warm = best_time(python, *arguments, repeats=1, cache=f"cache {number}")
                yield command, first / unit, warm / unit

        show("In units of the first row, which is in seconds", ("Command", "First", "Warm"), rows())


def features():
    """Milliseconds for each feature, on shapes that nothing was tuned to."""

    def measure(n_rows, n, m, dtype):
        rng = np.random.default_rng(n)
        X = rng.standard_normal((n_rows, n), dtype)
        y = np.tanh(X @ rng.normal(size=(n, m)) / n**0.5) + 0.1 * rng.normal(size=(n_rows, m))
        times = {}
        for kind, methods, targets in (
            (VectorQuantizer, ("genetic", "lloyd", "kohonen", "hybrid"), None),
            (RBFClassifier, ("hybrid",), y.argmax(axis=1) if m > 1 else y[:, 0] > 0),
            (RBFRegressor, ("genetic", "three_step", "gradient", "hybrid"), y),
        ):
            for method in methods:
                kind(2, method=method, n_generations=1).fit(
                    X[:99], None if targets is None else targets[:99]
                )
                times[f"{kind.__name__} {method}"], model = timed(
                    kind(method=method, random_state=0).fit, X, targets
                )
            for name in ("predict", "transform", "predict_proba", "jacobian"):
                if hasattr(model, name):
                    times[f"{kind.__name__}.{name}"] = best_time(getattr(model, name), X, repeats=1)
        times["predict_interval"] = best_time(model.predict_interval, X, repeats=1)
        with tempfile.TemporaryDirectory() as folder:
            path, picture, text = (Path(folder, name) for name in ("model", "a.png", "a.csv"))
            times["save"], times["load"] = best_time(model.save, path), best_time(rbfga.load, path)
            times["plot"] = timed(lambda: plots.save(plots.overview(model, X, y), picture))[0]
            pd.DataFrame(X).add_prefix("x").to_csv(text, index=False)
            times["read CSV"] = best_time(read_table, text, repeats=1)
            brief = RBFRegressor(method="genetic", n_generations=0, random_state=0)
            plain = best_time(brief.fit, X, y, repeats=1)
            times["checkpoint"] = timed(brief.fit, X, y, checkpoint=Path(folder, "run"))[0] - plain
        return {name: 1e3 * seconds for name, seconds in times.items()}

    shapes = (
        (30, 1, 1, "f8"),
        (2000, 5, 1, "f4"),
        (20_000, 5, 1, "f8"),
        (2000, 50, 30, "f8"),
        (2000, 500, 1, "f4"),
    )
    columns = [measure(*shape) for shape in shapes]
    heads = ["Feature", *("{} × {} → {}, {}".format(*shape) for shape in shapes)]
    show(
        "Milliseconds",
        heads,
        ((name, *(column[name] for column in columns)) for name in columns[0]),
    )


def interfaces():
    """Milliseconds for the features beyond a plain fit, through each interface."""

    def measure(n_rows, folder):
        rng = np.random.default_rng(n_rows)
        X = rng.normal(size=(n_rows, 6))
        y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + 0.2 * rng.normal(size=n_rows)
        frame = pd.DataFrame(np.where(rng.random(X.shape) < 0.02, np.nan, X)).add_prefix("x")
        frame["shop"] = rng.choice([f"shop {k}" for k in range(30)], n_rows)
        frame["day"] = pd.Timestamp("2020") + pd.to_timedelta(rng.integers(999, size=n_rows), "D")
        frame.assign(y=y).to_csv(folder / "table.csv", index=False)
        model, stream = RBFRegressor(random_state=0), VectorQuantizer(16, random_state=0)

        def jump(blocks, context):
            return blocks + context.rng.normal(0, 0.05, blocks.shape)

        def engine(**operators):
            settings = Settings(population_size=200, **operators)
            run(
                GeneticAlgorithm(CodebookProblem(X, 16), settings),
                Limits(n_generations=100, patience=None),
            )

        def command(text):
            arguments = sys.executable, "-m", "rbfga", *text.split()
            return lambda: subprocess.run(arguments, cwd=folder, check=True, capture_output=True)

        jobs = {
            "Huber's loss": lambda: RBFRegressor(loss="huber", random_state=0).fit(X, y),
            "Poisson's loss": lambda: RBFRegressor(loss="poisson", random_state=0).fit(X, y**2),
            "a frame with text and dates": lambda: model.fit(frame, y),
            "predict": lambda: model.predict(frame),
            "predict_interval": lambda: model.predict_interval(frame),
            "extrapolates": lambda: model.extrapolates(frame),
            "export_c": lambda: export_c(model, folder / "model.c"),
            "plots.effects": lambda: plots.effects(model, frame),
            "cosine codebook": lambda: VectorQuantizer(16, metric="cosine", random_state=0).fit(X),
            "partial_fit, 5 chunks": lambda: [*map(stream.partial_fit, np.array_split(X, 5))],
            "run, 100 generations": engine,
            "run with a mutation in Python": lambda: engine(mutation=jump),
            "rbfga fit": command("fit table.csv -o m"),
            "rbfga predict --interval": command("predict m table.csv --interval 0.9"),
            "rbfga export": command("export m -o m.c"),
        }
        return {name: 1e3 * timed(job)[0] for name, job in jobs.items()}

    sizes = 100, 2000, 20_000
    with tempfile.TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        _, *columns = (measure(n_rows, Path(folder)) for n_rows in (600, *sizes))  # One to warm up.
    heads = "Feature", *(f"{n_rows:,} rows" for n_rows in sizes)
    show("Milliseconds", heads, ((name, *(one[name] for one in columns)) for name in columns[0]))


def wide():
    """The default fit with very many inputs or classes, and with a tenth as many."""
    n_test = 1000

    def all_inputs(rng, n_rows, n):
        hidden = rng.normal(size=(n_rows, 10))
        X = hidden @ rng.normal(size=(10, n)) / 2 + rng.normal(size=(n_rows, n))
        return X, np.tanh(hidden[:, 0]) + hidden[:, 1] + np.abs(hidden[:, 2])

    def three_inputs(rng, n_rows, n):
        X = rng.uniform(-2, 2, (n_rows, n))
        return X, X[:, 5] + np.cos(X[:, 50]) + np.abs(X[:, 100]) + 0.2 * rng.normal(size=n_rows)

    def classes(rng, n_rows, count):
        y = np.arange(n_rows) % count
        return rng.normal(size=(count, 32))[y] + rng.normal(size=(n_rows, 32)), y

    def measure(make, n_rows, count):
        ours, peer = RBFRegressor(random_state=0), RidgeCV(np.logspace(-2, 6, 17))
        if make is classes:
            ours, peer = RBFClassifier(random_state=0), LinearDiscriminantAnalysis()
        times = []
        for size in count // 10, count:
            X, y = make(np.random.default_rng(size), n_rows + n_test, size)
            times.append(timed(ours.fit, X[:n_rows], y[:n_rows])[0])
        peer.fit(X[:n_rows], y[:n_rows])
        scores = (model.score(X[n_rows:], y[n_rows:]) for model in (ours, peer))
        return make.__name__, n_rows, count, times[1], times[1] / times[0], *scores

    RBFRegressor(n_generations=1).fit(*load_diabetes(return_X_y=True))
    RBFClassifier(n_generations=1).fit(*load_iris(return_X_y=True))
    shapes = (200, 12_000), (500, 5000)
    cases = [(make, *shape) for make in (all_inputs, three_inputs) for shape in shapes]
    heads = "Data", "Rows", "Inputs or classes", "Seconds", "/ a tenth's", "Score", "Linear peer's"
    show("Wide data", heads, starmap(measure, [*cases, (classes, 5000, 1000)]))


def rows():
    def measure(n_rows):
        rng = np.random.default_rng(0)
        X = rng.normal(size=(n_rows, 8))
        y = np.sin(X[:, 0] * X[:, 1]) + X[:, 2] + 0.1 * rng.normal(size=n_rows)
        tracemalloc.start()
        hurried = timed(RBFRegressor(random_state=0, max_time=2).fit, X, y)[0]
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return n_rows, timed(RBFRegressor(random_state=0).fit, X, y)[0], hurried, peak / 1e6

    RBFRegressor(n_generations=1).fit(*load_diabetes(return_X_y=True))
    heads = "Rows", "Default fit, s", "With max_time=2", "Peak MB"
    show("RBFRegressor on 8 inputs", heads, map(measure, (10_000, 100_000, 1_000_000)))


if __name__ == "__main__":
    run_parts([million, cluster, startup, features, interfaces, wide, rows], needs_data=False)
