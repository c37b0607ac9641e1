"""The engine: algorithms that start and step a state, and the one `run` that drives them."""

from .algorithm import Algorithm, StepContext
from .checkpoint import CheckpointError
from .genetic import Generation, GeneticAlgorithm, evolve
from .population import Evaluated, Individual, Population
from .problem import GenerationContext, Problem
from .published import Genes, PublishedProblem
from .result import Result
from .runner import Interrupted, run
from .settings import Limits, Settings

__all__ = [
    "Algorithm",
    "CheckpointError",
    "Evaluated",
    "Generation",
    "GenerationContext",
    "Genes",
    "GeneticAlgorithm",
    "Individual",
    "Interrupted",
    "Limits",
    "Population",
    "Problem",
    "PublishedProblem",
    "Result",
    "Settings",
    "StepContext",
    "evolve",
    "run",
]
