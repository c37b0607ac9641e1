"""Bringing models and checkpoints of format version 1 up to date.

A run that began in version 1 also goes on with that version's inputs and its one scale for all
targets, since its individuals are in those units.
"""

import contextlib
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from rbfga.data import cells, kinds
from rbfga.data.numbers import numbers
from rbfga.data.table import Table
from rbfga.evolution import Algorithm, GeneticAlgorithm
from rbfga.kernels import Array
from rbfga.kernels.units import EUCLIDEAN
from rbfga.network.algorithms.hybrid import MinibatchProblem

from . import encoding
from .encoding.numbers import is_boolean

MARK = "began_in_version_1"  # In the identity of such a run's later checkpoints.

Contents = tuple[dict[str, Any], dict[str, Array]]


def upgrade_model(header: dict[str, Any], arrays: dict[str, Array]) -> Contents:
    header, arrays, old = dict(header), dict(arrays), header["preprocessor"]
    if old is None:  # From Python, which took complete numbers only.
        _, names = header["names"].get("feature_names_in_", (None, None))
        n_columns = int(header["n_features_in"])
        if n_columns > sum(array.size for array in arrays.values()):
            raise ValueError("its arrays are damaged")
        labels = [name.strip() for name in names or ()] or [str(j + 1) for j in range(n_columns)]
        columns = [{"kind": "number", "name": name, "position": j} for j, name in enumerate(labels)]
        header["encoder"] = {"columns": columns, "names": labels, "is_named": names is not None}
        return header, arrays

    header["encoder"] = _upgrade_encoder(old)
    words = [column["name"] for column in old["columns"] if column["categories"] is not None]
    header["params"] = {**header["params"], "categorical": words or None}
    if old["named"] and len(old["columns"]) == len(header["encoder"]["names"]):
        header["names"] = {
            **header["names"],
            "feature_names_in_": ("O", header["encoder"]["names"]),
        }
    counts = [1 if one["categories"] is None else len(one["categories"]) for one in old["columns"]]
    pairs = [(column["offset"], column["scale"]) for column in old["columns"]]
    offset, scale = scaling = np.repeat(pairs, counts, axis=0).T
    # `quantize --standardize` stored standardised codewords.
    if offset.any() or (scale != 1).any():
        for name in [name for name in arrays if name.startswith(("cluster_centers", "codebook/"))]:
            arrays[name] = arrays[name] * scale + offset
        arrays["scaling"] = scaling
        header["params"] = {**header["params"], "standardize": True}
    return header, arrays


def _upgrade_encoder(old: dict[str, Any]) -> dict[str, Any]:
    """Its positions counted the targets too, and it kept no names of unused columns."""
    given = [position for position in range(old["width"]) if position not in old["targets"]]
    names, columns = [f"column {position + 1}" for position in given], []
    for column in old["columns"]:
        position = given.index(column["position"])
        names[position] = column["name"]
        if column["categories"] is None:
            state = {"kind": "number", "median": column["fill"]}
        else:
            state = {"kind": "category", "categories": column["categories"]}
        columns.append({"name": column["name"], "position": position, **state})
    return {
        "columns": columns,
        "names": names,
        "is_named": old["named"],
        "target_positions": old["targets"],
        "is_from_file": True,
    }


def fit_encoder(
    given: Table | Array, ignore: Collection[str | int], categorical: Collection[str | int]
) -> tuple[encoding.Encoder, Array]:
    """It knew no dates or indicators, and Python gave it only numbers."""
    if isinstance(given, Table) and not given.is_from_file:
        with contextlib.suppress(TypeError, ValueError):  # Or else it is other data anyway.
            given = replace(given, frame=given.frame.astype(np.float64))
    elif isinstance(given, Table):
        frame = given.frame.copy()
        for name, column in given.frame.items():
            if is_boolean(column):
                categorical = [*categorical, name]
            elif kinds.is_codes(column) and name not in categorical:
                frame[name] = numbers(column, given.decimal)
            elif column.dtype.kind == "O":
                frame[name] = column.astype(object).map(_as_it_was_read, na_action="ignore")
        given = replace(given, frame=frame)
    return encoding.fit_encoder(given, None, ignore, categorical)


def _as_it_was_read(cell: Any) -> Any:
    """NA was always missing, and case told only A from a."""
    if not isinstance(cell, str):
        return cell
    if cells.key(cell) in cells.MISSING:
        return None
    return cell.lower() if cell.isalpha() and len(set(cells.key(cell))) > 1 else cell


def upgrade_checkpoint(
    header: dict[str, Any], old: dict[str, Array], algorithm: Algorithm[Any]
) -> Contents:
    arrays: dict[str, Any] = {"history": old["history"]}
    for length, error in header["champions"]:
        blocks, traits = (old[f"champion/{length}/{name}"] for name in ("blocks", "traits"))
        individual = {
            "blocks": _upgrade_blocks(blocks, traits, algorithm),
            "traits": traits,
            "error": error,
            "score": _score(error, length, algorithm),
        }
        arrays |= {f"hall_of_fame/{length}/{name}": value for name, value in individual.items()}

    for island, (index, _) in enumerate(header["islands"]):
        names = "blocks", "lengths", "traits", "errors", "scores"
        blocks, lengths, traits, errors, scores = (old[f"island/{island}/{name}"] for name in names)
        if isinstance(algorithm, GeneticAlgorithm):
            upgraded = [
                _upgrade_blocks(*one, algorithm) for one in zip(blocks, traits, strict=True)
            ]
            state = {
                "population/blocks": np.array(upgraded),
                "population/lengths": lengths,
                "population/traits": traits,
                "errors": errors,
                "scores": scores,
                "index": index,
                "evaluations": 0,
            }
        else:  # A classical method was a population of two: the best so far, and the current one.
            state = {
                "blocks": blocks[-1, : lengths[-1]],
                "traits": traits[-1],
                "error": errors[-1],
                "score": scores[-1],
            }
        arrays |= {f"island/{island}/{name}": value for name, value in state.items()}

    new_header = {
        "seed": header["seed"],
        "last_gain": header["progress"],
        "n_islands": len(header["islands"]),
        "lengths": [length for length, _ in header["champions"]],
    }
    return new_header, {name: np.asarray(value) for name, value in arrays.items()}


def _score(error: float, length: int, algorithm: Algorithm[Any]) -> float:
    if isinstance(algorithm, GeneticAlgorithm):
        return float(algorithm.problem.penalized(error, length, algorithm.settings))
    return float(error + getattr(algorithm, "length_penalty", 0.0) * length)


def _upgrade_blocks(blocks: Array, traits: Array, algorithm: Algorithm[Any]) -> Array:
    """The hybrid's Euclidean units held 1 / width where they now hold the width."""
    problem = getattr(algorithm, "problem", None)
    if not isinstance(problem, MinibatchProblem):
        return blocks
    units = blocks.astype(np.float64).reshape(len(blocks), problem.genome.n_folds + 1, -1)
    if traits[0] == EUCLIDEAN:
        widths = units[:, :, problem.genome.plain.n_inputs]
        widths[:] = 1 / np.maximum(np.abs(widths), 1e-12)
    return units.reshape(blocks.shape)
