"""Tables as people have them, from Python and through the command."""

import io
import json
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import clone
from sklearn.model_selection import cross_val_score

import rbfga
from rbfga import RBFClassifier, RBFRegressor, VectorQuantizer
from rbfga.data.cells import DataWarning
from tests.samples import quick, wave

QUICK = "--generations", 1, "--population", 3, "-q"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def frame(rng):
    n = 240
    return pd.DataFrame(
        {
            "size": np.where(np.arange(n) % 10, rng.uniform(1, 2, n).round(3), np.nan),
            "town": rng.choice(["Brno", "Linz", None], n),
            "floor": pd.Categorical(rng.choice([1, 2, 10], n)),
            "lift": rng.random(n) < 0.5,
            "rooms": pd.array(rng.integers(1, 5, n), "Int64"),
            "sold": pd.date_range("2020-01-31", periods=n, freq="5D"),
        }
    )


def price(frame):
    return frame["size"].fillna(5) + 2 * (frame["town"] == "Brno") + frame["lift"]


def fitted(X, y, kind=RBFRegressor, **settings):
    return kind(n_generations=1, random_state=0, **settings).fit(X, y)


def test_each_kind_of_column_becomes_named_inputs(frame):
    model = fitted(frame, price(frame))
    assert model.input_names_.tolist() == [
        *("size", "size is missing", "town=", "town=Brno", "town=Linz"),
        *("floor=1", "floor=10", "floor=2", "lift", "rooms", "sold: year"),
        *("sold: day of year (sin)", "sold: day of year (cos)"),
    ]
    assert model.centers_.shape[1] == len(model.input_names_) == model.jacobian(frame).shape[2]
    assert (model.n_features_in_, model.feature_names_in_.tolist()) == (6, list(frame))
    assert model.score(frame, price(frame)) > 0.99


def test_polars_and_a_saved_model_answer_as_pandas_does(frame):
    model = quick(RBFRegressor).fit(frame, price(frame))
    polars = pl.from_pandas(frame.astype({"floor": str}).astype({"floor": "category"}))
    model.save("m")
    for other in (rbfga.load("m"), quick(RBFRegressor).fit(polars, pl.Series(price(frame)))):
        for rows in (polars, frame[frame.columns[::-1]], frame.to_numpy()):
            assert np.array_equal(other.predict(rows), model.predict(frame))
    np.testing.assert_allclose(model.predict(frame[7:8]), model.predict(frame)[7:8], rtol=1e-12)


def test_complete_numbers_stay_as_they_are():
    X, y = wave()
    frame = pd.DataFrame({"id": np.arange(150), "x": X[:, 0], "flag": y > 0})
    assert quick(RBFRegressor).fit(frame, y).input_names_.tolist() == ["id", "x", "flag"]
    assert quick(RBFRegressor).fit(X, y).input_names_.tolist() == ["x1", "x2"]


@pytest.mark.parametrize(
    ("freq", "periods", "seasons"),
    [
        ("h", 30, []),
        ("h", 200, ["time of day"]),
        ("5h", 200, ["time of day", "weekday"]),
        ("B", 200, ["weekday"]),
        ("D", 800, ["weekday", "day of year"]),
        ("W", 200, ["day of year"]),
        ("MS", 12, []),
        ("MS", 60, ["day of year"]),
        ("YS", 40, []),
    ],
)
def test_a_date_gets_the_seasons_that_its_span_supports(freq, periods, seasons):
    dates = pd.DataFrame({"t": pd.date_range("2001-01-01", periods=periods, freq=freq)})
    model = quick(RBFRegressor, "three_step").fit(dates, np.arange(periods))
    assert [name[3:-6] for name in model.input_names_ if "(sin)" in name] == seasons


def test_seasons_carry_into_the_future_in_any_spelling(rng):
    dates = pd.Series(pd.date_range("2019-01-01", periods=1200))
    y = 3.0 * (dates.dt.day_of_week < 5) + np.sin(2 * np.pi * dates.dt.day_of_year / 365)
    y += 0.2 * rng.normal(size=1200)
    model = fitted(dates[:1100].dt.strftime("%d/%m/%Y").to_frame("day"), y[:1100])
    future = dates[1100:]
    assert model.score(future.to_frame("day"), y[1100:]) > 0.9
    for spelt in (
        future.dt.date,
        future.dt.strftime("%d %b %Y"),
        future[:3].dt.strftime("%d/%m/%Y"),
    ):
        expected = model.predict(future[: len(spelt)].to_frame("day"))
        assert np.array_equal(model.predict(spelt.to_frame("day")), expected)


