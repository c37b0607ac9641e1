"""Users' own selection, survival, crossover, mutation, error and algorithm, wherever they go."""

import os
import pickle
import subprocess
import sys
import warnings
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster
from scipy.spatial.distance import cdist
from scipy.special import log_softmax
from sklearn import clone
from sklearn.datasets import make_blobs

import rbfga
from rbfga import RBFClassifier, RBFRegressor, VectorQuantizer
from rbfga.codebook.genetic import CodebookProblem
from rbfga.evolution import Algorithm, GeneticAlgorithm, Limits, Settings, evolve, run
from rbfga.evolution.identity import describe
from rbfga.evolution.selection import selector
from rbfga.network.genetic import NetworkProblem

ROOT = Path(__file__).parent.parent
X, labels = make_blobs(90, centers=4, cluster_std=0.3, random_state=2)
y = 100 + 30 * np.sin(X[:, 0])
QUICK = {"method": "genetic", "population_size": 12, "n_generations": 6, "random_state": 0}


def by_rank(candidates, count, context):
    ranks = np.arange(len(candidates.scores), 0, -1)
    return context.rng.choice(np.argsort(candidates.scores), count, p=ranks / ranks.sum())


def anyone(candidates, count, context):
    return context.rng.integers(len(candidates.scores), size=count)


def plus(candidates, count, context):
    return np.argsort(candidates.scores)[:count]


def children_only(candidates, count, context):
    return np.arange(count, 2 * count)


def blend(father, mother, context):
    n = min(len(father), len(mother))
    father[:n] += context.rng.uniform(-0.5, 1.5) * (mother[:n] - father[:n])
    return father


@dataclass
class Gaussian:
    sigma: float = 0.05

    def __call__(self, blocks, context):
        return context.rng.normal(blocks, self.sigma)


def medians(codewords, X, weights):
    return np.average(cdist(X, codewords, "cityblock").min(axis=1), weights=weights)


def absolute(network, X, y, weights):
    return weights @ np.abs(network.predict(X) - y).sum(axis=1)


class Medians(CodebookProblem):
    def errors(self, population):
        rows = self.scaled(self.rows)
        return np.array([medians(population[i], rows, None) for i in range(len(population))])


class Climbing(Algorithm):
    def __init__(self, problem, sigma=0.02):
        self.problem, self.sigma = problem, sigma

    def start(self, initial, context):
        blocks = self.problem.new_blocks(context.rng, self.problem.bounds[1])
        return self.problem.evaluate([blocks if initial is None else initial[0]]).best

    def step(self, state, context):
        trial = self.problem.evaluate([context.rng.normal(state.blocks, self.sigma)]).best
        return min(state, trial, key=lambda one: one.score)


OPERATORS = {"selection": by_rank, "survival": plus, "crossover": blend, "mutation": Gaussian()}


def quick(kind=VectorQuantizer, size=(2, 5), **settings):
    return kind(size, **QUICK | settings)


def fit(model, **options):
    return model.fit(X, labels if isinstance(model, RBFClassifier) else y, **options)


def course(model):
    return model.history_["mean_error"].tolist()


MODELS = {
    "codebook": quick(error=medians, n_islands=2, migration_interval=2, **OPERATORS),
    "regressor": quick(RBFRegressor, error=absolute, canonical=True, **OPERATORS),
    "classifier": quick(RBFClassifier, n_children=5, **OPERATORS),
    "hybrid": quick(method="hybrid", size=9, selection=by_rank, survival=plus, patience=None),
    "algorithm": quick(method=partial(Climbing, sigma=0.1), error=medians, n_islands=2),
    "network algorithm": quick(RBFRegressor, method=Climbing),
    "subclass": quick(method=Medians, mutation=Gaussian()),
}
every_model = pytest.mark.parametrize("name", MODELS)


def python(code, cwd):
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=cwd, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


# What each part does.


