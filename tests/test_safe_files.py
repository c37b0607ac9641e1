"""Writing to files and streams, and the container of models and checkpoints."""

import errno
import io
import os
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from rbfga._utils import container
from rbfga._utils.files import atomic_write, check_writable

posix = pytest.mark.skipif(os.name != "posix", reason="needs /dev/fd and pipes")

WRITE_A_MODEL = """
import sys, numpy as np
from rbfga._utils import container, files
files.check_writable(sys.argv[1])
print(end=sys.argv[2])
container.write(sys.argv[1], "model", {}, {"a": np.arange(3)})
print(end=sys.argv[2])
"""


def contents(path):
    with container.read(path, "model") as (header, arrays):
        return header, {name: (a.dtype, a.shape, a.tobytes()) for name, a in arrays.items()}


def assert_is_the_model(data):
    assert np.load(io.BytesIO(data))["a"].tolist() == [0, 1, 2]


@posix
@pytest.mark.parametrize("name", ["/dev/stdout", "/dev/fd/1"])
def test_a_model_goes_down_a_pipe(name):
    assert_is_the_model(subprocess.check_output([sys.executable, "-c", WRITE_A_MODEL, name, ""]))


@posix
@pytest.mark.parametrize("mode", ["ab", "wb"])
def test_a_redirected_output_keeps_what_else_it_holds(mode, tmp_path):
    with (tmp_path / "log").open(mode, buffering=0) as log:
        log.write(b"earlier")
        command = [sys.executable, "-c", WRITE_A_MODEL, "/dev/stdout", "###"]
        subprocess.run(command, stdout=log, check=True)
    before, model, after = (tmp_path / "log").read_bytes().split(b"###")
    assert (before, after) == (b"earlier", b"")
    assert_is_the_model(model)


@posix
def test_a_named_pipe_is_written_through(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    check_writable(pipe)
    with ThreadPoolExecutor(1) as pool:
        received = pool.submit(pipe.read_bytes)
        container.write(pipe, "model", {}, {"a": np.arange(3)})
    assert_is_the_model(received.result())
    assert pipe.is_fifo()


@posix
def test_a_descriptor_for_reading_is_refused(tmp_path):
    (tmp_path / "input").touch()
    with (tmp_path / "input").open() as file, pytest.raises(ValueError, match="cannot write /dev"):
        check_writable(f"/dev/fd/{file.fileno()}")


@pytest.mark.parametrize(("owner", "step"), [(Path, "open"), (os, "fsync"), (Path, "replace")])
def test_a_failure_names_the_file_and_leaves_it_alone(owner, step, tmp_path, monkeypatch):
    def fail(subject, *_):
        raise OSError(errno.ENOSPC, "No space left on device", subject)

    (path := tmp_path / "kept").write_bytes(b"old")
    with monkeypatch.context() as patch:
        patch.setattr(owner, step, fail)
        with pytest.raises(OSError, match="No space") as caught, atomic_write(path) as file:
            file.write(b"new")
    assert caught.value.filename == str(path)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], b"old")


@posix
def test_the_longest_name_can_be_written(tmp_path):
    check_writable(path := tmp_path / ("n" * 255))
    with atomic_write(path) as file:
        file.write(b"new")
    assert list(tmp_path.iterdir()) == [path]


def test_any_changed_bit_is_refused_or_harmless(tmp_path):
    # The first array is longer than zipfile reads ahead, so a lesser shape would end unchecked.
    body = np.arange(9000, dtype=np.uint8)
    arrays = {"long": body, "labels": np.arange(90) % 3, "last": np.eye(1)}
    container.write(path := tmp_path / "m", "model", {"name": "a"}, arrays, ["labels"])
    whole, expected = path.read_bytes(), contents(path)
    start = whole.index(body.tobytes())
    refusals = set()
    with path.open("r+b", buffering=0) as file:
        for position in [*range(start + 1), *range(start + len(body) - 1, len(whole))]:
            for flip in 1, 2, 4, 8, 16, 32, 64, 128, 0:
                file.seek(position)
                file.write(bytes([whole[position] ^ flip]))
                try:
                    assert contents(path) == expected, (position, flip)
                except ValueError as error:
                    refusals.add(str(error))
    assert all(message.startswith(str(path)) for message in refusals)


@pytest.mark.parametrize("dtype", [np.uint8, np.int64])
def test_arrays_that_compress_very_well_still_open(dtype, tmp_path):
    labels = np.zeros(2_000_000, dtype)
    arrays = {"labels": labels, "plain": np.zeros(9)}
    container.write(path := tmp_path / "m", "model", {}, arrays, compressed=["labels"])
    assert path.stat().st_size < labels.nbytes / 90
    with container.read(path, "model") as (_, stored):
        assert np.array_equal(stored["labels"], labels)
    with zipfile.ZipFile(path) as archive:
        assert archive.getinfo("plain.npy").compress_type == zipfile.ZIP_STORED


def test_each_kind_has_its_own_version(tmp_path, monkeypatch):
    with monkeypatch.context() as later_release:
        later_release.setitem(container.VERSIONS, "checkpoint", 99)
        for kind in container.VERSIONS:
            container.write(tmp_path / kind, kind, {}, {})
    assert contents(tmp_path / "model")[0]["version"] == container.VERSIONS["model"]
    with (
        pytest.raises(ValueError, match="99, is newer"),
        container.read(tmp_path / "checkpoint", "checkpoint"),
    ):
        pass