def test_a_time_is_the_same_instant_in_any_zone():
    times = pd.Series(pd.date_range("2024-03-01", periods=900, freq="2h", tz="Europe/Prague"))
    model = quick(RBFRegressor).fit(times.to_frame("t"), times.dt.hour)
    elsewhere = times.dt.tz_convert("Asia/Tokyo")
    for same in (elsewhere, elsewhere.astype(str), times.dt.tz_localize(None)):
        assert np.array_equal(model.predict(same.to_frame("t")), model.predict(times.to_frame("t")))


@pytest.mark.parametrize("spell", [pd.Series, lambda days: days.astype(str), pl.Series])
def test_weekdays_go_by_the_local_clock(spell):
    days = pd.Series(pd.date_range("2023-01-01", periods=500, tz="Europe/London"))
    frame = (pl if spell is pl.Series else pd).DataFrame({"day": spell(days)})
    y = 10.0 * (days.dt.day_of_week >= 5).to_numpy()
    assert fitted(frame[:430], y[:430]).score(frame[430:], y[430:]) > 0.99


def test_a_time_of_day_is_a_number_of_hours(rng):
    times = pd.Series(pd.to_datetime(rng.integers(24 * 60, size=200), unit="m"))
    hours = times.dt.hour + times.dt.minute / 60
    model = quick(RBFRegressor).fit(times.dt.time.to_frame("at"), hours)
    assert model.score(times.dt.strftime("%H:%M").to_frame("at"), hours) > 0.999


@pytest.mark.parametrize("kind", [RBFRegressor, RBFClassifier])
def test_hundreds_of_categories_stay_useful_and_few_inputs(kind, rng):
    codes = rng.integers(400, size=4000)
    frame = pd.DataFrame({"shop": [f"s{code}" for code in codes], "x": rng.normal(size=4000)})
    y = rng.normal(size=400)[codes] + 0.3 * frame["x"]
    y = y if kind is RBFRegressor else y > 0
    model = fitted(frame[:3000], y[:3000], kind)
    assert len(model.input_names_) == 2
    assert model.score(frame[3000:], y[3000:]) > 0.87
    with pytest.warns(DataWarning, match=r"new words .* 'shop' \(1\)"):
        model.predict(pd.DataFrame({"shop": ["never seen"], "x": [0]}))


def test_mean_targets_do_not_give_a_rows_own_target_away(rng):
    frame = pd.DataFrame({"shop": [f"s{code}" for code in rng.integers(400, size=1600)]})
    y = rng.normal(size=1600)
    assert fitted(frame[:800], y[:800]).score(frame[800:], y[800:]) > -0.05


def test_mean_targets_respect_weights_and_tell_many_classes_apart(rng):
    codes = rng.integers(100, size=1500)
    frame = pd.DataFrame({"shop": [f"s{code}" for code in codes]})
    is_good, y = rng.random(1500) < 0.7, np.sin(codes)
    spoilt = np.where(is_good, y, 5 * rng.normal(size=1500))
    model = quick(RBFRegressor).fit(frame, spoilt, np.where(is_good, 1, 1e-9))
    assert model.score(frame, y) > 0.95
    assert (
        quick(RBFClassifier, "three_step", 20).fit(frame, codes % 20).score(frame, codes % 20)
        > 0.97
    )


def test_a_column_never_stands_in_for_its_twin_in_another_case():
    X, y = wave()
    frame = pd.DataFrame(X, columns=["t", "T"])
    with pytest.raises(ValueError, match="needs the column 'T'"):
        quick(RBFRegressor).fit(frame, y).predict(frame[["t"]])


@pytest.mark.parametrize("library", [pd, pl])
def test_a_column_of_lists_is_named(library):
    with pytest.raises(ValueError, match="'tags' must hold one value a cell"):
        RBFRegressor().fit(library.DataFrame({"x": [1, 2], "tags": [["a"], ["b", "c"]]}), [1, 2])


