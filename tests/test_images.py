"""A picture comes out looking like the picture, or is refused before the fit."""

import json
import struct
import zlib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageCms, ImageSequence
from PIL.ExifTags import Base as Tag
from PIL.PngImagePlugin import Blend, Disposal, PngInfo
from sklearn.datasets import load_sample_image

from rbfga import VectorQuantizer
from rbfga.io.images import reading

QUICK = "--generations", 1, "--population", 3, "-q"
RAMP = np.arange(256).reshape(16, 16)
RED, GREEN, BLUE, CLEAR = (200, 10, 10, 255), (10, 200, 10, 255), (10, 10, 200, 255), (0, 0, 0, 0)
BLACK, WHITE = (0, 0, 0, 255), (255, 255, 255, 255)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def photo():
    return load_sample_image("flower.jpg")[::12, ::12]


@pytest.fixture
def cut_out(photo):
    """The photo in a disc with a soft edge."""
    y, x = np.indices(photo.shape[:2])
    return np.dstack((photo, (60 * (16 - np.hypot(y - 18, x - 27))).clip(0, 255))).astype("u1")


@pytest.fixture
def quantize(run):
    """Give the frames of the output, which must be what --codewords and --labels say."""

    def call(source, k, output="out.png", *more, status=0):
        tables = "--codewords", "book.csv", "--labels", "labels.csv"
        result, _, call.notes = run(
            "quantize", source, "-k", k, "-o", output, *tables, *QUICK, *more
        )
        assert result == status, call.notes
        frames, book = read(output), pd.read_csv("book.csv")
        palette = book.reindex(columns=["red", "green", "blue", "alpha"], fill_value=255).to_numpy()
        pixels = frames.reshape(-1, 4)
        assert np.array_equal(palette[pd.read_csv("labels.csv")["label"]], pixels)
        assert len(np.unique(pixels, axis=0)) == len(palette) <= int(str(k).split(":")[-1])
        return frames

    return call


@pytest.fixture
def refused(run, monkeypatch):
    """Give the one line of an error that must come before the fit."""

    def call(*arguments):
        monkeypatch.setattr(VectorQuantizer, "fit", lambda *_, **__: pytest.fail("it fitted"))
        before = set(Path().iterdir())
        status, out, err = run("quantize", *arguments)
        assert (status != 0, out, len(err.splitlines())) == (True, "", 1)
        assert set(Path().iterdir()) == before
        return err

    return call


def read(path):
    with Image.open(path) as image:
        return np.array([frame.convert("RGBA") for frame in ImageSequence.Iterator(image)], int)


def info(path):
    with Image.open(path) as image:
        return {"mode": image.mode, **image.info}


def timing(path):
    with Image.open(path) as image:
        loop = image.info.get("loop")
        return [frame.copy().info["duration"] for frame in ImageSequence.Iterator(image)], loop


def save(path, *frames, dtype="u1", **options):
    first, *rest = (Image.fromarray(np.asarray(frame).astype(dtype)) for frame in frames)
    first.save(path, save_all=bool(rest), append_images=rest, **options)
    return path


def save_png(path, rows, width, depth, colour_type, **chunks):
    """For the depths that Pillow cannot write. `rows` holds the packed samples."""
    header = struct.pack(">2I5B", width, len(rows), depth, colour_type, 0, 0, 0)
    data = zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows))
    content = b"\x89PNG\r\n\x1a\n"
    for name, body in {"IHDR": header, **chunks, "IDAT": data, "IEND": b""}.items():
        chunk = name.encode() + body
        content += struct.pack(">I", len(body)) + chunk + struct.pack(">I", zlib.crc32(chunk))
    Path(path).write_bytes(content)
    return path


