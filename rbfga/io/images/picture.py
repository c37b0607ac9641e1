"""An image in memory: its distinct colours, its frames, and how to show them."""

import warnings
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from rbfga.kernels import Array

CLEAR, OPAQUE = 0, 255  # Alphas. Any other is translucent.
CHANNELS = ("red", "green", "blue", "alpha")


class ColourSpace(NamedTuple):
    """What the numbers of a colour mean. With nothing given, viewers assume sRGB."""

    profile: bytes | None = None  # ICC
    srgb_intent: int | None = None  # This and the rest are PNG's sRGB, gAMA and cHRM chunks.
    gamma: float | None = None
    chromaticities: tuple[float, ...] | None = None

    @property
    def profile_kind(self) -> str | None:
        """What the header of the profile says that it is for: RGB, GRAY or CMYK."""
        return self.profile[16:20].decode("latin-1").strip() if self.profile else None


class Animation(NamedTuple):
    durations: list[float]  # Of each frame, in milliseconds.
    plays: int  # 0 is for ever.


@dataclass(frozen=True)
class Picture:
    """Several frames without an `animation` are the pages of a document."""

    colours: Array  # (colours, 4) RGBA bytes. The one clear colour, if any, is all zeros.
    frames: Array  # (frames, height, width) indices into `colours`.
    space: ColourSpace
    dpi: tuple[float, float] | None
    animation: Animation | None

    @property
    def alphas(self) -> Array:
        return self.colours[:, 3]

    @property
    def n_channels(self) -> int:
        """3 if the picture is opaque, or else 4."""
        return 3 if (self.alphas == OPAQUE).all() else 4

    @property
    def has_clear(self) -> bool:
        return bool((self.alphas == CLEAR).any())

    @property
    def has_translucent(self) -> bool:
        return bool(((self.alphas > CLEAR) & (self.alphas < OPAQUE)).any())

    @property
    def is_grey(self) -> bool:
        return bool((self.colours[:, :3] == self.colours[:, :1]).all())

    def recoloured(self, palette: Array, labels: Array) -> Self:
        """With colour `i` replaced by `palette[labels[i]]`."""
        frames = labels.astype(np.min_scalar_type(len(palette) - 1))[self.frames]
        return replace(self, colours=palette, frames=frames)._without_repeated_frames()

    def _without_repeated_frames(self) -> Self:
        """Encoders merge equal neighbours. Merging them here keeps `frames` true to the file."""
        if self.animation is None:
            return self
        changed = (self.frames[1:] != self.frames[:-1]).any(axis=(1, 2))
        starts = np.flatnonzero([True, *changed])
        if not changed.all():
            message = f"equal frames are merged, which leaves {len(starts)} of {len(self.frames)}"
            warnings.warn(message, stacklevel=3)
        durations = np.add.reduceat(self.animation.durations, starts).tolist()
        animation = Animation(durations, self.animation.plays) if len(starts) > 1 else None
        return replace(self, frames=self.frames[starts], animation=animation)
