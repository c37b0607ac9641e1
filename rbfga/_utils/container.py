"""The container of model and checkpoint files: a zip of one JSON header and NumPy arrays."""

import contextlib
import json
import math
import os
import zipfile
import zlib
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import IO, Any

import numpy as np

from rbfga.kernels import Array

from .files import PathLike, atomic_write
from .memory import check_memory

VERSIONS = {"model": 3, "checkpoint": 3}
"""The format version that each kind of file is written in. Earlier ones can be read."""

_HEADER = "header.json"
# A file that would unpack to more than this many times its size, plus the allowance, is refused.
_MAX_EXPANSION = 100
_ALLOWANCE_BYTES = 2**20
# A zip ends with a record of 22 bytes, which a comment of under 64 KiB may follow.
_END_SIGNATURE, _END_BYTES, _COMMENT_BYTES = b"PK\x05\x06", 22, 2**16


def write(
    path: PathLike,
    kind: str,
    header: Mapping[str, Any],
    arrays: Mapping[str, Array],
    compressed: Collection[str] = (),
) -> None:
    """Write a file of this kind, whole or not at all. `compressed` names the arrays to deflate."""
    identity = {"format": f"rbfga {kind}", "version": VERSIONS[kind]}
    text = json.dumps({**identity, **header}, default=_plain)
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, values in arrays.items():
            member = zipfile.ZipInfo(f"{name}.npy")
            if name in compressed:
                member.compress_type = zipfile.ZIP_DEFLATED
            with archive.open(member, "w", force_zip64=True) as stream:
                np.lib.format.write_array(stream, values, version=(1, 0), allow_pickle=False)
        # Spaces after the header keep a file that compresses very well from being refused.
        least_size = (_unpacked_size(archive) - _ALLOWANCE_BYTES) // (_MAX_EXPANSION - 1)
        archive.writestr(_HEADER, text.ljust(least_size - file.tell()))


@contextlib.contextmanager
def read(path: PathLike, kind: str) -> Iterator[tuple[dict[str, Any], dict[str, Array]]]:
    """Give the header and the arrays. A fault in them, then or in the block, names the file."""
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                _check_intact(archive, file)
                contents = _contents(archive, kind)
            yield contents
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
            raise ValueError(
                f"{path} is not an rbfga {kind}, or is truncated or damaged"
            ) from error
        except (LookupError, TypeError, AttributeError) as error:
            raise ValueError(f"{path} is not a valid rbfga {kind}: {error}") from error
        except ValueError as error:
            raise ValueError(f"{path} cannot be opened: {error}") from error


def _unpacked_size(archive: zipfile.ZipFile) -> int:
    return sum(member.file_size for member in archive.infolist())


def _check_intact(archive: zipfile.ZipFile, file: IO[bytes]) -> None:
    """Check the whole zip before anything in it is believed."""
    size = file.seek(0, os.SEEK_END)
    if _unpacked_size(archive) > _MAX_EXPANSION * size + _ALLOWANCE_BYTES:
        raise ValueError(
            f"it is oversized, and would unpack to over {_MAX_EXPANSION} times its own size"
        )
    check_memory("it", _unpacked_size(archive))
    # A wrong length in the directory makes zipfile skip the members that follow, without a word.
    if _declared_members(file, size) != min(len(archive.infolist()), 0xFFFF):
        raise zipfile.BadZipFile("members are missing")
    if archive.testzip() is not None:
        raise zipfile.BadZipFile("a checksum is wrong")


def _declared_members(file: IO[bytes], size: int) -> int:
    """The number of members that a zip's end record states, in its two bytes."""
    file.seek(max(0, size - _END_BYTES - _COMMENT_BYTES))
    tail = file.read()
    start = tail.rindex(_END_SIGNATURE, 0, len(tail) - _END_BYTES + len(_END_SIGNATURE))
    return int.from_bytes(tail[start + 10 : start + 12], "little")


def _contents(archive: zipfile.ZipFile, kind: str) -> tuple[Any, dict[str, Array]]:
    header = json.loads(archive.read(_HEADER))
    if header["format"] != f"rbfga {kind}":
        raise ValueError(f"it holds an {header['format']}, not an rbfga {kind}")
    if header["version"] > VERSIONS[kind]:
        raise ValueError(f"its format version, {header['version']}, is newer: upgrade rbfga")
    arrays = {
        member.filename.removesuffix(".npy"): _read_array(archive, member)
        for member in archive.infolist()
        if member.filename != _HEADER
    }
    return header, arrays


def _read_array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> Array:
    with archive.open(member) as file:
        np.lib.format.read_magic(file)
        shape, _, dtype = np.lib.format.read_array_header_1_0(file)
        if math.prod(shape) * dtype.itemsize > member.file_size:
            raise ValueError(f"{member.filename} is oversized: it declares more than it holds")
        file.seek(0)
        return np.lib.format.read_array(file, allow_pickle=False)


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise ValueError(f"{value!r} cannot be stored in a model file")
