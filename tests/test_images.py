import numpy as np
import pytest
from PIL import Image


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("channels", [3, 4])
def test_quantizing_an_image(run, rng, channels):
    colours = np.array([[200, 10, 10, 255], [10, 200, 10, 128], [10, 10, 200, 255]])[:, :channels]
    clean = colours[rng.integers(3, size=(40, 30))]
    Image.fromarray((clean - rng.integers(3, size=clean.shape)).astype("u1")).save("in.png")
    assert run("quantize", "in.png", "-k", 3, "-o", "out.png")[0] == 0
    assert np.array_equal(
        np.array(Image.open("out.png").convert("RGBA"))[..., :channels], clean - 1
    )
