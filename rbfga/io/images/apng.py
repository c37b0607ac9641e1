"""The frames of an animated PNG. Pillow's own blending fades and darkens translucent pixels."""

from collections.abc import Iterator
from typing import Any

from PIL import Image
from PIL.PngImagePlugin import Blend, Disposal


def png_frames(image: Any) -> Iterator[Any]:
    """Each frame as it is shown."""
    # The file may start with a still for viewers that cannot animate.
    first = 1 if image.info.get("default_image") else 0
    canvas = Image.new("RGBA", image.size)
    for index in range(first, image.n_frames):
        image.seek(index)
        if not image.has_transparency_data or image.mode == "I;16":
            yield image
            continue

        image.blend_op = Blend.OP_SOURCE  # So that the box holds this frame's pixels only.
        box = image.info["bbox"]
        patch, shown = image.crop(box).convert("RGBA"), canvas.copy()
        if image.info["blend"] == Blend.OP_OVER:
            shown.alpha_composite(patch, box[:2])
        else:
            shown.paste(patch, box)
        shown.info = dict(image.info)
        yield shown

        if image.info["disposal"] == Disposal.OP_NONE:
            canvas = shown
        elif image.info["disposal"] == Disposal.OP_BACKGROUND:
            canvas.paste(0, box)
