"""Floyd and Steinberg's error diffusion, by Pillow."""

from dataclasses import replace

import numpy as np

from rbfga._utils.extras import require
from rbfga.kernels import Array

from .picture import OPAQUE, Picture

MOST_DITHERED_COLOURS = 256


def dithered(picture: Picture, palette: Array, nearest: Array) -> tuple[Picture, float]:
    """In the palette's colours, and its summed squared error. Only opaque pixels are dithered.

    `nearest` is the entry for each of the picture's own colours.
    """
    image, entries = require("PIL.Image", "image"), np.flatnonzero(palette[:, 3] == OPAQUE)
    frames, inertia = nearest.astype(np.uint8)[picture.frames], 0.0
    holder = image.new("P", (1, 1))
    holder.putpalette(palette[entries, :3].tobytes())
    for labels, frame in zip(frames, picture.frames, strict=True):
        pixels = picture.colours[frame]
        if (is_opaque := pixels[..., 3] == OPAQUE).any():
            # The others take an entry's exact colour, so that they have no error to pass on.
            shown = np.where(is_opaque[..., None], pixels[..., :3], palette[entries[0], :3])
            mixed = image.fromarray(shown).quantize(
                palette=holder, dither=image.Dither.FLOYDSTEINBERG
            )
            labels[is_opaque] = entries[np.asarray(mixed)[is_opaque]]
        inertia += float(np.square(pixels.astype(np.int32) - palette[labels]).sum())
    is_used = np.bincount(frames.ravel(), minlength=len(palette)) > 0
    result = replace(picture, frames=frames).recoloured(palette[is_used], is_used.cumsum() - 1)
    return result, inertia
