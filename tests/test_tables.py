"""Files as people save them."""

import csv
import gzip
import io
import warnings
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from rbfga.data import cells, kinds
from rbfga.data.numbers import numbers
from rbfga.io import tables
from rbfga.io.tables import read_table, write_csv

ROWS = [
    ["size", "town", "price"],
    ["1.5", "Zürich", "1200.25"],
    ["", "Genève", "-3"],
    ["2", "Zürich", "4e2"],
]
CLEAN = {
    "size": [1.5, None, 2],
    "town": ["Zürich", "Genève", "Zürich"],
    "price": [1200.25, -3, 400],
}


def text(separator=",", end="\n", cell=lambda cell: cell):
    return "".join(separator.join(map(cell, row)) + end for row in ROWS)


def values(table):
    """Each column as a model would get it."""
    found = {}
    for name, column in table.frame.items():
        is_number = kinds.kind(column, table.decimal) == "number"
        column = numbers(column, table.decimal) if is_number else cells.words(column)
        found[cells.key(name)] = [None if pd.isna(cell) else cell for cell in column]
    return found


@pytest.fixture
def read(tmp_path):
    """Give the table and the notes. In the content, " / " ends a line."""

    def call(content, name="t.csv", **options):
        if isinstance(content, str):
            content = content.replace(" / ", "\n").encode()
        if content is not None:
            (tmp_path / name).write_bytes(content)
        with warnings.catch_warnings(record=True) as notes:
            warnings.simplefilter("always")
            table = read_table(tmp_path / name, **options)
        return table, " ".join(str(note.message) for note in notes)

    return call


VARIANTS = {
    "clean": text(),
    "tabs": text("\t"),
    "pipes": text("|"),
    "spaces": text("   ", cell=lambda cell: cell or "NA"),
    "padded": text(" , "),
    "decimal commas": text(";", "\r\n", lambda cell: cell.replace(".", ",")),
    "quoted decimal commas": text(cell=lambda cell: '"' + cell.replace(".", ",") + '"'),
    "thousands": text().replace("1200.25", '"$1,200.25"'),
    "european thousands": text(";").replace("1.5", "1,5").replace("1200.25", "1.200,25"),
    "old mac": text(end="\r"),
    "dos": text(end="\r\n") + "\x1a",
    "bom": text().encode("utf-8-sig"),
    "utf-16": text("\t").encode("utf-16"),
    "title": "House prices\n\n" + text(),
    "padded title": "House prices;;\n;;\n" + text(";"),
    "title between spaces": "Some house prices\n" + text(" ", cell=lambda cell: cell or "NA"),
    "export details": "Rows:,3,\nBy,me,\n" + text(),
    "groups above the names": "House,,Money\n" + text(),
    "comments": "# a, b, c\n# d\n" + text(),
    "a commented header": "# " + text(),
    "units of measure": text().replace("\n", "\nm2,,$\n", 1),
    "row names from R": "".join(
        f"{f'{i},' if i else ''}{line}\n" for i, line in enumerate(text().splitlines())
    ),
    "a minus sign": text().replace("-3", "−3"),
    "windows-1252": text().encode("cp1252"),
    "sep line": "sep=;\n" + text(";"),
    "code fence": f"```csv\n{text()}```\n",
    "empty rows": "\n" + text(end="\n,,\n\n"),
    "trailing separators": text(end=",\n"),
    "footer": text() + "\nTotal,,1597.25\nSource: a survey\n",
    "missing words": text(cell=lambda cell: cell or "n/A"),
    "letter case": text().replace("price", " PRICE"),
    "an index": "".join(f"{i or ''},{line}\n" for i, line in enumerate(text().splitlines())),
    "a date": "".join(
        f"{f'{i} May 2024' if i else 'day'},{line}\n" for i, line in enumerate(text().splitlines())
    ),
}


