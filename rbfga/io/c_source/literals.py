"""Numbers and users' text as C constants."""

import math
import re
import textwrap
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

_WIDTH = 100
# Any other byte could end a string, or start an escape or a trigraph.
_UNSAFE = re.compile(rb"[^A-Za-z0-9 _.,:;=+\-()\[\]%#&<>]")


def number(value: float) -> str:
    return "NAN" if math.isnan(value) else repr(float(value))


def string(text: object) -> str:
    """In UTF-8. Users' text goes into strings only, and never into comments or names."""
    encoded = str(text).encode(errors="backslashreplace")
    return f'"{_UNSAFE.sub(_escape, encoded).decode()}"'


def _escape(byte: re.Match[bytes]) -> bytes:
    return b"\\%03o" % byte[0][0]


def strings(name: str, texts: Iterable[object]) -> str:
    lines = "".join(f"    {string(text)},\n" for text in texts)
    return f"const char *const {name}[] = {{\n{lines}}};"


def table(name: str, values: ArrayLike) -> str:
    """A vector or a matrix, which must not be empty."""
    array = np.asarray(values, np.float64)
    rows = [", ".join(map(number, row)) for row in np.atleast_2d(array).tolist()]
    lines = rows if array.ndim == 1 else [f"{{{row}}}," for row in rows]
    wrapper = textwrap.TextWrapper(
        _WIDTH, initial_indent="    ", subsequent_indent="    ", break_on_hyphens=False
    )
    shape = "".join(f"[{length}]" for length in array.shape)
    return "\n".join((f"static const double {name}{shape} = {{", *map(wrapper.fill, lines), "};"))
