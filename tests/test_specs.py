"""What a spec can say: baselines, other estimators and budgets, and what it must not."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestRegressor

from rbfga import RBFRegressor
from rbfga.evolution import GeneticAlgorithm
from rbfga.experiments import Spec, run_experiment
from tests.samples import wave
from tests.test_budget import RandomSearch

SMALL = {"method": "genetic", "n_units": 3, "population_size": 10}
WAVE = {"sin_cos": {"rows": 60}}


def test_a_budget_evens_out_a_grid_of_populations(tmp_path):
    def outcome(**limit):
        spec = {"seeds": 1, "data": WAVE, "defaults": {"method": "genetic", **limit}}
        return run_experiment(spec | {"grid": {"population_size": [10, 100]}}, tmp_path, n_jobs=1)

    assert "The evaluations differ from the baseline's" in str(outcome(n_generations=5))
    even = outcome(max_evaluations=1000)
    assert even.summary()["evaluations"].between(900, 1000).all()
    assert "evaluations differ" not in str(even)


def test_a_named_baseline_is_taken_at_each_point_of_the_grid(tmp_path):
    spec = {
        "seeds": 1,
        "data": WAVE,
        "defaults": SMALL,
        "settings": {"sorted": {"canonical": True}, "plain": {}},
        "grid": {"n_generations": [1, 2]},
    }

    def baselines(**keys):
        return run_experiment(spec | keys, tmp_path, n_jobs=1).summary()["baseline"].tolist()

    assert baselines() == ["sorted n_generations=1"] * 4
    assert baselines(baseline="plain") == ["plain n_generations=1", "plain n_generations=2"] * 2
    assert baselines(baseline="plain n_generations=2") == ["plain n_generations=2"] * 4
    with pytest.raises(ValueError, match="baseline must be one of 'sorted', 'plain'"):
        baselines(baseline="plane")


def test_settings_are_ranked_only_at_one_point_of_the_grid(tmp_path):
    spec = {
        "seeds": 1,
        "baseline": "plain",
        "data": WAVE | {"three_bumps": {"rows": 60}},
        "defaults": SMALL,
        "settings": {"sorted": {"canonical": True}, "plain": {}},
        "grid": {"n_generations": [1, 20]},
    }
    outcome = run_experiment(spec, tmp_path, n_jobs=1)
    assert str(outcome).count("Mean ranks over 2 data sets") == 2
    late = outcome.friedman(["sorted n_generations=20", "plain n_generations=20"])
    assert late.mean_ranks.sum() == 3
    assert outcome.friedman("sorted n_generations=20").mean_ranks.equals(late.mean_ranks)
    with pytest.raises(ValueError, match="each point of the grid has its own ranks"):
        outcome.friedman()


def test_the_curve_is_the_error_of_stopping_there(tmp_path):
    spec = Spec.of({"seeds": [3], "data": WAVE, "defaults": SMALL | {"n_generations": 200}})
    outcome = run_experiment(spec, tmp_path, n_jobs=1)
    curve = outcome.histories.set_index("generation")["error"].dropna()
    assert len(curve) < 60
    assert (curve.index[1:] <= np.maximum(1.1 * curve.index[:-1], curve.index[:-1] + 1)).all()
    training, test = spec.data["sin_cos"].split(0.25, 3)
    for generation in curve.index[[0, 30]]:
        model = RBFRegressor(**SMALL, n_generations=generation, random_state=3)
        predicted = model.fit(training.X, training.y).predict(test.X)
        assert curve[generation] == pytest.approx(test.errors(predicted)[0])
    seconds = outcome.histories["seconds"]
    assert pd.concat([seconds, outcome.results["seconds"]]).is_monotonic_increasing


def test_a_run_with_a_deadline_has_a_curve(tmp_path):
    spec = {"seeds": 2, "data": WAVE, "defaults": SMALL | {"max_time": 0.2, "patience": False}}
    histories = run_experiment(spec, tmp_path, n_jobs=1).histories
    assert histories.loc[histories["generation"] == 0, "error"].count() == 2


def test_no_model_is_built_for_a_generation_that_is_not_measured(tmp_path, monkeypatch):
    built, build = [], RBFRegressor._attributes
    monkeypatch.setattr(
        RBFRegressor, "_attributes", lambda *given: built.append(1) or build(*given)
    )
    spec = {"seeds": 1, "data": WAVE, "defaults": SMALL | {"n_generations": 200}}
    measured = run_experiment(spec, tmp_path, n_jobs=1).histories["error"].count()
    assert len(built) == measured + 1  # The last is the result.


def test_a_regressor_gets_the_same_rows_and_seed(tmp_path):
    forest = {"estimator": "sklearn.ensemble:RandomForestRegressor", "n_estimators": 3}
    spec = Spec.of(
        {
            "seeds": [4],
            "data": WAVE,
            "defaults": SMALL | {"n_generations": 1},
            "settings": {
                "ours": {},
                "forest": forest,
                "lasso": {"estimator": "sklearn.linear_model.Lasso"},
            },
            "grid": {"selection": ["roulette", "tournament"]},
        }
    )
    results = run_experiment(spec, tmp_path, n_jobs=1).results.set_index("setting")
    assert (len(results), results["failure"].count()) == (4, 0)
    training, test = spec.data["sin_cos"].split(0.25, 4)
    model = RandomForestRegressor(3, random_state=4).fit(training.X.frame, training.y)
    assert results["error"]["forest"] == pytest.approx(test.errors(model.predict(test.X.frame))[0])


def test_a_clusterer_is_judged_by_its_codewords(tmp_path):
    spec = Spec.of(
        {
            "seeds": 1,
            "data": {"blobs": {}},
            "defaults": {"n_clusters": 16},
            "settings": {
                "ours": {},
                "means": {"estimator": "sklearn.cluster:KMeans"},
                "ward": {"estimator": "sklearn.cluster:AgglomerativeClustering"},
            },
        }
    )
    results = run_experiment(spec, tmp_path, n_jobs=1).results
    inertia = KMeans(16, random_state=0).fit(spec.data["blobs"].X.frame).inertia_
    assert results["size"].tolist() == [16] * 3
    assert results["error"][1] == pytest.approx(inertia / 400)
    assert results["error"][2] == pytest.approx(results["error"][0], rel=0.01)


def test_a_classifier_gets_text_and_gaps_as_numbers(tmp_path):
    X, _ = wave(80)
    colours = np.where(X[:, 0] > 0, "red", "blue")
    table = {"colour": colours, "x": np.where(X[:, 1] > 1, np.nan, X[:, 1]), "kind": colours + "!"}
    pd.DataFrame(table).to_csv(tmp_path / "table.csv", index=False)
    defaults = {"estimator": "sklearn.linear_model:LogisticRegression"}
    spec = {"seeds": 2, "data": {"t": {"path": "table.csv"}}, "defaults": defaults}
    spec = Spec.of(spec | {"grid": {"C": [10, 100]}}, tmp_path)
    assert run_experiment(spec, tmp_path / "out", n_jobs=1).results["error"].tolist() == [0] * 4


BLOBS = {"data": {"blobs": {}}}
SVR = {"estimator": "sklearn.svm:SVR"}


def the_best(candidates, count, context):
    return np.full(count, candidates.scores.argmin())


def one_of_the_best(candidates, count, context):
    return context.rng.choice(
        candidates.scores.argsort()[: context.settings.tournament_size], count
    )


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ({"data": {"iris": {"rows": 50}}}, "'rows' in [data.iris] has no effect"),
        ({"data": {"a": {"source": "wine", "noise": 1}}}, "'noise' in [data.a] has no effect"),
        (BLOBS | {"holdout": 0.3}, "'holdout' in the spec has no effect"),
        ({"data": {"a": {"path": "a", "task": "quantization", "target": "y"}}}, "has no effect"),
        ({"defaults": {"method": "gradient"}, "grid": {"population_size": [4, 8]}}, "no genetic"),
        ({"defaults": {"method": "genetic", "tournament_size": 2}}, "selection is 'roulette'"),
        ({"settings": {"a": {"max_error": 2}}}, "'max_error' in the setting 'a' has no effect"),
        ({"defaults": {"migration_interval": 2}}, "there is one island"),
        ({"defaults": {"n_units": 4, "length_penalty": 1}}, "the size is fixed"),
        (
            {"defaults": {"method": RandomSearch, "population_size": 9}},
            "RandomSearch is no genetic",
        ),
        ({"defaults": {"selection": the_best, "tournament_size": 2}}, "selection is the_best"),
        ({"defaults": {"selection": the_best, "max_error": 2}}, "selection is the_best"),
        ({"defaults": SMALL | {"mutation": np.add, "mutation_rate": 0}}, "mutation_rate is 0"),
        ({"defaults": SMALL | {"crossover": np.add, "crossover_rate": 0}}, "crossover_rate is 0"),
        ({"settings": {"a": SVR | {"n_jobs": 2}}}, "the runner sets it"),
        (BLOBS | {"defaults": {"estimator": "sklearn.decomposition:PCA"}}, "PCA is no clusterer"),
        ({"defaults": {"quantizer": "kohonen"}}, "only method 'three_step'"),
        ({"defaults": {"n_units": 4}, "grid": {"n_units": [2, 3]}}, "always overridden"),
        ({"defaults": {"n_units": 4}, "settings": {"a": SVR}}, "unknown key 'n_units'"),
        ({"settings": {"a": SVR | {"gama": 1}}}, "did you mean 'gamma'"),
        ({"defaults": {"estimator": "sklearn.svm:SVC"}}, "SVC is for classification"),
        ({"defaults": {"estimator": "sklearn.svm:SVX"}}, "cannot import 'sklearn.svm:SVX'"),
        ({"defaults": {"estimator": "SVR"}}, "an import path"),
        ({"defaults": {"estimator": "collections:Counter"}}, "no scikit-learn estimator"),
        (BLOBS | {"grid": {"standardize": [False, True]}}, "different units"),
        ({"data": {"iris": {"target_error": "low"}}}, "target_error must be a number"),
        ({"settings": {"": {"n_units": 2}, "default": {}}}, "two settings would be called"),
    ],
)
def test_a_faulty_spec_is_refused_before_any_run(spec, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        Spec.of({"data": WAVE} | spec)


def test_false_stands_for_none_where_that_is_the_default():
    spec = {"data": WAVE, "defaults": {"canonical": False, "patience": False, "mutation": False}}
    params = Spec.of(spec).settings["default"]
    assert params == {"canonical": False, "patience": None, "mutation": None}


def test_a_key_may_matter_to_only_some_runs():
    spec = {"data": {"iris": {}}, "holdout": 0.5, "defaults": {"tournament_size": 5}}
    assert len(Spec.of(spec | {"grid": {"method": ["hybrid", "gradient"]}}).settings) == 2


@pytest.mark.parametrize("method", ["genetic", lambda problem: GeneticAlgorithm(problem)])
def test_a_key_that_a_part_may_read_is_judged_by_the_runs(method, tmp_path):
    def summary(**grid):
        defaults = SMALL | {"method": method, "selection": one_of_the_best, "n_generations": 9}
        spec = {"seeds": 2, "data": WAVE, "defaults": defaults, "grid": grid}
        return " ".join(str(run_experiment(spec, tmp_path, n_jobs=1)).split())

    assert "identical" not in summary(tournament_size=[2, 9])
    assert "identical on every seed for max_error=5 and max_error=9" in summary(max_error=[5, 9])


@pytest.mark.parametrize("size", [3, 4])
def test_codebooks_of_unequal_size_are_pointed_out(size, tmp_path):
    mixture = {"estimator": "sklearn.mixture:GaussianMixture", "n_components": size}
    settings = {"ours": {"method": "lloyd", "n_clusters": 4}, "mixture": mixture}
    outcome = run_experiment(BLOBS | {"seeds": 1, "settings": settings}, tmp_path, n_jobs=1)
    assert ("the size differs" in str(outcome)) == (size != 4)
