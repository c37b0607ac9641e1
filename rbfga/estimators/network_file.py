"""What a model file holds of a fitted network estimator."""

from typing import Any, NamedTuple

from rbfga._utils.records import flatten
from rbfga.kernels import Array
from rbfga.network.model import Network
from rbfga.network.norms import NORMS
from rbfga.network.uncertainty import Domain, ErrorBars

from .model_file import checked, checked_record


class FittedNetwork(NamedTuple):
    """The best network of one size."""

    network: Network
    # In the units of the search: standardising makes a round unit diagonal in the user's.
    norm: str
    error: float
    importances: Array | None


class Restored(NamedTuple):
    chosen: FittedNetwork
    by_size: dict[int, FittedNetwork]
    domain: Domain | None
    error_bars: ErrorBars | None
    total_weight: float | None


def stored(model: Any) -> tuple[dict[str, Any], dict[str, Array]]:
    """The header's `fitted`, and the arrays."""
    networks = {f"size/{size}": fitted for size, fitted in model._networks.items()}
    networks["network"] = FittedNetwork(model.network_, model.norm_, 0.0, None)
    header: dict[str, Any] = {}
    arrays: dict[str, Array] = {}
    for name, (network, norm, error, importances) in networks.items():
        header[name] = {"layout": list(NORMS)[network.norm], "norm": norm, "error": error}
        arrays |= {f"{name}/units": network.units, f"{name}/linear": network.linear}
        if importances is not None:
            arrays[f"{name}/importances"] = importances
    for name, record in {"domain": model._domain, "error_bars": model._error_bars}.items():
        if record is not None:
            arrays |= flatten(type(record), record, name)
    return {"networks": header, "total_weight": model._total_weight}, arrays


def restored(fitted: dict[str, Any], arrays: dict[str, Array], n_inputs: int) -> Restored:
    networks = {}
    for name, about in fitted["networks"].items():
        units = checked(arrays[f"{name}/units"], (None, None))
        linear = checked(arrays[f"{name}/linear"], (n_inputs + 1, None))
        network = Network(NORMS[about["layout"]], units, linear)
        importances = arrays.get(f"{name}/importances")
        networks[name] = FittedNetwork(network, about["norm"], about["error"], importances)
    chosen = networks.pop("network")
    return Restored(
        chosen,
        {one.network.n_units: one for one in networks.values()},
        checked_record(Domain, arrays, "domain"),
        checked_record(ErrorBars, arrays, "error_bars"),
        fitted.get("total_weight"),
    )