@pytest.mark.parametrize("kind", [VectorQuantizer, RBFRegressor, RBFClassifier])
@pytest.mark.parametrize("setting", OPERATORS)
def test_each_operator_steers_the_search(kind, setting):
    usual, own = course(fit(quick(kind))), course(fit(quick(kind, **{setting: OPERATORS[setting]})))
    assert own[0] == usual[0]
    assert own[1:] != usual[1:]


def test_hybrids_and_three_step_learning_call_selection_and_survival():
    calls = []

    def noted(part, *arguments):
        calls.append(part)
        return part(*arguments)

    parts = {"selection": partial(noted, by_rank), "survival": partial(noted, plus)}
    for method, quantizer in ("hybrid", "lloyd"), ("three_step", "genetic"):
        calls.clear()
        settings = {"method": method, "quantizer": quantizer, "population_size": 3}
        fit(quick(RBFRegressor, 3, n_generations=8, patience=None, **settings, **parts))
        assert set(calls) == {by_rank, plus}


@pytest.mark.parametrize("kind", [RBFRegressor, RBFClassifier])
def test_a_hybrid_withstands_parts_that_favour_the_worst(kind):
    def worst(candidates, count, context):
        return np.full(count, candidates.scores.argmax())

    settings = {"population_size": 3, "n_generations": 9, "patience": None}
    model = fit(quick(kind, 8, method="hybrid", selection=worst, survival=worst, **settings))
    assert model.score(X, y if kind is RBFRegressor else labels) > 0.9


def test_rank_selection_is_linear_and_fair_to_ties(rng):
    select = selector(np.array([5.0, -1e9, np.inf, 5.0, 1e9]), Settings(selection="rank"))
    shares = np.bincount(select(rng, 50_000), minlength=5) / 50_000
    np.testing.assert_allclose(shares, [0.25, 0.4, 0, 0.25, 0.1], atol=0.01)
    assert shares[2] == 0


def test_mu_plus_lambda_never_loses_ground_and_counts_every_child():
    settings = Settings(population_size=5, n_children=35, survival=plus)
    problem = CodebookProblem(X, 4)
    scores = np.sort([generation.scores for generation in islice(evolve(problem, settings), 9)])
    assert scores.shape == (9, 5)
    assert (np.diff(scores, axis=0) <= 0).all()
    result = run(GeneticAlgorithm(problem, settings), Limits(max_evaluations=144), n_islands=2)
    assert result.history["evaluations"].tolist() == [5, 40, 75, 110]


@pytest.mark.parametrize(("crossover_rate", "mutation_rate"), [(0, 1), (0.3, 0.6), (1, 0)])
def test_the_rates_apply_to_a_users_operators(crossover_rate, mutation_rate):
    calls = []
    settings = Settings(
        population_size=1000,
        survival=children_only,
        crossover=lambda father, mother, context: calls.append("crossover") or father,
        mutation=lambda blocks, context: calls.append("mutation") or blocks,
        crossover_rate=crossover_rate,
        mutation_rate=mutation_rate,
    )
    list(islice(evolve(CodebookProblem(X, 2), settings), 2))
    shares = [calls.count(name) / 1000 for name in ("crossover", "mutation")]
    assert shares == pytest.approx([crossover_rate, mutation_rate], abs=0.05)


def test_wild_children_are_kept_within_the_limits_and_in_order():
    def wild(blocks, context):
        return context.rng.normal(0, 3, (context.rng.integers(2, 6), blocks.shape[1]))

    problem = NetworkProblem(X, y, (2, 5))
    settings = Settings(mutation=wild, mutation_rate=1, canonical=True, survival=children_only)
    *_, last = islice(evolve(problem, settings), 3)
    for blocks in map(last.population.__getitem__, range(200)):
        assert blocks[:, :2].tolist() == sorted(blocks[:, :2].tolist())
        np.testing.assert_allclose(blocks, blocks.clip(*problem.genes.limits), rtol=1e-6)


def test_canonical_crossover_shortens_children_without_any_selection():
    def mean_length(canonical):
        settings = Settings(canonical=canonical, selection=anyone, survival=children_only)
        *_, last = islice(evolve(CodebookProblem(X, (1, 32)), settings), 31)
        return last.population.lengths.mean()

    assert mean_length(True) < 2 < 8 < mean_length(False)


