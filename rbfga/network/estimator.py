"""What the network regressor and classifier share."""

import warnings
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from rbfga._utils.checks import check_choice
from rbfga._utils.files import PathLike
from rbfga.codebook.estimator import VectorQuantizer
from rbfga.estimator import EvolvingEstimator
from rbfga.evolution import Individual, Population
from rbfga.evolution.clock import Clock
from rbfga.evolution.run import Run
from rbfga.evolution.settings import Limits
from rbfga.kernels import Array
from rbfga.kernels.threads import limit_threads
from rbfga.model_file import checked

from .classic import GradientProblem, ThreeStepProblem
from .data import NetworkData, check_shape
from .genetic import NetworkProblem
from .hybrid import HybridNetworkProblem
from .model import Network
from .norms import NORMS

_PARTS = ("centers", "widths", "weights", "precisions", "intercept", "coef")


class Fitted(NamedTuple):
    network: Network
    norm: (
        str  # In the units of the search. Standardising makes a round unit diagonal in the user's.
    )
    error: float


def _part(name: str) -> Any:
    """A fitted array of the network. It is replaced by assigning to it, not changed in place."""

    def read(self: "NetworkEstimator") -> Array:
        values: Array = getattr(self.network_, name).view()
        values.flags.writeable = False
        return values

    def write(self: "NetworkEstimator", values: ArrayLike) -> None:
        parts = {part: getattr(self.network_, part) for part in _PARTS}
        self.network_ = Network.of(**{**parts, name: values})

    return property(read, write)


@dataclass(eq=False, repr=False)
class NetworkEstimator(EvolvingEstimator):
    n_units: int | tuple[int, int] | str = "auto"
    _: KW_ONLY
    norm: str = "auto"
    standardize: bool = True
    quantizer: str = "lloyd"

    _methods: ClassVar[dict[str, Any]] = {
        "hybrid": HybridNetworkProblem,
        "genetic": NetworkProblem,
        "three_step": ThreeStepProblem,
        "gradient": GradientProblem,
    }

    centers_ = _part("centers")
    widths_ = _part("widths")
    weights_ = _part("weights")
    precisions_ = _part("precisions")
    intercept_ = _part("intercept")
    coef_ = _part("coef")

    @property
    def n_units_(self) -> int:
        return len(self.network_.units)

    @property
    def tradeoff_(self) -> dict[str, Array]:
        """The least error met at each size. The hybrid's is an estimate for unseen data."""
        errors = [fitted.error for fitted in self._networks.values()]
        return {"size": np.array(list(self._networks)), "error": np.array(errors)}

    def with_size(self, size: int) -> Self:
        """The best network of a size in `tradeoff_`, as a fitted estimator."""
        check_is_fitted(self)
        check_choice("size", size, self._networks)
        return self._variant(network_=self._networks[size].network, norm_=self._networks[size].norm)

    def jacobian(self, X: ArrayLike) -> Array:
        """The derivative of each output with respect to each input, (rows, outputs, inputs)."""
        with limit_threads(self.n_jobs):
            rows = self._inputs(X)
            return self.network_.jacobian(rows)

    def strongest_activation(self, X: ArrayLike) -> Array:
        """Each row's largest activation. Near 0, no unit speaks for it, only the linear term."""
        with limit_threads(self.n_jobs):
            rows = self._inputs(X)
            return self.network_.strongest_activations(rows)

    def _outputs(self, X: ArrayLike) -> Array:
        with limit_threads(self.n_jobs):
            rows = self._inputs(X)
            return self.network_.predict(rows)

    def _check_settings(self) -> None:
        super()._check_settings()
        check_shape(self.n_units, self.norm, self.standardize)
        check_choice("quantizer", self.quantizer, VectorQuantizer._methods)

    def _train(
        self,
        data: tuple[Array, Array, Array],
        clock: Clock,
        checkpoint: PathLike | None,
        client: Any,
    ) -> None:
        rows, targets, weights = data
        options = {"sample_weight": weights, "standardize": self.standardize, "dtype": self.dtype}
        if self.method == "genetic":
            options["device"] = self.device
        if self.method == "three_step":
            settings = {
                **self._chosen_settings(),
                "n_generations": self.n_generations,
                "patience": self.patience,
            }
            options["quantizer"] = VectorQuantizer(method=self.quantizer, **settings)

        size = self.n_units
        if self.warm_start and size == "auto" and self.method != "hybrid":
            size = getattr(self, "n_units_", size)

        def problem(seed: int) -> Any:
            kind = self._methods[self.method]
            return kind(
                rows,
                targets,
                size,
                self.norm,
                classes=is_classifier(self),
                seed=seed,
                **options,
            )

        self._search(problem, data, clock, checkpoint, client)

    def _limits(self, limits: Limits) -> Limits:
        chosen = super()._limits(limits)  # In three-step learning, they are the quantizer's.
        return limits if self.method == "three_step" else chosen

    def _start(self, problem: NetworkData, warm: bool) -> Population | None:
        given = self.network_ if warm else self.init
        if given is None:
            return None
        start, (low, high) = problem.encode([given]), problem.bounds
        if not low <= len(given.units) <= high:
            source = "the fitted network" if warm else "init"
            raise ValueError(
                f"{source} has {len(given.units)} units, but n_units allows {low} to {high}"
            )
        if self.method == "genetic" and given.coef.any():
            warnings.warn(
                "the published network has no linear term, so the start loses its own", stacklevel=2
            )
        return start

    def _free_settings(self) -> set[str]:
        quantizers = {"n_generations", "patience"} if self.method == "three_step" else set()
        return super()._free_settings() - quantizers

    def _attributes(self, problem: NetworkData, run: Run, X: Array) -> dict[str, Any]:
        def decode(individual: Individual) -> Fitted:
            network = problem.decode(individual)
            if self.canonical:
                network = replace(network, units=network.units[np.lexsort(network.centers.T[::-1])])
            return Fitted(network, list(NORMS)[problem.network(individual).norm], individual.error)

        best = decode(run.best)
        sizes = sorted(run.champions)
        networks = {
            size: best if size == len(best.network.units) else decode(run.champions[size])
            for size in sizes
        }
        return {"network_": best.network, "norm_": best.norm, "_networks": networks}

    def _stored(self) -> tuple[dict[str, Any], dict[str, Array]]:
        networks = {f"size/{size}": fitted for size, fitted in self._networks.items()}
        networks["network"] = Fitted(self.network_, self.norm_, 0.0)
        header: dict[str, Any] = {}
        arrays: dict[str, Array] = {}
        for name, (network, norm, error) in networks.items():
            header[name] = {"layout": list(NORMS)[network.norm], "norm": norm, "error": error}
            arrays |= {f"{name}/units": network.units, f"{name}/linear": network.linear}
        return {"networks": header}, arrays

    def _restore(self, fitted: dict[str, Any], arrays: dict[str, Array]) -> None:
        networks = {}
        for name, about in fitted["networks"].items():
            linear = checked(arrays[f"{name}/linear"], (self.n_features_in_ + 1, None))
            network = Network(
                NORMS[about["layout"]], checked(arrays[f"{name}/units"], (None, None)), linear
            )
            networks[name] = Fitted(network, about["norm"], about["error"])
        self.network_, self.norm_, _ = networks.pop("network")
        self._networks: dict[int, Fitted] = {
            len(one.network.units): one for one in networks.values()
        }
