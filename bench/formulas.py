"""The peers' ways to score a population, written once for NumPy, JAX and PyTorch as `xp`."""

import numpy as np


def _monomials(X, kind):
    """The columns in which every unit's quadratic form is linear."""
    if kind == "full":
        i, j = np.triu_indices(X.shape[1])
        squares = X[:, i] * X[:, j]
    else:
        squares = X * X if kind == "diagonal" else np.square(X).sum(axis=1, keepdims=True)
    return np.column_stack((squares, X, np.ones(len(X), X.dtype)))


def _row_start(i, n):
    """Row i of a full factor has its column j at this gene plus j."""
    return n + i * n - i * (i + 1) // 2


def _triangles(xp, blocks, n):
    genes = xp.asarray([[_row_start(i, n) + j for j in range(n)] for i in range(n)])
    return xp.triu(blocks[..., genes])


def coefficients(xp, blocks, n, kind):
    """What multiplies the monomials: (individuals, blocks, monomials)."""
    centres = blocks[..., :n]
    if kind == "full":
        pairs = [(i, j) for i in range(n) for j in range(i, n)]
        flat = xp.asarray([i * n + j for i, j in pairs])
        factors = _triangles(xp, blocks, n)
        precisions = xp.swapaxes(factors, -1, -2) @ factors
        squares = (precisions + xp.triu(precisions, 1)).reshape(*blocks.shape[:2], -1)[..., flat]
        pulled = (precisions @ centres[..., None])[..., 0]
    else:
        squares = (
            blocks[..., n : 2 * n] ** 2 if kind == "diagonal" else xp.ones_like(centres[..., :1])
        )
        pulled = squares * centres
    terms = xp.concatenate((squares, -2 * pulled, (pulled * centres).sum(-1)[..., None]), -1)
    return terms if kind == "codebook" else terms / -(blocks[..., -2:-1] ** 2)


def arrays(X, y, kind):
    """The data as both forms take it: (inputs, rows), (monomials, rows) and the targets."""
    return X.T.copy(), _monomials(X, kind).T.copy(), y


def product(xp, kind, blocks, X, M, y):
    """One matrix product gives every quadratic form."""
    return from_coefficients(
        xp, kind, coefficients(xp, blocks, len(X), kind), blocks[..., -1], M, y
    )


def from_coefficients(xp, kind, terms, weights, M, y):
    forms = (terms.reshape(-1, terms.shape[-1]) @ M).reshape(*terms.shape[:2], -1)
    if kind == "codebook":
        return xp.amin(forms, 1).sum(-1)
    # NumPy is slow to return denormals.
    answers = np.exp(np.maximum(forms, -40, out=forms), out=forms) if xp is np else xp.exp(forms)
    outputs = (
        (weights[:, None] @ answers)[:, 0] if xp is np else (answers * weights[..., None]).sum(1)
    )
    return ((outputs - y) ** 2).sum(-1)


def direct(xp, kind, blocks, X, M, y):
    """Elementwise, for a compiler to fuse."""
    n = len(X)
    gaps = [X[j] - blocks[..., j, None] for j in range(n)]
    if kind == "diagonal":
        gaps = [gap * blocks[..., n + j, None] for j, gap in enumerate(gaps)]
    elif kind == "full":
        starts = [_row_start(i, n) for i in range(n)]
        gaps = [
            sum(gaps[j] * blocks[..., starts[i] + j, None] for j in range(i, n)) for i in range(n)
        ]
    forms = sum(gap * gap for gap in gaps)
    if kind == "codebook":
        return xp.amin(forms, 1).sum(-1)
    outputs = (xp.exp(forms * (-1 / blocks[..., -2:-1] ** 2)) * blocks[..., -1:]).sum(1)
    return ((outputs - y) ** 2).sum(-1)
