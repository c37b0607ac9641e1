"""What a network's size costs. Losses here are in the units of `objective.loss_unit`."""

from typing import Any

from rbfga.network.objective import NetworkObjective

# How low the error can go is not known beforehand, so size is priced as a share of it: twice the
# units must save 0.7 % of the loss.
_EXPONENT = 0.01
GOOD_ENOUGH = 1e-12  # A mean loss near which fewer units count for more than a smaller error.


def unit_penalty(bounds: tuple[int, int], chosen: float | None) -> float | None:
    """The user's price for a unit, if any. At a fixed size there is none."""
    return chosen if bounds[0] < bounds[1] else 0.0


def priced(objective: NetworkObjective, losses: Any, sizes: Any, penalty: float | None) -> Any:
    """The scores of networks. A user's `penalty` for each unit overrules the usual price."""
    addend, factor = _price(objective, sizes, penalty)
    return (losses + addend) * factor


def unpriced(objective: NetworkObjective, score: float, size: int, penalty: float | None) -> float:
    addend, factor = _price(objective, size, penalty)
    return max(float(score / factor - addend), 0.0)


def _price(objective: NetworkObjective, sizes: Any, penalty: float | None) -> tuple[Any, Any]:
    if penalty is not None:
        return penalty * sizes, 1.0
    return GOOD_ENOUGH * objective.loss_unit * sizes**0.5, sizes**_EXPONENT
