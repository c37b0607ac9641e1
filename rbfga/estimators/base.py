"""What the three estimators share: their settings, reading rows, and saving."""

import copy
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.callback import CallbackSupportMixin
from sklearn.utils.validation import check_is_fitted

from rbfga._utils.checks import check_choice, check_integer, check_n_jobs, check_number, float_dtype
from rbfga._utils.files import PathLike, check_writable
from rbfga._utils.suffixes import check_suffix
from rbfga.evolution import Settings
from rbfga.evolution.devices import check_device
from rbfga.evolution.parts import Part
from rbfga.kernels import Array

from . import model_file
from .encoding import Encoder
from .parts import check_parts, check_usable


@dataclass(kw_only=True, eq=False, repr=False)
class BaseModel(CallbackSupportMixin, BaseEstimator):  # type: ignore[misc]
    """A setting of None leaves the choice to the method. `docstrings.py` explains each one."""

    method: str | Part = "hybrid"
    ignore: Any = None
    categorical: Any = None
    canonical: bool = False
    population_size: int | None = None
    selection: str | Part | None = None
    survival: Part | None = None
    n_children: int | None = None
    crossover: Part | None = None
    mutation: Part | None = None
    error: Part | None = None
    tournament_size: int | None = None
    crossover_rate: float | None = None
    mutation_rate: float | None = None
    resize_rate: float | None = None
    elite_fraction: float | None = None
    max_error: float | None = None
    length_penalty: float | None = None
    n_islands: int = 1
    migration_interval: int | None = None
    n_generations: int | None = None
    patience: int | str | None = "auto"
    max_time: float | None = None
    max_evaluations: int | None = None
    dtype: Any = None
    device: str = "cpu"
    init: Any = None
    warm_start: bool = False
    random_state: Any = None
    n_jobs: int | None = None
    verbose: int = 0

    _METHODS: ClassVar[tuple[str, ...]]
    _METHODS_FOR_SOURCES: ClassVar[tuple[str, ...]]
    _TAKES_NAN: ClassVar[bool]  # In an array. In a frame, it is always an empty cell.

    def save(self, path: PathLike) -> None:
        """Write the fitted model to a file, which `rbfga.load` opens.

        Parameters
        ----------
        path : path
            It is replaced whole or not at all.
        """
        check_is_fitted(self)
        check_suffix(path, "a model")
        check_writable(path)
        model_file.write(path, self)

    @property
    def input_names_(self) -> Array:
        """The names of the inputs that the columns became."""
        check_is_fitted(self)
        return np.array(self._encoder.input_names, object)

    def __sklearn_is_fitted__(self) -> bool:
        return "history_" in vars(self)

    def _check_settings(self) -> None:
        check_parts(self)
        check_choice("method", self._method_name, self._METHODS)
        check_choice("warm_start", self.warm_start, (False, True))
        check_integer("n_islands", self.n_islands, 1)
        self._check_usable(Settings(**self._ga_settings())._own_operators())
        whole_numbers = {
            "population_size": 2 * self.n_islands,
            "migration_interval": 1,
            "n_generations": 0,
            "max_evaluations": 1,
        }
        for name, least in whole_numbers.items():
            if getattr(self, name) is not None:
                check_integer(name, getattr(self, name), least)
        if self.patience not in (None, "auto"):
            check_integer("patience", self.patience, 1)
        if self.max_time is not None:
            check_number("max_time", self.max_time, 1e-9)
        check_n_jobs(self.n_jobs)
        if self.dtype is not None:
            float_dtype(self.dtype)
        if not isinstance(self.random_state, None | np.random.Generator | np.random.RandomState):
            check_integer("random_state", self.random_state, 0)
        if self.device == "cuda" and self._method_name != "genetic":
            raise ValueError("device='cuda' works with method='genetic' only")
        check_device(self.device)
        self._column_settings()

    def _check_usable(self, operators: dict[str, Part]) -> None:
        check_usable(operators | {"error": self.error}, "method", self._method_name)

    @property
    def _method_name(self) -> str:
        """A user's method works on the problem of the published GA."""
        return self.method if isinstance(self.method, str) else "genetic"

    @property
    def _may_have_own_error(self) -> bool:
        return self.error is not None or not isinstance(self.method, str)

    @property
    def _needs_rows_in_memory(self) -> str | None:
        """The setting that does, if any."""
        if self._may_have_own_error:
            return "an error or a method of your own"
        return None if self.method in self._METHODS_FOR_SOURCES else f"method={self.method!r}"

    def _ga_settings(self) -> dict[str, Any]:
        """Those that the user chose."""
        values = {field.name: getattr(self, field.name) for field in fields(Settings)}
        return {name: value for name, value in values.items() if value is not None}

    def _column_settings(self) -> tuple[list[str | int], list[str | int]]:
        """`ignore` and `categorical`, as lists."""
        return _columns("ignore", self.ignore), _columns("categorical", self.categorical)

    def _inputs(self, X: Any) -> Array:
        """The encoded rows to predict."""
        if "history_" not in vars(self):  # scikit-learn's check takes longer than one row does.
            check_is_fitted(self)
        encoder: Encoder = self._encoder
        return encoder.transform(X, type(self).__name__, self._TAKES_NAN)

    def _set_fitted(self, attributes: dict[str, Any]) -> None:
        """Replace all that an earlier fit left. Until then, a failed fit has changed nothing."""
        for name in ("feature_names_in_", "target_names_", "labels_", "_paused"):
            self.__dict__.pop(name, None)
        self.__dict__.update(attributes)

    def _variant(self, **attributes: Any) -> Self:
        other = copy.copy(self)
        other.__dict__.pop("_paused", None)
        other.__dict__.update(attributes)
        return other


def column_attributes(encoder: Encoder, X: Any) -> dict[str, Any]:
    """The fitted attributes that describe the columns."""
    attributes: dict[str, Any] = {"_encoder": encoder, "n_features_in_": len(encoder.names)}
    if encoder.is_named:
        names = list(getattr(X, "columns", ()))  # As given: the encoder's are trimmed.
        is_as_given = len(names) == len(encoder.names) and all(isinstance(n, str) for n in names)
        attributes["feature_names_in_"] = np.array(names if is_as_given else encoder.names, object)
    return attributes


def _columns(setting: str, value: Any) -> list[str | int]:
    if value is None:
        return []
    columns = list(value) if np.iterable(value) and not isinstance(value, str) else [value]
    if not all(isinstance(one, str | Integral) and not isinstance(one, bool) for one in columns):
        raise ValueError(f"{setting} must be a list of names or positions, not {value!r}")
    return columns
