"""Gradient learning: all of a network's parameters descend the loss."""

from rbfga.evolution import Individual, Limits, Population, StepContext
from rbfga.kernels.units import DIAGONAL
from rbfga.network.adam import LEARNING_RATE, TrainingSettings, train
from rbfga.network.algebra import round_units
from rbfga.network.architecture import UnitCount, choose_bounds, choose_norm, usual_size
from rbfga.network.least_squares import NormalEquations
from rbfga.network.model import Network
from rbfga.network.norms import shape_genes
from rbfga.network.objective import NetworkObjective

from .single import SingleNetworkAlgorithm

# Rules of thumb: the source leaves all of these open.
_TARGETS_PER_PARAMETER = 6  # Nothing but its size keeps this method from overfitting.
_ROUNDS_PER_SIZE = 10
_ROUND_STEPS = 500  # Up to `_SMALL_TABLE` rows; then they grow as the square root.
_SMALL_TABLE = 2000
_PRUNING_RIDGE = 1e-6


class GradientLearning(SingleNetworkAlgorithm):
    """A generation is a round of Adam, each at a lower rate than the last.

    Between two bounds, it starts with the most units and prunes some after every few rounds.
    """

    def __init__(
        self,
        objective: NetworkObjective,
        n_units: UnitCount = "auto",
        norm: str = "auto",
        length_penalty: float | None = None,
        seed: int = 0,
    ) -> None:
        rows, kind = objective.data.rows, choose_norm(norm, auto=DIAGONAL)
        unit_parameters = shape_genes(kind, rows.n_inputs) - 1 + rows.n_outputs
        supported = rows.n_rows * rows.n_outputs // (_TARGETS_PER_PARAMETER * unit_parameters)
        size = min(max(1, supported), usual_size(rows.n_rows))
        bounds = choose_bounds(n_units, auto=(size, size))
        super().__init__(objective, bounds, kind, length_penalty, seed)

    @property
    def default_limits(self) -> Limits:
        n_rounds = _ROUNDS_PER_SIZE * len(self.sizes)
        return Limits(n_generations=n_rounds - 1, patience=3 * _ROUNDS_PER_SIZE, tolerance=1e-4)

    def start(self, initial: Population | None, context: StepContext) -> Individual:
        if initial is not None:
            return self.step(initial.individual(0), context)
        centres = self.objective.data.draw_points(context.rng, self.bounds[1])
        network = round_units(self.norm, centres, self.n_inputs**0.5, self.n_outputs)
        return self._trained(network, 0, context)

    def step(self, state: Individual, context: StepContext) -> Individual:
        stage = min(context.index // _ROUNDS_PER_SIZE, len(self.sizes) - 1)
        network, size = self.unpack(state), self.sizes[-1 - stage]
        if network.n_units > size:
            network = NormalEquations.of(network, self.sample).prune(size, _PRUNING_RIDGE)
        return self._trained(network, context.index - stage * _ROUNDS_PER_SIZE, context)

    def _trained(self, network: Network, rounds_done: int, context: StepContext) -> Individual:
        growth = max(1, self.objective.data.rows.n_rows / _SMALL_TABLE) ** 0.5
        settings = TrainingSettings(
            self.objective.loss, round(_ROUND_STEPS * growth), LEARNING_RATE / (1 + rounds_done)
        )
        return self.evaluated(train(network, self.tiles, settings, context.rng, context.clock))
