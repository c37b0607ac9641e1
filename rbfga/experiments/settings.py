"""A spec's settings: each named one, over the defaults, at each point of the grid."""

import itertools
from collections.abc import Collection
from typing import Any, NamedTuple

from rbfga._utils.checks import check_choice
from rbfga.io.dataset import Dataset

from . import parts
from .baselines import task_of
from .design import Label
from .keys import check_known, no_effect, why_ignored

_SET_BY_THE_RUNNER = {"random_state", "n_jobs", "verbose", "warm_start"}
# Other estimators mean something else by these, so they get them only from their own table.
_OUR_WORDS = {"method", "selection", "init"}
_UNITS = {"standardize": False, "metric": "euclidean"}  # They decide what E_VQ measures.

Table = dict[str, Any]


class Setting(NamedTuple):
    label: Label
    params: Table
    places: dict[str, str]  # Where in the spec each parameter comes from.
    estimators: list[Any]  # One for each data set, with the parameters set.


def expand(
    named: dict[str, Table], defaults: Table, grid: Table, data: list[Dataset]
) -> list[Setting]:
    """Every setting, checked. The user's code must be importable."""
    tables = {"[defaults]": defaults, "[grid]": grid}
    tables |= {_place(name): own for name, own in named.items()}
    for place, table in tables.items():
        if keys := table.keys() & _SET_BY_THE_RUNNER:
            raise no_effect(place, min(keys), "the runner sets it for every run")
    settings: dict[str, Setting] = {}
    known: set[str] = set()
    for name, own in (named or {"": {}}).items():
        if both := own.keys() & grid.keys():
            raise ValueError(f"{min(both)!r} is set by both the grid and the setting {name!r}")
        for values in itertools.product(*grid.values()):
            point = dict(zip(grid, values, strict=True))
            setting, takes = _setting(name, own, defaults, point, data)
            earlier = settings.setdefault(str(setting.label), setting)
            if earlier.label != setting.label or repr(earlier.params) != repr(setting.params):
                raise ValueError(f"two settings would be called {str(setting.label)!r}")
            known |= takes
    check_known("[defaults]", defaults, known)
    check_known("[grid]", grid, known)
    _check_effects(tables, settings.values())
    _check_units(data, settings.values())
    return list(settings.values())


def _place(name: str) -> str:
    return f"the setting {name!r}"


def _setting(
    name: str, own: Table, defaults: Table, point: Table, data: list[Dataset]
) -> tuple[Setting, set[str]]:
    """A setting with those shared keys that its estimator takes, and all that it would take."""
    given = {**defaults, **own, **point}
    choice = parts.imported({"estimator": given.get("estimator")})
    blank = [parts.make_estimator(choice, one) for one in data]
    takes = set.intersection(*(set(one.get_params()) for one in blank)) - _SET_BY_THE_RUNNER
    takes.add("estimator")
    check_known(_place(name), own, takes)
    is_ours = parts.is_ours(blank[0])
    if not is_ours:
        takes -= _OUR_WORDS
    params = {key: value for key, value in given.items() if key in takes or key in own}
    if is_ours:  # TOML has no None.
        optional = [key for key in params if key == "patience" or getattr(blank[0], key, 0) is None]
        params |= {key: None for key in optional if params[key] is False}

    estimators = [parts.make_estimator(parts.imported(params), one) for one in data]
    for estimator, one in zip(estimators, data, strict=True):
        kind = type(estimator).__name__
        if (task := task_of(estimator)) != one.task:
            raise ValueError(f"{kind} is for {task}, but the spec has data for {one.task}")
        if task == "quantization" and not hasattr(estimator, "fit_predict"):
            raise ValueError(f"{kind} is no clusterer: it has no fit_predict, so no codewords")
        if is_ours and isinstance(estimator.method, str):
            check_choice("method", estimator.method, estimator._METHODS)
    places = dict.fromkeys(defaults, "[defaults]") | dict.fromkeys(own, _place(name))
    places |= dict.fromkeys(point, "[grid]")
    shown = {key: parts.label_of(value) for key, value in point.items() if key in params}
    places = {key: places[key] for key in params}
    return Setting(Label(name, shown), params, places, estimators), takes


def _check_effects(tables: dict[str, Table], settings: Collection[Setting]) -> None:
    """Each key must matter to at least one run."""
    for place, table in tables.items():
        for key in table:
            reasons = [
                why_ignored(key, one.get_params(deep=False)) if parts.is_ours(one) else None
                for setting in settings
                if setting.places.get(key) == place
                for one in setting.estimators
            ]
            if None not in reasons:
                reason = str(reasons[0]) if reasons else "it is always overridden"
                raise no_effect(place, key, reason)


def _check_units(data: list[Dataset], settings: Collection[Setting]) -> None:
    for index, one in enumerate(data):
        if one.task != "quantization":
            continue
        estimators = [setting.estimators[index] for setting in settings]
        for key, usual in _UNITS.items():
            if len({getattr(own, key) if parts.is_ours(own) else usual for own in estimators}) > 1:
                raise ValueError(
                    f"the settings differ in {key!r}, so their E_VQ would be in different units"
                )
