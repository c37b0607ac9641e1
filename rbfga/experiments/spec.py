"""An experiment's description. `docs/experiments.md` has the format."""

import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from rbfga._utils.checks import check_choice, check_integer, check_number
from rbfga._utils.files import PathLike
from rbfga.io.dataset import TASKS, Dataset
from rbfga.io.tables import blaming

from . import sources
from .design import Design
from .isolation import isolated
from .keys import check_known, no_effect
from .parts import modules_of
from .settings import Setting, expand
from .user_code import UserCode

READY_SPECS = Path(__file__).parent / "specs"
_KEYS = "seeds", "holdout", "baseline", "data", "defaults", "settings", "grid"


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
    folder : Path
        Where the modules of its import paths are looked for first.
    """

    data: dict[str, Dataset]
    settings: dict[str, dict[str, Any]]
    seeds: list[int]
    holdout: float
    files: list[Path]
    folder: Path = Path()
    _design: Design = field(default_factory=Design, repr=False)

    @classmethod
    def read(cls, spec: PathLike) -> Self:
        """Read a spec and its data, and import the code that it names.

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
            Where to look for the data files, and for the modules of import paths.

        Returns
        -------
        Spec
        """
        check_known("the spec", spec, _KEYS)
        holdout, seeds = spec.get("holdout", 0.25), _seeds(spec.get("seeds", 10))
        check_number("holdout", holdout, 0.01, 0.9)
        described = _tables("data", spec.get("data", {}))
        if not described:
            raise ValueError("the spec needs at least one [data.NAME] table")
        data = {name: _source(name, about, Path(folder)) for name, about in described.items()}
        if "holdout" in spec and all(one.task == "quantization" for one in data.values()):
            raise no_effect("the spec", "holdout", "a codebook is judged on all its rows")

        settings = {str(one.label): one for one in _settings(spec, data, Path(folder))}
        design = Design(
            {name: setting.label for name, setting in settings.items()},
            {name: one["target_error"] for name, one in described.items() if "target_error" in one},
            {name: sources.rounding_floor(one) for name, one in data.items()},
        )
        if "baseline" in spec:
            design = design.with_baseline(str(spec["baseline"]))
        params = {name: setting.params for name, setting in settings.items()}
        files = [Path(folder, about["path"]) for about in described.values() if "path" in about]
        return cls(data, params, seeds, holdout, files, Path(folder).resolve(), design)

    def with_baseline(self, baseline: str) -> Self:
        """Choose what the settings are compared with.

        Parameters
        ----------
        baseline : str
            A setting's name, as for the key `baseline`.

        Returns
        -------
        Spec
        """
        return replace(self, _design=self._design.with_baseline(baseline))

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


def _source(name: str, table: dict[str, Any], folder: Path) -> Dataset:
    place = f"[data.{name}]"
    own_keys = (
        ("path", "target", "ignore") if "path" in table else ("source", "rows", "noise", "path")
    )
    check_known(place, table, ("task", "target_error", *own_keys))
    about = dict(table)
    check_number("target_error", about.pop("target_error", 0), 0)
    check_choice("task", about.get("task", "regression"), TASKS)
    if "path" in about:
        if "target" in about and about.get("task") == "quantization":
            raise no_effect(place, "target", "a codebook has none; list the column in 'ignore'")
        return sources.from_file(**{**about, "path": folder / str(about["path"])})
    about = {"source": name, **about}
    check_choice(f"with no path, the source of {place}", about["source"], sources.BUILT_IN)
    for key in ("rows", "noise"):
        if key in about and about["source"] in sources.BUNDLED:
            raise no_effect(place, key, f"{about['source']} is a fixed table")
    check_integer("rows", about.get("rows", 4), 4)
    check_number("noise", about.get("noise", 0), 0)
    return sources.built_in(**about)


def _settings(spec: dict[str, Any], data: dict[str, Dataset], folder: Path) -> list[Setting]:
    named = _tables("settings", spec.get("settings", {}))
    defaults, grid = spec.get("defaults", {}), spec.get("grid", {})
    if not (isinstance(defaults, dict) and isinstance(grid, dict)):
        raise ValueError("defaults and grid must be tables")
    for key, values in grid.items():
        if not isinstance(values, list) or not values:
            raise ValueError(f"the grid's {key!r} must be a list of values")
    points = [{key: value} for key, values in grid.items() for value in values]
    modules = modules_of([defaults, *named.values(), *points])
    with isolated(UserCode.read(modules, folder)):
        return expand(named, defaults, grid, list(data.values()))
