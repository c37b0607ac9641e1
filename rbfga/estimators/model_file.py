"""An estimator as a file. `docs/formats.md` describes the format."""

import dataclasses
import json
from typing import Any

import numpy as np

from rbfga._utils import container
from rbfga._utils.files import PathLike
from rbfga._utils.records import unflatten
from rbfga._utils.version import VERSION
from rbfga.kernels import Array

from .encoding import Encoder
from .parts import given_parts, stand_in

_NAMES = ("feature_names_in_", "target_names_", "classes_")


def stored_params(estimator: Any) -> dict[str, Any]:
    """The settings as JSON values. Code is only named; a generator or a network is left out."""

    def plain(value: Any) -> Any:
        if isinstance(value, set):
            return sorted(value, key=str)
        return np.asarray(value).tolist() if hasattr(value, "__array__") else None

    params = estimator.get_params(deep=False)
    params |= {name: stand_in(part) for name, part in given_parts(estimator).items()}
    if params["dtype"] is not None:
        params["dtype"] = np.dtype(params["dtype"]).name
    for name, value in params.items():
        if isinstance(value, dict):  # JSON would turn its keys into text.
            params[name] = list(value.items())
    return dict(json.loads(json.dumps(params, default=plain)))


def write(path: PathLike, estimator: Any) -> None:
    state = vars(estimator)
    fitted, arrays = estimator._stored()
    header = {
        "written_by": VERSION,
        "estimator": type(estimator).__name__,
        "params": stored_params(estimator),
        "names": {
            name: (state[name].dtype.str, _listed(state[name])) for name in _NAMES if name in state
        },
        "encoder": estimator._encoder.to_json(),
        "fitted": fitted,
    }
    history = {f"history/{name}": column for name, column in estimator.history_.items()}
    container.write(path, "model", header, arrays | history, compressed=["labels"])


def restore(kind: Any, header: dict[str, Any], arrays: dict[str, Array]) -> Any:
    """The estimator of class `kind` that `write` stored."""
    params = header["params"]
    for field in dataclasses.fields(kind):  # JSON has only lists for tuples and for pairs.
        if "from_list" in field.metadata and isinstance(params.get(field.name), list):
            params[field.name] = field.metadata["from_list"](params[field.name])

    estimator = kind(**params)
    estimator._encoder = Encoder.from_json(header["encoder"])
    estimator.n_features_in_ = len(estimator._encoder.names)
    for name in header["names"].keys() & _NAMES:
        dtype, values = header["names"][name]
        # Text takes its width from the values, or a header could ask for any amount of memory.
        setattr(estimator, name, np.array(values, str if np.dtype(dtype).kind in "SUV" else dtype))
    estimator._restore(header["fitted"], arrays)
    estimator.history_ = {
        name.removeprefix("history/"): column
        for name, column in arrays.items()
        if name.startswith("history/")
    }
    estimator.n_iter_ = int(estimator.history_["generation"][-1]) + 1
    return estimator


def checked(array: Array, shape: tuple[int | None, ...]) -> Array:
    """A stored array of float64, which kernels may then index without checks."""
    fits = array.ndim == len(shape) and all(
        n in (None, m) for n, m in zip(shape, array.shape, strict=True)
    )
    if not (fits and array.size and array.dtype.kind == "f" and np.isfinite(array).all()):
        raise ValueError("its arrays are damaged")
    return np.ascontiguousarray(array, np.float64)


def checked_record(kind: Any, arrays: dict[str, Array], name: str) -> Any:
    """None, if the file has none of that name."""
    own = {key: array for key, array in arrays.items() if key.startswith(f"{name}/")}
    if not all(np.isfinite(array).all() for array in own.values()):
        raise ValueError("its arrays are damaged")
    return unflatten(kind, own, name) if own else None


def _listed(names: Array) -> Any:
    return (names.astype(str) if names.dtype.kind in "mM" else names).tolist()
