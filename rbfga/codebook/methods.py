"""From a method's name to its objective and its operators or algorithm."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from rbfga._utils.checks import float_dtype
from rbfga._utils.memory import check_memory
from rbfga.data.rows import Rows
from rbfga.data.scaling import Scaling
from rbfga.evolution import Algorithm, Problem

from .algorithms.exact import ExactCodebook, distinct_rows
from .algorithms.hybrid import HybridCodebookProblem
from .algorithms.kohonen import KohonenLearning
from .algorithms.lloyd import Lloyd
from .algorithms.wide import WideCodebookProblem, is_wide
from .genetic import CodebookProblem
from .objective import CodebookObjective
from .precision import centred_scaling, lossless_scaling, needs_float64

METHODS = "hybrid", "genetic", "lloyd", "kohonen"


def make_method(
    name: str,
    rows: Rows,
    bounds: tuple[int, int],
    *,
    dtype: Any = None,
    device: str = "cpu",
    length_penalty: float | None = None,
    always_centre: bool = False,
    is_spherical: bool = False,
    own_problem: Callable[..., Problem] | None = None,
) -> tuple[CodebookObjective, Problem | Algorithm[Any]]:
    """Rows with no more distinct values than codewords need no search, unless it is a user's.

    `own_problem` then takes the place of `CodebookProblem`.
    """
    low, high = bounds
    check_memory(f"a codebook of {low:,}", 64 * low * rows.n_inputs)
    if not own_problem and (distinct := distinct_rows(rows.shards(), at_most=high)) is not None:
        high = len(distinct)
        if high < low:
            message = f"X has only {high} distinct rows for {low} codewords"
            warnings.warn(message, ConvergenceWarning, stacklevel=4)
        if high <= low:
            objective = CodebookObjective(rows, low, np.float64, Scaling.identity(rows.n_inputs))
            return objective, ExactCodebook(distinct, low)

    if dtype is None:
        is_ga = name in ("hybrid", "genetic")
        dtype = np.float32 if is_ga and not needs_float64(rows) else np.float64
    is_centred = always_centre or float_dtype(dtype) == np.float32
    scaling = centred_scaling(rows) if is_centred else lossless_scaling(rows)
    objective = CodebookObjective(rows, (low, high), dtype, scaling, is_spherical)
    if name == "hybrid" and is_wide(objective):
        return objective, WideCodebookProblem(objective)
    if name == "hybrid":
        return objective, HybridCodebookProblem(objective)
    if name == "genetic":
        return objective, (own_problem or CodebookProblem)(objective, device=device)
    return objective, (Lloyd if name == "lloyd" else KohonenLearning)(objective, length_penalty)