def test_that_a_cell_is_missing_informs_the_fit(rng):
    X = rng.normal(size=(400, 2))
    X[:, 0] = X[:, 0].round()  # So that the median is a value that many rows have.
    is_missing = rng.random(400) < 0.3
    X[is_missing, 0] = np.nan
    assert fitted(X[:300], is_missing[:300], RBFClassifier).score(X[300:], is_missing[300:]) == 1


def test_what_is_made_up_or_left_out_is_said(frame):
    frame = frame.assign(name=[f"flat {i}" for i in range(240)], blank=np.nan)
    with pytest.warns(DataWarning) as notes:
        model = quick(RBFRegressor).fit(frame, price(frame))
    assert [str(note.message).split(":")[0] for note in notes] == [
        "left out 'name'",
        "left out 'blank'",
    ]
    with pytest.warns(DataWarning, match=r"median: 'rooms' \(240\)"):
        model.predict(frame.assign(rooms=None))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"size": "big"}, "row 1, column 'size': 'big'"),
        ({"size": np.inf}, "column 'size': 'inf'"),
        ({"town": 3}, "'town' holds numbers"),
        ({"sold": "soon"}, "column 'sold': 'soon'"),
    ],
)
def test_a_column_of_the_wrong_kind_is_named(frame, change, cause):
    with pytest.raises(ValueError, match=cause):
        quick(RBFRegressor).fit(frame, price(frame)).predict(frame.assign(**change))


def test_another_unit_is_refused():
    weights = pd.DataFrame({"weight": [f"{i} kg" for i in range(60)]})
    model = quick(RBFRegressor).fit(weights, np.arange(60))
    assert model.predict(weights[50:51]) == model.predict(pd.DataFrame({"weight": [50]}))
    with pytest.raises(ValueError, match="is in g, but the model learnt kg"):
        model.predict(pd.DataFrame({"weight": ["50 g"]}))


def test_settings_choose_the_columns():
    X, y = wave()
    X = np.column_stack((X, np.arange(150) % 2))
    model = quick(RBFRegressor, ignore=[0], categorical=[-1]).fit(X, y)
    assert model.input_names_.tolist() == ["x2", "x3=0", "x3=1"]
    with pytest.raises(ValueError, match="categorical names the column 'zip'"):
        quick(RBFRegressor, categorical=["zip"]).fit(X, y)


def test_a_warm_start_keeps_its_inputs(frame):
    model = quick(RBFRegressor, warm_start=True).fit(frame, price(frame))
    names, part = model.input_names_, frame[frame["town"] == "Brno"]
    assert np.array_equal(model.fit(part, price(part)).input_names_, names)
    for rows, ignore in [(frame.assign(more=1.5), None), (frame, {"town"})]:
        with pytest.raises(ValueError, match="warm_start needs the inputs"):
            model.set_params(ignore=ignore).fit(rows, price(frame))


@pytest.mark.filterwarnings("ignore::rbfga.DataWarning")
def test_a_warm_start_gives_no_target_away_either(rng):
    frame = pd.DataFrame({"shop": rng.integers(120, size=300).astype(str), "x": rng.random(300)})
    frame["shop"] = "s" + frame["shop"]
    y = rng.normal(size=300)
    model = fitted(frame, y, warm_start=True)
    frame.loc[:5, "x"] = np.nan
    assert model.fit(frame, y).history_["best_error"][-1] > 0.85 * np.square(y).sum()


@pytest.fixture
def shops(rng):
    """A file with decimal commas, codes with leading zeros, an identifier and a region NA."""
    n = 120
    table = pd.DataFrame(
        {
            "id": np.arange(n),
            "weight": rng.uniform(1, 2, n).round(3),
            "zip": rng.choice(["02134", "10001", "00501"], n),
            "region": rng.choice(["EU", "NA", "SA"], n),
            "store": rng.choice([7, 8, 30], n),
        }
    )
    table["grade"] = 2 + 8 * (table["weight"] + (table["zip"] == "02134") > 1.7)
    table.to_csv("shops.csv", sep=";", decimal=",", index=False)
    return table


