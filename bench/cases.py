"""Populations to score, shared by the CPU and GPU benchmarks."""

from typing import NamedTuple

import numpy as np

from rbfga.codebook.genetic import CodebookProblem
from rbfga.evolution import Settings, evolve
from rbfga.evolution.devices import scorer
from rbfga.network.genetic import NetworkProblem
from tests.reference import NORMS, random_blocks

KINDS = [*NORMS, "codebook"]
LENGTH = 32


class Case(NamedTuple):
    kind: str
    n_inputs: int
    size: int
    n_rows: int

    def __str__(self):
        return "-".join(map(str, self))

    def data(self):
        rng = np.random.default_rng(0)
        X = rng.normal(size=(self.n_rows, self.n_inputs))
        y = np.sin(2 * X[:, 0]) * np.cos(X[:, 1]) + 0.3 * X[:, -1] + 0.1 * rng.normal(size=len(X))
        return ((X - X.mean(axis=0)) / X.std(axis=0)).astype("f4"), (
            (y - y.mean()) / y.std()
        ).astype("f4")

    def problem(self, **options):
        X, y = self.data()
        if self.kind == "codebook":
            return CodebookProblem(X, LENGTH, **options)
        return NetworkProblem(X, y, LENGTH, self.kind, **options)

    def scorer(self, device):
        X, y = self.data()
        network = () if self.kind == "codebook" else (y[:, None], NORMS.index(self.kind))
        return scorer(device, X.dtype, X, np.ones(len(X)), *network)

    def distinct_blocks(self):
        norm = None if self.kind == "codebook" else self.kind
        rng = np.random.default_rng(1)
        return random_blocks(rng, (self.size, LENGTH), self.n_inputs, 1, norm).astype("f4")

    def generations(self, **options):
        settings = Settings(population_size=self.size, crossover_rate=0.8, mutation_rate=0.5)
        return evolve(self.problem(**options), settings)

    @property
    def flops(self):
        """The direct formulas' operations for all-distinct blocks, with 20 for exp and the sum."""
        n = self.n_inputs
        each = {
            "codebook": 3 * n + 1,
            "euclidean": 3 * n + 20,
            "diagonal": 4 * n + 20,
            "full": n * (n + 4) + 20,
        }
        return each[self.kind] * LENGTH * self.size * self.n_rows