def save_tiff(path, values, compress=False, white_is_zero=False, planes=False):
    """For the types that Pillow cannot write."""
    values = np.atleast_3d(values)
    height, width, channels = values.shape
    data = zlib.compress(values.tobytes()) if compress else values.tobytes()
    tags = {
        Tag.ImageWidth: width,
        Tag.ImageLength: height,
        Tag.BitsPerSample: 8 * values.itemsize,
        Tag.Compression: 8 if compress else 1,
        Tag.PhotometricInterpretation: 2 if channels == 3 else int(not white_is_zero),
        Tag.StripOffsets: 256,
        Tag.SamplesPerPixel: channels,
        Tag.RowsPerStrip: height,
        Tag.StripByteCounts: len(data),
        Tag.PlanarConfiguration: 2 if planes else 1,
        Tag.SampleFormat: "uif".index(values.dtype.kind) + 1,
    }
    order, mark = (">", b"MM") if values.dtype.byteorder == ">" else ("<", b"II")
    header = mark + struct.pack(order + "HIH", 42, 8, len(tags))
    entries = b"".join(struct.pack(order + "HHIH2x", tag, 3, 1, tags[tag]) for tag in tags)
    Path(path).write_bytes((header + entries).ljust(256, b"\0") + data)
    return path


def linear_profile(kind):
    """An ICC profile whose values are linear in light, so that 55 looks like sRGB's 128."""

    def xyz(*numbers):
        return b"XYZ \0\0\0\0" + struct.pack(">3i", *(round(n * 65536) for n in numbers))

    white, line = xyz(0.9642, 1, 0.8249), b"curv" + bytes(8)
    tags = {b"wtpt": white, b"kTRC": line}
    if kind == "RGB":
        tags = {b"wtpt": white, b"rTRC": line, b"gTRC": line, b"bTRC": line}
        tags[b"rXYZ"] = xyz(0.4361, 0.2225, 0.0139)
        tags[b"gXYZ"] = xyz(0.3851, 0.7169, 0.0971)
        tags[b"bXYZ"] = xyz(0.1431, 0.0606, 0.7141)
    start, table, data = 132 + 12 * len(tags), struct.pack(">I", len(tags)), b""
    for name, body in tags.items():
        table += name + struct.pack(">2I", start + len(data), len(body))
        data += body
    fields = start + len(data), 0x02100000, b"mntr", kind.ljust(4).encode(), b"XYZ ", b"acsp"
    return struct.pack(">I4xI4s4s4s12x4s28x12s48x", *fields, white[8:]) + table + data


def moving_square(background, n_frames=3):
    frames = np.full((n_frames, 20, 24, 4), background)
    for step, frame in enumerate(frames):
        frame[4:10, 5 * step : 5 * step + 6] = (RED, BLACK, GREEN)[step]
    return frames


# The palette.


def test_the_palette_is_the_means_of_the_clusters(quantize, rng):
    clean = np.array([RED, (10, 200, 10, 128), BLUE])[rng.integers(3, size=(40, 30))]
    noisy = clean + rng.integers(-1, 2, size=clean.shape) * [1, 1, 1, 0]
    assert np.array_equal(quantize(save("in.png", noisy), 3)[0], clean)


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp", "gif", "webp"])
def test_every_format_holds_the_palette_exactly(quantize, photo, suffix):
    output = f"OUT.{suffix.upper()}"
    assert abs(quantize(save("IN.PNG", photo), 32, output)[0, ..., :3] - photo).mean() < 6
    for colours in ([BLACK], [BLACK, WHITE]):
        plain = np.array(colours)[RAMP % len(colours)]
        assert np.array_equal(quantize(save("in.png", plain), 4, output)[0], plain)
        assert f"only {len(colours)} of 4 colours" in quantize.notes


@pytest.mark.parametrize("suffix", ["png", "tif", "bmp", "webp"])
def test_more_than_256_colours(quantize, photo, suffix):
    quantize(save("in.png", photo), 300, f"out.{suffix}")
    assert len(pd.read_csv("book.csv")) == 300


def test_the_reported_error_is_that_of_the_file(run, cut_out):
    _, out, _ = run("quantize", save("in.png", cut_out), "-k", 8, "-o", "out.png", "--json", *QUICK)
    visible = cut_out * (cut_out[..., 3:] > 0)
    assert json.loads(out)["inertia"] == np.square(read("out.png") - visible).sum()


# Modes and depths.


