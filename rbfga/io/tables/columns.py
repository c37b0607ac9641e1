"""What a table's columns hold. A row that is not data is known by being unlike them."""

import re
from collections import Counter
from collections.abc import Collection, Iterable

from rbfga.data.cells import key
from rbfga.data.kinds import form
from rbfga.data.numbers import match_number, unit_of

Row = list[str]
CELLS_TO_JUDGE = 1000  # So that a wide table is judged as quickly as a narrow one.
_FEWEST_TO_JUDGE = 10  # In each column, however many there are.
_COMMENTS = ("# ", "sep=", "```")
_UNIT = re.compile(r"[\[(].*[\])]|(1/)?[^\d<>≤≥]+([123]\D*)?")  # [10 kg], 1/s, m2; not <5.
_NAME = re.compile(r"\w[^\s:]*( [^\s:]+){0,4}")  # Salt Lake City; not a sentence.
_CODE = re.compile(r"\d+[A-Za-z]")
_SYMBOL = re.compile(r".{1,3}|.*[^\w\s.].*")  # kg, km/h; not metres.


def usual_width(rows: Collection[Row]) -> int:
    counts = Counter(map(len, rows))
    return max(counts, key=lambda width: (counts[width], width))


def _unit(cell: str) -> str | None:
    """A number's unit, currency or percent sign. Other cells have None."""
    number = match_number(cell)
    return number and (unit_of(number) or number["before"] or number["after"] or "")


class Columns:
    """The columns of a table's first rows, less the very first, which may be the header."""

    def __init__(self, rows: list[Row], known_words: Collection[str] = ()) -> None:
        self.known_words = set(map(key, known_words))
        self.width = usual_width(rows)
        even = [row for row in rows if len(row) == self.width]
        self.cells = list(zip(*(even[1:] or even), strict=True))
        self.n_judged = max(_FEWEST_TO_JUDGE, CELLS_TO_JUDGE // self.width)
        self.forms = {}  # Of the columns of numbers or dates.
        self._units = {}  # Of the columns whose numbers share one.
        for j, column in enumerate(self.cells):
            counts = Counter(map(form, column[: self.n_judged]))
            usual = max(("number", "measure", "date"), key=counts.__getitem__)
            if counts[usual] and counts[usual] >= counts["word"]:
                self.forms[j] = usual
            if j in self.forms:
                units = Counter(map(_unit, column[:_FEWEST_TO_JUDGE]))
                del units[None]
                unit = max(units, key=units.__getitem__, default=None)
                if unit and units[unit] >= units.total() - 1:  # The odd one may be the header.
                    self._units[j] = unit

    def _form(self, cell: str, j: int) -> str:
        """Above 1 kg, β1 and 1st are words. 12A may be a seat, like the 3B below it."""
        unit = self._units.get(j)
        if unit and _unit(cell) not in (None, "", unit):
            return form(cell) if all(map(_CODE.fullmatch, (cell, self.cells[j][-1]))) else "word"
        return form(cell)

    def values(self, row: Row) -> Row:
        """The cells that are numbers or dates, as their columns are."""
        return [cell for j, cell in enumerate(row) if self._form(cell, j) == self.forms.get(j)]

    def strays(self, row: Row) -> Row:
        """The cells that are out of place in a column of numbers or dates."""
        typed = ((j, cell) for j, cell in enumerate(row) if j in self.forms)
        return [cell for j, cell in typed if self._form(cell, j) not in (self.forms[j], "empty")]

    def are_known(self, row: Iterable[str]) -> bool:
        """Whether the model knows the words of a row. It is then data."""
        words = {key(cell) for cell in row if form(cell) == "word"}
        return bool(words) and words <= self.known_words

    def is_data(self, row: Row) -> bool:
        is_detail = row[0].endswith(":") or 2 * sum(map(bool, row)) < len(self.forms)  # Rows: 3
        return bool(self.values(row)) and not is_detail

    def are_units(self, row: Row) -> bool:
        """Whether the words below the header are units, rather than faults in a row of data."""
        units = set(self.strays(row))
        if not units or self.values(row) or not all(map(_UNIT.fullmatch, units)):
            return False
        signs = [all(map(_SYMBOL.fullmatch, units)), len(units) > 1]
        labels = [cell for j, cell in enumerate(row) if j not in self.forms]
        if any(label[:1].isalnum() for label in labels):  # As a row of data would have.
            return all(signs)
        return any(signs) or bool(labels)

    def is_remark(self, row: Row) -> bool:
        """Whether a row above or below the table is a comment, a title or a footnote."""
        filled = list(dict.fromkeys(filter(None, row)))  # A merged cell repeats its text.
        if len(row) == self.width and self.are_known(row):
            return False
        if row[0].startswith(_COMMENTS) or (row[0] == "#" and len(row) != self.width):
            return True
        if self.width == 1 or form(filled[0]) != "word":
            return False
        if len(row) != self.width:  # A header may lack one name, or have a separator to spare.
            return len(row) == 1 or len(row) < self.width - 1 or len(filled) > self.width
        # Padded by a spreadsheet, unless it is a category followed by missing values.
        is_prose = len(filled[0].split()) > 2 or ":" in filled[0]
        return len(filled) == 1 and (is_prose or (bool(row[0]) and 0 in self.forms))

    def is_footnote(self, row: Row) -> bool:
        """With a number in its place, a short row is data that was cut off."""
        is_lone_label = len(row) == self.width and 0 not in self.forms and not any(row[1:])
        if is_lone_label and _NAME.fullmatch(row[0]):
            return False
        return self.is_remark(row) and (row[0].startswith("#") or not self.values(row))
