"""Data sets × settings × seeds, on the local cores or a Dask cluster."""

from .outcome import Outcome
from .runner import run_experiment
from .spec import Spec
from .summary import Friedman

__all__ = ["Friedman", "Outcome", "Spec", "run_experiment"]
