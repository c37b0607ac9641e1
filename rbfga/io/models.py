"""Opening model files."""

from typing import Any

import rbfga
from rbfga import model_file
from rbfga._utils import container
from rbfga._utils.files import PathLike

_ESTIMATORS = ("RBFRegressor", "RBFClassifier", "VectorQuantizer")


def load(path: PathLike) -> Any:
    """The estimator that `save` or the command wrote. Nothing in the file is run as code."""
    with container.read(path, "model") as (header, arrays):
        if header["estimator"] not in _ESTIMATORS:
            raise ValueError(f"it holds an unknown estimator, {header['estimator']!r}")
        model = model_file.restore(getattr(rbfga, header["estimator"]), header, arrays)
        if header["preprocessor"] is not None:
            from .encoding import Encoder

            model.preprocessor_ = Encoder.from_json(header["preprocessor"])
        return model


def input_names(model: Any) -> list[str]:
    if hasattr(model, "preprocessor_"):
        return list(model.preprocessor_.input_names)
    numbered = [f"x{number}" for number in range(1, model.n_features_in_ + 1)]
    return list(getattr(model, "feature_names_in_", numbered))
