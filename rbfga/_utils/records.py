"""Nested records of arrays, as the named arrays of a file."""

import dataclasses
from typing import Any, get_args, get_origin, get_type_hints

import numpy as np

from rbfga.kernels import Array


def _field_names(kind: Any) -> list[str]:
    """Of a dataclass or a named tuple. Anything else has none."""
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind)]
    return list(getattr(kind, "_fields", ()))


def flatten(kind: Any, value: Any, name: str) -> dict[str, Array]:
    """Refuses what `unflatten` would not give back as it was."""
    if get_origin(kind) is list:
        items = (flatten(get_args(kind)[0], item, f"{name}/{k}") for k, item in enumerate(value))
        arrays = {key: array for item in items for key, array in item.items()}
        return arrays | {f"{name}/length": np.asarray(len(value))}
    if fields := _field_names(kind):
        if type(value) is not kind:
            raise ValueError(
                f"a checkpoint expects {name} to be a {kind.__name__}, not a "
                f"{type(value).__name__}: check the algorithm's state_type and its annotations"
            )
        kinds = get_type_hints(kind)
        parts = (flatten(kinds[one], getattr(value, one), f"{name}/{one}") for one in fields)
        return {key: array for part in parts for key, array in part.items()}
    is_plain = isinstance(value, np.ndarray | np.generic | int | float | str)
    if not is_plain or np.asarray(value).dtype.hasobject:
        raise ValueError(
            f"a checkpoint cannot hold {name}, a {type(value).__name__}: a state's fields must be "
            "arrays, numbers, or dataclasses and lists that are annotated as exactly what they are"
        )
    return {name: np.asarray(value)}


def unflatten(kind: Any, arrays: dict[str, Array], name: str) -> Any:
    if get_origin(kind) is list:
        numbers = range(int(arrays[f"{name}/length"]))
        return [unflatten(get_args(kind)[0], arrays, f"{name}/{k}") for k in numbers]
    if not (fields := _field_names(kind)):
        return arrays[name] if arrays[name].ndim else arrays[name].item()
    kinds = get_type_hints(kind)
    return kind(**{field: unflatten(kinds[field], arrays, f"{name}/{field}") for field in fields})
