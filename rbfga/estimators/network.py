"""What the network regressor and classifier share."""

import warnings
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from rbfga._utils.checks import check_choice
from rbfga.data.copies import merged
from rbfga.data.rows import ArrayRows, Batch
from rbfga.data.sources import Chunk, Source, SourceRows, uniform_sample
from rbfga.data.table import Table
from rbfga.evolution import Population, Result
from rbfga.evolution.parts import Part
from rbfga.kernels import Array
from rbfga.kernels.threads import limit_threads
from rbfga.network import passes
from rbfga.network.algebra import take_units
from rbfga.network.algorithms.gradient import GradientLearning
from rbfga.network.algorithms.hybrid import HybridSearch, WideSearch, is_wide
from rbfga.network.algorithms.three_step import ThreeStepLearning
from rbfga.network.architecture import check_architecture
from rbfga.network.genetic import NetworkProblem
from rbfga.network.importance import column_importances
from rbfga.network.losses import Loss
from rbfga.network.model import Network
from rbfga.network.norms import NORMS
from rbfga.network.objective import NetworkObjective, Solution
from rbfga.network.robust import reweighted
from rbfga.network.uncertainty import Domain, ErrorBars

from . import network_file, version_1
from .base import BaseModel, column_attributes
from .docstrings import documented
from .network_file import FittedNetwork
from .parts import check_usable, problem_type
from .preparation import TrainingSet, prepare, prepare_chunk, target_names
from .quantizer import VectorQuantizer
from .search import Search
from .sources import chunkwise

_Method = HybridSearch | WideSearch | NetworkProblem | ThreeStepLearning | GradientLearning
_FINISHING_SHARE = 0.1  # Of `max_time`, for the hybrid's error bars and smaller networks.
_PARTS = "centers", "widths", "weights", "intercept", "linear_coef"


def _solutions(method: _Method, result: Result) -> dict[int, Solution]:
    return {
        size: Solution(method.genome.unpack(one), one.error, one.score)
        for size, one in result.hall_of_fame.items()
    }


def _part(name: str) -> Any:
    def read(self: "NetworkModel") -> Array:
        values: Array = getattr(self.network_, name).view()
        values.flags.writeable = False
        return values

    def write(self: "NetworkModel", values: ArrayLike) -> None:
        old = self.network_
        new = Network.of(**{part: getattr(old, part) for part in _PARTS} | {name: values})
        if name != "precisions":  # They are kept as factors, since as matrices they can be huge.
            genes = new.centers, old.factors, new.widths, new.weights
            new = Network(old.norm, np.column_stack(genes), new.linear)
        self.network_ = new

    return property(read, write, doc=f"The network's `{name}`. Assign a whole array to change it.")


def _renamed_coef(*_: object) -> None:
    raise AttributeError("coef_ is called linear_coef_; for importances, see feature_importances_")


