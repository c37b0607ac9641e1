"""An experiment's description. `docs/experiments.md` has the format."""

import difflib
import itertools
import tomllib
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

from rbfga._utils.checks import check_choice, check_integer, check_number
from rbfga._utils.files import PathLike
from rbfga.io.dataset import TASKS, Dataset
from rbfga.io.tables import blaming

from . import sources

READY_SPECS = Path(__file__).parent / "specs"
# The runner sets these.
_RESERVED = {"random_state", "n_jobs", "verbose", "warm_start"}


@dataclass(frozen=True)
class Spec:
    """An experiment: data sets × settings × seeds. Make one with `Spec.read` or `Spec.of`.

    Attributes
    ----------
    data : dict
        The data sets, by name.
    settings : dict of str to dict
        The estimators' parameters, by the name of the setting.
    seeds : list of int
        Each seeds a run's search and its choice of test rows.
    holdout : float
        The share of the rows that a network is tested on.
    files : list of Path
        Those that it was read from.
    """

    data: dict[str, Dataset]
    settings: dict[str, dict[str, Any]]
    seeds: list[int]
    holdout: float
    files: list[Path]

    @classmethod
    def read(cls, spec: PathLike) -> Self:
        """Read a spec and its data.

        Parameters
        ----------
        spec : path or str
            A TOML file, or the name of a ready spec.

        Returns
        -------
        Spec
        """
        ready = {path.stem: path for path in sorted(READY_SPECS.glob("*.toml"))}
        path = Path(spec) if Path(spec).is_file() else ready.get(str(spec))
        if path is None:
            raise ValueError(f"{spec} is no file, and none of the ready specs: {', '.join(ready)}")
        with blaming(path):
            parsed = cls.of(tomllib.loads(path.read_text(encoding="utf-8-sig")), path.parent)
        return replace(parsed, files=[path, *parsed.files])

    @classmethod
    def of(cls, spec: dict[str, Any], folder: PathLike = ".") -> Self:
        """Check a spec, and read its data.

        Parameters
        ----------
        spec : dict
            What a TOML file would hold.
        folder : path, default="."
            Where to look for the data files.

        Returns
        -------
        Spec
        """
        _check_keys("the spec", spec, ("seeds", "holdout", "data", "defaults", "settings", "grid"))
        holdout = spec.get("holdout", 0.25)
        check_number("holdout", holdout, 0.01, 0.9)
        described = _tables("data", spec.get("data", {}))
        if not described:
            raise ValueError("the spec needs at least one [data.NAME] table")
        data = {name: _source(name, about, Path(folder)) for name, about in described.items()}
        settings = _settings(spec)
        for source, (name, params) in itertools.product(data.values(), settings.items()):
            _check_keys(
                f"the setting {name!r}",
                params,
                source.estimator().get_params().keys() - _RESERVED,
            )
            check_choice("method", params.get("method", "hybrid"), source.estimator()._METHODS)
        files = [Path(folder, about["path"]) for about in described.values() if "path" in about]
        return cls(data, settings, _seeds(spec.get("seeds", 10)), holdout, files)

    def with_seeds_from(self, offset: int) -> Self:
        """Shift the seeds, to repeat the experiment independently.

        Parameters
        ----------
        offset : int
            What to add to each seed.

        Returns
        -------
        Spec
        """
        return replace(self, seeds=[seed + offset for seed in self.seeds])


def _check_keys(place: str, table: dict[str, Any], known: Collection[str]) -> None:
    for key in table:
        if key not in known:
            guesses = difflib.get_close_matches(key, known, n=1)
            hint = (
                f"did you mean {guesses[0]!r}?"
                if guesses
                else f"it takes {', '.join(sorted(known))}"
            )
            raise ValueError(f"{place} has an unknown key {key!r}; {hint}")


def _tables(name: str, value: Any) -> dict[str, dict[str, Any]]:
    if not isinstance(value, dict) or not all(isinstance(table, dict) for table in value.values()):
        raise ValueError(f"{name} must be made of tables, such as [{name}.NAME]")
    return value


def _seeds(seeds: Any) -> list[int]:
    if not isinstance(seeds, list):
        check_integer("seeds", seeds, 1)
        return list(range(seeds))
    for seed in seeds or [None]:
        check_integer("a seed", seed, 0)
    return list(dict.fromkeys(seeds))


def _source(name: str, about: dict[str, Any], folder: Path) -> Dataset:
    own_keys = (
        ("path", "target", "ignore") if "path" in about else ("source", "rows", "noise", "path")
    )
    _check_keys(f"[data.{name}]", about, ("task", *own_keys))
    check_choice("task", about.get("task", "regression"), TASKS)
    if "path" in about:
        return sources.from_file(**{**about, "path": folder / str(about["path"])})
    about = {"source": name, **about}
    check_choice(f"with no path, the source of [data.{name}]", about["source"], sources.BUILT_IN)
    check_integer("rows", about.get("rows", 4), 4)
    check_number("noise", about.get("noise", 0), 0)
    return sources.built_in(**about)


def _settings(spec: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """Each named setting, over the defaults, at each point of the grid."""
    defaults, grid = spec.get("defaults", {}), spec.get("grid", {})
    if not (isinstance(defaults, dict) and isinstance(grid, dict)):
        raise ValueError("defaults and grid must be tables")
    for key, values in grid.items():
        if not isinstance(values, list) or not values:
            raise ValueError(f"the grid's {key!r} must be a list of values")
    settings = {}
    for name, own in (_tables("settings", spec.get("settings", {})) or {"": {}}).items():
        for values in itertools.product(*grid.values()):
            if both := own.keys() & grid.keys():
                raise ValueError(f"{min(both)!r} is set by both the grid and the setting {name!r}")
            point = dict(zip(grid, values, strict=True))
            label = " ".join([name, *(f"{key}={value}" for key, value in point.items())]).strip()
            params = {**defaults, **own, **point}
            if params.get("patience") is False:  # TOML has no None.
                params["patience"] = None
            settings[label or "default"] = params
    return settings
