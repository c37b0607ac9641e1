"""What an experiment's tables do not say: how its settings relate, and what counts as equal."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from rbfga._utils.checks import check_choice


class Label(NamedTuple):
    """A setting's name, in its parts."""

    name: str  # Of its table in the spec.
    point: dict[str, str]  # Its values of the grid.

    def __str__(self) -> str:
        values = (f"{key}={value}" for key, value in self.point.items())
        return " ".join([self.name, *values]).strip() or "default"

    def agrees_with(self, point: dict[str, str]) -> bool:
        return all(point.get(key, value) == value for key, value in self.point.items())


@dataclass(frozen=True)
class Design:
    labels: dict[str, Label] = field(default_factory=dict)  # By setting.
    targets: dict[str, float] = field(default_factory=dict)  # Errors to reach, by data set.
    floors: dict[str, float] = field(default_factory=dict)  # Errors below them are rounding.
    baseline: str | None = None  # A setting, or the name that several share. None is the first.

    def label(self, setting: str) -> Label:
        return self.labels.get(setting, Label(setting, {}))

    def with_baseline(self, baseline: str) -> Self:
        if self.labels:
            names = [label.name for label in self.labels.values() if label.name]
            check_choice("baseline", baseline, dict.fromkeys([*names, *self.labels]))
        return replace(self, baseline=baseline)

    def baselines(self, settings: list[str]) -> dict[str, str]:
        """What each setting is compared with: under a shared name, the one at its grid point."""
        chosen = self.baseline or next(iter(self.labels or settings))
        sharing = {one: label for one, label in self.labels.items() if label.name == chosen}

        def baseline(point: dict[str, str]) -> str:
            return next((one for one, label in sharing.items() if label.agrees_with(point)), chosen)

        return {setting: baseline(self.label(setting).point) for setting in settings}

    def ranked_together(self, settings: list[str]) -> list[list[str]]:
        """Those of each baseline. Across a grid of budgets, ranks would show the budgets alone."""
        groups: dict[str, list[str]] = {}
        for setting, baseline in self.baselines(settings).items():
            groups.setdefault(baseline, []).append(setting)
        return list(groups.values())