@pytest.mark.parametrize("as_text", [[], ["price"]])
@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_reads_as_the_clean_file(variant, as_text, read):
    table, _ = read(VARIANTS[variant], as_text=as_text)
    assert list(values(table).items())[-3:] == list(CLEAN.items())


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        ("1 2 / 3 4 / 5 6", {"1": [1, 3, 5], "2": [2, 4, 6]}),
        ("3 2 / 1 2 / 3 4 / 5 6", {"1": [1, 3, 5], "2": [2, 4, 6]}),
        (" 1,  2 /  3,  4", {"1": [1, 3], "2": [2, 4]}),
        ("1 \t2  / 3 \t4 /  / ", {"1": [1, 3], "2": [2, 4]}),
        ("M,1 / F,3 / I,5", {"1": ["M", "F", "I"], "2": [1, 3, 5]}),
        ("M,1,2 / F,3,4 / I,5,6", {"1": ["M", "F", "I"], "2": [1, 3, 5], "3": [2, 4, 6]}),
        ("A,1999 / B,15 / C,3500", {"1": ["A", "B", "C"], "2": [1999, 15, 3500]}),
        ("M,, / F,3,4 / F,,", {"1": ["M", "F", "F"], "2": [None, 3, None], "3": [None, 4, None]}),
        ("# a b / 1 2 / 3 4", {"a": [1, 3], "b": [2, 4]}),
        ("a,b, / 1,5 / 2,5", {"a": [1, 2], "b": [5, 5]}),
        ("Post codes, / zip,a / 02134,1 / 10001,2", {"zip": ["02134", "10001"], "a": [1, 2]}),
        ("0,1,2 / a,5,7 / b,6,8", {"0": ["a", "b"], "1": [5, 6], "2": [7, 8]}),
        ("x / 1,5 / 2,5", {"x": [1.5, 2.5]}),
        ('x / 1 / "" / 3', {"x": [1, None, 3]}),
        ("height cm / 150,5 / 160,5", {"height cm": [150.5, 160.5]}),
        ("city / New York / Los Angeles", {"city": ["New York", "Los Angeles"]}),
        ("price / 12 000 Kč / 13 500 Kč", {"price": [12000, 13500]}),
        ("room / Hall 1 / Hall 2", {"room": ["Hall 1", "Hall 2"]}),
        ("net mass / 5 kg / 6 kg", {"net mass": [5, 6]}),
        ("name,age / ,years / A,5 / B,6", {"name": ["A", "B"], "age": [5, 6]}),
        ("day x / 2024-05-03 5 / 2024-05-04 6", {"day": ["2024-05-03", "2024-05-04"], "x": [5, 6]}),
        ("day / 3 May 2024", {"day": ["3 May 2024"]}),
        ("room\tx / Hall 1\t5 / Hall 2\t6", {"room": ["Hall 1", "Hall 2"], "x": [5, 6]}),
        ("a,b / x,top 5 / y,top 6", {"a": ["x", "y"], "b": ["top 5", "top 6"]}),
        ("40,41,k / " + "1,2,a / " * 3, {"40": [1] * 3, "41": [2] * 3, "k": ["a"] * 3}),
        (",0,1 / 0,1.5,2.5", {"column 1": [0], "0": [1.5], "1": [2.5]}),
        ("c,2020,2021 / CZ,1,2 / PL,3,4", {"c": ["CZ", "PL"], "2020": [1, 3], "2021": [2, 4]}),
        ("id,Size, / ,w,h / 1,2,3 / 4,5,6", {"id": [1, 4], "size w": [2, 5], "size h": [3, 6]}),
        (
            'a,note,b / 5,"one / two / three",5 / 10,x, / 20,y,6',
            {"a": [5, 10, 20], "note": ["one\ntwo\nthree", "x", "y"], "b": [5, None, 6]},
        ),
        ('a,b / 1,"x / y, z" / 2,3" pipe', {"a": [1, 2], "b": ["x\ny, z", '3" pipe']}),
        ("tel,w / 555.123.4567,1.375", {"tel": ["555.123.4567"], "w": [1.375]}),
        ('n,w / ok,1.125 / "1,3",1.375 / no,2', {"n": ["ok", "1,3", "no"], "w": [1.125, 1.375, 2]}),
        ("a;b / 1,375;2", {"a": [1.375], "b": [2]}),
        ("a\tb / 1.375\t2 / 5\t2,5", {"a": [1375, 5], "b": [2, 2.5]}),
        (
            "zip,a / " + "10001,0 / " * 300 + "02134,0",
            {"zip": ["10001"] * 300 + ["02134"], "a": [0] * 301},
        ),
    ],
)
def test_what_a_small_file_holds(content, columns, read):
    assert values(read(content)[0]) == columns


