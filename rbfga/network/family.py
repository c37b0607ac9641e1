"""The hybrid's individual: several networks made alike, and their place in a genome.

There is one network for each fold, which never sees that fold's rows, and one on all rows, which
the user gets. Crossover and training treat each apart, so the error on the held-out rows stays an
estimate for unseen data in every generation. A block holds one unit of each network.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from rbfga.evolution import Individual
from rbfga.kernels import Array

from .draft import Draft
from .norms import shape_genes
from .recipes import Recipe
from .training import Restraint


class Family(NamedTuple):
    members: list[Draft]  # One for each fold, then the one on all rows.
    restraint: Restraint
    losses: list[float]  # The mean loss on the first fold, the first two, and so on.
    logit_factor: float = 1.0

    @property
    def norm(self) -> int:
        return self.members[0].norm

    @property
    def size(self) -> int:
        return self.members[0].size

    @property
    def recipe(self) -> Recipe:
        return Recipe(self.norm, self.size, self.restraint)


@dataclass(frozen=True)
class Layout:
    n_inputs: int
    n_outputs: int
    n_folds: int
    richest_norm: int

    @property
    def n_genes(self) -> int:
        return (self.n_folds + 1) * (shape_genes(self.richest_norm, self.n_inputs) + self.n_outputs)

    @property
    def _trait_counts(self) -> list[int]:
        linear = (self.n_folds + 1) * (self.n_inputs + 1) * self.n_outputs
        return [2, len(Restraint._fields), self.n_folds, linear]

    @property
    def n_traits(self) -> int:
        return sum(self._trait_counts)

    def pack(self, family: Family) -> tuple[Array, Array]:
        """The blocks and the traits."""
        h = family.size
        blocks = np.zeros((h, self.n_folds + 1, self.n_genes // (self.n_folds + 1)))
        for number, member in enumerate(family.members):
            blocks[:, number, : member.shapes.shape[1]] = member.shapes
            blocks[:, number, -self.n_outputs :] = member.weights[:h]
        linear = [member.weights[h:].ravel() for member in family.members]
        traits: Any = [family.norm, family.logit_factor], family.restraint, family.losses, *linear
        return blocks.reshape(h, -1), np.hstack(traits)

    def unpack(self, individual: Individual) -> Family:
        ends = np.cumsum(self._trait_counts[:-1])
        (norm, logit_factor), restraint, losses, linear = np.split(individual.traits, ends)
        m, n_members, n_shape = (
            self.n_outputs,
            self.n_folds + 1,
            shape_genes(int(norm), self.n_inputs),
        )
        units = individual.blocks.reshape(len(individual.blocks), n_members, -1).swapaxes(0, 1)
        members = [
            Draft(int(norm), own[:, :n_shape], np.vstack((own[:, -m:], term)))
            for own, term in zip(units, linear.reshape(n_members, -1, m), strict=True)
        ]
        return Family(members, Restraint(*restraint.tolist()), losses.tolist(), logit_factor)
