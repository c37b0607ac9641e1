"""Images as rows of colours, and back."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from rbfga._utils.extras import require
from rbfga._utils.files import PathLike, atomic_write
from rbfga.kernels import Array

SUFFIXES = (".png", ".jpg", ".jpeg", ".gif", ".bmp", ".tif", ".tiff", ".webp", ".ppm", ".pgm")
LOSSLESS = {
    ".png": "PNG",
    ".tif": "TIFF",
    ".tiff": "TIFF",
    ".bmp": "BMP",
    ".gif": "GIF",
    ".webp": "WEBP",
}
MAX_PIXELS = 80_000_000


class Picture(NamedTuple):
    colours: Array  # (distinct colours, 3 or 4)
    counts: Array
    pixels: Array  # (height, width): indices into `colours`
    profile: bytes | None  # ICC


def read_image(path: PathLike) -> Picture:
    pillow = require("PIL.Image", "image")
    try:
        with pillow.open(path) as image:
            if image.width * image.height > MAX_PIXELS:
                raise pillow.DecompressionBombError
            profile = None if image.mode == "CMYK" else image.info.get("icc_profile")
            upright = require("PIL.ImageOps", "image").exif_transpose(image)
            if upright.mode.startswith("I"):  # Pillow would clip 16 bits, not scale them.
                upright = pillow.fromarray((np.asarray(upright) >> 8).astype(np.uint8))
            rgba = np.array(upright.convert("RGBA"))
    except pillow.DecompressionBombError as error:
        raise ValueError(f"{path}: it has over {MAX_PIXELS:,} pixels") from error
    except (OSError, SyntaxError) as error:
        raise ValueError(f"{path}: it is not an image, or is damaged") from error
    rgba[rgba[..., 3] == 0] = 0  # What cannot be seen needs only one codeword.
    packed, pixels, counts = np.unique(
        rgba.view(np.uint32), return_inverse=True, return_counts=True
    )
    colours = packed.view(np.uint8).reshape(-1, 4)
    opaque = (colours[:, 3] == 255).all()
    return Picture(
        colours[:, :3] if opaque else colours, counts, pixels.reshape(rgba.shape[:2]), profile
    )


def image_format(path: PathLike, picture: Picture) -> str:
    """The format for `path`, if it can hold the palette exactly."""
    formats = LOSSLESS if picture.colours.shape[1] == 3 else {".png": "PNG", ".webp": "WEBP"}
    if (suffix := Path(path).suffix.lower()) not in formats:
        raise ValueError(
            f"{path} could not hold the palette exactly: end its name with {', '.join(formats)}"
        )
    return formats[suffix]


def write_image(path: PathLike, picture: Picture, palette: Array, labels: Array) -> None:
    """Write the picture with each of its colours replaced by `palette[label]`."""
    pillow, indices = require("PIL.Image", "image"), labels[picture.pixels]
    if len(palette) <= 256:
        image: Any = pillow.fromarray(indices.astype(np.uint8))
        image.putpalette(palette.tobytes(), "RGBA"[: palette.shape[1]])
    else:
        image = pillow.fromarray(palette[indices])
    with atomic_write(path) as file:
        image.save(file, image_format(path, picture), lossless=True, icc_profile=picture.profile)
