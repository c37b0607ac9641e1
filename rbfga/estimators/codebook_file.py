"""What a model file holds of a fitted `VectorQuantizer`."""

from typing import Any

import numpy as np

from rbfga._utils.records import flatten
from rbfga.codebook.space import Space
from rbfga.codebook.summary import Summary
from rbfga.data.scaling import Scaling
from rbfga.kernels import Array

from .codebook_results import Codebook
from .model_file import checked, checked_record


def stored(model: Any) -> tuple[dict[str, Any], dict[str, Array]]:
    """The header's `fitted`, and the arrays."""
    arrays = {f"codebook/{size}": fitted.codewords for size, fitted in model._codebooks.items()}
    arrays["cluster_centers"] = model._codewords()
    if model._space.scaling:
        arrays["scaling"] = np.array(model._space.scaling)
    arrays |= flatten(Summary, model._summary, "summary")
    if type(getattr(model, "labels_", None)) is np.ndarray:  # Not if they lie outside memory.
        arrays["labels"] = model.labels_.astype(np.min_scalar_type(model.labels_.max()))
    return {
        "inertia": model.inertia_,
        "tradeoff": [(size, fitted.inertia) for size, fitted in model._codebooks.items()],
        "spherical": model._space.is_spherical,
    }, arrays


def restored(fitted: dict[str, Any], arrays: dict[str, Array], n_inputs: int) -> dict[str, Any]:
    """The fitted attributes."""
    codewords = checked(arrays["cluster_centers"], (None, n_inputs))
    scaling = Scaling(*checked(arrays["scaling"], (2, n_inputs))) if "scaling" in arrays else None
    labels = {"labels_": arrays["labels"].astype(np.int32)} if "labels" in arrays else {}
    summary = checked_record(Summary, arrays, "summary")
    if summary is None:  # Files of earlier formats have only the labels to count.
        counted = labels.get("labels_", np.arange(len(codewords)))
        summary = Summary(codewords, 1.0 * np.bincount(counted, minlength=len(codewords)))
    return {
        "cluster_centers_": codewords,
        "inertia_": fitted["inertia"],
        **labels,
        "_space": Space(scaling, bool(fitted.get("spherical"))),
        "_summary": summary,
        "_codebooks": {
            size: Codebook(checked(arrays[f"codebook/{size}"], (size, n_inputs)), inertia)
            for size, inertia in fitted["tradeoff"]
        },
    }
