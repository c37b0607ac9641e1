"""Opening model files."""

from typing import Any

from rbfga._utils import container
from rbfga._utils.files import PathLike

from . import model_file, version_1
from .classifier import RBFClassifier
from .quantizer import VectorQuantizer
from .regressor import RBFRegressor

ESTIMATORS = {kind.__name__: kind for kind in (RBFRegressor, RBFClassifier, VectorQuantizer)}


def load(path: PathLike) -> Any:
    """Open a model file of this or any earlier release. Nothing in it is run as code.

    Parameters
    ----------
    path : path
        What an estimator's `save`, or the command, wrote.

    Returns
    -------
    RBFRegressor, RBFClassifier or VectorQuantizer
        The fitted estimator.
    """
    with container.read(path, "model") as (header, arrays):
        if header["estimator"] not in ESTIMATORS:
            raise ValueError(f"it holds an unknown estimator, {header['estimator']!r}")
        if header["version"] == 1:
            header, arrays = version_1.upgrade_model(header, arrays)
        return model_file.restore(ESTIMATORS[header["estimator"]], header, arrays)
