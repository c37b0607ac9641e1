"""Counting the individuals that a step scores. Each thread, and so each island, counts its own."""

import contextlib
import functools
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import Any, TypeVar, cast

_Scoring = TypeVar("_Scoring", bound=Callable[..., Any])

_count = ContextVar("evaluations", default=0)


@contextlib.contextmanager
def own_count() -> Iterator[None]:
    """Count from 0 within the block, and leave the count outside as it was."""
    token = _count.set(0)
    try:
        yield
    finally:
        _count.reset(token)


def evaluations() -> int:
    return _count.get()


def add_evaluations(count: int) -> None:
    _count.set(_count.get() + count)


def counted(method: _Scoring) -> _Scoring:
    """Count the population that a problem's method scores, once if it calls another such method."""

    # It stays in this module, so a checkpoint does not take it for a change in the user's code.
    @functools.wraps(method, assigned=("__name__", "__doc__"))
    def scoring(self: Any, population: Any, *more: Any, **keywords: Any) -> Any:
        with own_count():
            errors = method(self, population, *more, **keywords)
        add_evaluations(len(population))
        return errors

    return cast("_Scoring", scoring)
