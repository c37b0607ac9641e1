"""The engine: a population, a problem, and a loop that yields one generation at a time."""

from .loop import Generation, evolve
from .population import Individual, Population
from .problem import Problem, Turn
from .published import Genes, PublishedProblem
from .settings import Settings

__all__ = [
    "Generation",
    "Genes",
    "Individual",
    "Population",
    "Problem",
    "PublishedProblem",
    "Settings",
    "Turn",
    "evolve",
]
