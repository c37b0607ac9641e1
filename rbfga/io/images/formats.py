"""The formats that keep colours exact, and what each of them can hold."""

import io
import math
from collections.abc import Callable
from pathlib import Path
from typing import IO, NamedTuple

from rbfga._utils.files import PathLike, atomic_write

from . import writing
from .colour_spaces import depends_on_png_chunks, in_srgb
from .picture import Picture


class Format(NamedTuple):
    write: Callable[[Picture, IO[bytes]], None]
    max_colours: float = math.inf
    max_side: float = math.inf
    max_plays: float = math.inf
    max_duration: float = math.inf  # Of a frame, in milliseconds.
    clear: bool = True
    translucent: bool = True
    animation: bool = False
    pages: bool = False
    png_chunks: bool = False
    profile_kinds: tuple[str, ...] = ()

    def lacks(self, picture: Picture, n_colours: int) -> str | None:
        """What the format could not hold of the picture in that many colours, if anything."""
        if n_colours > self.max_colours:
            return f"more than {self.max_colours} colours"
        if max(picture.frames.shape[1:]) > self.max_side:
            return f"more than {self.max_side:,} pixels a side"
        if picture.has_translucent and not self.translucent:
            return "translucent pixels"
        if picture.has_clear and not self.clear:
            return "clear pixels"
        if depends_on_png_chunks(picture.space) and not self.png_chunks:
            return "the picture's gamma and chromaticities"
        if picture.animation is None:
            return "pages" if len(picture.frames) > 1 and not self.pages else None
        if not self.animation:
            return "an animation"
        if picture.animation.plays > self.max_plays:
            return f"more than {self.max_plays:,} plays"
        if max(picture.animation.durations) > self.max_duration:
            return f"a frame of more than {self.max_duration / 1000:,.0f} seconds"
        return None


_PNG = Format(writing.write_png, animation=True, png_chunks=True, profile_kinds=("RGB", "GRAY"))
_TIFF = Format(writing.write_tiff, pages=True, profile_kinds=("RGB", "GRAY"))
_BMP = Format(writing.write_bmp, clear=False, translucent=False)
_GIF = Format(
    writing.write_gif,
    max_colours=256,
    max_side=65_535,
    max_plays=65_536,
    max_duration=655_350,
    translucent=False,
    animation=True,
)
_WEBP = Format(
    writing.write_webp, max_side=16_383, max_plays=65_535, animation=True, profile_kinds=("RGB",)
)
FORMATS = {
    ".png": _PNG,
    ".apng": _PNG,
    ".tif": _TIFF,
    ".tiff": _TIFF,
    ".bmp": _BMP,
    ".gif": _GIF,
    ".webp": _WEBP,
}


def output_format(path: PathLike) -> Format:
    suffix = Path(path).suffix.lower()
    if suffix not in FORMATS:
        raise ValueError(
            f"{path} could not hold the palette exactly: end its name with {', '.join(FORMATS)}"
        )
    return FORMATS[suffix]


def adapted(picture: Picture, n_colours: int, path: PathLike) -> Picture:
    """The picture in a colour space that `path` can hold. What else it cannot is an error."""
    chosen, n_colours = output_format(path), min(n_colours, len(picture.colours))
    if lack := chosen.lacks(picture, n_colours):
        able = [suffix for suffix, other in FORMATS.items() if not other.lacks(picture, n_colours)]
        raise ValueError(f"{path} could not hold {lack}: end its name with {', '.join(able)}")
    if picture.space.profile and picture.space.profile_kind not in chosen.profile_kinds:
        return in_srgb(picture)
    return picture


def write_picture(picture: Picture, path: PathLike) -> None:
    encoded = io.BytesIO()  # The encoder of TIFF pages reads back what it has written.
    output_format(path).write(picture, encoded)
    with atomic_write(path) as file:
        file.write(encoded.getbuffer())