@pytest.mark.parametrize(
    ("mode", "suffix"),
    [
        *[("1", "pbm"), ("L", "pgm"), ("LA", "png"), ("P", "gif"), ("PA", "tif")],
        *[("CMYK", "tif"), ("CMYK", "jpg"), ("LAB", "tif"), ("YCbCr", "tif")],
    ],
)
def test_every_mode_keeps_its_look(quantize, photo, mode, suffix):
    image = Image.fromarray(photo).convert(mode)
    image.save(f"in.{suffix}", subsampling=0)
    result = quantize(f"in.{suffix}", 64)[0]
    assert abs(result[..., :3] - image.convert("RGB")).mean() < 5
    assert (result[..., 3] == 255).all()


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        *[(RAMP, "i4"), (RAMP, "u2"), (RAMP, "f4"), (RAMP / 255, "f4")],
        *[(RAMP * 4095 // 255, "u2"), (RAMP * 1023 // 255, ">u2"), (RAMP * 257, ">u2")],
        *[(RAMP - 128, "i1"), (RAMP * 9 - 1000, "i2"), (RAMP * 16_000_000, "u4")],
        *[(RAMP / 200 - 0.1, "f4"), (RAMP * 1e30, "f4"), (RAMP / 250, "f4")],
        *[(RAMP - 128, ">i2"), (RAMP, ">i4"), (RAMP / 255, ">f4")],
    ],
)
@pytest.mark.parametrize("compress", [False, True])
def test_a_ramp_of_any_type_keeps_its_levels(quantize, values, dtype, compress):
    source = save_tiff("in.tif", values.astype(dtype), compress)
    assert np.array_equal(quantize(source, 256)[0, ..., 0], RAMP)


@pytest.mark.parametrize("name", ["in.png", "in.tif", "in.pgm"])
def test_16_bits_keep_their_brightness(quantize, name):
    greyish, dark = RAMP // 2 + 30, RAMP // 8
    assert np.array_equal(
        quantize(save(name, greyish * 257 + 9, dtype="u2"), 128)[0, ..., 0], greyish
    )
    assert "Note" not in quantize.notes
    assert np.array_equal(quantize(save(name, dark * 257, dtype="u2"), 32)[0, ..., 0], dark)


