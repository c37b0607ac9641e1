"""Other libraries' ways to score and to evolve a population, in float32 on all cores."""

import itertools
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

_PIECE_ROWS = 2000
POOL = ThreadPoolExecutor(os.cpu_count())
BLAS = ThreadpoolController()


def _pieces(case):
    """The data in pieces of rows, which keep the matrix of forms in cache."""
    X, y = case.data()
    count = max(1, case.n_rows // _PIECE_ROWS)
    return [
        formulas.arrays(*piece, case.kind)
        for piece in zip(np.split(X, count), np.split(y, count), strict=True)
    ]


def _chunk_sizes(case):
    """Individuals at a time."""
    return (5, 25) if case.n_rows > _PIECE_ROWS or case.size == 50 else (25, 100)


def _tuned(make, case, blocks, settings):
    """With the best of its settings, (chunk size, threaded), as tried on a part of the work."""
    part = case._replace(n_rows=min(case.n_rows, 10_000))
    some = blocks[: 50 if case.n_rows > _PIECE_ROWS else 1000]
    best = min(settings, key=lambda setting: best_time(make(part, some, *setting), repeats=2))
    return make(case, blocks, *best)


def _jax(case, blocks, size, threaded):
    """XLA may leave cores idle, so the population is also tried split among threads."""
    pieces = [jnp.stack(arrays) for arrays in zip(*_pieces(case), strict=True)]

    @jax.jit
    def score(chunks, pieces):
        def errors(chunk):
            terms = formulas.coefficients(jnp, chunk, case.n_inputs, case.kind)
            on_piece = partial(formulas.from_coefficients, jnp, case.kind, terms, chunk[..., -1])
            return jax.lax.map(lambda piece: on_piece(*piece[1:]), pieces).sum(0)

        return jax.lax.map(errors, chunks)

    chunks = blocks.reshape(-1, size, *blocks.shape[1:])
    parts = [
        jnp.asarray(part)
        for part in np.array_split(chunks, os.cpu_count() if threaded else 1)
        if len(part)
    ]
    each = POOL.map if threaded else map
    return lambda: np.concatenate(
        list(each(lambda part: np.asarray(score(part, pieces)), parts)), axis=None
    )


def numpy_scorer(case, size, threaded=True):
    pieces = _pieces(case)

    def errors(chunk):
        terms = formulas.coefficients(np, chunk, case.n_inputs, case.kind)
        return sum(
            formulas.from_coefficients(np, case.kind, terms, chunk[..., -1], M, y)
            for _, M, y in pieces
        )

    def score(blocks):
        chunks = [blocks[first : first + size] for first in range(0, len(blocks), size)]
        with BLAS.limit(limits=1 if threaded else None):
            return np.concatenate(list((POOL.map if threaded else map)(errors, chunks)))

    return score


def _numpy(case, blocks, size, threaded):
    return partial(numpy_scorer(case, size, threaded), blocks)


def _faiss(case, blocks, _, threaded):
    X = case.data()[0]

    def errors(some):
        faiss.omp_set_num_threads(1 if threaded else os.cpu_count())
        return [faiss.knn(X, codewords, 1)[0].sum() for codewords in some]

    parts = np.array_split(blocks, os.cpu_count())
    return lambda: np.concatenate(list((POOL.map if threaded else map)(errors, parts)))


SCORERS = {"jax": _jax, "numpy": _numpy, "faiss": _faiss}


def scoring_job(who, case, blocks):
    sizes = [1] if who == "faiss" else _chunk_sizes(case)
    return _tuned(SCORERS[who], case, blocks, list(itertools.product(sizes, (False, True))))


def _fitness(case, shape):
    score = numpy_scorer(case, _chunk_sizes(case)[0])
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
