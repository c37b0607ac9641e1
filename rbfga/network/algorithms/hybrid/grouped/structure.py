"""Which groups there are and which inputs each looks at: the first ones, and ways to vary them.

The numbers here are only where a fit starts from, for standardised inputs and targets.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from rbfga.kernels import Array

N_PILOTS = 2
MOST_GROUPS = 12
_MOST_ALONE = MOST_GROUPS - 2


class Structure(NamedTuple):
    """The variances of a network's parts, in units of the scaled targets."""

    groups: Array  # A row each: the precisions, with 0 for an ignored input, then the variance.
    linear: float
    noise: float

    @property
    def precisions(self) -> Array:
        return self.groups[:, :-1]

    @property
    def variances(self) -> Array:
        return self.groups[:, -1]

    def count_genes(self, is_round: bool) -> int:
        """Those of the groups. A round one has one precision for all inputs."""
        return 2 * len(self.groups) if is_round else int(np.count_nonzero(self.groups))

    def scaled(self, factor: float) -> "Structure":
        groups = self.groups.copy()
        groups[:, -1] *= factor
        return Structure(groups, self.linear * factor, self.noise * factor)


def first_structure(
    number: int, n: int, spacing: float, pilot: Structure | None, rng: np.random.Generator
) -> Structure:
    """One wide or one narrow group, or else more groups around the better of those two.

    `spacing` is the usual squared distance from a row to its nearest neighbour.
    """
    wide, narrow = _group(np.full(n, 0.25 / n), 3), _group(np.full(n, 0.1 / spacing), 1)
    if pilot is None:
        return Structure(np.array([narrow if number else wide]), linear=0.1, noise=0.01)

    own = pilot.precisions[0] if pilot.precisions.any() else wide[:-1]
    variance, noise = max(pilot.variances[0], 0.01), max(pilot.noise, 1e-4)
    strongest = np.argsort(-own)[:_MOST_ALONE]
    alone = (np.arange(n) == strongest[:, None]) * np.maximum(own, 0.3)
    presets = {
        "additive": [_group(own, 0.3), *(_group(one, 1 / len(alone)) for one in alone)],
        "two scales": [_group(own, variance), _group(10 * own, 3 * noise)],
        "three scales": [
            _group(own / 10, 10 * variance),
            _group(own, variance / 10),
            _group(10 * own, noise),
        ],
        "noise that neighbours share": [
            _group(own, variance),
            _group(10 * own / (own.mean() * spacing), noise),
        ],
    }
    repeat, place = divmod(number - N_PILOTS, len(presets))
    groups = np.array(list(presets.values())[place])
    if repeat:
        groups *= np.exp(rng.standard_normal(groups.shape))
    return Structure(groups, linear=0.1, noise=noise)


def _group(precisions: Array, variance: float) -> Array:
    return np.append(precisions, variance)


def united(father: Structure, mother: Structure, rng: np.random.Generator) -> Structure:
    """The father's groups, and some of the mother's. Those that are not needed will fade."""
    groups = np.vstack((father.groups, rng.permutation(mother.groups)[: rng.integers(1, 4)]))
    return father._replace(groups=groups[-MOST_GROUPS:])


def _strong_group(structure: Structure, rng: np.random.Generator) -> int:
    """A group, more likely one with many inputs."""
    counts = np.count_nonzero(structure.groups, axis=1)
    return int(rng.choice(len(counts), p=counts / counts.sum()))


def _used_inputs(structure: Structure, count: int, rng: np.random.Generator) -> Array:
    """Some inputs, more likely those that the network already depends on."""
    uses = (structure.variances @ structure.precisions + 1e-30) ** 0.25
    uses += 0.1 * uses.max()
    return rng.choice(len(uses), min(count, len(uses)), replace=False, p=uses / uses.sum())


def _add_small_group(structure: Structure, unexplained: float, rng: np.random.Generator) -> Array:
    group = np.zeros(structure.groups.shape[1])
    inputs = _used_inputs(structure, rng.choice([1, 1, 2, 2, 3]), rng)
    usual = np.maximum(structure.precisions.max(axis=0)[inputs], 0.1)
    group[inputs] = usual * np.exp(rng.uniform(0, 2.5, len(inputs)))
    group[-1] = unexplained * np.exp(rng.uniform(0, 4))
    return np.vstack((structure.groups, group))


def _split_inputs(structure: Structure, unexplained: float, rng: np.random.Generator) -> Array:
    """Two groups for one, of which each ignores some of its inputs."""
    chosen = _strong_group(structure, rng)
    halves = np.tile(structure.groups[chosen], (2, 1))
    inputs = rng.permutation(np.flatnonzero(halves[0, :-1]))
    n_alone = rng.integers(1, len(inputs) // 2 + 2)
    n_shared = rng.integers(0, 3)
    halves[0, inputs[:n_alone]] = halves[1, inputs[n_alone + n_shared :]] = 0
    return np.vstack((np.delete(structure.groups, chosen, axis=0), halves))


def _add_input(structure: Structure, unexplained: float, rng: np.random.Generator) -> Array:
    groups = structure.groups.copy()
    group, inputs = groups[rng.integers(len(groups))], _used_inputs(structure, 3, rng)
    widest = group[:-1].min(where=group[:-1] > 0, initial=1)
    group[inputs] = np.maximum(group[inputs], 0.03 * widest)
    return groups


Mutation = Callable[[Structure, float, np.random.Generator], Array]
MUTATIONS: dict[Mutation, float] = {  # With their relative chances.
    _add_small_group: 3,
    _split_inputs: 3,
    _add_input: 2,
}


def mutated(structure: Structure, unexplained: float, rng: np.random.Generator) -> Structure:
    """`unexplained` is the variance that is left for a new group."""
    chances = np.array(list(MUTATIONS.values()))
    mutation = list(MUTATIONS)[rng.choice(len(chances), p=chances / chances.sum())]
    return structure._replace(groups=mutation(structure, unexplained, rng)[-MOST_GROUPS:])
