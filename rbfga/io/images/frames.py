"""One frame of a file, upright and with the values that the file holds.

Pillow's own conversion to RGBA is right for 8 bits a channel. At other depths it clips values,
drops their low bytes, or misses the colour key (the one value that a PNG declares clear).
"""

import contextlib
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageOps
from PIL.ExifTags import Base as Tag

from rbfga.kernels import Array

from .colour_spaces import cmyk_to_srgb
from .picture import CLEAR, OPAQUE

_SIDEWAYS = (5, 6, 7, 8)  # EXIF orientations
_WHITE_IS_ZERO = 0  # TIFF's PhotometricInterpretation
_UNSIGNED, _SIGNED = (1,), (2,)  # TIFF's SampleFormat
_SEPARATE_PLANES = 2  # TIFF's PlanarConfiguration
_UNCOMPRESSED = 1  # TIFF's Compression
_GDAL_NODATA = 42113  # The TIFF tag in which maps name their fill value.

# A "raw mode" is Pillow's name for the layout of a pixel in the file.
_GREY_STEPS = {"L;2": 85, "L;4": 17}
_OTHER_BYTE_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}
_BYTE_SWAPPED = {
    f"{channels};16{order}": f"{channels};16{other}"
    for channels in ("RGB", "RGBA", "RGBX")
    for order, other in _OTHER_BYTE_ORDER.items()
}
_NATIVE_ORDER = {"I;16BS": "I;16NS", "I;32BS": "I;32NS", "F;32BF": "F;32NF"}


class Frame(NamedTuple):
    values: Array  # (height, width, 1 or 3). Unless they are bytes, they need scaling.
    alphas: Array  # (height, width) bytes
    was_sideways: bool
    white_is_zero: bool = False


@contextlib.contextmanager
def open_image(path: Path) -> Iterator[Any]:
    # Given a name, Pillow maps the file into memory, and then scrambles a sideways TIFF.
    with path.open("rb") as file, Image.open(file) as image:
        yield image


def read_frame(image: Any, path: Path) -> Frame:
    """The frame that `image`, opened from `path`, is at."""
    # Loading the frame forgets its raw mode and, in a TIFF, its orientation.
    raw_mode = _raw_mode(image)
    if raw_mode in _NATIVE_ORDER and image.use_load_libtiff:
        _set_raw_mode(image, _NATIVE_ORDER[raw_mode])  # libtiff has already swapped the bytes.
    was_sideways = image.getexif().get(Tag.Orientation) in _SIDEWAYS
    upright = ImageOps.exif_transpose(image)
    tags = getattr(image, "tag_v2", {})
    key = image.info.get("transparency")

    if image.mode.startswith(("I", "F")) or tags.get(Tag.SampleFormat) == _SIGNED:
        values = _with_sign(np.asarray(upright), tags)[..., None]
        alphas = _alphas(values, float(tags[_GDAL_NODATA]) if _GDAL_NODATA in tags else key)
        white_is_zero = tags.get(Tag.PhotometricInterpretation) == _WHITE_IS_ZERO
        return Frame(values, alphas, was_sideways, white_is_zero)

    if _is_misread(upright, tags):
        raise NotImplementedError("it has 16-bit colour in separate planes, so interleave them")
    if raw_mode in _BYTE_SWAPPED:
        high, low = np.asarray(upright), _low_bytes(path, image.tell())
        values = high[..., :3].astype(np.uint16) << 8 | low[..., :3]
        alphas = high[..., 3] if image.mode == "RGBA" else _alphas(values, key)
        return Frame(values, alphas, was_sideways)

    if raw_mode in _GREY_STEPS and key is not None and key < _GREY_STEPS[raw_mode]:
        upright.info["transparency"] = key * _GREY_STEPS[raw_mode]
    if image.mode == "CMYK":
        upright = cmyk_to_srgb(upright)
    elif image.mode == "LAB":
        upright = upright.convert("RGB")  # Straight to RGBA, it comes out clear.
    rgba = np.asarray(upright.convert("RGBA"))
    return Frame(rgba[..., :3], rgba[..., 3], was_sideways)


def _raw_mode(image: Any) -> str:
    """Of a still PNG or a page of a TIFF. Other frames have none that is of use."""
    if image.format == "PNG" and not image.is_animated:
        return str(image.tile[0].args)
    return str(image.tile[0].args[0]) if image.format == "TIFF" else ""


def _set_raw_mode(image: Any, raw_mode: str) -> None:
    image.tile = [
        tile._replace(args=raw_mode if image.format == "PNG" else (raw_mode, *tile.args[1:]))
        for tile in image.tile
    ]


def _is_misread(image: Image.Image, tags: Any) -> bool:
    """Of 16-bit planes, Pillow scrambles plain ones, and gives compressed ones' high bytes only."""
    if tags.get(Tag.PlanarConfiguration) != _SEPARATE_PLANES:
        return False
    if 16 not in tags.get(Tag.BitsPerSample, ()):
        return False
    fills_14_bits_at_most = np.asarray(image)[..., :3].max() < 2 ** (14 - 8)
    return bool(tags.get(Tag.Compression, _UNCOMPRESSED) == _UNCOMPRESSED or fills_14_bits_at_most)


def _low_bytes(path: Path, index: int) -> Array:
    """Pillow keeps the high byte of 16-bit colour, so decode again in the other byte order."""
    with open_image(path) as again:
        again.seek(index)
        _set_raw_mode(again, _BYTE_SWAPPED[_raw_mode(again)])
        return np.asarray(ImageOps.exif_transpose(again))


def _with_sign(values: Array, tags: Any) -> Array:
    """Pillow reads all of a TIFF's bytes as unsigned, and all its 32-bit integers as signed."""
    if values.dtype == np.uint8:
        return values.view(np.int8)
    if tags and values.dtype == np.int32 and tags.get(Tag.SampleFormat, _UNSIGNED) == _UNSIGNED:
        return values.view(np.uint32)
    return values


def _alphas(values: Array, key: Any) -> Array:
    """Clear where a pixel is NaN or the colour key, and opaque elsewhere."""
    missing = np.isnan(values)
    if key is not None:
        missing |= values == key
    return np.where(missing.all(axis=-1), np.uint8(CLEAR), np.uint8(OPAQUE))
