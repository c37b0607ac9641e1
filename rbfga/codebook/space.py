"""The space in which a codebook measures its distances."""

from typing import NamedTuple

import numpy as np

from rbfga.data.scaling import Scaling
from rbfga.kernels import Array


class Space(NamedTuple):
    """The user's own, or that of standardised columns, or the unit sphere."""

    scaling: Scaling | None = None
    is_spherical: bool = False

    def apply(self, values: Array, name: str = "X") -> Array:
        if self.is_spherical:
            return _directions(values, name)
        if self.scaling and values.shape[1] != len(self.scaling.scale):
            n_inputs = len(self.scaling.scale)
            raise ValueError(f"codewords must have {n_inputs} coordinates, as the rows do")
        return self.scaling.apply(values) if self.scaling else values

    def invert(self, codewords: Array) -> Array:
        if self.is_spherical:  # A search in float32 leaves their lengths a little off.
            return _directions(codewords, "the codebook")
        return self.scaling.invert(codewords) if self.scaling else codewords


def _directions(values: Array, name: str) -> Array:
    largest = np.maximum(values.max(axis=1), -values.min(axis=1))
    if len(zeros := np.flatnonzero(largest == 0)):
        raise ValueError(
            f"metric='cosine' needs directions, but {name} is all zeros in {len(zeros)} of its "
            f"rows, first in row {zeros[0] + 1} (counting from 1)"
        )
    directions: Array = values / largest[:, None]  # So that no square overflows or vanishes.
    directions /= np.sqrt(np.vecdot(directions, directions))[:, None]
    return directions