def test_an_error_sees_the_users_units_and_the_model_that_results(rng):
    weights = rng.integers(0, 9, len(X))
    book = quick(error=medians).fit(1e3 * X + 5e3, sample_weight=weights)
    assert book.history_["best_error"][-1] == pytest.approx(
        medians(book.cluster_centers_, 1e3 * X + 5e3, weights)
    )
    for size, inertia in zip(*book.tradeoff_.values(), strict=True):
        score = book.with_size(size).score(1e3 * X + 5e3, sample_weight=weights)
        assert inertia == pytest.approx(-score)

    def log_loss(network, X, y, weights):
        return -weights @ (y * log_softmax(network.predict(X), axis=1)).sum(axis=1)

    for model, targets in (
        (quick(RBFRegressor, error=absolute), y[:, None]),
        (quick(RBFClassifier, error=log_loss), np.eye(4)[labels]),
    ):
        fit(model, sample_weight=weights)
        error = model.error(model.network_, X, targets, weights)
        assert model.history_["best_error"][-1] == pytest.approx(error)


def test_an_error_is_used_even_where_the_rows_could_be_the_codewords():
    model = quick(size=2, error=lambda codewords, X, weights: np.abs(codewords - 5).sum())
    assert model.fit([[0], [10]]).history_["best_error"][-1] < 9


@pytest.mark.parametrize("own", [{"error": medians}, {"method": Medians}])
def test_the_chosen_size_does_not_depend_on_the_scale(own):
    model = quick(size=(2, 12), population_size=30, n_generations=40, **own)
    assert [model.fit(scale * X).n_clusters_ for scale in (0.01, 1, 100)] == [4, 4, 4]


def test_a_networks_penalty_follows_the_error():
    def squares(network, X, y, weights):
        return 1e6 * weights @ np.square(network.predict(X) - y).sum(axis=1)

    usual, own = (NetworkProblem(X, y, (1, 8), error=error) for error in (None, squares))
    assert own.default_penalty == pytest.approx(1e6 * usual.default_penalty)


def test_a_method_gets_the_estimators_settings():
    settings = {"length_penalty": 3.0, "mutation": Gaussian(), "n_islands": 2}
    own = fit(quick(method=GeneticAlgorithm, **settings))
    assert course(own) == course(fit(quick(**settings)))
    history = fit(quick(method=Climbing, length_penalty=3.0)).history_
    np.testing.assert_allclose(history["best_score"], history["best_error"] + 3 * 5)


def test_the_engine_and_the_estimator_make_the_same_run():
    problem = CodebookProblem(X, (2, 5), error=medians)
    algorithm = GeneticAlgorithm(problem, Settings(population_size=12, **OPERATORS))
    result = run(algorithm, Limits(n_generations=6), n_islands=2, migration_interval=2)
    assert result.history["mean_error"].tolist() == course(fit(clone(MODELS["codebook"])))


# Where they go.


@every_model
def test_a_run_resumes_exactly_from_a_checkpoint_or_a_pickle(name, tmp_path):
    whole = course(fit(clone(MODELS[name])))
    half = clone(MODELS[name]).set_params(n_generations=3)
    fit(half, checkpoint=tmp_path / "run")
    assert course(fit(clone(MODELS[name]), checkpoint=tmp_path / "run")) == whole
    half = fit(clone(half).set_params(warm_start=True))
    assert course(fit(pickle.loads(pickle.dumps(half)))) == whole


def test_another_process_resumes_and_loads_without_the_code(tmp_path):
    for number, model in enumerate(MODELS.values()):
        fit(clone(model).set_params(n_generations=3), checkpoint=tmp_path / f"{number}.checkpoint")
    python(
        "from tests.test_parts import *\n"
        "for number, model in enumerate(MODELS.values()):\n"
        "    fit(model, checkpoint=f'{number}.checkpoint').save(f'{number}.rbfga')",
        tmp_path,
    )
    python(
        "import glob, sys, rbfga\n"
        "sys.modules['tests'] = None\n"
        "assert len([rbfga.load(path).predict([[0, 1]]) for path in glob.glob('*.rbfga')]) > 1",
        tmp_path,
    )
    for number, model in enumerate(MODELS.values()):
        whole, loaded = fit(clone(model)), rbfga.load(tmp_path / f"{number}.rbfga")
        assert course(loaded) == course(whole)
        assert np.array_equal(loaded.predict(X), whole.predict(X))
        assert not any(map(callable, loaded.get_params().values()))


