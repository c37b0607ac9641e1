"""Other libraries' ways to score and to evolve a population, in float32 on all cores."""

import os
import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import faiss
import jax
import jax.numpy as jnp
import numpy as np
import pygad
from deap import algorithms, base, creator, tools
from threadpoolctl import ThreadpoolController

from bench import formulas
from bench.tools import best_time

POOL = ThreadPoolExecutor(os.cpu_count())
BLAS = ThreadpoolController()


def _fastest(jobs):
    """A peer gets the best of its settings. Each is tried once."""
    return min(jobs, key=partial(best_time, repeats=1))


def _chunk_sizes(case, length):
    """Individuals at a time, so that the forms stay in cache or nearly so."""
    divisors = [size for size in range(1, case.size + 1) if case.size % size == 0]
    wanted = (values / (length * case.n_rows) for values in (2**17, 2**20, 2**23))
    return {min(divisors, key=lambda size: abs(np.log(size / target))) for target in wanted}


def _jax(form, case, blocks):
    data = [jnp.asarray(array) for array in formulas.arrays(*case.data(), case.kind)]
    score = jax.jit(
        lambda chunks, *data: jax.lax.map(lambda one: form(jnp, case.kind, one, *data), chunks)
    )

    def job(size):
        # XLA may leave cores idle, so the population is also tried split among threads.
        chunks = blocks.reshape(-1, size, *blocks.shape[1:])
        whole = jnp.asarray(chunks)
        parts = [jnp.asarray(part) for part in np.array_split(chunks, os.cpu_count()) if len(part)]
        yield lambda: np.asarray(score(whole, *data)).ravel()
        yield lambda: np.concatenate(
            list(POOL.map(lambda part: np.asarray(score(part, *data)), parts)), axis=None
        )

    return _fastest([one for size in _chunk_sizes(case, blocks.shape[1]) for one in job(size)])


def numpy_scorer(case, size):
    data = formulas.arrays(*case.data(), case.kind)

    def score(blocks):
        chunks = [blocks[first : first + size] for first in range(0, len(blocks), size)]
        with BLAS.limit(limits=1):
            return np.concatenate(
                list(POOL.map(lambda one: formulas.product(np, case.kind, one, *data), chunks))
            )

    return score


def numpy(case, blocks):
    sizes = _chunk_sizes(case, blocks.shape[1])
    return _fastest([partial(numpy_scorer(case, size), blocks) for size in sizes])


def with_faiss(case, blocks):
    X = case.data()[0]

    def error(codewords):
        return faiss.knn(X, codewords, 1)[0].sum()

    def alone(some):
        faiss.omp_set_num_threads(1)
        return [error(codewords) for codewords in some]

    return _fastest(
        [
            lambda: np.array([error(one) for one in blocks]),
            lambda: np.concatenate(list(POOL.map(alone, np.array_split(blocks, os.cpu_count())))),
        ]
    )


SCORERS = {
    "jax_product": partial(_jax, formulas.product),
    "jax_direct": partial(_jax, formulas.direct),
    "numpy": numpy,
    "faiss": with_faiss,
}


def _fitness(case, shape):
    score = numpy_scorer(case, sorted(_chunk_sizes(case, shape[1]))[0])
    return lambda genomes: score(np.asarray(genomes, "f4").reshape(-1, *shape[1:]))


def run_pygad(case, blocks, generations):
    errors = _fitness(case, blocks.shape)
    pygad.GA(
        num_generations=generations,
        num_parents_mating=case.size,
        initial_population=blocks.reshape(case.size, -1),
        fitness_func=lambda _, genomes, __: 1 / errors(genomes),
        fitness_batch_size=case.size,
        parent_selection_type="rws",
        keep_elitism=case.size // 25,
        crossover_probability=0.8,
        mutation_num_genes=1,
        gene_type=np.float32,
        random_seed=0,
        suppress_warnings=True,
    ).run()


creator.create("Error", base.Fitness, weights=(-1.0,))
creator.create("Genome", np.ndarray, fitness=creator.Error)


def run_deap(case, blocks, generations):
    """With NumPy genomes and tournaments, since DEAP's own roulette takes quadratic time."""
    errors, toolbox = _fitness(case, blocks.shape), base.Toolbox()

    def mate(a, b):
        cut = random.randrange(1, blocks.shape[1]) * blocks.shape[2]
        a[cut:], b[cut:] = b[cut:].copy(), a[cut:].copy()
        return a, b

    def mutate(genome):
        genome[random.randrange(len(genome))] += random.gauss(0, 0.1)
        return (genome,)

    def clone(genome):
        twin = np.array(genome).view(creator.Genome)
        twin.fitness = creator.Error(genome.fitness.values)
        return twin

    toolbox.register("clone", clone)
    toolbox.register("mate", mate)
    toolbox.register("mutate", mutate)
    toolbox.register("select", tools.selTournament, tournsize=2)
    toolbox.register("evaluate", errors)
    toolbox.register("map", lambda score, genomes: score(genomes)[:, None].tolist())
    population = [genome.copy().view(creator.Genome) for genome in blocks.reshape(case.size, -1)]
    for genome in population:
        genome.fitness = creator.Error()
    algorithms.eaSimple(population, toolbox, 0.8, 0.5, generations, verbose=False)
