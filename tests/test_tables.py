"""Files as people save them."""

import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest

from rbfga.io import tables
from rbfga.io.dataset import Dataset
from rbfga.io.tables import read_table, write_csv

pytestmark = pytest.mark.filterwarnings("ignore:left out|took the first|read the sheet")

ROWS = [
    ["size", "town", "price"],
    ["1.5", "Zürich", "1200.25"],
    ["", "Genève", "-3"],
    ["2", "Zürich", "4e2"],
]
X = [[1.5, 0, 1], [1.75, 1, 0], [2, 0, 1]]
Y = [1200.25, -3, 400]


def text(separator=",", end="\n", cell=lambda cell: cell):
    return "".join(separator.join(map(cell, row)) + end for row in ROWS)


def load(tmp_path, content, name="t.csv", target="price", **options):
    path = tmp_path / name
    if content is not None:
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    dataset = Dataset.of(read_table(path, as_text=[target], **options), [target])
    return dataset, dataset.encoder.fit(dataset.table).transform(dataset.table).tolist()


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
    "bom": text().encode("utf-8-sig"),
    "utf-16": text("\t").encode("utf-16"),
    "title": "House prices\n\n" + text(),
    "padded title": "House prices;;\n;;\n" + text(";"),
    "comments": "# a, b, c\n# d\n" + text(),
    "a commented header": "# " + text(),
    "units of measure": text().replace("\n", "\nm,,$\n", 1),
    "row names from R": "".join(
        f"{f'{i},' if i else ''}{line}\n" for i, line in enumerate(text().splitlines())
    ),
    "a minus sign": text().replace("-3", "−3"),
    "windows-1252": text().encode("cp1252"),
    "sep line": "sep=;\n" + text(";"),
    "empty rows": "\n" + text(end="\n,,\n\n"),
    "trailing separators": text(end=",\n"),
    "footer": text() + "\nTotal,,1597.25\nSource: a survey\n",
    "missing words": text(cell=lambda cell: cell or "n/A"),
    "letter case": text().replace("price", " PRICE").replace("2,Zürich", "2,ZÜRICH "),
    "an index": "".join(f"{i or ''},{line}\n" for i, line in enumerate(text().splitlines())),
    "a date": "".join(
        f"{f'{i} May 2024' if i else 'day'},{line}\n" for i, line in enumerate(text().splitlines())
    ),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_variant_reads_as_the_clean_file(variant, tmp_path):
    dataset, inputs = load(tmp_path, VARIANTS[variant])
    assert (inputs, dataset.y.tolist(), dataset.classes) == (X, Y, False)


def test_binary_formats(tmp_path):
    frame = pd.read_csv(io.StringIO(text()))
    frame.to_parquet(tmp_path / "t.parquet")
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame().to_excel(book, sheet_name="blank")
        frame.to_excel(book, sheet_name="data", index=False, startrow=2, startcol=1)
    np.save(tmp_path / "t.npy", np.column_stack((X, Y)))
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(text().encode()))
    for name in ("t.parquet", "t.xlsx", "t.npy", "t.csv.gz"):
        dataset, inputs = load(tmp_path, None, name, "last")
        assert (inputs, dataset.y.tolist()) == (X, Y)


@pytest.mark.parametrize(
    "content",
    [
        "1 2\n3 4\n5 6\n",
        "3 2\n1 2\n3 4\n5 6\n",
        " 1,  2\n 3,  4\n 5,  6",
        "1 \t2 \n3 \t4\n5 \t6 \n\n",
    ],
)
def test_without_a_header(content, tmp_path):
    dataset, inputs = load(tmp_path, content, target="-1")
    assert (inputs, dataset.y.tolist(), dataset.table.named) == ([[1], [3], [5]], [2, 4, 6], False)


def test_a_text_column_does_not_make_a_header(tmp_path):
    dataset, _ = load(tmp_path, "M,1,2\nF,3,4\nI,5,6\n", target="1")
    assert (dataset.y.tolist(), dataset.classes) == (["M", "F", "I"], True)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no table"),
        ("a,price\n", "no rows"),
        ("a,price\n1,2\n\noops,3\n4,5\n", "row 4, column 'a': 'oops'"),
        ("a,price\n1,2\n2,two\n4,5\n", "row 3, column 'price': 'two'"),
        ("a,price\n1,2\ninf,3\n4,5\n", "row 3, column 'a': 'inf'"),
        ("a,price\n1,2\n1,2,3\n4,5\n", "row 3 has more cells"),
        ("a,price\n1,2\n1,2,3,4\n4,5\n", "row 3 has 4 cells"),
        ("a b price\n1 2 3\n1 2\n4 5 6\n", "row 3 has 2 cells"),
        ("a,a,price\n1,2,3\n", "2 columns are called 'a'"),
        ("a,b\n1,2\n", "no column 'price'; the columns are a, b"),
        ("a\tprice\n1,234\t2\n5,678\t3\n", "decimals or thousands"),
        ("a;price\n1;12.000\n", "decimals or thousands"),
        ("a\tprice\n" + "1\t2\n" * 300 + "2,500\t3\n", "decimals or thousands"),
        ("oops,1,2\n" + "3,4,5\n" * 3, "first row has numbers and 'oops'"),
        (bytes(range(256)) * 9, "not text"),
    ],
)
def test_a_fault_is_named(content, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        load(tmp_path, content)


@pytest.mark.parametrize(
    ("content", "names", "n_rows"),
    [
        ("x\n1,5\n2,5\n", ["x"], 2),
        ('x\n1\n""\n3\n', ["x"], 3),
        ("M,,\nF,3,4\nM,1,1\nF,,\n", ["1", "2", "3"], 4),
        ("400,410,kind\n" + "1,2,a\n3,4,b\n" * 3, ["400", "410", "kind"], 6),
        (",0,1\n0,1.5,2.5\n1,3.5,4.5\n", ["column 1", "0", "1"], 2),
        ("a,b\n1,2\nsum,3\n", ["a", "b"], 2),
    ],
)
def test_no_row_is_lost_or_gained(content, names, n_rows, tmp_path):
    (tmp_path / "t.csv").write_text(content)
    table = read_table(tmp_path / "t.csv")
    assert (table.names, len(table.frame)) == (names, n_rows)


def test_an_oversized_file_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(tables.files, "MAX_TEXT_BYTES", 10)
    with pytest.raises(ValueError, match="use Parquet"):
        load(tmp_path, text())


def test_identifiers_and_many_categories_stay_few_inputs(tmp_path):
    rows = "".join(f"{i},c{i},t{i % 300},{i % 7},{i % 5}\n" for i in range(2000))
    dataset, inputs = load(tmp_path, "customerId,code,town,x,price\n" + rows)
    assert len(inputs[0]) == 51
    assert [note.split("'")[1] for note in dataset.notes] == ["customerId", "code"]


def test_labels_and_missing_targets(tmp_path):
    dataset, _ = load(tmp_path, "x,price\n1,Low\n2,low\n3,Low\n4,\n5,a\n6,A\n7,None\n")
    assert dataset.y.tolist() == ["Low", "Low", "Low", "a", "A", "None"]
    assert "left out 1 rows with no target, first row 5" in dataset.notes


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
