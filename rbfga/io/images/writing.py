"""A writer for each format. Each keeps the colours exact."""

import io
import struct
from typing import IO, Any

import numpy as np
from PIL import GifImagePlugin, Image
from PIL.PngImagePlugin import PngInfo

from .picture import CLEAR, ColourSpace, Picture

_MAX_PALETTE = 256
_PNG_UNIT = 100_000  # gAMA and cHRM hold their numbers times this.
_WEBP_FLAGS, _WEBP_ALPHA = 20, 0x10  # The byte of flags in the VP8X chunk, and one of its bits.
_GIF_TICK = 10  # Milliseconds
_RESTORE_BACKGROUND = 2  # A GIF frame's "disposal": without it, it shows through the next frame.


def write_png(picture: Picture, file: IO[bytes]) -> None:
    images = _images(picture, indexed=len(picture.colours) <= _MAX_PALETTE)
    _save(images, file, "PNG", pnginfo=_png_chunks(picture.space), **_metadata(picture))


def write_tiff(picture: Picture, file: IO[bytes]) -> None:
    indexed = len(picture.colours) <= _MAX_PALETTE and picture.n_channels == 3
    _save(_images(picture, indexed), file, "TIFF", **_metadata(picture))


def write_webp(picture: Picture, file: IO[bytes]) -> None:
    images = _images(picture, indexed=False)
    encoded = io.BytesIO()
    _save(images, encoded, "WEBP", lossless=True, exact=True, **_metadata(picture))
    data = encoded.getbuffer()
    # libwebp crops each frame to what can be seen, and declares no alpha if all that is opaque.
    if picture.has_clear and bytes(data[12:16]) == b"VP8X":
        data[_WEBP_FLAGS] |= _WEBP_ALPHA
    file.write(data)


def write_bmp(picture: Picture, file: IO[bytes]) -> None:
    # Pillow takes a palette of just black and white for a file of one bit a pixel.
    indexed = 2 < len(picture.colours) <= _MAX_PALETTE
    _save(_images(picture, indexed), file, "BMP", **_metadata(picture))


def write_gif(picture: Picture, file: IO[bytes]) -> None:
    images = _indexed_images(picture, "RGB")
    options: dict[str, Any] = {"optimize": False}
    if picture.has_clear:
        options["transparency"] = int((picture.alphas == CLEAR).argmax())
    if picture.animation is None:
        _save(images, file, "GIF", **options)
        return

    durations, plays = picture.animation
    durations = [round(duration / _GIF_TICK) * _GIF_TICK for duration in durations]
    if plays != 1:
        options["loop"] = max(plays - 1, 0)  # GIF counts the repeats.
    if not picture.has_clear:
        _save(images, file, "GIF", duration=durations, **options)
        return

    # Frame by frame, since `save` writes a second header in place of a wholly clear frame.
    header, _ = GifImagePlugin.getheader(images[0], info={**options, "duration": _GIF_TICK})
    file.writelines(header)
    for image, duration in zip(images, durations, strict=True):
        file.writelines(
            GifImagePlugin.getdata(
                image, duration=duration, disposal=_RESTORE_BACKGROUND, **options
            )
        )
    file.write(b";")


def _images(picture: Picture, indexed: bool) -> list[Image.Image]:
    colours = picture.colours[:, : picture.n_channels]
    if picture.space.profile_kind == "GRAY":  # Such a profile is valid on grey pixels only.
        greys = colours[:, 2:] if picture.n_channels == 4 else colours[:, 2]
        return [Image.fromarray(greys[frame]) for frame in picture.frames]
    if indexed:
        return _indexed_images(picture, "RGBA"[: picture.n_channels])
    return [Image.fromarray(colours[frame]) for frame in picture.frames]


def _indexed_images(picture: Picture, channels: str) -> list[Image.Image]:
    images = [Image.fromarray(frame.astype(np.uint8)) for frame in picture.frames]
    for image in images:
        image.putpalette(picture.colours[:, : len(channels)].tobytes(), channels)
    return images


def _metadata(picture: Picture) -> dict[str, Any]:
    """Options of Pillow's `save`. A format ignores those that it has no place for."""
    options: dict[str, Any] = {}
    if picture.space.profile:
        options["icc_profile"] = picture.space.profile
    if picture.dpi:
        options["dpi"] = picture.dpi
    if picture.animation:
        options |= {"duration": picture.animation.durations, "loop": picture.animation.plays}
    return options


def _png_chunks(space: ColourSpace) -> PngInfo:
    chunks = PngInfo()
    if space.srgb_intent is not None:
        chunks.add(b"sRGB", bytes([space.srgb_intent]))
    if space.gamma:
        chunks.add(b"gAMA", _png_numbers(space.gamma))
    if space.chromaticities:
        chunks.add(b"cHRM", _png_numbers(*space.chromaticities))
    return chunks


def _png_numbers(*numbers: float) -> bytes:
    return b"".join(struct.pack(">I", round(number * _PNG_UNIT)) for number in numbers)


def _save(images: list[Image.Image], file: IO[bytes], format_name: str, **options: Any) -> None:
    first, *rest = images
    first.save(file, format_name, save_all=bool(rest), append_images=rest, **options)
