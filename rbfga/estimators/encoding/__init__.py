"""From a table's columns to a model's inputs."""

from .encoder import Encoded, Encoder, read_rows
from .fitting import ColumnError, fit_encoder
from .mean_targets import Targets

__all__ = ["ColumnError", "Encoded", "Encoder", "Targets", "fit_encoder", "read_rows"]
