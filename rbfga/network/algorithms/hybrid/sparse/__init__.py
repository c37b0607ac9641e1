"""Networks whose units each look at a few inputs, with widths that follow the inputs' quantiles.

They suit what trees suit: steps, codes, categories and inputs that span decades. They grow as
Friedman's adaptive splines do (MARS, 1991): a new unit is an old one times a function of one input.

The constants were tuned on validation rows of the tables that `docs/benchmarks.md` names.
"""

from .problem import SparseProblem

__all__ = ["SparseProblem"]
