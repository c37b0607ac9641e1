"""What the three estimators share: their settings, and driving a run from `fit`."""

import contextlib
import copy
import hashlib
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, fields, replace
from functools import partial
from numbers import Integral
from typing import Any, ClassVar, Self

import joblib
import numpy as np
from sklearn.base import BaseEstimator
from sklearn.callback import CallbackSupportMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from rbfga import model_file
from rbfga._utils.blas import serial_blas
from rbfga._utils.checks import check_choice, check_integer, check_number, float_dtype
from rbfga._utils.files import PathLike, check_writable
from rbfga.devices import check_device
from rbfga.evolution import Population, Settings
from rbfga.evolution.checkpoint import Checkpoint
from rbfga.evolution.clock import Clock
from rbfga.evolution.cluster import fleet
from rbfga.evolution.loop import check_fits
from rbfga.evolution.run import Run
from rbfga.evolution.settings import Limits
from rbfga.kernels import Array
from rbfga.kernels.threads import limit_threads
from rbfga.kernels.tiles import all_finite
from rbfga.samples import FLOATS
from rbfga.watching import watched

# A resumed run may change these, since they do not steer the search.
_FREE_SETTINGS = {
    "n_generations",
    "patience",
    "max_time",
    "n_jobs",
    "verbose",
    "warm_start",
    "device",
}
_PATIENCE_WITH_TIME = 10


