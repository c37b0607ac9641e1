"""A whole generation on the GPU, against scoring alone in JAX and compiled PyTorch.

python -m bench.gpu [KIND-INPUTS-POPULATION ...]
"""

import os
import sys
from functools import partial
from itertools import islice

os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"

import jax
import jax.numpy as jnp
import numpy as np
import torch

from bench import formulas
from bench.cases import Case
from bench.tools import best_time, show, timed

CASES = "euclidean-2-10000 euclidean-8-10000 diagonal-8-10000 diagonal-8-100000 diagonal-32-10000 "
CASES += "full-8-10000 full-32-10000 codebook-2-100000 codebook-8-10000 codebook-32-10000"
N_ROWS, CHUNK = 100_000, 500
jax.config.update("jax_default_matmul_precision", "highest")  # float32, not TF32, as in PyTorch.


def peers(case, blocks):
    """Each form as a job that scores the population, which is already on the device."""
    arrays = blocks.reshape(-1, CHUNK, *blocks.shape[1:]), *formulas.arrays(*case.data(), case.kind)
    in_jax = [jnp.asarray(array) for array in arrays]
    chunks, *tensors = (torch.from_numpy(array).cuda() for array in arrays)

    def with_jax(form):
        score = jax.jit(
            lambda chunks, *data: jax.lax.map(lambda one: form(jnp, case.kind, one, *data), chunks)
        )
        return lambda: np.asarray(score(*in_jax)).ravel()

    def with_torch(form):
        torch.compiler.reset()
        score = torch.compile(partial(form, torch, case.kind), dynamic=False)

        def job():
            with torch.device("cuda"):
                return torch.cat([score(chunk, *tensors) for chunk in chunks]).cpu().numpy()

        return job

    yield "JAX product", with_jax(formulas.product)
    yield "PyTorch product", with_torch(formulas.product)
    if case.kind != "full" or case.n_inputs <= 8:  # Beyond that, it takes minutes to compile.
        yield "JAX direct", with_jax(formulas.direct)
    if case.kind != "full" and case.n_inputs <= 8:
        yield "PyTorch direct", with_torch(formulas.direct)


def generation_time(case, count, device):
    generations = case.generations(device=device)
    list(islice(generations, 2 if device == "cuda" else 1))
    return timed(lambda: [None for _ in islice(generations, count)])[0] / count


def measure(name):
    kind, n, size = name.split("-")
    case = Case(kind, int(n), int(size), N_ROWS)
    blocks = case.distinct_blocks()
    ours = partial(case.scorer("cuda"), blocks, np.full(case.size, blocks.shape[1]))
    scoring, errors = best_time(ours, repeats=1), ours()
    whole = generation_time(case, max(10, min(100, int(2e14 / case.flops))), "cuda")
    times = {}
    for peer, job in peers(case, blocks):
        np.testing.assert_allclose(job(), errors, rtol=1e-3)
        times[peer] = best_time(job, repeats=1)
    best, product = min(times, key=times.get), min(times["JAX product"], times["PyTorch product"])
    on_cpu = generation_time(case._replace(size=1000), 2, "cpu") * case.size / 1000
    rate = case.flops / scoring / 1e12
    return name, whole * 1e3, rate, best, times[best] / whole, product / whole, on_cpu / whole


if __name__ == "__main__":
    a = torch.randn(8192, 8192, device="cuda")
    peak = 2 * 8192**3 / best_time(lambda: (a @ a)[0, 0].item()) / 1e12
    list(islice(Case("full", 2, 2000, 999).generations(), 2))
    list(islice(Case("codebook", 2, 2000, 999).generations(), 2))
    show(
        f"{torch.cuda.get_device_name()}: a float32 matrix product runs at {peak:.0f} TFLOP/s",
        ("Case", "ms", "TFLOP/s", "Best peer", "Ratio", "To the product form", "To the CPU"),
        map(measure, sys.argv[1:] or CASES.split()),
    )
