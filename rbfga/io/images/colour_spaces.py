"""Reading a file's colour space, and converting from one that the output cannot hold."""

import io
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image, ImageCms

from .picture import ColourSpace, Picture

# What the PNG specification has writers of sRGB put in gAMA and cHRM (white, red, green, blue).
_SRGB_GAMMA = 0.45455
_SRGB_CHROMATICITIES = (0.3127, 0.329, 0.64, 0.33, 0.3, 0.6, 0.15, 0.06)
_TOLERANCE = 0.005  # Writers round these numbers: a gamma of 0.45 is common.


def read_colour_space(info: dict[Any, Any]) -> ColourSpace:
    return ColourSpace(
        info.get("icc_profile"), info.get("srgb"), info.get("gamma"), info.get("chromaticity")
    )


def without_unfit_profile(picture: Picture) -> Picture:
    """A profile for other channels than the picture has would make the output invalid."""
    kind = picture.space.profile_kind
    if kind == "RGB" or (kind == "GRAY" and picture.is_grey):
        return picture
    return replace(picture, space=picture.space._replace(profile=None))


def depends_on_png_chunks(space: ColourSpace) -> bool:
    """Whether the colours would change without gAMA and cHRM."""
    if space.profile or space.srgb_intent is not None:  # These overrule both.
        return False
    given = (space.gamma or _SRGB_GAMMA, *(space.chromaticities or _SRGB_CHROMATICITIES))
    return not np.allclose(given, (_SRGB_GAMMA, *_SRGB_CHROMATICITIES), rtol=0, atol=_TOLERANCE)


def cmyk_to_srgb(image: Image.Image) -> Image.Image:
    space = read_colour_space(image.info)
    return _to_srgb(image, space) if space.profile_kind == "CMYK" else image.convert("RGB")


def in_srgb(picture: Picture) -> Picture:
    """The same look, without a profile."""
    image = Image.fromarray(picture.colours[None, :, :3])
    if picture.space.profile_kind == "GRAY":
        image = image.getchannel(0)
    colours = picture.colours.copy()
    colours[:, :3] = np.asarray(_to_srgb(image, picture.space))[0]
    return replace(picture, colours=colours, space=ColourSpace())


def _to_srgb(image: Image.Image, space: ColourSpace) -> Image.Image:
    assert space.profile is not None
    try:
        source, target = io.BytesIO(space.profile), ImageCms.createProfile("sRGB")
        converted = ImageCms.profileToProfile(image, source, target, outputMode="RGB")
    except ImageCms.PyCMSError:
        warnings.warn("the colour profile is damaged, and is ignored", stacklevel=2)
        return image.convert("RGB")
    assert converted is not None
    return converted