@pytest.mark.parametrize(
    ("rows", "n_totals"),
    [
        ("A,1,1 / B,2,1 / Sum,3,2", 1),
        ("A,1,1 / B,2,1 / Celkem:,3,", 1),
        ("A,1,1 / B,2,1 / C,2,5 / Average,1.67,2.33", 1),
        ("A,1,1 / B,2,1 / C,4,7 / Yhteensä,7,9", 1),
        ("A,1,1 / B,2,1 / C,4,7 / ,7,9", 1),
        ("A,1,1 / B,2,1 / C,4,8 / Keskiarvo,2.3333,3.3333", 1),
        ("A,1,1 / B,2,3 / Total,3,4 / Mean,1.5,2", 2),
        ("A,1,1 / B,2,3 / C,6,5 / Total,9,9 / Average,3,3 / Count,3,3", 3),
        ("A,N,1 / B,N,2 / Total,N,3", 1),
        ("A,1,.1 / B,2,.4 / Total,3,.3", 1),
        ("A,10,1 / B,23,5 / C,7,9 / D,41,3 / Mean,20.25,4.5 / Median,16.5,4 / SD,15.48,3.42", 3),
        ("Shell,100,3 / BP,84,9 / Total,185,6 / Exxon,280,7 / Eni,70,4", 0),
        ("Shell,10,3 / BP,30,2 / Total,20,6", 0),
        ("Shell,10,3 / BP,30,5 / Total,20,4", 0),
        ("A,1,2 / B,2,4 / C,3,6", 0),
        ("A,1,2 / B,2,4 / C,3,6 / D,2,4", 0),
        ("A,1,2 / B,2,4 / C,3,6 / A,6,12", 0),
        ("A,0,0 / B,1,0 / C,0,0 / D,1,0", 0),
    ],
)
def test_a_total_is_judged_by_its_arithmetic(rows, n_totals, read):
    table, notes = read("shop,a,b / " + rows)
    assert len(table.frame) == len(rows.split(" / ")) - n_totals
    assert ("the sum, the mean" in notes) == bool(n_totals)


@pytest.mark.parametrize(
    ("rows", "is_total"),
    [
        ("A,1 / B,2 / C,3 / D,6", False),
        ("Brno,120 / Praha,340 / Zlín,215 / Ostrava,675", False),
        ("A,1 / B,2 / C,4 / D,3.5", False),
        ("A,1 / B,2 / Sum,3", True),
        ("A,1 / B,2 / Average,1.5", True),
        ("A,1 / B,2 / Yhteensä,3", True),
        ("Boston,10 / Boston,20 / Salt Lake City,30", False),
        ("Boston,10 / Boston,20 / Salt Lake City,", False),
        ("A,1 / B,2 / Source: a survey,", True),
        ("A,1 / B,2 / C,3 / ,6", True),
        ("".join(f"shop {i},{i} / " for i in range(12)) + "Kokku,66", True),
    ],
)
def test_one_short_column_may_add_up_by_chance(rows, is_total, read):
    table, notes = read("shop,a / " + rows)
    assert (len(table.frame), bool(notes)) == (len(rows.split(" / ")) - is_total, is_total)


