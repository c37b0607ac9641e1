"""These run on a GPU if there is one, and otherwise, small, in Numba's simulator."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numba import cuda

from rbfga import RBFRegressor, VectorQuantizer
from rbfga.evolution.devices import scorer
from tests import reference

SIMULATED = os.environ.get("NUMBA_ENABLE_CUDASIM") == "1"
on_device = pytest.mark.skipif(not cuda.is_available(), reason="runs in the simulator's process")
without_device = pytest.mark.skipif(cuda.is_available(), reason="there is a GPU")


@on_device
@pytest.mark.parametrize("norm", [None, *reference.NORMS])
@pytest.mark.parametrize(
    ("dtype", "n", "m"), [(np.float32, 3, 1), (np.float64, 8, 2), (np.float32, 33, 3)]
)
def test_scores_match_the_reference_and_repeat(dtype, n, m, norm):
    n_rows, size = (131, 2) if SIMULATED else (20_011, 300)
    score, blocks, lengths, errors = reference.check_scorer("cuda", dtype, norm, n, m, n_rows, size)
    assert np.array_equal(score(blocks, lengths), errors)


@on_device
@pytest.mark.parametrize("estimator", [RBFRegressor, VectorQuantizer])
def test_a_seed_repeats_and_follows_the_cpu(estimator):
    X = np.random.default_rng(0).normal(size=(50, 2))
    size, generations = (3, 1) if SIMULATED else (200, 30)
    settings = {
        "method": "genetic",
        "population_size": size,
        "n_generations": generations,
        "random_state": 0,
    }
    first, second, on_cpu = (
        estimator((1, 3), device=device, dtype="float64", **settings)
        .fit(X, X[:, 0])
        .history_["best_error"]
        for device in ("cuda", "cuda", "cpu")
    )
    assert np.array_equal(first, second)
    np.testing.assert_allclose(first, on_cpu, rtol=1e-9)


@on_device
def test_the_table_of_shared_units_keeps_to_its_limit(monkeypatch):
    sizes, allocate = [], cuda.device_array

    def measured(shape, dtype):
        sizes.append(np.prod(shape) * np.dtype(dtype).itemsize)
        return allocate(shape, dtype)

    monkeypatch.setattr(cuda, "device_array", measured)
    case = "cuda", np.float32, "full", 33, 3, 131, 3
    reference.check_scorer(*case)
    limit = sizes.pop() // 3  # Less than the table of one tile.
    monkeypatch.setattr("rbfga.kernels.cuda._TABLE_BYTES", limit)
    reference.check_scorer(*case)
    assert sizes.pop() <= limit


def check_errors(blocks, lengths, X, y, norm):
    weights = np.ones(len(X))
    network = () if norm is None else (y, reference.NORMS.index(norm))
    errors = scorer("cuda", blocks.dtype, X, weights, *network)(blocks, lengths)
    for i in range(0, len(blocks), max(1, len(blocks) // 20)):
        own = blocks[i, : lengths[i]]
        if norm is None:
            expected = reference.codebook_sse(own, X, weights)
        else:
            expected = reference.network_sse(own, X, y, weights, norm)
        assert errors[i] == pytest.approx(expected, rel=1e-5)


@on_device
@pytest.mark.parametrize("norm", [None, *reference.NORMS])
@pytest.mark.parametrize("n", [2] if SIMULATED else [2, 32])
def test_narrow_units_far_from_the_origin(rng, norm, n):
    X = (100 + 1e-3 * rng.normal(size=(40, n))).astype(np.float32)
    blocks = reference.random_blocks(rng, (2, 3), n, 1, norm)
    blocks[..., :n] = 100 + 1e-3 * blocks[..., :n]
    if norm is not None:
        blocks[..., -2] *= 1e-3
    check_errors(blocks.astype(np.float32), np.full(2, 3), X, np.zeros((40, 1)), norm)


@without_device
def test_in_the_simulator():
    command = [sys.executable, "-m", "pytest", "-q", __file__]
    environment = {**os.environ, "NUMBA_ENABLE_CUDASIM": "1"}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout
    assert "19 passed" in done.stdout


@without_device
def test_no_gpu_is_a_clear_error():
    with pytest.raises(ValueError, match="no usable CUDA GPU"):
        VectorQuantizer(2, method="genetic", device="cuda").fit(np.eye(3))
