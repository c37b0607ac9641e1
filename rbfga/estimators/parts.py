"""The settings that take users' own code: which methods can use them, and what files keep."""

import re
from functools import partial
from typing import Any, TypeVar

from rbfga.evolution import Algorithm, GeneticAlgorithm, Individual, Population, Problem
from rbfga.evolution.identity import describe, digest
from rbfga.evolution.parts import OPERATORS, check_part, name_of

_Problem = TypeVar("_Problem", bound=Problem)

_PARTS = *OPERATORS, "error", "method"
_HYBRIDS_TAKE = "selection", "survival"
_STAND_IN = re.compile(r"<user's (.*)>")
_DIGEST_LETTERS = 12


def given_parts(estimator: Any) -> dict[str, Any]:
    return {name: part for name in _PARTS if callable(part := getattr(estimator, name))}


def stand_in(part: Any) -> str:
    """What a model file holds in place of code."""
    return f"<user's {name_of(part)}>"


def identity(part: Any) -> str:
    """What a checkpoint holds, which changes with the part's code and attributes."""
    return f"{name_of(part)} {digest(describe(part))[-_DIGEST_LETTERS:]}"


def check_parts(estimator: Any) -> None:
    """Refuse the stand-ins of a loaded model, and whatever is neither a name nor code."""
    for name in _PARTS:
        value = getattr(estimator, name)
        if isinstance(value, str) and (match := _STAND_IN.fullmatch(value)):
            raise ValueError(
                f"this model was fitted with {name}={match[1]}, and its file holds no code: to "
                f"fit it again, give that back with set_params({name}=...)"
            )
    if not (estimator.error is None or callable(estimator.error)):
        raise ValueError(f"error must be a function, not {estimator.error!r}")
    if not isinstance(estimator.method, str) and not _is_problem_type(estimator.method):
        if not callable(estimator.method):
            raise ValueError(
                f"method must be one of {', '.join(map(repr, estimator._METHODS))}, or a class or "
                f"function that makes an Algorithm from a problem, not {estimator.method!r}"
            )
        check_part("method", estimator.method, ("problem",))


def check_usable(parts: dict[str, Any], setting: str, method: str) -> None:
    """Refuse those that a built-in method would ignore."""
    for name, part in parts.items():
        takers = ("genetic", "hybrid") if name in _HYBRIDS_TAKE else ("genetic",)
        if part is not None and method not in takers:
            raise ValueError(
                f"{setting}={method!r} cannot use {name}={name_of(part)}: that needs "
                f"{setting}={' or '.join(map(repr, takers))}"
            )


def problem_type(method: Any, usual: type[_Problem]) -> type[_Problem]:
    """The subclass that `method` is, or else the usual class."""
    if not _is_problem_type(method):
        return usual
    if not issubclass(_unbound(method), usual):
        raise ValueError(f"method={name_of(method)} must be a subclass of {usual.__name__}")
    return method  # type: ignore[no-any-return]


def makes_algorithm(method: Any) -> bool:
    return callable(method) and not _is_problem_type(method)


def own_algorithm(estimator: Any, problem: Problem) -> Algorithm[Any]:
    """The user's algorithm, for a problem whose default settings are the estimator's."""
    problem._default_settings = problem._settings_with(
        estimator._ga_settings(), estimator.n_islands
    )
    algorithm, method = estimator.method(problem), f"method={name_of(estimator.method)}"
    if not isinstance(algorithm, Algorithm):
        raise ValueError(f"{method} must return an Algorithm, but returned {algorithm!r}")
    settings = algorithm.settings if isinstance(algorithm, GeneticAlgorithm) else None
    for name, part in given_parts(estimator).items():
        if name in OPERATORS and getattr(settings, name, None) is not part:
            raise ValueError(
                f"{method} cannot use {name}={name_of(part)}: that needs a GeneticAlgorithm with "
                "the problem's default settings"
            )
    return algorithm


def check_solutions(method: Any, problem: Problem, solutions: list[Individual]) -> None:
    """Refuse those of a user's algorithm that could not become a model."""
    try:
        problem.conform(Population.of([one.blocks for one in solutions]))
    except ValueError as error:
        raise ValueError(f"method={name_of(method)} gave an unfit solution: {error}") from None


def _unbound(method: Any) -> Any:
    return method.func if isinstance(method, partial) else method


def _is_problem_type(method: Any) -> bool:
    return isinstance(_unbound(method), type) and issubclass(_unbound(method), Problem)