@pytest.mark.filterwarnings("ignore::rbfga.data.cells.DataWarning")
@pytest.mark.parametrize("task", ["regression", "classification"])
def test_a_model_from_the_command_is_an_ordinary_estimator(run, shops, task):
    options = "--task", task, "--categorical", "store", "--holdout", 0
    assert run("fit", "shops.csv", "-o", "m", *options, *QUICK)[0] == 0
    printed = pd.read_csv(io.StringIO(run("predict", "m", "shops.csv")[1]))["grade"]
    model = rbfga.load("m")
    # Left to itself, pandas keeps the commas, drops the zeros, and takes NA for missing.
    for rows in (shops, pd.read_csv("shops.csv", sep=";"), pd.read_csv("shops.csv", sep=";")[:1]):
        predicted = model.predict(rows)
        assert predicted.dtype == printed.dtype
        np.testing.assert_allclose(predicted, printed[: len(rows)], rtol=1e-12)

    X, y = shops.drop(columns="grade"), shops["grade"]
    assert model.score(X, y) > 0.6
    assert np.array_equal(clone(model).fit(X, y).predict(X), model.predict(X))
    assert cross_val_score(model, X, y, cv=2).min() > 0.4


def test_the_models_decimal_mark_settles_a_doubtful_number(run, shops):
    run("fit", "shops.csv", "-o", "m", "--holdout", 0, *QUICK)
    model, row = rbfga.load("m"), shops[:1]
    expected = model.predict(row.assign(weight=1.375))
    assert model.predict(row.assign(weight="1,375")) == expected
    with pytest.warns(DataWarning, match="thousands mark"):
        model.predict(row.assign(weight="1.375"))
    row.assign(weight="1,375").to_csv("new.tsv", sep="\t", index=False)
    assert float(run("predict", "m", "new.tsv")[1].split()[1]) == pytest.approx(expected[0])


def test_the_commands_notes_are_pythons_warnings(run, shops):
    run("fit", "shops.csv", "-o", "m", "--holdout", 0, *QUICK)
    new = shops[:4].assign(zip="99999", weight=None)
    new.to_csv("new.csv", index=False)
    with warnings.catch_warnings(record=True) as notes:
        warnings.simplefilter("always")
        rbfga.load("m").predict(new)
    errors = run("predict", "m", "new.csv")[2]
    assert [f"Note: {note.message}" in errors for note in notes] == [True, True]


def test_a_standardised_codebook_from_the_command_is_in_the_tables_units(run, shops):
    printed = run("quantize", "shops.csv", "-k", 3, "--standardize", "-o", "m", "-q")[1]
    model, book = rbfga.load("m"), pd.read_csv(io.StringIO(printed))
    assert list(book) == model.input_names_.tolist()
    np.testing.assert_allclose(model.decode([0, 1, 2]), book)
    means = shops.groupby(model.predict(shops))[["weight", "grade"]].mean()
    np.testing.assert_allclose(book[["weight", "grade"]], means)
    assert np.array_equal(clone(model).fit(shops).cluster_centers_, model.cluster_centers_)


def test_a_codebook_takes_the_commonest_categories(rng):
    frame = pd.DataFrame({"town": [f"t{i % 300}" for i in range(2000)], "x": rng.normal(size=2000)})
    with pytest.warns(DataWarning, match="rare or new words"):
        assert len(quick(VectorQuantizer, "lloyd").fit(frame).input_names_) == 51


@pytest.mark.parametrize(
    ("cells", "classes", "notes"),
    [
        ("EU NA SA", ["EU", "NA", "SA"], []),
        ("K Na Ca", ["Ca", "K", "Na"], []),
        ("Low low Low high", ["Low", "high"], ["'low' as 'Low'"]),
        ("yes no ? yes", ["no", "yes"], ["6 rows with no target, first row 4"]),
        ("True False", [False, True], []),
        ("1 2 3", None, ["--task classification"]),
    ],
)
def test_what_a_target_means(run, cells, classes, notes):
    rows = "".join(f"{i % 11},{cell}\n" for i, cell in enumerate(cells.split() * 6))
    with open("t.csv", "w") as file:  # noqa: PTH123
        file.write("x,target\n" + rows)
    facts = json.loads(run("fit", "t.csv", "-o", "m", "--json", *QUICK)[1])
    assert getattr(rbfga.load("m"), "classes_", np.array(None)).tolist() == classes
    assert all(any(part in note for note in facts["notes"]) for part in notes)
    assert notes or not facts["notes"]