@dataclass(eq=False, repr=False)
class NetworkModel(BaseModel):
    n_units: int | tuple[int, int] | str = field(default="auto", metadata={"from_list": tuple})
    _: KW_ONLY
    norm: str = "auto"
    standardize: bool = True
    quantizer: str = "lloyd"

    _METHODS = "hybrid", "genetic", "three_step", "gradient"
    _METHODS_FOR_SOURCES = "hybrid", "genetic"
    _TAKES_NAN = True

    centers_ = _part("centers")
    widths_ = _part("widths")
    weights_ = _part("weights")
    precisions_ = _part("precisions")
    intercept_ = _part("intercept")
    linear_coef_ = _part("linear_coef")

    # It fails also when set, since an assignment would otherwise do nothing without a word.
    coef_ = property(_renamed_coef, _renamed_coef, doc="Not an attribute: see `linear_coef_`.")

    @property
    def n_units_(self) -> int:
        """The number of units."""
        return self.network_.n_units

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of how much the outputs change when a column is shuffled."""
        check_is_fitted(self)
        if (importances := self._importances()) is None:
            raise AttributeError(
                "feature_importances_ needs a fit: this network was changed by hand, or saved "
                "before models had them"
            )
        return importances.copy()

    @property
    def tradeoff_(self) -> dict[str, Array]:
        """The error of the best network of each size. The hybrid's is for unseen rows."""
        errors = [fitted.error for fitted in self._networks.values()]
        return {"size": np.array(list(self._networks)), "error": np.array(errors)}

    def with_size(self, size: int) -> Self:
        """Take the best network of another size.

        Parameters
        ----------
        size : int
            One of `tradeoff_["size"]`.

        Returns
        -------
        estimator
            A fitted copy with that network.
        """
        check_is_fitted(self)
        check_choice("size", size, self._networks)
        return self._variant(network_=self._networks[size].network, norm_=self._networks[size].norm)

    @chunkwise
    @documented
    def jacobian(self, X: Any) -> Array:
        """Compute the derivative of each output with respect to each input.

        Parameters
        ----------
        $new_X

        Returns
        -------
        ndarray of shape (rows, outputs, inputs)
            The inputs are those of `input_names_`. A regressor's outputs are its predictions, and
            a classifier's are logits.
        """
        with limit_threads(self.n_jobs):
            return self._jacobian(self._inputs(X))

    @chunkwise
    @documented
    def strongest_activation(self, X: Any) -> Array:
        """Compute each row's largest activation.

        Parameters
        ----------
        $new_X

        Returns
        -------
        ndarray of shape (rows,)
            Near 0, no unit speaks for the row, only the linear term.
        """
        with limit_threads(self.n_jobs):
            rows = self._inputs(X)
            return self.network_.strongest_activations(rows)

    @chunkwise
    @documented
    def extrapolates(self, X: Any) -> Array:
        """Tell which rows are unlike the training rows, so that a prediction is a guess.

        Such a row has a value far beyond its column's range, or values that never went together.

        Parameters
        ----------
        $new_X

        Returns
        -------
        ndarray of bool, of shape (rows,)
        """
        rows = self._inputs(X)
        if self._domain is None:
            raise ValueError("this model was saved before models knew their domain: fit it again")
        return self._domain.novelty(rows) > 1

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _outputs(self, X: Any) -> Array:
        with limit_threads(self.n_jobs):
            rows = self._inputs(X)
            return self.network_.predict(rows)

    def _expected(self, outputs: Array) -> Array:
        """The network's outputs after the link."""
        return outputs

    def _jacobian(self, rows: Array) -> Array:
        return self.network_.jacobian(rows)

    def _importances(self) -> Array | None:
        fitted = self._networks.get(self.n_units_)
        is_unchanged = fitted and all(
            np.array_equal(getattr(fitted.network, part), getattr(self.network_, part))
            for part in ("units", "linear")
        )
        return fitted.importances if fitted and is_unchanged else None

    # Fitting.

    def _check_settings(self) -> None:
        super()._check_settings()
        check_architecture(self.n_units, self.norm)
        check_choice("standardize", self.standardize, (False, True))
        check_choice("quantizer", self.quantizer, VectorQuantizer._METHODS)

    def _check_usable(self, operators: dict[str, Part]) -> None:
        if self.method == "three_step":  # Its quantizer gets the operators.
            check_usable(operators, "quantizer", self.quantizer)
            operators = {}
        super()._check_usable(operators)

    def _prepare(
        self, search: Search, given: Table | Array, y: Array, weights: Array, names: list[str]
    ) -> TrainingSet:
        if search.is_version_1:
            return TrainingSet(*version_1.fit_encoder(given, *self._column_settings()), y, weights)
        earlier = getattr(self, "_encoder", None) if self.warm_start else None
        return prepare(given, y, weights, names, *self._column_settings(), earlier)

    def _sample(self, source: Source) -> Chunk:
        return uniform_sample(source, passes.sample_size(source.n_columns))

    def _train(
        self,
        search: Search,
        data: TrainingSet,
        loss: Loss,
        read_targets: Callable[[Chunk], Chunk],
        **own: Any,
    ) -> None:
        """Search for a network, and set the fitted attributes, `own` among them.

        `read_targets` gives a source's chunks such targets and weights as `data` has.
        """
        encoding = partial(prepare_chunk, data.encoder)
        source = search.source and search.source.then(read_targets).then(encoding)
        usual_dtype = np.float64 if self.method == "three_step" else np.float32
        rows = Batch(data.x, data.y, data.weights)
        origin = search.origin(*rows)
        if self.method == "hybrid" and not search.is_version_1:
            rows = merged(rows)
        given = ArrayRows(*rows)
        if source and self.method == "genetic":
            given = SourceRows(given, source)
        objective = NetworkObjective(
            ArrayRows(*reweighted(rows, origin.seed, search.clock)) if loss.is_robust else given,
            loss,
            standardize=self.standardize,
            dtype=usual_dtype if self.dtype is None else self.dtype,
        )
        method = self._method(objective, origin.seed, search.is_version_1)

        own |= column_attributes(data.encoder, search.given.X)
        own |= {"_domain": Domain.of(given), "_error_bars": None}
        # It turns errors into means over the rows, which a user's error need not allow.
        has_own_error = isinstance(method, NetworkProblem) and method._has_own_error
        own["_total_weight"] = None if has_own_error else objective.data.rows.total_weight
        if names := target_names(search.given.y) or target_names(search.rows.y):
            own["target_names_"] = np.array(names)

        def attributes(result: Result) -> dict[str, Any]:
            return own | self._attributes(objective, data, _solutions(method, result))

        def finished(result: Result) -> dict[str, Any]:
            assert isinstance(method, HybridSearch | WideSearch)
            bars, found = None, _solutions(method, result)
            if not loss.is_classification:
                bars = ErrorBars.fit(objective, method.evidence(result.states), search.clock)
            if method.bounds[0] < method.bounds[1]:
                rng = np.random.default_rng(result.seed)
                found = method.front(result.states, found, rng, search.clock)
            if source:
                size = min(found, key=lambda size: found[size].score)
                best = passes.solve_on_all_rows(
                    found[size].network, objective, source, search.clock
                )
                found[size] = found[size]._replace(network=best)
            return own | self._attributes(objective, data, found) | {"_error_bars": bars}

        is_hybrid = self.method == "hybrid"
        finishing_seconds = _FINISHING_SHARE * (self.max_time or 0) + search.seconds_for_passes
        search.run(
            method,
            origin,
            start=lambda: self._start(method, origin.is_warm),
            attributes=attributes,
            finish=finished if is_hybrid else None,
            has_own_limits=self.method == "three_step",  # The user's are the quantizer's.
            has_islands=is_hybrid,
            reserved_seconds=finishing_seconds if is_hybrid else 0,
        )

    def _method(self, objective: NetworkObjective, seed: int, is_version_1: bool) -> _Method:
        if self.method == "hybrid":
            settings = self._ga_settings()
            if is_wide(objective, self.norm) and not is_version_1:
                return WideSearch(objective, self.n_units, seed, settings, self.n_islands)
            return HybridSearch(objective, self.n_units, self.norm, seed, settings, self.n_islands)
        size = self.n_units
        if self.warm_start and size == "auto":  # On other rows, "auto" would mean another size.
            size = getattr(self, "n_units_", size)
        if self._method_name == "genetic":
            return problem_type(self.method, NetworkProblem)(
                objective, n_units=size, norm=self.norm, device=self.device, error=self.error
            )
        if self.method == "gradient":
            return GradientLearning(objective, size, self.norm, self.length_penalty, seed)
        shared = "n_islands", "migration_interval", "n_generations", "patience", "max_evaluations"
        settings = self._ga_settings() | {name: getattr(self, name) for name in shared}
        quantizer = VectorQuantizer(method=self.quantizer, **settings)
        return ThreeStepLearning(objective, quantizer, size, self.norm, self.length_penalty, seed)

    def _start(self, method: _Method, is_warm: bool) -> Population | None:
        given = self.network_ if is_warm else self.init
        if given is None:
            return None
        start, (low, high) = method.objective.encode(method.genome, [given]), method.bounds
        if not low <= given.n_units <= high:
            source = "the fitted network" if is_warm else "init"
            raise ValueError(
                f"{source} has {given.n_units} units, but n_units allows {low} to {high}"
            )
        if self._method_name == "genetic" and given.linear_coef.any():
            warnings.warn(
                "the published network has no linear term, so the start loses its own", stacklevel=2
            )
        return start

    def _attributes(
        self, objective: NetworkObjective, data: TrainingSet, found: dict[int, Solution]
    ) -> dict[str, Any]:
        encoder = data.encoder

        def decode(solution: Solution) -> FittedNetwork:
            network = objective.decode(solution.network)
            if self.canonical:
                network = take_units(network, np.lexsort(network.centers.T[::-1]))
            by_column = column_importances(network, objective, encoder.positions)
            by_column = np.pad(by_column, (0, len(encoder.names) - len(by_column)))
            if not by_column.any():
                by_column[encoder.positions] = 1
            norm = list(NORMS)[solution.network.norm]
            return FittedNetwork(network, norm, solution.error, by_column / by_column.sum())

        networks = {size: decode(one) for size, one in sorted(found.items())}
        best = networks[min(found, key=lambda size: found[size].score)]
        return {"network_": best.network, "norm_": best.norm, "_networks": networks}

    # Model files.

    def _stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        return network_file.stored(self)

    def _restore(self, fitted: dict[str, Any], arrays: dict[str, Array]) -> None:
        parts = network_file.restored(fitted, arrays, len(self._encoder.positions))
        self.network_, self.norm_ = parts.chosen.network, parts.chosen.norm
        self._networks, self._total_weight = parts.by_size, parts.total_weight
        self._domain, self._error_bars = parts.domain, parts.error_bars
