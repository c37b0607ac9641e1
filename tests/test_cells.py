"""A column is judged by its own cells."""

import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

from rbfga.data import cells, kinds
from rbfga.data.dates import dates
from rbfga.data.numbers import numbers
from rbfga.data.table import Table

pytestmark = pytest.mark.filterwarnings("error")
NAN = float("nan")


def column(*values, dtype=object):
    return pd.Series(values, range(1, len(values) + 1), dtype, name="c")


@pytest.mark.parametrize(
    ("given", "decimal", "values"),
    [
        (column("12 000 Kč", "5,5 Kč", "n/a"), None, [12000, 5.5, NAN]),
        (column("EUR 5", "EUR -6"), None, [5, -6]),
        (column("₹1,23,456", "-₹7"), None, [123456, -7]),
        (column("5 m2", "6 m2"), None, [5, 6]),
        (column("Ł318.84", "-Ł7", "Ł1,200.5"), None, [318.84, -7, 1200.5]),
        (column("5 m", "6 m"), None, [5, 6]),
        (column(*(f"{i}m" for i in range(11))), None, range(11)),
        (column("5kg", "6.5 kg"), None, [5, 6.5]),
        (column("$1,200.25", "−3", "4e2", "1,500"), None, [1200.25, -3, 400, 1500]),
        (column("50%", "2.5 %"), None, [0.5, 0.025]),
        (column("1.25", "1.375"), ",", [1.25, 1.375]),
        (column("900", "1.375"), None, [900, 1.375]),
        (column("900", "1.375"), ",", [900, 1375]),
        (column("900", "1,375"), ",", [900, 1.375]),
        (column("900", "1,375"), ".", [900, 1375]),
        (column("1,5", "2.5", "1,234e3"), None, [1.5, 2.5, 1234]),
        (column("007", "1.5"), None, [7, 1.5]),
        (
            column(1.375, "2,5", Decimal("3.125"), 4, None, pd.NA),
            ",",
            [1.375, 2.5, 3.125, 4, NAN, NAN],
        ),
        (column(1.5, 2), ",", [1.5, 2]),
        (column(1, None, dtype="Int64"), None, [1, NAN]),
        (column(1.5, None, dtype="Float64"), None, [1.5, NAN]),
        (column("1,5", None, dtype="category"), None, [1.5, NAN]),
        (column("1.5", None, dtype="string"), None, [1.5, NAN]),
        (column("1min", None, dtype="timedelta64[ns]"), None, [60, NAN]),
    ],
)
def test_numbers(given, decimal, values):
    assert kinds.kind(given, decimal) == "number"
    pd.testing.assert_series_equal(numbers(given, decimal), column(*values, dtype=float))


@pytest.mark.parametrize(
    ("given", "kind"),
    [
        (column("02134", "10001", None), "text"),
        (column("1st", "2nd", "4th", "5th", "6th"), "text"),
        (column("Q1", "Q2"), "text"),
        (column("3G", "4G", "5G", "n/a"), "text"),
        (column("β1", "β2"), "text"),
        (column("α1.5", "β2.5"), "text"),
        (column("≤1.5", "≤2.5"), "text"),
        (column("Group 1", "Group 2"), "text"),
        (column("$5", "€6"), "text"),
        (column("555.123.4567", "555.987.6543"), "text"),
        (column("1.2.10", "1.3.11"), "text"),
        (column("a", "b", "c", "1,500"), "text"),
        (column("08:15", "9:30"), "text"),
        (column("May", "June"), "text"),
        (column("Market 2020", "Market 2021"), "text"),
        (column(datetime.time(8), datetime.time(9)), "text"),
        (column(True, False, None), "text"),
        (column(True, None, dtype="boolean"), "text"),
        (column("01/02/2024", "NA"), "date"),
        (column("2023Q2", "2024Q2"), "text"),
        (column("May 2024", "2024-Jun-03", "7/2024", "3rd May 2024"), "date"),
        (column("2024Q1", "2024Q2", dtype="period[Q]"), "date"),
        (column("NA", "", None), "empty"),
        (column(NAN, dtype=float), "empty"),
        (column(), "empty"),
    ],
)
def test_kinds(given, kind):
    assert kinds.kind(given, None) == kind


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (column("1", "<5", "3"), "'<5' is not a finite"),
        (column("1", "5 kg", "3"), "'5 kg' is not a finite"),
        (column("1", "-inf", "3"), "'-inf' is not a finite"),
        (column(1, np.inf, dtype=float), "'inf' is not a finite"),
        (column("900", "1,500"), "'1,500' may have decimals or thousands: give --decimal"),
        (column("1.5", "1,500", "2,5"), "'1,500' may have decimals or thousands: mend"),
    ],
)
def test_a_stray_among_numbers_is_named(given, cause):
    for judge in kinds.kind, numbers:
        with pytest.raises(ValueError, match=f"row 2, column 'c': {cause}"):
            judge(given, None)