@pytest.mark.parametrize(
    ("rows", "outputs"),
    [
        ("A,1 / B,2 / Subtotal,3 / C,4 / D,5 / Subtotal,9 / Total,12", "AB-CD"),
        ("A,1 / B,2 / X total,3 / C,4 / Y total,4 / Mean,2.33", "AB-C"),
        ("Total,7 / A,1 / B,2 / C,4", "-ABC"),
        (
            "A,1 / B,2 / Subtotal,3 / C,4 / D,5 / Subtotal,9 / Total,12 / E,3 / F,7 / Subtotal,10"
            " / G,1 / H,1 / Subtotal,2 / Total,12 / Grand total,24",
            "AB-CD--EF-GH",
        ),
        ("A,1 / X total,1 / B,2 / Y total,2 / Z total,3 / C,4 / D,5 / U total,9", "A-B--CD"),
        ("Z total,7 / X total,3 / A,1 / B,2 / Y total,4 / C,4 / U total,6 / D,6", "--AB-C-D"),
        ("A,1 / B,2 / Total,3 / C,4 / D,5 / Total,12 / E,7 / Total,19 / F,1", "AB-CD-E-F"),
        ("A,1 / B,2 / Sum,3 / Average,1.5 / C,4 / D,6 / Sum,10 / Average,5 / E,1", "AB--CD--E"),
        ("Good,3 / Poor,1 / Average,2 / Fine,4", "GPAF"),
        ("Poor,1 / Average,2 / Good,3 / Poor,1 / Average,2 / Good,3", "PAGPAG"),
        ("A,10 / B,23 / Subtotal,33 / C,0 / D, / Subtotal,0 / E,7 / F,1 / Subtotal,8", "AB-CD-EF"),
        ("A,10 / B,23 / C,7 / D,41 / Grand Total,20.25", "ABCD"),
        ("A,10 / B,23 / N Total,16.5 / C,7 / D,41 / S Total,24 / Grand Total,20.25", "AB-CD"),
        ("A,10 / B,23 / C,7 / Total,40 / Min,7 / Max,23", "ABC"),
        ("Ann,10 / Bob,23 / Cy,7 / Max,23", "ABCM"),
        ("A,1.2 / B,2.3 / C,3.4 / Total,7.0", "ABC"),
        ("Average,20.25 / A,10 / B,23 / C,7 / D,41", "-ABCD"),
        ("A,1 / B,2 / Average N,1.5 / C,4 / D,6 / Average S,5 / E,9", "AB-CD-E"),
        ("A,2.99 / Paste Total,2.99 / C,3.49 / Paste Total Plus,4.99 / E,3.2", "APCPE"),
        ("A,1 / B,2 / Total,3 / C,4 / D,5 / Total,20", "ABTCDT"),
        ("A,1 / B,3 / Mean Girls,2 / Total Recall,9 / C,4", "ABMTC"),
    ],
)
def test_labelled_sums_are_left_out_wherever_they_stand(rows, outputs, read):
    table, notes = read("shop,a / " + rows)
    initials = table.aligned(table.frame["shop"].str[0].to_frame())["shop"]
    assert "".join(initials.fillna("-")) == outputs
    assert bool(notes) == (len(table.frame) < len(rows.split(" / ")))


@pytest.mark.parametrize("last", ["Total,3", "Type: other,"])
def test_a_row_of_words_that_the_model_knows_is_predicted(last, run, tmp_path):
    train, new, model = (tmp_path / name for name in ("train.csv", "new.csv", "m.rbf"))
    shops = ["Total", "Type: other", "A", "B"] * 8
    pd.DataFrame({"shop": shops, "a": range(100, 132), "y": np.arange(32) / 7}).to_csv(
        train, index=False
    )
    assert run("fit", train, "-o", model, "--generations", 1, "-q")[0] == 0
    new.write_text(f"shop,a\nA,1\nB,2\n{last}\n")
    assert len(run("predict", model, new)[1].split()) == 4