def test_a_cluster_makes_the_same_runs():
    own = clone(MODELS["codebook"]).set_params(mutation=lambda blocks, context: 0.9 * blocks)
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, **loopback) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        for model in own, MODELS["algorithm"], MODELS["regressor"]:
            assert course(fit(clone(model), client=client)) == course(fit(clone(model)))


SOURCE = """
import numba
SIGMA, log, calls = 0.1, [], 0
@numba.njit
def halved(x): return x / 2
def noise(context, *, mean=0): return halved(context.rng.normal(mean, SIGMA))
class Base:
    @staticmethod
    def moved(blocks, step): return [block + step for block in blocks]
class Mutation(Base):
    __slots__ = ("times",)
    def __init__(self, times): self.times = times
    def __call__(self, blocks, context):
        global calls
        calls += 1
        log.append(calls)
        return self.moved(blocks, self.times * noise(context))
part = Mutation(3)
"""


def defined(source, module="mine"):
    exec(source, names := {"__name__": module})
    return names["part"]


@pytest.mark.parametrize(
    "edit",
    [
        ("0.1", "0.2"),
        ("x / 2", "x / 4"),
        ("mean=0", "mean=1"),
        ("block + step", "block - step"),
        ("self.times *", "self.times /"),
        ("Mutation(3)", "Mutation(4)"),
    ],
)
def test_any_edit_of_a_part_is_noticed(edit):
    assert describe(defined(SOURCE.replace(*edit))) != describe(defined(SOURCE))


def test_a_checkpoint_refuses_a_changed_part_but_not_a_used_or_moved_one(tmp_path):
    def by_estimator(part):
        fit(quick(mutation=part), checkpoint=tmp_path / "estimator")

    def by_engine(part):
        algorithm = GeneticAlgorithm(CodebookProblem(X, 3), Settings(mutation=part))
        run(algorithm, Limits(n_generations=1), checkpoint=tmp_path / "engine")

    for go in by_estimator, by_engine:
        for part in *[defined(SOURCE)] * 2, defined(f"\n# Moved.\n{SOURCE}", "__main__"):
            go(part)
        for part in None, defined(SOURCE.replace("0.1", "0.2")):
            with pytest.raises(ValueError, match=r"made with .*mutation"):
                go(part)


def test_a_stored_checkpoint_refuses_a_part_that_it_did_not_have(tmp_path):
    (tmp_path / "run").write_bytes((ROOT / "tests/stored/v2-genetic.checkpoint").read_bytes())
    with pytest.raises(ValueError, match="mutation=None"):
        fit(quick(RBFRegressor, mutation=Gaussian()), checkpoint=tmp_path / "run")


@pytest.mark.parametrize("own", [OPERATORS, {"error": absolute}, {"method": Climbing}])
def test_a_loaded_model_is_not_fitted_again_without_its_parts(own, tmp_path, run):
    model = fit(quick(RBFRegressor, **own))
    model.save(tmp_path / "m")
    status, text, _ = run("show", tmp_path / "m")
    assert (status, "RMSE" in text) == (0, "error" not in own)
    loaded = rbfga.load(tmp_path / "m")
    for name, part in own.items():
        with pytest.raises(ValueError, match=rf"holds no code.*set_params\({name}="):
            fit(clone(loaded))
        loaded.set_params(**{name: part})
    assert course(fit(loaded)) == course(model)


