"""From a table's columns to a model's inputs."""

from .encoder import Encoder, fit_encoder

__all__ = ["Encoder", "fit_encoder"]
