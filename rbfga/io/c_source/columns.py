"""The column encoding in C: from one number for each column to the model's inputs."""

import math
from typing import NamedTuple

from rbfga.estimators.encoding import Encoder
from rbfga.estimators.encoding.categories import CategoryColumn
from rbfga.estimators.encoding.dates import SEASONS, YEAR_DAYS, DateColumn
from rbfga.estimators.encoding.fill_values import FILL_TOLERANCE
from rbfga.estimators.encoding.numbers import NumberColumn

from .literals import number, strings, table


class _Code(NamedTuple):
    """Its statements read `value`, and append the column's inputs at `next`."""

    statements: list[str]
    tables: tuple[str, ...] = ()


def encoding_source(encoder: Encoder) -> str:
    """The function `encode(x, next)`, after the tables that it needs."""
    tables, lines = [strings("rbfga_columns", encoder.names)], ["double value;"]
    for column in encoder.columns:
        if isinstance(column, NumberColumn):
            code = _number(column)
        else:
            code = _category(column) if isinstance(column, CategoryColumn) else _date(column)
        tables += code.tables
        lines += f"value = x[{column.position:d}];", *code.statements
    body = "".join(f"    {line}\n" for line in lines)
    return "\n\n".join(
        (*tables, f"static void encode(const double *x, double *next)\n{{\n{body}}}")
    )


def _number(column: NumberColumn) -> _Code:
    statements = [
        f"if (fabs(value - {number(fill)}) <= {number(FILL_TOLERANCE * abs(fill))}) value = NAN;"
        for fill in column.fill_values
    ]
    median = math.nan if column.median is None else column.median
    statements.append(f"*next++ = isnan(value) ? {number(median)} : value;")
    return _Code(statements + _indicator(column))


def _date(column: DateColumn) -> _Code:
    days = f"(isnan(value) ? {number(column.median)} : value)"
    statements = [f"*next++ = 1970 + {days} / {number(YEAR_DAYS)};"]
    for season in (SEASONS[name] for name in column.seasons):
        time = "floor(value)" if season.is_by_day else "value"
        angle = f"{number(math.tau)} * fmod({time} / {number(season.days)}, 1)"
        statements += [f"*next++ = isnan(value) ? 0 : {wave}({angle});" for wave in ("sin", "cos")]
    return _Code(statements + _indicator(column))


def _indicator(column: NumberColumn | DateColumn) -> list[str]:
    return ["*next++ = isnan(value) ? 1 : 0;"] if column.has_indicator else []


def _category(column: CategoryColumn) -> _Code:
    """A table has a row of inputs for each known category, and a last one for any other."""
    words, position = column.known_words, f"{column.position:d}"
    others = [*(0.0 for _ in column.categories), *column.overall_means.values()]
    tables = (
        strings(f"rbfga_categories_{position}", words),
        table(f"codes_{position}", _codes(words)),
        table(f"inputs_{position}", [*column.inputs_of(words).tolist(), others]),
    )
    code = f"codes_{position}[k]"
    statements = [
        "{",
        "    int k = 0;",
        f"    while (k < {len(words)} && value != {code} && !(isnan(value) && isnan({code}))) k++;",
        f"    for (int j = 0; j < {len(others)}; j++) *next++ = inputs_{position}[k][j];",
        "}",
    ]
    return _Code(statements, tables)


def _codes(words: list[str]) -> list[float]:
    """Categories that are all distinct numbers stand for themselves, and others for their place."""
    try:
        codes = {word: float(word) for word in words if word}
    except ValueError:
        codes = {}
    if len({code for code in codes.values() if math.isfinite(code)}) < sum(map(bool, words)):
        codes = {word: place for place, word in enumerate(words) if word}
    return [codes.get(word, math.nan) for word in words]
