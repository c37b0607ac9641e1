"""The operators on structures, each followed by a fit of the genes.

The constants were tuned on test functions and on validation rows of tables, which
`docs/benchmarks.md` names.
"""

import math
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from rbfga.data.rows import Batch
from rbfga.data.scaling import Scaling
from rbfga.evolution import GenerationContext, Individual, Settings
from rbfga.evolution.clock import Clock
from rbfga.kernels import Array
from rbfga.kernels.units import EUCLIDEAN
from rbfga.network.algebra import side_by_side, unscaled, with_norm
from rbfga.network.algorithms.hybrid.sample import Candidate, Sample
from rbfga.network.algorithms.hybrid.species import MANY_ROWS, MUCH_NOISE, Species
from rbfga.network.model import Network
from rbfga.network.newton import minimise
from rbfga.network.uncertainty import Kernel

from .likelihood import Block, Likelihood, total_noise
from .structure import MOST_GROUPS, N_PILOTS, Structure, first_structure, mutated, united
from .units import solve_network

_MOST_SEPARATE_INPUTS = 64  # With more, a group has one width for all.
_MOST_INPUTS, _MOST_ROUND_GROUPS = 256, 3
# For classes. With fewer rows it won only by chance, and with more, trained units do as well.
_LEAST_CLASS_ROWS, _MOST_ROWS_PER_UNIT = 200, 1.5
_LEAST_ROWS_FOR_THREADS, _MOST_CHEAP_ROWS = 100, 256
_MOST_EXACT_ROWS = 512  # With more, the likelihood is a sum over blocks of rows.
_BLOCK_ROWS, _MOST_BLOCKS, _PATCH_ROWS = 256, 4, 32

_FIRST_STEPS, _STEPS, _STEPS_AFTER_PRUNING = 30, 15, 3
# In nats.
_TOLERANCE, _TOLERANCE_PER_TARGET = 0.1, 0.001
_RIVAL_MARGIN = 3.0  # A child so far behind its parent is still worth finishing.
_RESOLUTION = 0.5  # Fits that end closer than this count as one in the elite.

# As shares of the parent's error: a new group's variance, and the least for the other two.
_UNEXPLAINED, _REVIVED = 0.1, 0.03
_NOISE_FACTOR = 100
_ROUNDING = 1e-9  # The spread of a constant input.
_MOST_SEPARATE_OUTPUTS = 8
_OPTIMISM = 2.0  # Per gene and target: leaving a row out does not undo the fit of the genes.


