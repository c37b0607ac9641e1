"""The operators on networks that Adam trains, and how much work it gives a table."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from rbfga.data.folds import count_folds
from rbfga.evolution import GenerationContext, Individual, Limits, Settings
from rbfga.evolution.clock import Clock
from rbfga.kernels import Array
from rbfga.kernels.units import DIAGONAL, FULL
from rbfga.network.algebra import round_units, total, with_norm
from rbfga.network.algorithms.hybrid.genome import PlainGenome
from rbfga.network.algorithms.hybrid.pricing import priced, unit_penalty
from rbfga.network.algorithms.hybrid.sample import Candidate, Sample
from rbfga.network.algorithms.hybrid.species import Species
from rbfga.network.architecture import UnitCount, choose_bounds, choose_norm, nearest_rung
from rbfga.network.design import head
from rbfga.network.least_squares import NormalEquations, check_solvable
from rbfga.network.model import Network
from rbfga.network.norms import shape_genes
from rbfga.network.objective import NetworkObjective

from . import hyperparameters
from .cross_validation import CrossValidator, Validated
from .genome import FoldGenome, FoldModels
from .hyperparameters import Hyperparameters
from .presets import preset

# What "auto" allows.
_CHEAP_FULL_INPUTS, _MOST_FULL_INPUTS = 8, 32
_MOST_UNITS = 256
_ROWS_PER_UNIT, _ROWS_PER_FULL_GENE = 6, 3
_LEAST_INITIAL_UNITS = 3

# Training gets these steps and multiply-adds a sample on a small table, and more as rows grow.
_SMALL_TABLE = 1500
_STEPS, _MOST_STEPS_FACTOR = 1000, 16
_WORK, _WORK_EXPONENT = 6000, 0.7
_EXPONENTIAL_WORK, _WORK_PER_OUTPUT = 12, 1.5  # Of a unit, besides its shape genes.
_LEAST_FULL_SIZE = 16
# With more classes, training is cut in proportion, and starts from discriminant analysis instead.
_MANY_CLASSES, _LEAST_STEPS_PER_ROW = 64, 0.04

_SELECTING_ROWS, _SELECTING_RIDGE = 2048, 1e-4  # To cut a start down to size.

_RESTART_CHANCE = 0.15  # New units shed the overfitting of a long descent.
_RESTART_LOG_NARROWNESS = -0.7, 1.0
_GROWTH_LOG_NARROWNESS = -0.5, 1.0


class MinibatchProblem(Species):
    """An error is the cross-validated SSE or log loss, scaled up to all rows.

    `seed` deals the rows into folds.
    """

    dtype = np.dtype(np.float64)  # Of the blocks, which then round nothing.
    n_pilots, n_averaged, most_units = 2, 4, 384
    early_gain = 1.3
    migration_interval = 2

    def __init__(
        self,
        objective: NetworkObjective,
        n_units: UnitCount = "auto",
        norm: str = "auto",
        seed: int = 0,
    ) -> None:
        rows = objective.data.rows
        self.objective, self.seed, self.sample = objective, seed, Sample(objective, seed)
        n, m = rows.n_inputs, rows.n_outputs
        richest = choose_norm(norm, auto=FULL if n <= _MOST_FULL_INPUTS else DIAGONAL)
        plain = PlainGenome(n, m, richest, norm != "auto")
        self.genome = FoldGenome(plain, count_folds(rows.n_rows))
        self.n_genes, self.n_traits = self.genome.n_genes, self.genome.n_traits

        has_rows = rows.n_rows >= _ROWS_PER_FULL_GENE * shape_genes(FULL, n)
        # The richest in the first generation.
        self._first_norm = FULL if has_rows or n <= _CHEAP_FULL_INPUTS else DIAGONAL

        growth = max(1, rows.n_rows / _SMALL_TABLE)
        unit_work = shape_genes(richest, n) + _EXPONENTIAL_WORK + _WORK_PER_OUTPUT * m
        self._steps = round(_STEPS * min(_MOST_STEPS_FACTOR, growth**0.5))
        self._has_many_classes = objective.loss.is_classification and m > _MANY_CLASSES
        if self._has_many_classes:
            fewer = max(self._steps * _MANY_CLASSES / m, _LEAST_STEPS_PER_ROW * rows.n_rows)
            self._steps = min(self._steps, math.ceil(fewer))
        least_size = max(_LEAST_FULL_SIZE, min(m, _MANY_CLASSES))
        self._full_size = float(max(_WORK * growth**_WORK_EXPONENT / unit_work, least_size))
        supported = min(rows.n_rows / _ROWS_PER_UNIT, self._full_size)
        self._most_units = nearest_rung((1, _MOST_UNITS), supported)
        self.bounds = choose_bounds(n_units, auto=(1, self._most_units))
        check_solvable(2 * self.bounds[1], n)

    @cached_property
    def validator(self) -> CrossValidator:
        return CrossValidator(self.objective, self.seed, self._steps, self._full_size)

    @property
    def default_settings(self) -> Settings:
        return Settings(
            population_size=8,
            elite_fraction=0.5,
            selection="tournament",
            crossover_rate=0.6,
            mutation_rate=0.8,
        )

    @property
    def default_limits(self) -> Limits:
        return Limits(n_generations=7, patience=5, tolerance=1e-3)

    def initial(
        self, number: int, best_pilot: Individual | None, context: GenerationContext
    ) -> Individual:
        is_classification = self.objective.loss.is_classification
        chosen = preset(number, is_classification, context.rng)
        wanted = max(chosen.size_share * self._most_units, _LEAST_INITIAL_UNITS)
        if is_classification:
            wanted = max(wanted, min(self.genome.plain.n_outputs, _MANY_CLASSES) / 2)
        norm = chosen.norm if is_classification else min(chosen.norm, self._first_norm)
        norm, size = self.genome.plain.allowed_norm(norm), nearest_rung(self.bounds, wanted)
        networks = self._fresh(norm, size, chosen.narrowness, context)
        regularization = chosen.regularization
        if self._has_many_classes and number == 0:  # With few rows a class, training may only harm.
            regularization = regularization._replace(duration=0)
        rival = best_pilot and self.genome.unpack_models(best_pilot)
        validated = self.validator.cross_validate(
            networks, regularization, context, rival, is_needed=number == 0
        )
        return self._individual(validated, context.settings)

    def rank_pilot(self, pilot: Individual) -> float:
        return self.genome.unpack_models(pilot).losses[-1] if pilot.error < math.inf else math.inf

    def child(
        self,
        father: Individual,
        mother: Individual | None,
        mutate: bool,
        context: GenerationContext,
    ) -> Individual:
        rng = context.rng
        parents = [self.genome.unpack_models(one) for one in (father, mother) if one is not None]
        parents.sort(key=lambda parent: parent.losses[-1])
        wanted = hyperparameters.blend([parent.hyperparameters for parent in parents], rng)
        if mutate:
            wanted = hyperparameters.mutate(wanted, rng)
        norm, size = (
            self.genome.plain.allowed_norm(wanted.norm),
            nearest_rung(self.bounds, wanted.size),
        )

        if mutate and rng.random() < _RESTART_CHANCE:
            narrowness = math.exp(rng.uniform(*_RESTART_LOG_NARROWNESS))
            networks = self._fresh(norm, size, narrowness, context)
        else:
            networks = self._inherited(parents, wanted._replace(norm=norm, size=size), context)
        validated = self.validator.cross_validate(
            networks, wanted.regularization, context, parents[0], is_needed=context.index == 0
        )
        return self._individual(validated, context.settings)

    def penalized(self, errors: Any, lengths: Any, settings: Settings) -> Any:
        penalty = unit_penalty(self.bounds, settings.length_penalty)
        return priced(self.objective, errors, lengths, penalty)

    def candidate(self, individual: Individual, clock: Clock) -> Candidate:
        networks = self.genome.unpack_models(individual).networks
        pairs = zip(networks, self.validator.held_out, strict=False)
        residuals = [rows.y - network.predict(rows.x) for network, rows in pairs]
        return self.sample.candidate(networks[-1], np.vstack(residuals))

    def is_promising(self, scores: Array, loss: float, least_loss: float) -> bool:
        # Its gains come late and by chance.
        return loss == least_loss or super().is_promising(scores, loss, least_loss)

    def adopted(self, network: Network) -> Individual:
        if network.n_units > self.bounds[1]:
            sample = head(self.validator.training[-1], _SELECTING_ROWS)
            equations = NormalEquations.of(network, sample)
            network = equations.subset(equations.forward_order(self.bounds[1]), _SELECTING_RIDGE)
        return self.genome.pack(network)

    def _fresh(
        self, norm: int, size: int, narrowness: float, context: GenerationContext
    ) -> list[Network]:
        """For each fold and for all rows, the same new units."""
        network = self._random(norm, size, narrowness, context)
        if self._has_many_classes:
            return [replace(network, linear=term) for term in self.validator.discriminants]
        return [network] * (self.genome.n_folds + 1)

    def _random(
        self, norm: int, size: int, narrowness: float, context: GenerationContext
    ) -> Network:
        centres = self.objective.data.draw_points(context.rng, size)
        width = self.genome.plain.n_inputs**0.5 / narrowness
        return round_units(norm, centres, width, self.genome.plain.n_outputs)

    def _inherited(
        self, parents: list[FoldModels], wanted: Hyperparameters, context: GenerationContext
    ) -> list[Network]:
        """Fold by fold, the mean of the parents' networks, grown or pruned to size."""
        networks = [
            total([with_norm(network, wanted.norm) for network in same_fold], 1 / len(parents))
            for same_fold in zip(*(parent.networks for parent in parents), strict=True)
        ]
        lacking = wanted.size - networks[0].n_units
        if lacking > 0:
            narrowness = math.exp(context.rng.uniform(*_GROWTH_LOG_NARROWNESS))
            extra = self._random(wanted.norm, lacking, narrowness, context)
            return [total([network, extra]) for network in networks]
        if lacking < 0:
            return self.validator.pruned(networks, wanted.size, wanted.regularization)
        return networks

    def _individual(self, validated: Validated | None, settings: Settings) -> Individual:
        if validated is None:
            blocks = np.zeros((self.bounds[0], self.n_genes))
            return Individual(blocks, math.inf, np.zeros(self.n_traits))
        models, error = validated
        loss = models.losses[-1] * self.objective.loss_unit
        score = self.penalized(loss, models.hyperparameters.size, settings)
        return self.genome.pack_models(models)._replace(error=error, score=score)
