"""A unit's norm, held as the genes of an upper-triangular factor C with Σ⁻¹ = CᵀC."""

import numpy as np

from rbfga.kernels import Array
from rbfga.kernels.units import DIAGONAL, EUCLIDEAN, FULL

NORMS = {"euclidean": EUCLIDEAN, "diagonal": DIAGONAL, "full": FULL}


def factor_columns(norm: int, n: int) -> Array:
    """For each gene of a factor, the input that it multiplies."""
    return np.triu_indices(n)[1] if norm == FULL else np.arange(n if norm == DIAGONAL else 0)


def on_diagonal(norm: int, n: int) -> Array:
    """Which genes of a factor lie on its diagonal. As numbers, they are the identity's genes."""
    if norm == FULL:
        mask: Array = np.equal(*np.triu_indices(n))
        return mask
    return np.ones(n if norm == DIAGONAL else 0, bool)


def shape_genes(norm: int, n_inputs: int) -> int:
    """A unit's genes before its weights: the centre, the factor and the width."""
    n_factors = {EUCLIDEAN: 0, DIAGONAL: n_inputs, FULL: n_inputs * (n_inputs + 1) // 2}[norm]
    return n_inputs + n_factors + 1


def matrices(factors: Array, norm: int, n: int) -> Array:
    """The factors as matrices, (units, n, n)."""
    result = np.zeros((len(factors), n, n))
    rows, columns = np.triu_indices(n) if norm == FULL else np.diag_indices(n)
    result[:, rows, columns] = 1 if norm == EUCLIDEAN else factors
    return result


def precisions(factors: Array, norm: int, n: int) -> Array:
    """Σ⁻¹, (units, n, n)."""
    if norm != FULL:
        return matrices(np.square(factors), norm, n)
    triangles = matrices(factors, norm, n)
    return triangles.mT @ triangles


def factorise(precisions: Array) -> tuple[int, Array]:
    """The simplest norm that holds these positive semi-definite matrices, and its genes."""
    n = precisions.shape[1]
    diagonals = np.diagonal(precisions, axis1=1, axis2=2)
    if (diagonals < 0).any():
        raise ValueError("precisions must be positive semi-definite")
    if np.count_nonzero(precisions) == np.count_nonzero(diagonals):
        return (
            (EUCLIDEAN, diagonals[:, :0])
            if (diagonals == 1).all()
            else (DIAGONAL, np.sqrt(diagonals))
        )

    # Inputs may differ in scale by many orders, so the matrices are balanced first.
    scales = np.sqrt(np.where(diagonals > 0, diagonals, 1))[:, None, :]
    balanced = precisions / scales / scales.mT
    values, axes = np.linalg.eigh(balanced)
    if not np.allclose(balanced, balanced.mT) or values.min() < -1e-8:
        raise ValueError("precisions must be symmetric and positive semi-definite")
    roots: Array = np.sqrt(values.clip(0))[:, :, None] * axes.mT
    triangles = np.asarray(np.linalg.qr(roots, mode="r")) * scales
    rows, columns = np.triu_indices(n)
    return FULL, triangles[:, rows, columns]


def convert(factors: Array, norm: int, target: int, n: int) -> tuple[Array, Array]:
    """Factors for another norm, exact if it is richer, and the scale that each is then to take."""
    h = len(factors)
    if norm == target:
        return factors, np.ones(h)
    if norm == FULL:
        axes = np.sqrt(np.square(matrices(factors, norm, n)).sum(axis=1))
    else:
        axes = factors if norm == DIAGONAL else np.ones((h, n))
    if target == EUCLIDEAN:
        return axes[:, :0], np.sqrt(np.square(axes).mean(axis=1))
    return axes[:, factor_columns(target, n)] * on_diagonal(target, n), np.ones(h)