class GroupedProblem(Species):
    """A block is a group. The traits are the other two variances, and the likelihood's value.

    The error is the geometric mean of the variances with which each row is predicted from those
    before it. Classes are fitted as one-hot targets, by one round group: their noise is far from
    normal, and more genes would overfit it.
    """

    bounds, n_traits, dtype = (1, MOST_GROUPS), 3, np.dtype(np.float64)
    n_pilots = N_PILOTS

    def __init__(self, sample: Sample, most_units: int, norm: int) -> None:
        self.sample, self.most_units, self.norm = sample, most_units, norm
        self._n_inputs = sample.objective.data.rows.n_inputs
        self.n_genes = self._n_inputs + 1
        self._has_classes = sample.objective.loss.is_classification
        is_wide = self._n_inputs > _MOST_SEPARATE_INPUTS
        self._is_round = norm == EUCLIDEAN or is_wide or self._has_classes
        self._is_cheap = sample.n_rows <= _MOST_CHEAP_ROWS
        self.idle_turns = 3 if self._is_cheap else 2
        self.n_averaged = 3 if sample.n_rows <= MANY_ROWS and not self._has_classes else 1

    @property
    def is_feasible(self) -> bool:
        suits_classes = (
            _LEAST_CLASS_ROWS <= self.sample.n_rows <= _MOST_ROWS_PER_UNIT * self.most_units
        )
        return self._n_inputs <= _MOST_INPUTS and (suits_classes or not self._has_classes)

    @property
    def worth_threads(self) -> bool:
        return self.sample.n_rows > _LEAST_ROWS_FOR_THREADS

    @property
    def default_settings(self) -> Settings:
        usual_size = 8 if self._is_cheap else 6
        return Settings(
            population_size=N_PILOTS if self._has_classes else usual_size,
            elite_fraction=0.3,
            selection="tournament",
            crossover_rate=0.3,
            mutation_rate=0.9,
        )

    @cached_property
    def _scales(self) -> Array:
        """The inputs' spreads, which uneven weights or `standardize=False` leave far from 1."""
        spreads = self.sample.first(self.sample.n_rows).x.std(axis=0)
        if self._is_round:
            spreads[:] = np.sqrt(np.square(spreads).mean())
        # Powers of four round nothing.
        return np.asarray(4.0 ** np.round(np.log2(np.where(spreads > _ROUNDING, spreads, 1)) / 2))

    @cached_property
    def _rows(self) -> Batch:
        rows = self.sample.first(self.sample.n_rows)
        return rows._replace(x=rows.x / self._scales)

    @cached_property
    def _blocks(self) -> list[Block]:
        """Each has patches of neighbours from all over, and so shows fine and coarse shapes."""
        rows = self._rows
        if len(rows.x) <= _MOST_EXACT_ROWS:
            return [Block.of(rows)]
        in_space = KDTree(rows.x, _PATCH_ROWS // 2).indices
        patches = np.array_split(in_space, len(in_space) // _PATCH_ROWS)
        order = np.random.default_rng(self.sample.seed).permutation(len(patches))
        chosen = np.concatenate([patches[k] for k in order])[: _MOST_BLOCKS * _BLOCK_ROWS]
        parts = np.array_split(chosen, math.ceil(len(chosen) / _BLOCK_ROWS))
        return [Block.of(rows.part(part)) for part in parts]

    @cached_property
    def _n_targets(self) -> int:
        return sum(block.n_targets for block in self._blocks)

    @cached_property
    def _spacing(self) -> float:
        points = np.unique(self._blocks[0].rows, axis=0)
        if len(points) == 1:
            return 1.0
        return max(float(np.median(KDTree(points).query(points, 2)[0][:, 1])) ** 2, 1e-12)

    def initial(
        self, number: int, best_pilot: Individual | None, context: GenerationContext
    ) -> Individual:
        pilot = best_pilot and _unpack(best_pilot)
        structure = first_structure(number, self._n_inputs, self._spacing, pilot, context.rng)
        return self._fitted(structure, _FIRST_STEPS, math.inf, context.clock)

    def child(
        self,
        father: Individual,
        mother: Individual | None,
        mutate: bool,
        context: GenerationContext,
    ) -> Individual:
        structure, value = _unpack(father), float(father.traits[2])
        error = self._error(value)
        if mother is not None:
            structure = united(structure, _unpack(mother), context.rng)
        if mutate:
            structure = mutated(structure, max(structure.noise, _UNEXPLAINED * error), context.rng)
        structure = Structure(structure.groups, *np.maximum(structure[1:], _REVIVED * error))
        return self._fitted(structure, _STEPS, value + _RIVAL_MARGIN, context.clock)

    def may_beat_noise(self, best: Individual, scores: Array, ratio: float, n_rows: int) -> bool:
        """Few rows of an exact function give a large error too, though there is no noise."""
        is_exact = _unpack(best).noise < MUCH_NOISE
        return not self.worth_threads or (is_exact and (n_rows <= _MOST_EXACT_ROWS or ratio < 1))

    def is_promising(self, scores: Array, loss: float, least_loss: float) -> bool:
        return not self._has_classes and super().is_promising(scores, loss, least_loss)

    def candidate(self, individual: Individual, clock: Clock) -> Candidate:
        """With few rows, each of a few targets gets genes and units of its own."""
        structure, (x, y, weights) = _unpack(individual), self._rows
        n_outputs = y.shape[1]
        is_few = 1 < n_outputs <= min(_MOST_SEPARATE_OUTPUTS, self.most_units)
        if is_few and len(x) <= _MOST_EXACT_ROWS and not self._has_classes:
            batches = [Batch(x, y[:, [output]], weights) for output in range(n_outputs)]
            fits = [(self._refitted(structure, rows, clock), rows) for rows in batches]
        else:
            fits = [(structure, self._rows)]
        most_units = self.most_units // len(fits)
        solved = [self._solved(*fit, most_units, clock) for fit in fits]
        networks, left_out = zip(*solved, strict=True)
        scaling = Scaling(np.zeros(self._n_inputs), self._scales)
        network = unscaled(side_by_side(networks), scaling, Scaling.identity(n_outputs))
        return self.sample.candidate(with_norm(network, self.norm), np.hstack(left_out))

    def kernel(self, individual: Individual) -> Kernel:
        groups, linear, noise = _unpack(individual)
        groups[:, :-1] /= np.square(self._scales)
        return Kernel(groups, linear, noise)

    def _solved(
        self, structure: Structure, rows: Batch, most_units: int, clock: Clock
    ) -> tuple[Network, Array]:
        n_held_out = len(self.sample.held_out.x)
        network, left_out = solve_network(structure, rows, most_units, n_held_out, clock)
        n_genes = structure.count_genes(self._is_round)
        return network, left_out * math.exp(_OPTIMISM / 2 * n_genes / rows.y.size)

    def _refitted(self, shared: Structure, rows: Batch, clock: Clock) -> Structure:
        """For one target, from the structure that suits them all or else from one wide group."""
        wide = first_structure(0, self._n_inputs, self._spacing, None, np.random.default_rng(0))
        blocks, starts = [Block.of(rows)], (shared._replace(noise=max(shared.noise, 1e-4)), wide)
        fits = [self._minimised(start, blocks, _FIRST_STEPS, math.inf, clock) for start in starts]
        return min(fits, key=lambda fit: fit.value).structure

    def _fitted(self, structure: Structure, steps: int, rival: float, clock: Clock) -> Individual:
        if self._is_round:
            most_groups = 1 if self._has_classes else _MOST_ROUND_GROUPS
            structure = structure._replace(groups=structure.groups[:most_groups])
            structure.precisions[:] = structure.precisions.mean(axis=1, keepdims=True)
        best = self._minimised(structure, self._blocks, steps, rival, clock)
        groups, *variances = best.structure
        error = self._error(round(best.value / _RESOLUTION) * _RESOLUTION)
        return Individual(groups, error, np.array([*variances, best.value]))

    def _minimised(
        self, structure: Structure, blocks: list[Block], steps: int, rival: float, clock: Clock
    ) -> Likelihood:
        try:
            start = Likelihood(structure, blocks, self._is_round)
        except np.linalg.LinAlgError:  # Rounding calls for more noise.
            noise = _NOISE_FACTOR * total_noise(structure, self.sample.n_rows)
            return self._minimised(structure._replace(noise=noise), blocks, steps, rival, clock)
        tolerance = _TOLERANCE + _TOLERANCE_PER_TARGET * sum(block.n_targets for block in blocks)
        best = minimise(start, steps, tolerance, clock, rival)
        if best.value < rival + best.gene_price and not clock.expired():
            return best.pruned(lambda one: minimise(one, _STEPS_AFTER_PRUNING, tolerance, clock))
        return best

    def _error(self, value: float) -> float:
        return math.exp(min(2 * value / self._n_targets - 1, 100))


def _unpack(individual: Individual) -> Structure:
    return Structure(individual.blocks.copy(), *individual.traits[:2].tolist())
