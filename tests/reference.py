"""Plain float64 NumPy versions of what the kernels compute, and the cases that check them."""

import numpy as np

from rbfga.network.model import Network

NORMS = ["euclidean", "diagonal", "full"]


def precisions(units, n, norm):
    if norm == "euclidean":
        return np.tile(np.eye(n), (len(units), 1, 1))
    factors = np.zeros((len(units), n, n))
    rows, columns = np.triu_indices(n) if norm == "full" else np.diag_indices(n)
    factors[:, rows, columns] = units[:, n : n + len(rows)]
    return factors.transpose(0, 2, 1) @ factors


def activations(X, centers, precisions, widths):
    gaps = np.asarray(X, float)[:, None] - centers
    return np.exp(-np.einsum("thi,hij,thj->th", gaps, precisions, gaps) / widths**2)


def predict(model, X):
    """From an estimator's public arrays."""
    answers = activations(X, model.centers_, model.precisions_, model.widths_)
    return answers @ model.weights_ + model.intercept_ + np.asarray(X, float) @ model.linear_coef_


def network_sse(units, X, y, weights, norm):
    units, n, m = units.astype(float), X.shape[1], y.shape[1]
    answers = activations(X, units[:, :n], precisions(units, n, norm), units[:, -m - 1])
    return weights @ np.square(answers @ units[:, -m:] - y).sum(axis=1)


def squared_distances(X, codewords):
    return np.square(np.asarray(X, float)[:, None] - np.asarray(codewords, float)).sum(axis=2)


def codebook_sse(codewords, X, weights):
    return weights @ squared_distances(X, codewords).min(axis=1)


def random_blocks(rng, shape, n, m, norm):
    """Units, or codewords if there is no norm."""
    centres = rng.normal(size=(*shape, n))
    if norm is None:
        return centres
    n_factors = {"euclidean": 0, "diagonal": n, "full": n * (n + 1) // 2}[norm]
    factors = rng.normal(size=(*shape, n_factors)) / (n**0.5 if norm == "full" else 1)
    widths = rng.uniform(0.7, 2, (*shape, 1)) * n**0.5
    return np.concatenate((centres, factors, widths, rng.normal(size=(*shape, m))), axis=-1)


def random_network(rng, h, n, m, norm):
    units = random_blocks(rng, (h,), n, m, norm)
    return Network(NORMS.index(norm), units, rng.normal(size=(n + 1, m)))


def check_scorer(device, dtype, norm, n, m, n_rows, size, longest=5):
    """Ragged lengths, poisoned padding, shared blocks and sample weights, against the reference."""
    from rbfga.evolution.devices import scorer

    rng = np.random.default_rng(n_rows)
    X, y = rng.normal(size=(n_rows, n)), rng.normal(size=(n_rows, m))
    weights = rng.uniform(0, 3, n_rows)
    pool = random_blocks(rng, (size * longest // 2 + 1,), n, m, norm).astype(dtype)
    blocks = pool[rng.integers(len(pool), size=(size, longest))]
    lengths = rng.integers(1, longest + 1, size)
    blocks[np.arange(longest) >= lengths[:, None]] = np.nan

    data = (X, weights) if norm is None else (X, weights, y, NORMS.index(norm))
    score = scorer(device, np.dtype(dtype), *data)
    errors = score(blocks, lengths)

    some = range(0, size, max(1, size // 50))
    expected = [
        codebook_sse(blocks[i, : lengths[i]], X, weights)
        if norm is None
        else network_sse(blocks[i, : lengths[i]], X, y, weights, norm)
        for i in some
    ]
    np.testing.assert_allclose(errors[some], expected, rtol=1e-5 if dtype == np.float32 else 1e-12)
    return score, blocks, lengths, errors