@pytest.mark.parametrize(
    "given", [("EU", "NA", "SA"), ("EMEA", "NA", "APAC"), ("K", "Na", "Ca"), ("red", "NA", None)]
)
def test_na_is_a_word_among_codes_or_beside_empty_cells(given):
    assert cells.words(column(*given)).tolist() == list(given)


@pytest.mark.parametrize("others", [("red", "blue"), ("M", "F"), ("YES", "NO")])
def test_na_is_missing_elsewhere(others):
    given = column(*others, "NA")
    with pytest.warns(UserWarning, match="column 'c': took 'NA' for missing"):
        assert cells.words(given).tolist() == [*others, None]
    assert cells.words(given, keep_codes=True).tolist() == [*others, "NA"]


def test_words_have_one_spelling():
    given = column(2134.0, 0.5, " a ", "e\u0301", "", NAN)
    assert cells.words(given).tolist() == ["2134", "0.5", "a", "é", None, None]


def test_case_tells_common_codes_apart_and_a_merge_is_named():
    apart = ["Co", "CO", "a", "A", "MPa", "mPa"]
    assert cells.spellings(column(*apart * 3)) == {word: word for word in apart}
    with pytest.warns(UserWarning, match="read 'low' as 'Low', 'CO' as 'Co'"):
        merged = cells.spellings(column(*["Co"] * 9, "CO", *["Low"] * 3, "low", "low"))
    assert set(merged.values()) == {"Co", "Low"}


@pytest.mark.parametrize(
    ("given", "day_first"),
    [
        (column("2024-05-03", "2024-05-14", None), None),
        (column("2024/5/3", "2024.05.14", ""), None),
        (column("3 May 2024", "May 14, 2024", "NA"), None),
        (column("03-May-24", "Tuesday, 14 May 2024", None), None),
        (column("3/5/2024", "14/5/2024", None), True),
        (column("5/3/24", "5/14/24 12:00 AM", None), False),
        (column("3. 5. 2024", "14.05.2024 0:00", None), True),
        (column("2024-05-03T02:00:00+02:00", "2024-05-14T00:00Z", None), None),
        (column(datetime.date(2024, 5, 3), datetime.datetime(2024, 5, 14), None), None),
        (column("2024-05-03", "2024-05-14", None, dtype="period[D]"), None),
        (column("2024-05-03", "2024-05-14", None, dtype="datetime64[ns, UTC]"), None),
    ],
)
def test_dates(given, day_first):
    times, order = dates(given)
    assert (kinds.kind(given, None), order) == ("date", day_first)
    assert times.tolist() == [pd.Timestamp(2024, 5, 3), pd.Timestamp(2024, 5, 14), pd.NaT]


@pytest.mark.parametrize(
    ("text", "time"),
    [
        ("Sept. 3rd, 1999 12:30 am", "1999-09-03 00:30"),
        ("3 MAY 70 1:05:09.5 PM", "1970-05-03 13:05:09.5"),
        ("Fri, 03 May 2024 23:00:00 -0200", "2024-05-04 01:00"),
        ("2024-May-03 8:00 UTC", "2024-05-03 08:00"),
        ("May 2024", "2024-05-01"),
    ],
)
def test_dates_with_month_names(text, time):
    assert dates(column(text))[0].tolist() == [pd.Timestamp(time)]


@pytest.mark.parametrize("text", ["31 April 2024", "3 May 2024 8:00 CST", "3 Maybe 2024"])
def test_a_false_date_is_named(text):
    with pytest.raises(ValueError, match=f"row 2.*'{text}' is not a date"):
        dates(column("1 May 2024", text))


def test_the_order_of_day_and_month_is_never_guessed_or_mixed():
    with pytest.raises(ValueError, match=r"row 2.*day or the month first"):
        dates(column("1/1/2024", "01/02/2024"))
    with pytest.raises(ValueError, match=r"row 3.*'5/13/2024' is not a date"):
        dates(column("13/5/2024", "14/5/2024", "5/13/2024"))
    for text, given, month in ("1/2/2024", True, 2), ("1/2/2024", False, 1), ("1.2.2024", False, 2):
        assert dates(column(text), given)[0][1].month == month
    assert dates(column("2/13/2024", "2024-03"), True)[0].dt.month.tolist() == [2, 3]


def test_any_frame_becomes_a_table():
    data = {"n": [1, None], "w": ["1,5", "1,375"], "phone": ["555.123.4567", None]}
    for frame in pd.DataFrame(data, index=[7, 7]), pl.DataFrame(data):
        table = Table.of(frame)
        assert (table.names, table.decimal, list(table.frame.index)) == (list(data), ",", [1, 2])
        assert Table.of(table) is table
    table = Table.of([["1,500", 2]])
    assert (table.names, table.named, table.decimal) == (["1", "2"], False, None)
