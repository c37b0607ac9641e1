"""Pictures of runs and models. They need the `plot` extra."""

from .dependence import effects
from .figures import save
from .models import cells, predictions, units
from .panels import overview
from .runs import convergence, tradeoff

__all__ = [
    "cells",
    "convergence",
    "effects",
    "overview",
    "predictions",
    "save",
    "tradeoff",
    "units",
]