@dataclass(kw_only=True, eq=False, repr=False)
class EvolvingEstimator(CallbackSupportMixin, BaseEstimator):  # type: ignore[misc]
    """A setting of None leaves the choice to the method. `docs/api.md` explains each one."""

    method: str = "hybrid"
    canonical: bool = False
    population_size: int | None = None
    selection: str | None = None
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
    dtype: Any = None
    device: str = "cpu"
    init: Any = None
    warm_start: bool = False
    random_state: Any = None
    n_jobs: int | None = None
    verbose: int = 0

    _methods: ClassVar[dict[str, Any]]

    def save(self, path: PathLike) -> None:
        """Write the fitted model to a file, which `rbfga.load` opens."""
        check_is_fitted(self)
        check_writable(path)
        model_file.write(path, self)

    def __sklearn_is_fitted__(self) -> bool:
        return "history_" in vars(self)

    # What each estimator supplies.

    def _attributes(self, problem: Any, run: Run, X: Array) -> dict[str, Any]:
        """The fitted attributes, if the run ended now."""
        raise NotImplementedError

    def _start(self, problem: Any, warm: bool) -> Population | None:
        """The fitted model if `warm`, or else `init`, as the start of a run."""
        raise NotImplementedError

    def _stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        """The fitted state for a model file: JSON values, and arrays."""
        raise NotImplementedError

    # Fitting.

    @contextlib.contextmanager
    def _fitting(self) -> Iterator[Clock]:
        """Check the settings and set the threads. A fit that fails leaves the model as it was."""
        self._check_settings()
        before = dict(vars(self))
        try:
            with limit_threads(self.n_jobs), serial_blas():
                yield Clock(self.max_time)
        except BaseException:
            if vars(self).get("history_") is before.get("history_"):
                for name in [name for name in {*vars(self), *before} if name.endswith("_")]:
                    self.__dict__.pop(name, None)
                self.__dict__.update(before)
            raise

    def _check_settings(self) -> None:
        check_choice("method", self.method, self._methods)
        check_choice("warm_start", self.warm_start, (False, True))
        check_integer("n_islands", self.n_islands, 1)
        Settings(**{"population_size": 2 * self.n_islands, **self._chosen_settings()})
        self._limits(Limits())
        if self.max_time is not None:
            check_number("max_time", self.max_time, 1e-9)
        if self.n_jobs is not None and (not isinstance(self.n_jobs, Integral) or self.n_jobs == 0):
            raise ValueError(f"n_jobs must be a whole number other than 0, not {self.n_jobs!r}")
        if self.dtype is not None:
            float_dtype(self.dtype)
        if not isinstance(self.random_state, None | np.random.Generator | np.random.RandomState):
            check_integer("random_state", self.random_state, 0)
        if self.device == "cuda" and self.method != "genetic":
            raise ValueError("device='cuda' works with method='genetic' only")
        check_device(self.device)

    def _chosen_settings(self) -> dict[str, Any]:
        values = {field.name: getattr(self, field.name) for field in fields(Settings)}
        return {name: value for name, value in values.items() if value is not None}

    def _limits(self, limits: Limits) -> Limits:
        if self.max_time is not None and limits.patience is not None:
            longer = _PATIENCE_WITH_TIME * limits.patience
            limits = replace(limits, n_generations=sys.maxsize, patience=longer)
        if self.n_generations is not None:
            limits = replace(limits, n_generations=self.n_generations)
        patience: Any = limits.patience if self.patience == "auto" else self.patience
        return replace(limits, patience=patience)

    def _seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        if isinstance(self.random_state, np.random.Generator):
            return int(self.random_state.integers(2**31))
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _free_settings(self) -> set[str]:
        return _FREE_SETTINGS

    def _fingerprint(self) -> Any:
        """Of the fitted arrays, which a user may have replaced."""
        return joblib.hash(self._stored()[1])

    def _identity(self, data: tuple[Any, ...]) -> dict[str, Any]:
        """The data and the settings that a run must keep in order to go on."""
        digest = hashlib.sha256()
        for values in (*data, getattr(self.init, "units", 0)):
            digest.update(repr(np.shape(values)).encode())
            digest.update(np.ascontiguousarray(values, np.float64).data)
        params = model_file.stored_params(self)
        steering = {name: params[name] for name in params.keys() - self._free_settings()}
        return {"estimator": type(self).__name__, "data": digest.hexdigest(), **steering}

    def _search(
        self,
        make_problem: Callable[[int], Any],
        data: tuple[Any, ...],
        clock: Clock,
        checkpoint: PathLike | None,
        client: Any,
    ) -> None:
        """Run the method on `data`, which ends with the weights, and set the fitted attributes."""
        identity = self._identity(data) if checkpoint is not None or self.warm_start else {}
        store = None if checkpoint is None else Checkpoint(checkpoint, identity)
        run = store and store.load()
        warm = bool(self.warm_start and not run and self.__sklearn_is_fitted__())
        if warm and vars(self).get("_paused", ())[:2] == (identity, self._fingerprint()):
            run = copy.deepcopy(replace(self._paused[2], before_deadline=None))
        run = run or Run(self._seed())

        problem = make_problem(run.seed)
        settings = problem.settings(**self._chosen_settings())
        check_fits(problem, settings)
        limits = self._limits(problem.default_limits)
        if warm and run.islands:
            limits = run.extended(limits)
        for island in run.islands:  # Kernels trust these lengths, and a file could hold any.
            problem.conform(island.population)
        start = None if run.islands else self._start(problem, warm)

        def finish() -> None:
            if store:
                store.save(run)
            attributes = self._all_attributes(problem, run, data[0])
            for name in ("_paused", "preprocessor_", "target_names_"):
                self.__dict__.pop(name, None)
            self.__dict__.update(attributes)
            if self.warm_start:
                self._paused: tuple[dict[str, Any], Any, Run] = identity, self._fingerprint(), run

        try:
            with fleet(problem, client) as sail:
                steps = run.proceed(sail, settings, limits, clock, start)
                fitted = partial(self._all_attributes, problem, run, data[0])
                for _ in watched(steps, self, run, limits, data, fitted):
                    if store:
                        store.save_if_due(run)
        except KeyboardInterrupt:
            if run.islands:
                finish()
            raise
        finish()

    def _all_attributes(self, problem: Any, run: Run, X: Array) -> dict[str, Any]:
        return {
            **self._attributes(problem, run, X),
            "history_": run.history,
            "n_iter_": run.generation + 1,
        }

    def _callback_targets(self, targets: Array | None = None) -> Array | None:
        return targets

    # Predicting.

    def _inputs(self, X: Any) -> Array:
        """Checked rows to predict."""
        state = vars(self)
        if "history_" not in state:
            check_is_fitted(self)
        if "preprocessor_" in state:
            X = state["preprocessor_"].transform(X)
        # scikit-learn's checks can take longer than predicting, so plainly good rows skip them.
        plain = type(X) is np.ndarray and X.ndim == 2 and X.dtype in FLOATS and X.size > 0
        matches = plain and X.shape[1] == self.n_features_in_ and "feature_names_in_" not in state
        if not (matches and all_finite(X := np.ascontiguousarray(X))):
            X = validate_data(self, X, dtype=FLOATS, reset=False)
        rows: Array = X
        return rows

    def _variant(self, **attributes: Any) -> Self:
        other = copy.copy(self)
        other.__dict__.pop("_paused", None)
        other.__dict__.update(attributes)
        return other
