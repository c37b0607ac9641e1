"""Data sets × settings × seeds, on the local cores or a Dask cluster."""

from .outcome import Outcome
from .runner import run_experiment
from .spec import Spec

__all__ = ["Outcome", "Spec", "run_experiment"]