# What is refused.


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (quick(method="lloyd", mutation=Gaussian()), "'lloyd' cannot use mutation=Gaussian"),
        (quick(method="kohonen", selection=by_rank), "cannot use selection=by_rank"),
        (quick(method="hybrid", crossover=blend), "needs method='genetic'$"),
        (quick(method="hybrid", error=medians), "cannot use error=medians"),
        (quick(method=Climbing, survival=plus), "Climbing cannot use survival=plus"),
        (quick(method=Medians, error=medians), "Medians overrides `errors`"),
        (quick(method=Climbing, metric="cosine"), "no metric='cosine'"),
        (quick(method=NetworkProblem), "subclass of CodebookProblem"),
        (quick(method=Climbing(None)), "makes an Algorithm from a problem"),
        (quick(method=lambda problem: None), "must return an Algorithm"),
        (quick(n_children=4), "n_children needs a survival"),
        (quick(n_children=1, n_islands=2, survival=plus), "n_children must be .* at least 2"),
        (quick(survival="plus"), "survival must be a function"),
        (quick(error="medians"), "error must be a function"),
        (quick(selection=3), "selection must be a function"),
        (quick(mutation=Gaussian), r"mutation must be a function of \(blocks, context\)"),
        (quick(error=absolute), r"function of \(codewords, X, weights\), but absolute takes"),
        (quick(error=lambda *_: np.inf), "give a length_penalty"),
        (quick(RBFRegressor, method="gradient", error=absolute), "cannot use error"),
        (quick(RBFRegressor, method="three_step", survival=plus), "quantizer='lloyd' cannot"),
        (quick(RBFRegressor, error=absolute, loss="huber"), "takes the place of the loss"),
    ],
)
def test_a_part_that_cannot_be_used_is_refused(model, message):
    with pytest.raises(ValueError, match=message):
        fit(model)


def test_a_part_that_a_subclass_or_a_stream_would_ignore_is_refused():
    class Still(CodebookProblem):
        def mutate(self, children, context):
            return children

    with pytest.raises(ValueError, match="Still has a mutation of its own"):
        evolve(Still(X, 2), Settings(mutation=Gaussian()))
    with pytest.raises(ValueError, match="partial_fit cannot use error"):
        quick(error=medians).partial_fit(X)


@pytest.mark.parametrize(
    ("setting", "returned"),
    [
        *(("selection", one) for one in (None, [0], np.zeros(12), [-1] * 12, np.ones(12, bool))),
        *(("survival", one) for one in (np.arange(11), np.full(12, 24), [[1], [1, 2]])),
        *(("crossover", one) for one in ((X[:2], X[:2]), X[:6], X[:1], "child")),
        *(("mutation", one) for one in (None, X[0], X[:3, :1], np.nan * X[:3])),
        *(("error", one) for one in (None, X[0], "1", 1j)),
    ],
)
def test_a_part_that_returns_the_wrong_thing_is_named(setting, returned):
    def faulty(*arguments):
        return returned

    with pytest.raises(ValueError, match=f"{setting}=faulty must return .*, but returned"):
        fit(quick(**{setting: faulty}))


def test_an_algorithm_that_returns_the_wrong_thing_is_named():
    class Flat(Climbing):
        def step(self, state, context):
            return state._replace(blocks=state.blocks[:, :1], score=0.0)

    class Silent(Climbing):
        def report(self, state):
            return state

    for method, message in (Flat, "method=Flat gave an unfit"), (Silent, "Silent.report must"):
        with pytest.raises(ValueError, match=message):
            fit(quick(method=method))


@pytest.mark.parametrize(
    "own",
    [
        {"selection": lambda candidates, count, context: candidates.scores.sort()},
        {"error": lambda codewords, X, weights: X.fill(0)},
    ],
)
def test_a_part_cannot_spoil_the_population_or_the_data(own):
    with pytest.raises(ValueError, match="read-only"):
        fit(quick(**own))


def test_a_max_error_below_nearly_every_error_warns():
    with pytest.warns(UserWarning, match="^0 of .* max_error=0.001, so .* uniformly") as caught:
        fit(quick(max_error=1e-3, n_islands=2))
    assert len(caught) == 1
    with warnings.catch_warnings(action="error"):
        fit(quick(max_error=1e3))
        fit(quick(max_error=1e-3, selection="rank"))
