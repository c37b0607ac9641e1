"""A picture as rows for a quantizer, and the quantizer's codewords as a palette.

Clear pixels stay out of the fit, and get an entry of the palette to themselves. The other colours
are premultiplied by their alpha, so that an error counts as much as it shows. After the fit, opaque
pixels take opaque entries only.
"""

import warnings
from typing import NamedTuple

import numpy as np

from rbfga.kernels import Array
from rbfga.kernels.nearest import nearest

from .dithering import MOST_DITHERED_COLOURS, dithered
from .picture import CLEAR, OPAQUE, Picture


class Quantized(NamedTuple):
    picture: Picture  # Its colours are the palette: sorted, distinct, and all in use.
    inertia: float  # The sum of squared errors, over the channels of all pixels.


class PaletteTask:
    """Fit a quantizer of `n_clusters` to `rows` and `weights`, then `apply` its codewords."""

    def __init__(self, picture: Picture, bounds: tuple[int, int], dither: bool = False) -> None:
        if dither and bounds[1] > MOST_DITHERED_COLOURS:
            raise ValueError(f"dithering takes at most {MOST_DITHERED_COLOURS} colours")
        self.picture, self._dither = picture, dither
        self._counts = np.bincount(picture.frames.ravel())
        self._keeps_clear = picture.has_clear and len(picture.colours) > 1
        self._fitted = picture.alphas != CLEAR if self._keeps_clear else slice(None)
        self.n_clusters = self._n_clusters(*bounds)

        colours = picture.colours[self._fitted]
        self._is_opaque = colours[:, 3] == OPAQUE
        n_channels = 3 if self._is_opaque.all() else 4
        self.rows = _premultiplied(colours[:, :n_channels]).astype(np.float32)
        self.weights = self._counts[self._fitted]

    def _n_clusters(self, low: int, high: int) -> int | tuple[int, int]:
        """What is left for the fit, of the bounds on the whole palette."""
        n_colours = len(self.picture.colours)
        if n_colours < low:
            warnings.warn(f"the picture needs only {n_colours} of {low} colours", stacklevel=3)
        low, high = min(low, n_colours), min(high, n_colours)
        if self._keeps_clear:
            if high == 1:
                raise ValueError("clear pixels need a colour of their own, so ask for 2 or more")
            low, high = max(low - 1, 1), high - 1
        return low if low == high else (low, high)

    def apply(self, codewords: Array) -> Quantized:
        """The picture in the colours of the codewords."""
        if not self._is_opaque.all():
            codewords = self._with_opaque_codewords(codewords)
        palette = _straight(codewords, self.picture.is_grey)
        if self._keeps_clear:
            palette = np.vstack((np.zeros(4, np.uint8), palette))
        palette = np.unique(palette, axis=0)  # The clear entry comes first.

        labels = np.zeros(len(self.picture.colours), np.intp)
        labels[self._fitted] = self._labels(palette)
        if self._dither and len(palette) < len(self.picture.colours):
            return Quantized(*dithered(self.picture, palette, labels))
        used, labels = np.unique(labels, return_inverse=True)
        palette = palette[used]
        errors = np.square(self.picture.colours.astype(np.int32) - palette[labels]).sum(axis=1)
        return Quantized(self.picture.recoloured(palette, labels), float(errors @ self._counts))

    def _labels(self, palette: Array) -> Array:
        """The nearest entry that each row may take."""
        entries = _premultiplied(palette[:, : self.rows.shape[1]])
        labels = np.empty(len(self.rows), np.intp)
        for members, allowed in (
            (self._is_opaque, np.flatnonzero(palette[:, 3] == OPAQUE)),
            (~self._is_opaque, np.arange(len(palette))),
        ):
            if members.any():
                labels[members] = allowed[nearest(self.rows[members], entries[allowed])]
        return labels

    def _with_opaque_codewords(self, codewords: Array) -> Array:
        """Settle each codeword that opaque rows share with translucent ones, whichever errs less.

        It becomes the mean of its opaque rows, or else they leave it to the translucent ones.
        """
        codewords = np.array(codewords, np.float64)
        labels = nearest(self.rows, codewords)
        owners = np.unique(labels[self._is_opaque])
        for label in owners[np.argsort(-codewords[owners, 3], kind="stable")]:
            others = np.delete(codewords, label, axis=0)
            settled = others[others[:, 3].round() >= OPAQUE]
            opaque = np.flatnonzero((labels == label) & self._is_opaque)
            translucent = np.flatnonzero((labels == label) & ~self._is_opaque)
            codewords[label] = opaque_mean = self._mean(opaque)
            if len(translucent) and len(settled):
                translucent_mean = self._mean(translucent)
                staying = self._error(opaque, opaque_mean) + self._error(translucent, opaque_mean)
                leaving = self._error(opaque, settled) + self._error(translucent, translucent_mean)
                if leaving < staying:
                    codewords[label] = translucent_mean
        return codewords

    def _mean(self, members: Array) -> Array:
        return np.asarray(np.average(self.rows[members], axis=0, weights=self.weights[members]))

    def _error(self, members: Array, codewords: Array) -> float:
        """Of some rows, if each takes the nearest of one or more codewords."""
        errors = np.empty(len(members))
        nearest(self.rows[members], np.atleast_2d(codewords), errors)
        return float(errors @ self.weights[members])


def _premultiplied(colours: Array) -> Array:
    """RGB or RGBA bytes as floats, with red, green and blue scaled by any alpha."""
    rows = colours.astype(np.float64)
    if rows.shape[1] == 4:
        rows[:, :3] *= rows[:, 3:] / OPAQUE
    return rows


def _straight(codewords: Array, grey: bool) -> Array:
    """Premultiplied codewords as RGBA bytes."""
    colours = np.full((len(codewords), 4), float(OPAQUE))
    colours[:, : codewords.shape[1]] = codewords
    colours[:, :3] *= OPAQUE / colours[:, 3:].clip(1, OPAQUE)
    if grey:  # A mutation can tint a codeword.
        colours[:, :3] = colours[:, :3].mean(axis=1, keepdims=True)
    palette = colours.round().clip(0, 255).astype(np.uint8)
    palette[palette[:, 3] == CLEAR] = 0
    return palette
