"""From a file to a `Picture`."""

import contextlib
import struct
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from PIL import Image, ImageSequence
from PIL.ExifTags import Base as Tag

from .apng import png_frames
from .colour_spaces import read_colour_space, without_unfit_profile
from .depth import to_rgba
from .frames import open_image, read_frame
from .picture import Animation, Picture

MAX_PIXELS = 80_000_000  # In all frames together.

_ANIMATED_FORMATS = ("AVIF", "GIF", "PNG", "WEBP")
_PREVIEW_OR_MASK = 0b101  # Bits of TIFF's NewSubfileType.
_MAX_DPI = 5e7  # BMP counts pixels a metre in 31 bits.
_DAMAGE = (OSError, SyntaxError, ValueError, EOFError, IndexError, TypeError, struct.error)


def read_picture(path: Path) -> Picture:
    """Every frame, upright and in 8 bits a channel."""
    frames, infos = [], []
    with _opened(path) as image:
        for frame in _shown_frames(image):
            frames.append(read_frame(frame, path))
            infos.append(dict(frame.info))
        is_animated = len(frames) > 1 and image.format in _ANIMATED_FORMATS
        animation = _animation(image.format, infos) if is_animated else None

    if len({frame.alphas.shape for frame in frames}) > 1:
        raise ValueError(f"{path}: its pages differ in size, so quantize each on its own")
    if len({info.get("icc_profile") for info in infos}) > 1:
        raise ValueError(f"{path}: its pages differ in colour profile, so quantize each on its own")

    packed = to_rgba(frames).view(np.uint32)[..., 0]
    indices, colours = pd.factorize(packed.ravel(), sort=True)
    picture = Picture(
        colours=colours.view(np.uint8).reshape(-1, 4),
        frames=indices.astype(np.int32).reshape(packed.shape),
        space=read_colour_space(infos[0]),
        dpi=_dpi(infos[0], frames[0].was_sideways),
        animation=animation,
    )
    return without_unfit_profile(picture)


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """Open a file that is within the limit, and blame it for what goes wrong in decoding."""
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            with open_image(path) as image:
                if sum(width * height for width, height in _sizes(image)) > MAX_PIXELS:
                    raise Image.DecompressionBombError
            with open_image(path) as image:
                yield image
    except Image.DecompressionBombError as error:
        raise ValueError(f"{path}: it has over {MAX_PIXELS:,} pixels") from error
    except NotImplementedError as error:
        raise ValueError(f"{path}: {error}") from error
    except PermissionError:
        raise
    except _DAMAGE as error:
        raise ValueError(f"{path}: it is damaged, or is no image that Pillow reads") from error


def _sizes(image: Any) -> list[tuple[int, int]]:
    """Of the frames, without decoding any."""
    if image.format in _ANIMATED_FORMATS:
        return [image.size] * int(image.n_frames)
    return [frame.size for frame in _shown_frames(image)]


def _shown_frames(image: Any) -> Iterator[Any]:
    """Move through the file, leaving out previews, masks and the further views of a JPEG."""
    if image.format == "TIFF":
        for page in ImageSequence.Iterator(image):
            if page.tell() == 0 or not image.tag_v2.get(Tag.NewSubfileType, 0) & _PREVIEW_OR_MASK:
                yield page
    elif image.format == "PNG" and image.is_animated:
        yield from png_frames(image)
    elif image.format in _ANIMATED_FORMATS:
        yield from ImageSequence.Iterator(image)
    else:
        yield image


def _animation(format_name: str, infos: list[dict[Any, Any]]) -> Animation:
    plays = infos[0].get("loop", 1)
    if format_name == "GIF" and infos[0].get("loop"):
        plays += 1  # GIF counts the repeats.
    return Animation([info.get("duration", 0) for info in infos], plays)


def _dpi(info: dict[Any, Any], was_sideways: bool) -> tuple[float, float] | None:
    across, down = map(float, info.get("dpi", (0, 0)))
    if not (1 < across < _MAX_DPI and 1 < down < _MAX_DPI):  # Pillow gives 0 or 1 for "unknown".
        return None
    return (down, across) if was_sideways else (across, down)
