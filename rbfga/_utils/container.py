"""The container of model and checkpoint files: a zip of one JSON header and NumPy arrays."""

import contextlib
import json
import math
import os
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from rbfga.kernels import Array

from .files import PathLike, atomic_write
from .memory import check_memory

VERSION = 2
_HEADER = "header.json"


def write(
    path: PathLike, kind: str, header: Mapping[str, Any], arrays: Mapping[str, Array]
) -> None:
    text = json.dumps({"format": f"rbfga {kind}", "version": VERSION, **header}, default=_plain)
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(_HEADER, text)
        for name, values in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, values, version=(1, 0), allow_pickle=False)


@contextlib.contextmanager
def read(path: PathLike, kind: str) -> Iterator[tuple[dict[str, Any], dict[str, Array]]]:
    """Give the header and the arrays. A fault in them, then or in the block, names the file."""
    with Path(path).open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                contents = _contents(archive, kind, os.fstat(file.fileno()).st_size)
            yield contents
        except (zipfile.BadZipFile, EOFError, OSError, RuntimeError) as error:
            raise ValueError(
                f"{path} is not an rbfga {kind}, or is truncated or damaged"
            ) from error
        except (LookupError, TypeError, AttributeError) as error:
            raise ValueError(f"{path} is not a valid rbfga {kind}: {error}") from error
        except ValueError as error:
            raise ValueError(f"{path} cannot be opened: {error}") from error


def _contents(archive: zipfile.ZipFile, kind: str, size: int) -> tuple[Any, dict[str, Array]]:
    members = archive.infolist()
    if sum(member.file_size for member in members) > 100 * size + 2**20:
        raise ValueError("it is oversized, and would unpack to over 100 times its own size")
    check_memory("it", sum(member.file_size for member in members))
    header = json.loads(archive.read(_HEADER))
    if header["format"] != f"rbfga {kind}":
        raise ValueError(f"it holds an {header['format']}, not an rbfga {kind}")
    if header["version"] > VERSION:
        raise ValueError(f"its format version, {header['version']}, is newer: upgrade rbfga")
    arrays = {
        member.filename.removesuffix(".npy"): _read_array(archive, member)
        for member in members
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