def test_only_leading_zeros_keep_whole_numbers_as_text(read):
    table, _ = read("zip,id / " + "".join(f"{i:04},{i} / " for i in range(1300, 990, -1)))
    assert (table.frame["zip"].iloc[-1], table.frame["id"].iloc[-1]) == ("0991", 991)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no table"),
        ("a,price", "no rows"),
        ("r,v / N,33 / a,10 / b,23 / S,48 / c,7 / d,41 / Grand Total,81", "row 8 is half the sum"),
        ("Ann,900 g,5 / Bob,1.2 kg,6 / Cy,1.5 kg,7", "give --header or --no-header"),
        ("a,price / 1,2 /  / oops,3 / 4,5", "row 4, column 'a': 'oops'"),
        ("a,price / 1,2 / inf,3 / 4,5", "row 3, column 'a': 'inf'"),
        ("a,b / 1,2 / sum,3", "row 3, column 'a': 'sum'"),
        ("name,a / Ann,<5 / Al,<5 / Bob,10 / Cy,30 / Di,20", "row 2, column 'a': '<5'"),
        ("a / oops / 1 / 2", "row 2, column 'a': 'oops'"),
        ("n,a,b / A,low,high / B,1,2 / C,3,4", "row 2, column 'a': 'low'"),
        ("n,a,b,c / A,1,2,3 / B,3,4,5 / C,1", "row 4 has 2 cells"),
        ("country,2020 / CZ,1.5 / PL,2.5", "give --header or --no-header"),
        ("country,2020 / CZ,15 / PL,35 / DE,70", "give --header or --no-header"),
        ("country,2020 / CZ,1500 / PL,3500", "give --header or --no-header"),
        ("name,400.5,410.7,421.0 / a,.1,.5,.2 / b,.3,.4,.9", "give --header or --no-header"),
        ("name,400.5,410.7,421.0 / s1,9,500,30 / s2,800,2,610", "give --header or --no-header"),
        ("name,a / Ann,ten / Bob,10 / Cy,30", "row 2, column 'a': 'ten'"),
        ('item\ta / "big\t10 / nut\t20 / pipe 3"\t30 / nut\t40', "row 2 opens a quote"),
        ('a,b / 1,x / 2,"y / 3,z', "row 3 opens a quote"),
        ("a,price / 1,2 / 1,2,3 / 4,5", "row 3 has more cells"),
        ("a,price / 1,2 / 1,2,3,4 / 4,5", "row 3 has 4 cells"),
        ("a,price / 1,2,,4 / 1,2 / 4,5", "row 2 has 4 cells"),
        ("a b price / 1 2 3 / 1 2 / 4 5 6", "row 3 has 2 cells"),
        ("a,a,price / 1,2,3", "2 columns are called 'a'"),
        ("a\tprice / 1,234\t2 / 5,678\t3", "give --decimal"),
        ("a;price / 1;12.000", "give --decimal"),
        ("x / 900 / 1,500", "give --decimal"),
        ('a,w / "1,3",1.375 / "2,4",1.125', "give --decimal"),
        ("a\tprice / " + "1\t2 / " * 300 + "2,500\t3", "give --decimal"),
        ("a;price / " + "1;2 / " * 300 + "2.500;3", "give --decimal"),
        ("oops,1,2 / " + "3,4,5 / " * 3, "first row has numbers and 'oops'"),
        ("400,410,420 / .1,.2,.3 / .4,.5,.6", "give --header or --no-header"),
        (bytes(range(256)) * 9, "not text"),
    ],
)
def test_a_fault_is_named(content, cause, read):
    with pytest.raises(ValueError, match=cause):
        values(read(content)[0])


def test_tabs_win_over_a_decimal_comma_in_the_first_column(read):
    table, notes = read("a\tb\tc / " + " / ".join(f"1,{k}5\t{k}\tred" for k in range(300)))
    assert (table.names, notes) == (["a", "b", "c"], "")