@pytest.mark.parametrize("white", [4095, 65535])
@pytest.mark.parametrize(
    "write",
    [
        lambda values: save_png("in.png", values.astype(">u2"), 16, depth=16, colour_type=2),
        lambda values: save_tiff("in.tif", values.astype("<u2")),
        lambda values: save_tiff("in.tif", values.astype(">u2"), compress=True),
    ],
)
def test_16_bit_colour_keeps_its_levels(quantize, write, white):
    colours = np.dstack((RAMP, RAMP.T, RAMP // 2))
    assert np.array_equal(quantize(write(colours * white // 255), 256)[0, ..., :3], colours)
    assert ("4095 as white" in quantize.notes) == (white == 4095)


def test_white_may_be_zero(quantize):
    source = save_tiff("in.tif", (RAMP * 257).astype("u2"), white_is_zero=True)
    assert np.array_equal(quantize(source, 256)[0, ..., 0], 255 - RAMP)


def test_missing_values_are_clear_and_infinite_ones_extreme(quantize):
    values = [[np.nan, -9999, -np.inf, -1, 0, 4, np.inf]]
    result = quantize(save("in.tif", values, dtype="f4", tiffinfo={42113: "-9999"}), 4)[0, 0]
    assert result[:, 0].tolist() == [0, 0, 0, 0, 51, 255, 255]
    assert result[:, 3].tolist() == [0, 0, 255, 255, 255, 255, 255]
    assert not quantize(save("in.tif", [[np.nan]], dtype="f4"), 2).any()


@pytest.mark.parametrize(
    ("samples", "depth", "colour_type", "key"),
    [
        (np.array([0b01_10_11_01], "u1"), 2, 0, [1]),
        (np.array([7, 8, 9, 7], "u1"), 8, 0, [7]),
        (np.array([40_000, 40_001, 64, 40_000], ">u2"), 16, 0, [40_000]),
        (np.array([1, 2, 3, 1, 2, 4, 9, 9, 9, 1, 2, 3], "u1"), 8, 2, [1, 2, 3]),
        (np.array([1, 2, 3, 1, 2, 4, 256, 512, 768, 1, 2, 3], ">u2"), 16, 2, [1, 2, 3]),
    ],
)
def test_a_colour_key_is_clear(quantize, samples, depth, colour_type, key):
    source = save_png(
        "in.png", [samples], 4, depth, colour_type, tRNS=np.array(key, ">u2").tobytes()
    )
    assert quantize(source, 3)[0, 0, :, 3].tolist() == [0, 255, 255, 0]


@pytest.mark.parametrize("name", ["in.png", "in.tif", "in.jpg"])
@pytest.mark.parametrize("mode", ["L", "RGB"])
def test_a_sideways_picture_is_turned_upright(quantize, photo, name, mode):
    exif, image = Image.Exif(), Image.fromarray(photo).convert(mode)
    exif[Tag.Orientation] = 6
    image.save(name, exif=exif, dpi=(100, 200))
    assert abs(quantize(name, 64)[0, ..., :3] - np.rot90(image.convert("RGB"), -1)).mean() < 9
    assert info("out.png")["dpi"] == pytest.approx((200, 100), abs=0.1)
    assert "exif" not in info("out.png")


# Alpha.


def test_two_colours_are_clear_and_opaque(quantize):
    source = save("in.png", [[(90, 90, 90, alpha) for alpha in (0, 40, 215, 255)]])
    assert quantize(source, 2)[0, 0].tolist() == [[*CLEAR]] * 2 + [[90, 90, 90, 255]] * 2


@pytest.mark.parametrize(
    ("k", "output", "method"),
    [
        *[(k, "out.png", "hybrid") for k in (2, 3, 64, 300, "1:6")],
        *[(8, "out.webp", "genetic"), (8, "out.tif", "lloyd"), (8, "out.png", "kohonen")],
    ],
)
def test_clear_stays_clear_and_opaque_stays_opaque(quantize, cut_out, k, output, method):
    before = cut_out[..., 3]
    after = quantize(save("in.png", cut_out), k, output, "--method", method)[0, ..., 3]
    assert (after[before == 0] == 0).all()
    assert (after[before == 255] == 255).all()


def test_a_few_opaque_pixels_do_not_make_a_shadow_opaque(quantize):
    picture = np.array([CLEAR, (0, 0, 0, 128), WHITE, RED])[RAMP % 4]
    picture[0, 0] = BLACK
    result = quantize(save("in.png", picture), 4)[0]
    assert result[0, 0, 3] == 255
    assert np.array_equal(result[1:], picture[1:])


def test_a_nearly_opaque_area_keeps_its_colour(quantize):
    picture = np.array([(200, 10, 10, 250), (200, 10, 10, 251), RED, BLUE])[RAMP % 4]
    assert np.array_equal(quantize(save("in.png", picture), 2)[0, ..., :3], picture[..., :3])


@pytest.mark.parametrize("suffix", ["png", "tif", "gif", "webp"])
def test_a_palette_with_a_clear_entry_survives(quantize, suffix):
    picture = moving_square(CLEAR)[1]
    assert np.array_equal(quantize(save("in.gif", picture), 2, f"out.{suffix}")[0], picture)


# Frames.


@pytest.mark.parametrize("background", [BLUE, CLEAR])
@pytest.mark.parametrize("source", ["in.gif", "in.png", "in.webp"])
@pytest.mark.parametrize("output", ["out.gif", "out.png", "out.webp"])
def test_an_animation_keeps_its_frames(quantize, source, output, background):
    frames = moving_square(background)
    options = {"disposal": 2} if source == "in.gif" else {"lossless": True}
    save(source, *frames, duration=[30, 200, 70], loop=0, **options)
    assert np.array_equal(quantize(source, 4, output), frames)
    assert timing(output) == ([30, 200, 70], 0)


@pytest.mark.parametrize("output", ["out.gif", "out.png", "out.webp"])
def test_a_frame_may_be_wholly_clear(quantize, output):
    frames = moving_square(CLEAR)
    frames[1] = CLEAR
    assert np.array_equal(quantize(save("in.png", *frames, duration=50), 3, output), frames)
    assert Path(output).read_bytes().count(b"GIF8") <= 1


@pytest.mark.parametrize(("repeats", "plays"), [(None, 1), (2, 3)])
def test_an_animation_plays_as_often_in_any_format(quantize, repeats, plays):
    save("in.gif", *moving_square(BLUE), duration=50, loop=repeats)
    quantize("in.gif", 4, "out.webp")
    quantize("out.webp", 4, "out.gif")
    assert (timing("out.webp")[1], timing("out.gif")[1]) == (plays, repeats)


@pytest.mark.parametrize("output", ["out.gif", "out.png", "out.webp"])
def test_frames_that_become_equal_are_merged(quantize, output):
    frames = np.array([RED, (202, 10, 10, 255), BLUE])[:, None, None] + np.zeros((4, 5, 4))
    assert len(quantize(save("in.png", *frames, duration=[30, 200, 70]), 2, output)) == 2
    assert timing(output)[0] == [230, 70]
    assert "2 of 3" in quantize.notes
    assert len(quantize("in.png", 1, output)) == 1


@pytest.mark.parametrize(
    ("disposal", "below"),
    [(Disposal.OP_NONE, RED), (Disposal.OP_BACKGROUND, CLEAR), (Disposal.OP_PREVIOUS, CLEAR)],
)
def test_a_translucent_frame_is_blended_over_what_is_left(quantize, disposal, below):
    first, second = np.full((3, 3, 4), RED), np.full((3, 3, 4), (10, 10, 200, 51))
    save("in.png", first, second, blend=Blend.OP_OVER, disposal=disposal, duration=50)
    blended = (162, 10, 48, 255) if below == RED else second
    assert (quantize("in.png", 2)[1] == blended).all()


def test_the_still_before_an_animation_is_no_frame(quantize):
    frames = moving_square(BLUE)
    assert np.array_equal(quantize(save("in.png", *frames, default_image=True), 4), frames[1:])


def test_pages_share_a_palette_and_a_scale(quantize):
    source = save("in.tif", RAMP * 4095 // 255, RAMP // 4 * 4095 // 255, dtype="u2")
    assert np.array_equal(quantize(source, 256, "out.tif")[..., 0], [RAMP, RAMP // 4])


def test_previews_are_no_frames(quantize, photo):
    assert quantize(save("in.jpg", photo, photo[::2], format="MPO"), 4).shape[:3] == (1, 36, 54)
    save("in.tif", photo, photo[::2], tiffinfo={Tag.NewSubfileType: 1})
    assert quantize("in.tif", 4).shape[:3] == (1, 36, 54)


# Colour spaces and resolution.


def test_a_png_keeps_its_chunks(quantize, photo):
    chunks = PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", 45455))
    chunks.add(b"cHRM", struct.pack(">8I", 31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000))
    chunks.add(b"sRGB", b"\0")
    quantize(save("in.png", photo, pnginfo=chunks, dpi=(300, 150)), 4)
    assert info("out.png") == {**info("in.png"), "mode": "P"}
    for output in ("out.tif", "out.bmp"):
        quantize("in.png", 4, output)
        assert info(output)["dpi"] == pytest.approx((300, 150), abs=0.1)


def test_no_resolution_is_made_up(quantize, photo):
    quantize(save("in.tif", photo), 4)
    assert "dpi" not in info("out.png")


@pytest.mark.parametrize(
    ("kind", "output", "mode"),
    [
        *[("RGB", "out.png", "P"), ("RGB", "out.tif", "P"), ("RGB", "out.webp", "RGB")],
        *[("GRAY", "out.png", "L"), ("GRAY", "out.tif", "L"), ("GRAY", "out.png", "LA")],
    ],
)
def test_a_profile_is_kept_on_pixels_of_its_kind(quantize, cut_out, kind, output, mode):
    image = Image.fromarray(cut_out).convert("RGB" if kind == "RGB" else mode)
    image.save("in.png", icc_profile=linear_profile(kind))
    quantize("in.png", 8, output, "--method", "genetic")
    assert (info(output)["mode"], info(output)["icc_profile"]) == (mode, linear_profile(kind))


@pytest.mark.parametrize(
    ("kind", "output"), [("RGB", "out.gif"), ("RGB", "out.bmp"), ("GRAY", "out.webp")]
)
def test_a_profile_that_cannot_be_kept_is_applied(quantize, kind, output):
    image = Image.new("RGB" if kind == "RGB" else "L", (4, 4), "#373737")
    image.save("in.png", icc_profile=linear_profile(kind))
    assert abs(quantize("in.png", 1, output)[..., :3] - 128).max() <= 1
    assert "icc_profile" not in info(output)


def test_a_profile_of_another_kind_is_dropped(quantize, photo):
    lab = ImageCms.ImageCmsProfile(ImageCms.createProfile("LAB")).tobytes()
    for profile in (linear_profile("GRAY"), lab, b"junk"):
        quantize(save("in.png", photo, icc_profile=profile), 4)
        assert info("out.png") == {"mode": "P"}


def test_a_damaged_profile_is_named(quantize, photo):
    quantize(save("in.png", photo, icc_profile=linear_profile("RGB")[:100]), 4, "out.gif")
    assert "profile is damaged" in quantize.notes


# Refusals.


def linear_png():
    return save_png("in.png", RAMP.astype("u1"), 16, 8, 0, gAMA=struct.pack(">I", 100_000))


def planar_tiff():
    return save_tiff("in.tif", np.full((4, 4, 3), 60_000, "u2"), planes=True)


def colourful_png():
    return save("in.png", np.random.default_rng(0).integers(256, size=(30, 30, 3)))


@pytest.mark.parametrize(
    ("write", "options", "cause"),
    [
        (colourful_png, "-k 400 -o out.gif", "more than 256 colours"),
        (colourful_png, "-k 2:257 -o out.gif", "more than 256 colours"),
        (colourful_png, "-k 2 -o out.jpg", "could not hold the palette exactly"),
        (colourful_png, "-k 2", "needs --output"),
        (lambda: save("in.png", np.zeros((1, 16_384))), "-k 2 -o out.webp", "16,383 pixels"),
        (lambda: save("in.png", np.zeros((65_536, 1))), "-k 2 -o out.gif", "65,535 pixels"),
        (lambda: save("in.png", [[(1, 2, 3, 4)]]), "-k 2 -o out.gif", "translucent"),
        (lambda: save("in.png", [[RED, CLEAR]]), "-k 2 -o out.bmp", "clear pixels"),
        (lambda: save("in.png", [[RED, CLEAR]]), "-k 1 -o out.png", "2 or more"),
        (lambda: save("in.gif", RAMP, RAMP.T), "-k 2 -o out.tif", "an animation"),
        (lambda: save("in.png", RAMP, RAMP.T, duration=7e5), "-k 2 -o out.gif", "655 seconds"),
        (lambda: save("in.png", RAMP, RAMP.T, loop=70_000), "-k 2 -o out.webp", "65,535 plays"),
        (lambda: save("in.tif", RAMP, RAMP.T), "-k 2 -o out.png", "pages: end its name with .tif"),
        (lambda: save("in.tif", RAMP, RAMP[:8]), "-k 2 -o out.tif", "differ in size"),
        (planar_tiff, "-k 2 -o out.png", "separate planes"),
        (linear_png, "-k 2 -o out.webp", "gamma"),
    ],
)
def test_what_cannot_be_written_is_refused_before_the_fit(refused, write, options, cause):
    assert cause in refused(write(), *options.split())


@pytest.mark.parametrize(
    "option",
    [
        *["--standardize", "--ignore=red", "--categorical=red", "--no-header"],
        *["--decimal=,", "--encoding=utf-8", "--sheet=1"],
    ],
)
def test_an_option_for_tables_is_refused(refused, option):
    error = refused(save("in.png", RAMP), "-k", 2, "-o", "out.png", option)
    assert f"{option.split('=')[0]} is for tables" in error


@pytest.mark.parametrize("name", ["in.gif", "in.png", "in.tif", "in.webp"])
def test_the_limit_on_pixels_counts_every_frame(refused, monkeypatch, name):
    monkeypatch.setattr(reading, "MAX_PIXELS", 500)
    assert "over 500 pixels" in refused(save(name, RAMP, RAMP.T), "-k", 2, "-o", f"new-{name}")


@pytest.mark.parametrize("name", ["in.gif", "in.png", "in.jpg", "in.webp", "in.bmp"])
@pytest.mark.parametrize("share", [0, 0.7])
def test_a_truncated_file_is_refused(refused, photo, name, share):
    content = Path(save(name, photo)).read_bytes()
    Path(name).write_bytes(content[: int(share * len(content))])
    assert f"{name}: it is damaged" in refused(name, "-k", 2, "-o", "out.png")


# Runs.


def test_a_run_resumes_from_its_checkpoint(quantize, cut_out):
    genetic = save("in.png", cut_out), 8, "out.png", "--method", "genetic"
    early = quantize(*genetic, "--checkpoint", "run", "--generations", 30)
    assert np.array_equal(quantize(*genetic, "--checkpoint", "run"), early)
    resumed = quantize(*genetic, "--checkpoint", "run", "--generations", 60)
    assert np.array_equal(resumed, quantize(*genetic, "--generations", 60))


def test_a_run_that_is_out_of_time_writes_the_picture(quantize, cut_out):
    quantize(save("in.png", cut_out), "4:8", "out.png", "--max-time", 1e-6, "--plot", "plot.png")
    assert Path("plot.png").exists()


def test_ctrl_c_writes_the_best_picture_so_far(quantize, cut_out, monkeypatch):
    fit = VectorQuantizer.fit

    def interrupted_fit(*arguments, **options):
        fit(*arguments, **options)
        raise KeyboardInterrupt

    whole = quantize(save("in.png", cut_out), 8)
    monkeypatch.setattr(VectorQuantizer, "fit", interrupted_fit)
    assert np.array_equal(quantize("in.png", 8, "early.png", status=130), whole)


def test_an_opaque_rectangle_moves_on_a_clear_background_in_webp(quantize):
    frames = np.zeros((3, 20, 20, 4), int)
    for i, frame in enumerate(frames):
        frame[4:10, 4 * i : 4 * i + 6] = RED
    source = save("in.gif", *frames, duration=50, disposal=2)
    assert np.array_equal(quantize(source, 2, "out.webp"), frames)


@pytest.mark.parametrize(
    ("white", "outlier", "dtype", "shade"), [(4095, 65535, "u2", 255), (1, -3.4e38, "f4", 0)]
)
def test_a_far_pixel_does_not_set_the_scale(white, outlier, dtype, shade, quantize):
    values, shades = RAMP * white / 255, RAMP.copy()
    values[5, 5], shades[5, 5] = outlier, shade
    frames = quantize(save("in.tif", values, dtype=dtype), 256)
    assert np.array_equal(frames[0, ..., 0], shades)
    assert "far beyond all others" in quantize.notes


@pytest.mark.parametrize("has_alpha", [False, True])
def test_dithering_keeps_the_local_means_of_a_gradient(has_alpha, run, tmp_path):
    pixels = np.full((64, 256, 4), 255, np.uint8)
    pixels[..., :3] = np.arange(256)[:, None]
    pixels[:8, :, 3] = 0 if has_alpha else 255
    Image.fromarray(pixels).save(tmp_path / "in.png")

    def bias(*options):
        arguments = tmp_path / "in.png", "-k", 5, "-o", tmp_path / "out.png", *options
        assert run("quantize", *arguments)[0] == 0
        result = np.array(Image.open(tmp_path / "out.png").convert("RGBA"))
        assert len(np.unique(result.reshape(-1, 4), axis=0)) == 5
        assert np.array_equal(result[..., 3], pixels[..., 3])
        return np.abs(result[8:, :, 0].mean(axis=0) - np.arange(256))[40:-40].mean()

    assert bias("--dither") < bias() / 3
    refused = run("quantize", tmp_path / "in.png", "-k", 300, "-o", tmp_path / "o.png", "--dither")
    assert "at most 256 colours" in refused[2]
