"""Generated tables, written in many dialects and read back, keep the reader's three promises."""

import csv
import io
import re
import warnings
from dataclasses import dataclass

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rbfga.io.tables import read_table, write_csv
from tests.test_tables import values

WORDS = [
    "red",
    "Zürich",
    "New York",
    "a, b",
    "x;y",
    '3" pipe',
    "one\ntwo",
    "Hall 1",
    "1,3",
]
LOOKALIKES = ["555.123.4567", "1.2.3", "10.0.0.1", "1,2,3", "v1.375", "3 May 2024", "12:30"]
thorough = settings(max_examples=100)


@dataclass
class Dialect:
    separator: str  # None for a workbook.
    decimal: str
    end: str
    quoting: int
    encoding: str
    above: list
    below: list
    unit: str


dialects = st.builds(
    Dialect,
    st.sampled_from([",", ";", "\t", "|", None]),
    st.sampled_from(".,"),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.lists(st.sampled_from([["A survey of 2024"], ["# a comment"], []]), max_size=2),
    st.lists(st.sampled_from([["Source: a survey"], []]), max_size=1),
    st.sampled_from(["", "", " kg", " Kč", " €"]),
)


@st.composite
def tables(draw):
    """Named columns of floats and words, and the places of empty rows among them."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n_rows = draw(st.integers(3, 12))
    columns = {}
    for j, is_text in enumerate(
        draw(st.permutations([False, *draw(st.lists(st.booleans(), max_size=4))]))
    ):
        if is_text:
            column = ["red", "Zürich", *rng.choice(WORDS[:-1], n_rows - 2).tolist()]
        else:  # Eighths have up to three decimals, as thousands have; the first cell settles it.
            column = [
                int(rng.integers(9999)) + 0.25,
                *(rng.integers(-9999, 9999, n_rows - 1) / 8).tolist(),
            ]
        if j:
            column[rng.integers(1, n_rows - 1)] = None
        columns[f"column {'abcde'[j]}"] = column
    return columns, draw(st.lists(st.integers(0, n_rows - 1), max_size=3))


def lay_out(columns, empty, dialect):
    """The file's rows, and the numbers of those that are data."""

    def spell(cell):
        if not isinstance(cell, float) or not (dialect.separator or dialect.unit):
            return cell
        return str(cell).replace(".", dialect.decimal) + dialect.unit

    rows, numbers = [*dialect.above, list(columns)], []
    for i, row in enumerate(zip(*columns.values(), strict=True)):
        rows += [[None] * len(row), []][: empty.count(i)]
        rows.append([spell(cell) for cell in row])
        numbers.append(len(rows))
    return rows + dialect.below, numbers


@pytest.fixture(scope="module")
def read_back(tmp_path_factory):
    """Write rows in a dialect, and give the table and the rows that its notes name."""
    folder = tmp_path_factory.mktemp("generated")

    def call(rows, dialect, damage=lambda text: text):
        path = folder / ("t.csv" if dialect.separator else "t.xlsx")
        if dialect.separator:
            file = io.StringIO()
            csv.writer(file, delimiter=dialect.separator, quoting=dialect.quoting).writerows(rows)
            path.write_bytes(
                damage(file.getvalue()).replace("\r\n", dialect.end).encode(dialect.encoding)
            )
        else:
            book = openpyxl.Workbook()
            for row in rows:
                book.active.append(row)
            book.save(path)
        with warnings.catch_warnings(record=True) as notes:
            warnings.simplefilter("always")
            table = read_table(path)
        listed = " ".join(re.findall(r"rows? ([\d, ]+)", str([note.message for note in notes])))
        return table, set(map(int, re.findall(r"\d+", listed)))

    return call


def drawn(table, dialect):
    """A table of one column has no room for titles, and writes an empty row as a missing value."""
    columns, empty = table
    if len(columns) == 1:
        dialect.above, dialect.below, empty = [], [], []
    return columns, *lay_out(columns, empty, dialect)


@thorough
@given(tables(), dialects)
def test_every_dialect_gives_the_same_values_and_outputs_line_up(read_back, table, dialect):
    columns, rows, numbers = drawn(table, dialect)
    found, noted = read_back(rows, dialect)
    assert (values(found), list(found.frame.index)) == (columns, numbers)
    header = len(dialect.above) + 1
    assert {i for i, row in enumerate(rows, 1) if any(row) or header < i < numbers[-1]} == {
        header,
        *numbers,
        *noted,
    }
    written = write_csv(found.aligned(pd.DataFrame({"row": numbers})))
    assert [row[0] for row in csv.reader(io.StringIO(written))][1:] == [
        str(i) if i in numbers else "" for i in range(header + 1, numbers[-1] + 1)
    ]


@thorough
@given(tables(), dialects, st.data())
def test_a_column_of_text_has_no_say_in_the_others(read_back, table, dialect, data):
    columns, empty = table
    n_rows = len(columns["column a"])
    other = data.draw(
        st.lists(st.sampled_from(WORDS + LOOKALIKES), min_size=n_rows, max_size=n_rows)
    )
    other[::2] = [data.draw(st.sampled_from(LOOKALIKES[:5]))] * len(other[::2])
    # With every cell like 1.375, the column cannot speak for itself.
    columns = {"w": [1.375 + i for i in range(n_rows)], **columns}
    before, after = (
        read_back(lay_out(some, empty, dialect)[0], dialect)[0]
        for some in (columns, {**columns, "other": other})
    )
    after.frame.pop("other")
    assert values(after) == values(before) == columns


@thorough
@given(tables(), dialects, st.data())
def test_a_damaged_row_is_data_or_noted_or_refused(read_back, table, dialect, data):
    _, rows, numbers = drawn(table, dialect)
    row = rows[data.draw(st.sampled_from(numbers)) - 1]
    j = data.draw(st.integers(0, len(row) - 1))
    row[j : j + 1] = data.draw(st.sampled_from([[], ["<5"], ["oops"], ["x", "9"], ["QUOTEbig"]]))
    try:
        found, noted = read_back(rows, dialect, lambda text: text.replace("QUOTE", '"'))
    except ValueError:
        return
    unexplained = {i for i, row in enumerate(rows, 1) if any(row)} - {*found.frame.index, *noted}
    # Only the header is left, which may take two rows.
    assert unexplained <= ({found.first_row - 2, found.first_row - 1} if found.named else set())
