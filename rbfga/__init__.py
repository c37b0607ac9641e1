"""RBF networks and codebooks, evolved by genetic algorithms."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .codebook.estimator import VectorQuantizer
    from .io.models import load
    from .network.classifier import RBFClassifier
    from .network.regressor import RBFRegressor

__version__ = "0.1.0"
__all__ = ["RBFClassifier", "RBFRegressor", "VectorQuantizer", "load"]

_HOMES = {
    "RBFClassifier": ".network.classifier",
    "RBFRegressor": ".network.regressor",
    "VectorQuantizer": ".codebook.estimator",
    "load": ".io.models",
}


def __getattr__(name: str) -> Any:
    # Importing on first use spares `rbfga --help` the wait for Numba and scikit-learn.
    if name not in _HOMES:
        raise AttributeError(f"module 'rbfga' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name], __name__), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *__all__])
