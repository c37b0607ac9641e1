"""Training a family of networks, and estimating its error as it goes."""

from dataclasses import dataclass

from rbfga.evolution import Turn

from .draft import Draft, head
from .family import Family
from .folds import Folds
from .least_squares import NormalEquations
from .training import Lesson, Restraint, train

_SOLVING_ROWS = 4096
_MARGIN = 0.06  # By how much a family may trail its rival half way through the folds.
_FOUNDERS_MARGIN = 0.05  # Founders get more, to keep the first generation varied.


@dataclass(frozen=True)
class Trainer:
    folds: Folds
    steps: int
    budget: float  # The units that may have the usual steps. Fewer units may have more.
    n_rows: float  # A family's penalties are counted in rows, so they fade as the data grows.

    def pruned(self, members: list[Draft], size: int, restraint: Restraint) -> list[Draft]:
        """Each member with its best units and solved weights. A classifier imitates its logits."""
        tables = *self.folds.training, self.folds.whole
        return [
            NormalEquations.of(draft, head(table, _SOLVING_ROWS), imitate=self.folds.classes).prune(
                draft, size, restraint.ridge / self.n_rows, restraint.dropout
            )
            for draft, table in zip(members, tables, strict=True)
        ]

    def raised(
        self,
        members: list[Draft],
        restraint: Restraint,
        turn: Turn,
        rival: Family | None,
        needed: bool,
    ) -> Family | None:
        """The trained family, or None if it trails `rival` or, unless `needed`, is too late."""
        if rival and members[0].size < rival.size:  # A smaller family is of use even if worse.
            rival = None
        folds, n_folds = self.folds, len(self.folds.training)
        per_row = restraint._replace(
            ridge=restraint.ridge / self.n_rows, smoothing=restraint.smoothing / self.n_rows
        )
        steps = round(self.steps * min(restraint.duration, max(1, self.budget / members[0].size)))
        lesson = Lesson(steps, restraint=per_row, softmax=folds.classes)
        trained, outputs, losses = [], [], []
        for fold in range(n_folds):
            trained.append(train(members[fold], folds.training[fold], lesson, turn.rng, turn.clock))
            outputs.append(trained[-1].outputs(folds.held_out[fold]))
            loss, logit_factor = folds.mean_loss(outputs)
            losses.append(loss)
            margin = _MARGIN * (n_folds / (fold + 1) - 1) ** 0.5 + _FOUNDERS_MARGIN * (
                turn.index == 0
            )
            trails = rival is not None and loss > rival.losses[fold] * (1 + margin)
            if trails or (turn.clock.expired() and not needed):
                return None

        last = members[-1]
        if n_folds == 1:  # The one fold saw nearly all rows, so a short lesson adds the rest.
            last, lesson = trained[0], lesson._replace(steps=steps // 4, rate=lesson.rate / 4)
        trained.append(train(last, folds.whole, lesson, turn.rng, turn.clock))
        if turn.clock.expired() and not needed:
            return None
        return Family(trained, restraint, losses, logit_factor)
