"""RBF networks and codebooks, evolved by genetic algorithms."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._utils.version import VERSION

if TYPE_CHECKING:
    from .data.cells import DataWarning
    from .estimators.classifier import RBFClassifier
    from .estimators.loading import load
    from .estimators.quantizer import VectorQuantizer
    from .estimators.regressor import RBFRegressor

__version__ = VERSION
__all__ = ["DataWarning", "RBFClassifier", "RBFRegressor", "VectorQuantizer", "load"]

_HOMES = {
    "DataWarning": ".data.cells",
    "RBFClassifier": ".estimators.classifier",
    "RBFRegressor": ".estimators.regressor",
    "VectorQuantizer": ".estimators.quantizer",
    "load": ".estimators.loading",
}


def __getattr__(name: str) -> Any:
    # Importing on first use spares `rbfga --help` the wait for Numba and scikit-learn.
    if name not in _HOMES:
        raise AttributeError(f"module 'rbfga' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *__all__])
