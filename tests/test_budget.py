"""`max_evaluations`: an upper bound on the individuals scored."""

import numpy as np
import pytest
from distributed import Client

from rbfga import RBFClassifier, RBFRegressor, VectorQuantizer
from rbfga.codebook.genetic import CodebookProblem
from rbfga.evolution import Algorithm, GeneticAlgorithm, Individual, Limits, Settings, run

X = np.random.default_rng(0).normal(size=(60, 2))
y = np.sin(X[:, 0])


class Counting(CodebookProblem):
    n_scored = 0

    def errors(self, population):
        self.n_scored += len(population)
        return super().errors(population)


class Greedy(Algorithm):
    """Scores more in each generation, and does not say so beforehand."""

    def start(self, initial, context):
        return Individual(np.full((1, 1), 3.0), 1.0)

    def step(self, state, context):
        return Individual(state.blocks + 1, state.error / 2)

    def count_evaluations(self, state):
        return int(state.blocks.item())


class RandomSearch(Algorithm):
    """Scores ten a step, by all three means, and counts nothing itself."""

    def __init__(self, problem):
        self.problem = problem

    def start(self, initial, context):
        problem = self.problem
        drawn = problem.evaluate([problem.new_blocks(context.rng, 3) for _ in range(5)])
        problem.score(drawn.population.take(slice(3)))
        problem.errors(drawn.population.take(slice(2)))
        return drawn

    def step(self, state, context):
        return self.start(None, context)


@pytest.mark.parametrize("kind", [CodebookProblem, Counting])
def test_what_an_algorithm_scores_is_counted(kind):
    # A subclass's default penalty takes some scoring too, which belongs to no step.
    result = run(RandomSearch(kind(X, (2, 4))), Limits(max_evaluations=100), n_islands=3)
    assert result.history["evaluations"].tolist() == [30, 60, 90]


def test_an_evaluated_state_resumes_from_a_checkpoint(tmp_path):
    def fit(budget, **options):
        model = VectorQuantizer(3, method=RandomSearch, max_evaluations=budget, random_state=0)
        return model.fit(X, **options).history_["mean_error"].tolist()

    assert fit(30, checkpoint=tmp_path / "run") == fit(30)
    assert fit(60, checkpoint=tmp_path / "run") == fit(60)


@pytest.mark.parametrize("n_units", [4, (2, 4)])
def test_three_step_learning_shares_it_among_its_quantizers(n_units):
    model = RBFRegressor(n_units, method="three_step", quantizer="genetic", population_size=10)
    spent = model.set_params(max_evaluations=300, random_state=0).fit(X, y).history_["evaluations"]
    assert 270 < spent[-1] <= 300
    assert model.n_iter_ == model.set_params(max_evaluations=90).fit(X, y).n_iter_
    with pytest.raises(ValueError, match="max_evaluations=9"):
        model.set_params(max_evaluations=9).fit(X, y)


@pytest.mark.parametrize(("budget", "spent"), [(10, 10), (18, 10), (19, 19), (10_000, 10_000)])
def test_no_more_are_scored_and_the_default_limits_are_lifted(budget, spent):
    problem = Counting(X, 1)
    algorithm = GeneticAlgorithm(problem, Settings(population_size=10))
    result = run(algorithm, Limits(max_evaluations=budget))
    assert problem.n_scored == result.latest.evaluations == spent


@pytest.mark.parametrize(
    "model",
    [
        VectorQuantizer(3, method="genetic", population_size=30, n_islands=3),
        VectorQuantizer(3, population_size=8),
        VectorQuantizer(3, method="lloyd"),
        RBFRegressor(3, method="genetic", population_size=30),
        RBFClassifier(3, method="genetic", population_size=30),
        RBFRegressor(3, population_size=2),
    ],
    ids=repr,
)
def test_estimators_spend_nearly_all_of_it(model):
    budget = 3 * (model.population_size or 30) + 20
    model.set_params(max_evaluations=budget, random_state=0).fit(X, y > 0)
    assert budget - max(model.population_size or 1, 8) < model.history_["evaluations"][-1] <= budget


def test_a_budget_below_the_first_generation_is_refused():
    with pytest.raises(ValueError, match="max_evaluations=199 is below the 200 individuals"):
        VectorQuantizer(3, method="genetic", max_evaluations=199).fit(X)
    with pytest.raises(ValueError, match="below the 3 individuals"):
        run(Greedy(), Limits(max_evaluations=2))


def test_given_limits_still_hold():
    model = VectorQuantizer(3, method="genetic", max_evaluations=10**6, n_generations=4)
    assert model.fit(X).n_iter_ == 5


def test_rows_that_need_no_search_spend_nothing():
    assert VectorQuantizer(3, max_evaluations=10**9).fit(X[:3]).n_iter_ == 1


def test_a_larger_budget_goes_on_with_the_same_run(tmp_path):
    def model(budget, **more):
        return VectorQuantizer(3, method="genetic", max_evaluations=budget, random_state=0, **more)

    whole = model(200 + 192 * 5).fit(X)
    model(600).fit(X, checkpoint=tmp_path / "run")
    resumed = model(200 + 192 * 5).fit(X, checkpoint=tmp_path / "run")
    warm = model(600, warm_start=True).fit(X).fit(X)
    for other in resumed, warm:
        assert np.array_equal(other.history_["mean_error"], whole.history_["mean_error"])


@pytest.mark.parametrize(
    "algorithm",
    [
        Greedy(),
        RandomSearch(Counting(X, (2, 4))),
        GeneticAlgorithm(CodebookProblem(X, 3), Settings(population_size=11)),
    ],
)
def test_a_cluster_ends_where_a_local_run_does(algorithm):
    options = {"limits": Limits(max_evaluations=137), "n_islands": 2, "migration_interval": 5}
    local = run(algorithm, **options)
    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with Client(processes=False, n_workers=1, set_as_default=False, **loopback) as client:
        remote = run(algorithm, client=client, **options)
    assert 110 < local.latest.evaluations <= 137
    for column in "evaluations", "mean_error":
        assert np.array_equal(local.history[column], remote.history[column])
