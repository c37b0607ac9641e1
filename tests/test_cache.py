"""The cache of compiled kernels."""

import os
import shutil
from pathlib import Path

import pytest

import rbfga
from tests.samples import python

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")


@posix
def test_with_no_folder_to_cache_in(tmp_path):
    """A file in each folder's place stops even root from writing."""
    shutil.copytree(
        Path(rbfga.__file__).parent,
        tmp_path / "rbfga",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    for blocked in ("rbfga/kernels/__pycache__", "home"):
        (tmp_path / blocked).touch()
    environment = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("NUMBA", "XDG", "PYTHONPATH"))
    }
    code = """
import numpy
from rbfga.kernels.tiles import column_ranges
print(column_ranges(numpy.eye(2))[1], column_ranges.stats.cache_path)
"""
    assert (
        python(code, cwd=tmp_path, env={**environment, "HOME": str(tmp_path / "home")})
        == "[1. 1.] None\n"
    )
