"""The limits on threads and memory are the ones that the libraries and the machine give."""

import contextlib
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba
import numpy as np
import pytest
import scipy.linalg  # noqa: F401  Loads SciPy's own BLAS.
from threadpoolctl import ThreadpoolController, threadpool_limits

from rbfga import RBFRegressor
from rbfga._utils import blas, memory
from rbfga._utils.blas import serial_blas
from rbfga._utils.memory import TooLargeError, check_memory
from rbfga.kernels.threads import limit_threads, thread_count
from rbfga.kernels.tiles import all_finite
from tests.samples import python, quick, wave

BLAS = ThreadpoolController().select(user_api="blas")
has_blas = pytest.mark.skipif(not BLAS.lib_controllers, reason="this BLAS has no thread limit")


def blas_threads():
    return {library["num_threads"] for library in BLAS.info()}


@contextlib.contextmanager
def other_thread():
    """Give a function that makes a call on one other thread, and waits for it."""
    with ThreadPoolExecutor(1) as pool:
        yield lambda *call: pool.submit(*call).result()


@has_blas
def test_blas_is_serial_on_any_thread_whoever_limited_it_before():
    def threads_inside():
        with serial_blas():
            return blas_threads()

    with threadpool_limits(2, "blas"), other_thread() as call:
        assert [threads_inside(), call(threads_inside), blas_threads()] == [{1}, {1}, {2}]


@has_blas
def test_overlapping_fits_restore_blas_when_the_last_one_ends():
    with threadpool_limits(2, "blas"), other_thread() as call:
        later = contextlib.ExitStack()
        with serial_blas():
            call(later.enter_context, serial_blas())
        assert call(blas_threads) == {1}
        call(later.close)
        assert blas_threads() == {2}


def test_a_limit_that_is_per_thread_is_set_and_restored_on_each(monkeypatch):
    class FakeMKL(threading.local):
        internal_api, num_threads = "mkl", 4

        def set_num_threads(self, count):
            self.num_threads = count

    library, later = FakeMKL(), contextlib.ExitStack()
    monkeypatch.setattr(blas, "_libraries", lambda: [library])
    with other_thread() as call:
        with serial_blas():
            call(later.enter_context, serial_blas())
            assert (library.num_threads, call(getattr, library, "num_threads")) == (1, 1)
        assert (library.num_threads, call(getattr, library, "num_threads")) == (4, 1)
        call(later.close)
        assert call(getattr, library, "num_threads") == 4


def test_a_seed_gives_the_same_on_another_thread():
    X, y = wave(2000)

    def predictions():
        return quick(RBFRegressor, size=120, n_generations=0).fit(X, y).predict(X)

    with threadpool_limits(2, "blas"), other_thread() as call:
        assert np.array_equal(predictions(), call(predictions))


def without_thread_settings(**variables):
    kept = {name: value for name, value in os.environ.items() if "_NUM_THREADS" not in name}
    return {**kept, **variables}


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, 6),
        ({"OMP_NUM_THREADS": "4,2"}, 4),
        ({"OMP_NUM_THREADS": ""}, 6),
        ({"OMP_NUM_THREADS": "1", "NUMBA_NUM_THREADS": "16"}, 16),
    ],
)
def test_threads_on_16_cores_with_a_quota_of_6(variables, expected):
    code = """
import joblib, numba
joblib.cpu_count, numba.config.NUMBA_NUM_THREADS = lambda: 6, 16
from rbfga.kernels.threads import thread_count
print(thread_count())
"""
    assert int(python(code, env=without_thread_settings(**variables))) == expected


def test_numbas_own_limit_is_respected_and_left_alone():
    before = numba.get_num_threads()
    with limit_threads(2):
        assert all_finite(np.zeros(10**6))
    assert numba.get_num_threads() == before
    try:
        numba.set_num_threads(1)
        with limit_threads(-1):
            assert thread_count() == 1
    finally:
        numba.set_num_threads(before)


@pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="counts Linux's threads")
def test_two_jobs_start_one_thread_of_a_large_pool():
    code = """
import os, numba, numpy as np, scipy.linalg
from rbfga.kernels.threads import limit_threads
from rbfga.kernels.tiles import all_finite
before = len(os.listdir("/proc/self/task"))
with limit_threads(2):
    all_finite(np.zeros(10**7))
print(numba.threading_layer(), len(os.listdir("/proc/self/task")) - before)
"""
    layer, n_started = python(code, env=without_thread_settings(NUMBA_NUM_THREADS="16")).split()
    if layer == "workqueue":
        pytest.skip("this layer starts its whole pool, and lets the unused threads sleep")
    assert n_started == "1"


MB = 10**6
V1 = {
    "memory.limit_in_bytes": 500 * MB,
    "memory.usage_in_bytes": 450 * MB,
    "memory.stat": f"total_cache {200 * MB}\ntotal_active_file 0\ntotal_inactive_file {50 * MB}",
}
V2 = {
    "memory.max": 500 * MB,
    "memory.current": 450 * MB,
    "memory.stat": f"file {200 * MB}\nactive_file {20 * MB}\ninactive_file {30 * MB}",
}


@pytest.mark.parametrize(
    ("membership", "groups"),
    [
        ("0::/", {"": V2}),
        ("0::/job/step", {"job": V2, "job/step": {**V2, "memory.max": "max"}}),
        ("5:cpu:/other\n4:memory:/job\n0::/", {"memory/job": V1}),
        ("4:memory:/docker/hidden", {"memory": V1}),
    ],
)
def test_a_control_group_with_100_mb_left(membership, groups, tmp_path, monkeypatch):
    (tmp_path / "cgroup").write_text(membership)
    for group, files in groups.items():
        (tmp_path / group).mkdir(parents=True, exist_ok=True)
        for name, contents in files.items():
            (tmp_path / group / name).write_text(f"{contents}\n")
    monkeypatch.setattr(memory, "_OWN_CGROUPS", tmp_path / "cgroup")
    monkeypatch.setattr(memory, "_CGROUP_ROOT", tmp_path)
    check_memory("it", 100 * MB)
    with pytest.raises(TooLargeError, match=r"0\.1 GB is available"):
        check_memory("it", 101 * MB)
