"""Refusing a spec's keys that are unknown, or that would have no effect."""

import difflib
from collections.abc import Collection, Iterable
from dataclasses import fields
from numbers import Integral
from types import CodeType
from typing import Any

from rbfga.estimators.parts import makes_algorithm
from rbfga.evolution import Settings
from rbfga.evolution.definitions import reached
from rbfga.evolution.parts import OPERATORS, name_of

_OF_ITS_SETTINGS = {field.name for field in fields(Settings)} - {"canonical", "length_penalty"}
_OF_A_GA = _OF_ITS_SETTINGS | {"n_islands", "migration_interval"}
_CLASSICAL = "lloyd", "kohonen", "gradient"
_WAYS_TO_THE_SETTINGS = {"settings", "default_settings", "GeneticAlgorithm", "evolve"}


def check_known(place: str, keys: Iterable[str], known: Collection[str]) -> None:
    for key in keys:
        if key not in known:
            guesses = difflib.get_close_matches(str(key), known, n=1)
            hint = (
                f"did you mean {guesses[0]!r}?"
                if guesses
                else f"it takes {', '.join(sorted(known))}"
            )
            raise ValueError(f"{place} has an unknown key {key!r}; {hint}")


def no_effect(place: str, key: str, reason: str) -> ValueError:
    return ValueError(f"{key!r} in {place} has no effect, because {reason}")


def why_ignored(key: str, params: dict[str, Any]) -> str | None:
    """Why one of our estimators with all these parameters ignores a key, if it does."""
    method, selection = params["method"], params["selection"]
    if key == "quantizer" and method != "three_step":
        return "only method 'three_step' has a quantizer"
    if method == "three_step":
        method = params["quantizer"]
    if key in _OF_A_GA and method in _CLASSICAL:
        return f"{method!r} is no genetic algorithm"
    if key in _OF_ITS_SETTINGS and makes_algorithm(method) and not _may_read_settings(method):
        return f"{name_of(method)} is no genetic algorithm"
    if key in ("crossover", "mutation") and params[f"{key}_rate"] == 0 and isinstance(method, str):
        return f"{key}_rate is 0"
    if key == "migration_interval" and params["n_islands"] == 1:
        return "there is one island"
    if key == "elite_fraction" and params["survival"] is not None:
        return "the survival takes the place of the elite"
    size = params.get("n_units", params.get("n_clusters"))
    if key in ("resize_rate", "length_penalty") and isinstance(size, Integral):
        return "the size is fixed"
    if selection is None and method in ("genetic", "hybrid"):
        selection = "roulette" if method == "genetic" else "tournament"
    user = {"tournament_size": "tournament", "max_error": "roulette"}.get(key)
    if user and isinstance(selection, str) and selection != user:
        return f"the selection is {selection!r}"
    own = [params[name] for name in (*OPERATORS, "method") if callable(params[name])]
    if user and callable(selection) and not any(map(_may_read_settings, own)):
        return f"the selection is {name_of(selection)}"
    return None


def _may_read_settings(part: Any) -> bool:
    """Whether a user's part names a way to the GA's settings, or its code cannot be seen."""
    values = reached(part)
    names = {one for one in values if isinstance(one, str)}
    is_seen = any(isinstance(one, CodeType) for one in values)
    return not is_seen or not names.isdisjoint(_WAYS_TO_THE_SETTINGS)