def test_the_training_file_settles_only_an_open_decimal_mark(read):
    for content, usual, value in [
        ("x / 900 / 1,500", ",", 1.5),
        ("x / 900 / 1,500", ".", 1500),
        ("x;y / 900;1 / 1,500;2", ".", 1.5),
        ("x,y / 900,1 / 1.500,2", ",", 1.5),
        ("x / 900 / 1.5", ",", 1.5),
    ]:
        assert values(read(content, usual_decimal=usual)[0])["x"] == [900, value]
    assert read("x / 900", usual_decimal=",")[0].decimal is None


@pytest.mark.parametrize("quote", ["", '"'])
def test_very_many_columns(quote, read):
    row = ",".join(f"{quote}0.{j:018}{quote}" for j in range(7000))
    assert read(f"{row} / {row}")[0].frame.shape == (2, 7000)


@pytest.mark.parametrize(
    ("content", "n_rows"),
    [
        (",r,v / 0,a,10 / 1,b,23 / 2,c,7 / 3,d,41 / 4,Total,81", 4),
        ("r,c,s,v / N,X,a,10 / N,X,b,23 / N,X,Total,33 / S,Y,a,7 / S,Y,b,4 / S,Y,Total,11", 4),
        (
            "r,y,m,v / a,20,1,10 / b,20,1,23 / Total,20,1,33 / a,20,2,7 / b,20,2,4 / Total,20,2,11",
            4,
        ),
        ("r,n,p,q / a,10,1.5,3 / b,23,5.5,4 / c,7,9.5,8 / d,41,3.5,9 / Total,81,5,6", 4),
        ("name,10%,20% / a,$12,$14 / b,$13,$15 / c,$11,$19", 3),
        ("name,1h,2h / a,1.2 mg,2 mg / b,1.4 mg,2.2 mg", 2),
    ],
)
def test_keys_and_units_hide_no_total_or_header(content, n_rows, read):
    assert len(read(content)[0].frame) == n_rows


@pytest.mark.parametrize("title", ["", "Weights of the samples / "])
@pytest.mark.parametrize("names", ["β1,β2", "1st,2nd", "α1,length"])
def test_a_name_with_a_digit_is_no_measure(names, title, read):
    table, _ = read(f"{title}{names} / 1 kg,2 m / 3 kg,4 m / 5 kg,6 m")
    assert (table.names, len(table.frame)) == (names.split(","), 3)
    assert len(read("12A,5 / 14B,6 / 3B,7")[0].frame) == 3


def test_encodings(read):
    content = "třída,a\ndobře,1\n"
    table, notes = read(content.encode("cp1250"))
    assert (values(table), "1250" in notes) == ({"třída": ["dobře"], "a": [1]}, True)
    for saved, given in ("utf-8-sig", "utf-8-sig"), ("utf-8-sig", "utf-8"), ("cp852", "cp852"):
        table, notes = read(content.encode(saved), encoding=given)
        assert (table.names, notes) == (["třída", "a"], "")
    with pytest.raises(ValueError, match="no encoding 'utf-9'"):
        read(content, encoding="utf-9")


def test_outputs_line_up_with_the_rows(read):
    table, notes = read("a,b / , / 10,3 /  / 30,2 / , / ")
    assert notes == "left out the empty rows 2, 4"
    assert write_csv(table.aligned(pd.DataFrame({"n": [7, 8]}))) == 'n\n""\n7\n""\n8\n'
    outputs = pd.DataFrame({"n": np.array([7, 8], object), "p": [1.0, 2.0], "b": True})
    assert write_csv(table.aligned(outputs)) == "n,p,b\n,,\n7,1.0,True\n,,\n8,2.0,True\n"


