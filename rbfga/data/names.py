"""Naming and finding columns."""

import re
from collections import Counter
from collections.abc import Sequence

from . import cells


def unique_names(names: Sequence[str]) -> list[str]:
    """A column with no name is called by its position, if that is free."""
    spare = "column {}" if any(name.strip().isdigit() for name in names) else "{}"
    names = [name.strip() or spare.format(position) for position, name in enumerate(names, 1)]
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{count} columns are called {name!r}")
    return names


def position_of(column: str, names: list[str]) -> int:
    alike = [
        position for position, name in enumerate(names) if cells.key(name) == cells.key(column)
    ]
    if column in names or len(alike) == 1:
        return names.index(column) if column in names else alike[0]
    number = {"first": "1", "last": "-1"}.get(column, column)
    if re.fullmatch(r"-?\d+", number) and 1 <= abs(int(number)) <= len(names):
        return int(number) - 1 if int(number) > 0 else len(names) + int(number)
    shown = cells.listing(names)
    raise ValueError(
        f"there is no column {column!r}; the columns are {shown} (positions count from 1)"
    )
