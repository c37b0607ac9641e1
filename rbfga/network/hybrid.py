"""The hybrid GA for networks: unite the parents' units, prune, solve, train and cross-validate."""

import math
from functools import cached_property
from typing import Any

import numpy as np

from rbfga.evolution import Individual, Settings, Turn
from rbfga.evolution.hybrid import HybridProblem
from rbfga.evolution.settings import Limits
from rbfga.kernels import Array
from rbfga.kernels.units import DIAGONAL, FULL

from . import recipes
from .data import NetworkData, size_ladder
from .draft import Draft
from .family import Family, Layout
from .folds import Folds, fold_shape
from .model import Network
from .norms import shape_genes
from .trainer import Trainer
from .training import Restraint

_MOST_FULL_INPUTS = 32
_MOST_UNITS = 256
_ROWS_PER_UNIT = 6
_SMALL_TABLE = 1500  # Up to these rows, a lesson has the steps and the work below.
_STEPS = 1000
_WORK = 6000  # Multiply-adds a sample.


class HybridNetworkProblem(NetworkData, HybridProblem):
    """An error is the cross-validated SSE or, for classes, log loss, scaled up to all rows."""

    def __init__(self, *args: Any, **data: Any) -> None:
        super().__init__(*args, **data)
        n_folds = fold_shape(len(self.rows))[1]
        self.layout = Layout(self.n_inputs, self.n_outputs, n_folds, self.norm)
        self.n_genes, self.n_traits = self.layout.n_genes, self.layout.n_traits
        self.loss_unit = self.total_weight if self.classes else self.error_unit

    def _auto_norm(self) -> int:
        return FULL if self.n_inputs <= _MOST_FULL_INPUTS else DIAGONAL

    def _auto_bounds(self) -> tuple[int, int]:
        return 1, self._affordable

    @property
    def _growth(self) -> float:
        return max(1, len(self.rows) / _SMALL_TABLE)

    @property
    def _budget(self) -> float:
        """The units that can be trained in a time that suits the rows."""
        unit_work = shape_genes(self.norm, self.n_inputs) + 12 + 1.5 * self.n_outputs
        return float(max(_WORK * self._growth**0.7 / unit_work, 16, self.n_outputs))

    @property
    def _affordable(self) -> int:
        """The most units to try unasked."""
        return _rung((1, _MOST_UNITS), min(len(self.rows) / _ROWS_PER_UNIT, self._budget))

    @cached_property
    def trainer(self) -> Trainer:
        steps = round(_STEPS * min(16, self._growth**0.5))
        effective_rows = len(self.rows) / np.square(self.weights).mean()
        return Trainer(Folds(self), steps, self._budget, effective_rows)

    @property
    def working_bytes(self) -> int:
        return super().working_bytes + 40 * (2 * self.bounds[1] + self.n_inputs) ** 2

    @property
    def n_scouts(self) -> int:
        return 2

    @property
    def default_settings(self) -> Settings:
        return Settings(
            population_size=8,
            elite_fraction=0.5,
            selection="tournament",
            crossover_rate=0.6,
            mutation_rate=0.8,
            migration_interval=2,
        )

    @property
    def default_limits(self) -> Limits:
        return Limits(n_generations=7, patience=5, tolerance=1e-3)

    def scores(self, errors: Array, lengths: Array, settings: Settings) -> Array:
        if settings.length_penalty is not None or self.bounds[0] == self.bounds[1]:
            return super().scores(errors, lengths, settings)
        # How low the error can go is not known beforehand, so size is priced as a share of it:
        # twice the units must save 0.7 % of the squared error, or 2 % of the log loss.
        floor = 2e-7 * self.loss_unit * lengths
        scores: Array = (errors + floor) * lengths ** (0.03 if self.classes else 0.01)
        return scores

    def founder(self, number: int, leader: Individual | None, turn: Turn) -> Individual:
        norm, share, restraint, sharpness = recipes.founder(number, self.classes, turn.rng)
        wanted = max(share * self._affordable, 3, self.classes * self.n_outputs / 2)
        members = self._newcomers(self._allowed(norm), _rung(self.bounds, wanted), sharpness, turn)
        rival = leader and self.layout.unpack(leader)
        return self._packed(self.trainer.raised(members, restraint, turn, rival, number == 0))

    def child(
        self, father: Individual, mother: Individual | None, mutate: bool, turn: Turn
    ) -> Individual:
        parents = [self.layout.unpack(parent) for parent in (father, mother) if parent is not None]
        parents.sort(key=lambda family: family.losses[-1])
        recipe = recipes.blend([parent.recipe for parent in parents], turn.rng)
        norm, wanted, restraint = recipes.mutate(recipe, turn.rng) if mutate else recipe
        norm, size = self._allowed(norm), _rung(self.bounds, wanted)
        if mutate and turn.rng.random() < 0.15:  # New units shed the overfitting of a long descent.
            members = self._newcomers(norm, size, math.exp(turn.rng.uniform(-0.7, 1)), turn)
        else:
            members = self._inherited(parents, recipes.Recipe(norm, size, restraint), turn)
        family = self.trainer.raised(members, restraint, turn, parents[0], turn.index == 0)
        return self._packed(family)

    def _allowed(self, norm: int) -> int:
        return min(norm, self.norm) if self.norm_is_free else self.norm

    def _newcomers(self, norm: int, size: int, sharpness: float, turn: Turn) -> list[Draft]:
        centres = self.draw_points(turn.rng, size)
        draft = Draft.round(norm, centres, sharpness / self.n_inputs**0.5, self.n_outputs)
        return [draft] * (self.layout.n_folds + 1)

    def _inherited(self, parents: list[Family], recipe: recipes.Recipe, turn: Turn) -> list[Draft]:
        """The parents' units together, which answer as their mean does, grown or pruned to size."""
        norm, size, restraint = recipe
        members = [
            Draft.total([draft.with_norm(norm) for draft in drafts], 1 / len(parents))
            for drafts in zip(*(parent.members for parent in parents), strict=True)
        ]
        if (lacking := size - members[0].size) > 0:
            extra = self._newcomers(norm, lacking, math.exp(turn.rng.uniform(-0.5, 1)), turn)[0]
            return [Draft.total([member, extra]) for member in members]
        return self.trainer.pruned(members, size, restraint) if lacking else members

    def _packed(self, family: Family | None) -> Individual:
        if family is None:
            blocks = np.zeros((self.bounds[0], self.n_genes))
            return Individual(blocks, math.inf, np.zeros(self.n_traits))
        blocks, traits = self.layout.pack(family)
        return Individual(blocks, family.losses[-1] * self.loss_unit, traits)

    def network(self, individual: Individual) -> Network:
        return self.layout.unpack(individual).members[-1].network()

    def decode(self, individual: Individual) -> Network:
        if not self.classes:
            return super().decode(individual)
        network = self.network(individual).on_inputs(self.scale, self.offset)
        return network.on_outputs(self.layout.unpack(individual).logit_factor)

    def _undo_outputs(self, network: Network) -> Network:
        return network if self.classes else super()._undo_outputs(network)

    def genome(self, network: Network) -> tuple[Array, Array]:
        # The network may have seen the held-out rows, so the folds take only its centres.
        n_folds, norm = self.layout.n_folds, self._allowed(network.norm)
        blank = Draft.round(norm, network.centers, self.n_inputs**-0.5, self.n_outputs)
        members = [*[blank] * n_folds, Draft.of(network).with_norm(norm)]
        return self.layout.pack(Family(members, Restraint(0.03, 0.03), [math.inf] * n_folds))


def _rung(bounds: tuple[int, int], wanted: float) -> int:
    return min(size_ladder(bounds), key=lambda size: abs(math.log(size / wanted)))