def test_binary_formats(read, tmp_path):
    frame = pd.DataFrame(CLEAN)
    frame.set_index("size").assign(lists=[[1]] * 3).to_parquet(tmp_path / "t.parquet")
    frame.to_excel(tmp_path / "t.xlsx", index=False, startrow=2, startcol=1)
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(text().encode()))
    for name in ("t.parquet", "t.xlsx", "t.csv.gz"):
        assert values(read(None, name)[0]) == CLEAN
    np.save(tmp_path / "t.npy", [[1, 2], [3, 4]])
    assert values(read(None, "t.npy")[0]) == {"1": [1, 3], "2": [2, 4]}


def workbook(sheets, merged=(), hidden=()):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        sheet.sheet_state = "hidden" if name in hidden else "visible"
        for row in rows:
            sheet.append(row)
    for area in merged:
        sheet.merge_cells(area)
    book.save(file := io.BytesIO())
    return file.getvalue()


def edited(book, change):
    file = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(book)) as old, zipfile.ZipFile(file, "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return file.getvalue()


@pytest.mark.parametrize("title", ["A survey of sizes", "Report"])
def test_merged_cells_are_filled_and_merged_names_joined(title, read):
    rows = [[title], ["class", "size"], [None, "w", "h"], ["a", 1, 2], [None, 3, 5]]
    table, notes = read(workbook({"s": rows}, ["A1:C1", "A2:A3", "B2:C2", "A4:A5"]), "t.xlsx")
    assert values(table) == {"class": ["a", "a"], "size w": [1, 3], "size h": [2, 5]}
    assert (list(table.frame.index), "row 1" in notes) == ([4, 5], True)


def test_the_sheet_with_the_table_is_read_and_keeps_its_types(read):
    day, other = pd.Timestamp(2024, 2, 1, 8), [["x", "y"], [1, 2], [3, 4]]
    rows = [["w", "t", "zip", 2020], [1.375, "2,5", "007", day], [0.1 + 0.7, "1,375", "1", day]]
    sheets = {"blank": [], "old": other, "Read me": other, "cover": [["a"], ["b"]], "data": rows}
    table, notes = read(workbook(sheets, hidden=["old"]), "t.xlsx")
    assert table.frame.pop("2020").tolist() == [day, day]
    assert values(table) == {"w": [1.375, 0.1 + 0.7], "t": [2.5, 1.375], "zip": ["007", "1"]}
    assert "the sheet 'data'" in notes
    assert read(None, "t.xlsx", sheet="old")[0].names == ["x", "y"]
    with pytest.raises(ValueError, match="no sheet 'new'; the sheets are blank, old"):
        read(None, "t.xlsx", sheet="new")


def test_a_strict_workbook_is_read_and_a_damaged_one_refused(read):
    def strict(_, part):
        for old, new in (
            (b"spreadsheetml/2006", b"spreadsheetml"),
            (b"officeDocument/2006", b"officeDocument"),
        ):
            part = part.replace(b"schemas.openxmlformats.org/" + old, b"purl.oclc.org/ooxml/" + new)
        return part

    book = workbook({"s": [["x"], *([i] for i in range(50))]})
    assert values(read(edited(book, strict), "t.xlsx")[0]) == {"x": list(range(50))}
    cut = edited(book, lambda name, part: part[:1500] if "sheet1" in name else part)
    for damaged in cut, book[:500], edited(book, lambda *_: b"?"):
        with pytest.raises(ValueError, match="damaged"):
            read(damaged, "t.xlsx")


def test_an_oversized_file_is_refused(read, monkeypatch):
    monkeypatch.setattr(tables.files, "MAX_TEXT_BYTES", 10)
    with pytest.raises(ValueError, match="use Parquet"):
        read(text())


def test_formulas_stay_text():
    labels = ["=1+1", "@x", "-2+3", "+cmd", "\t=1", "a\r=1", "-1", "plain"]
    written = write_csv(pd.DataFrame({"=name": labels, "n": -1.5}))
    rows = list(csv.reader(io.StringIO(written, newline="")))
    assert [row[0] for row in rows] == [
        "'=name",
        *(f"'{label}" for label in labels[:5]),
        *labels[5:],
    ]
    assert rows[1][1] == "-1.5"
