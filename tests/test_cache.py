"""Compiling kernels, and keeping them on disk."""

import os
import shutil
from pathlib import Path

import pytest

import rbfga
from tests.samples import python

posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and resource limits")

RUN_A_KERNEL = """
import numpy as np
from rbfga.kernels.tiles import column_ranges
for dtype in "f4", "f8":
    assert column_ranges(np.eye(2, dtype=dtype)).tolist() == [[0, 0], [1, 1]]
print(len(column_ranges.stats.cache_hits))
"""


def cache_hits(folder, first=""):
    """In a new process, how many of a kernel's two signatures come from the cache."""
    return int(python(first + RUN_A_KERNEL, env={**os.environ, "NUMBA_CACHE_DIR": str(folder)}))


@pytest.fixture
def installed(tmp_path):
    """A copy of the package, and a function like `cache_hits` that runs it with a given home."""
    package = tmp_path / "site" / "rbfga"
    shutil.copytree(
        Path(rbfga.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )

    def hits_with(home, **variables):
        environment = {"HOME": str(home), "PYTHONDONTWRITEBYTECODE": "1", **variables}
        return int(python(RUN_A_KERNEL, cwd=package.parent, env=environment))

    return package, hits_with


@posix
def test_the_cache_is_in_the_home_and_follows_the_code(installed, tmp_path):
    package, hits_with = installed
    home, files = tmp_path / "home", set(package.rglob("*"))
    assert [hits_with(home), hits_with(home)] == [0, 2]
    assert set(package.rglob("*")) == files
    assert hits_with(home, NUMBA_BOUNDSCHECK="1") == 0
    with (package / "kernels" / "simd.py").open("a") as callee:
        callee.write("# Changed.\n")
    assert hits_with(home) == 0


@posix
def test_with_no_folder_to_cache_in(installed, tmp_path):
    _, hits_with = installed
    (tmp_path / "home").touch()  # A file in the folder's place stops even root from writing.
    assert hits_with(tmp_path / "home") == 0


def test_a_damaged_file_is_a_miss_and_is_replaced(tmp_path):
    cache_hits(tmp_path)
    first, second = tmp_path.rglob("*.kernel")
    whole = first.read_bytes()
    flipped = whole[:2000] + bytes([whole[2000] ^ 1]) + whole[2001:]
    for first_contents, second_contents in (b"", whole), (flipped, second.read_bytes()[:-100]):
        first.write_bytes(first_contents)
        second.write_bytes(second_contents)
        assert cache_hits(tmp_path) == 0
    assert cache_hits(tmp_path) == 2


@posix
def test_a_full_disk_is_a_miss(tmp_path):
    small_disk = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))"
    assert cache_hits(tmp_path, f"import sys; sys.dont_write_bytecode = True; {small_disk}") == 0
    assert cache_hits(tmp_path) == 0


def test_old_files_do_not_pile_up(tmp_path):
    folder = tmp_path / "rbfga"
    folder.mkdir()
    for day, name in enumerate(["notes.txt", "older.kernel", "newer.kernel"]):
        (folder / name).write_bytes(bytes(10**6))
        os.utime(folder / name, (day * 86400, day * 86400))
    cache_hits(tmp_path, "from rbfga.kernels import cache; cache._MAX_BYTES = 2 * 10**6")
    kept = {path.name for path in folder.iterdir() if "column_ranges" not in path.name}
    assert kept == {"notes.txt", "newer.kernel"}


@posix
def test_ctrl_c_inside_the_compiler_reaches_the_handler(tmp_path):
    """The signal is raised in a callback from LLVM, first on compiling and then on loading."""
    code = """
import signal, sys, numpy as np
from llvmlite.binding import ExecutionEngine
from rbfga.kernels.tiles import column_ranges

find_module, signals = ExecutionEngine._find_module_ptr, [signal.SIGINT]
def interrupt_once(*arguments):
    if signals:
        signal.raise_signal(signals.pop())
    return find_module(*arguments)
ExecutionEngine._find_module_ptr = interrupt_once

def handler(number, frame):
    print("handled")
    raise KeyboardInterrupt
signal.signal(signal.SIGINT, handler)
sys.unraisablehook = lambda _: print("ignored")
try:
    column_ranges(np.eye(2))
except KeyboardInterrupt:
    print("interrupted")
print(column_ranges(np.eye(2))[1], signal.getsignal(signal.SIGINT) is handler)
"""
    for _ in "cold", "warm":
        output = python(code, env={**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)})
        assert output == "handled\ninterrupted\n[1. 1.] True\n"


def test_a_kernel_is_loaded_once_a_process():
    code = """
from numba.core import event
from tests.samples import *
def fit_all():
    for kind, method in PAIRS:
        quick(kind, method, (2, 5)).fit(*data_for(kind)).predict(wave()[0])
fit_all()
with event.install_recorder("numba:compiler_lock") as recorder:
    fit_all()
print(len(recorder.buffer))
"""
    assert [python(code), python(code)] == ["0\n"] * 2  # The second finds all of them cached.
