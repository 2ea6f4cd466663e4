"""Sparse codes of samples over a fixed dictionary."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from sparsight.sparse._kernels import Rows, lasso_block, pursuit_block, workspace
from sparsight.sparse._lanes import padded_zeros
from sparsight.threads import alone, thread_map

BLOCK = 1024
"""Samples to a task. It is fixed, so that codes do not depend on the number of threads."""


def nonnegative_lasso(samples: np.ndarray, dictionary: np.ndarray, penalty: float) -> sparse.csr_array:
    """Minimise ½‖m − αD‖² + penalty·‖α‖₁ over α ≥ 0 for each sample m (Eq. 18, with penalty = λ/2).

    It is fastest when consecutive samples are alike, as neighbouring pixels are.

    Parameters
    ----------
    samples : (n, features) array
    dictionary : (atoms, features) array
    penalty : float

    Returns
    -------
    codes : (n, atoms) sparse array

    Examples
    --------
    >>> nonnegative_lasso(np.array([[1.0, -1.0]]), np.eye(2), 0.25).toarray()
    array([[0.75, 0.  ]])
    """
    # One more than the rank: an atom enters before the one that it replaces leaves.
    capacity = min(dictionary.shape[0], dictionary.shape[1] + 1)
    return _code(samples, dictionary, lasso_block, capacity, float(penalty))


def lasso(samples: np.ndarray, dictionary: np.ndarray, penalty: float) -> sparse.csr_array:
    """As `nonnegative_lasso`, with coefficients of either sign (the codes of Eq. 9)."""
    both_signs = nonnegative_lasso(samples, np.vstack([dictionary, -dictionary]), penalty)
    return both_signs[:, : len(dictionary)] - both_signs[:, len(dictionary) :]


def orthogonal_matching_pursuit(samples: np.ndarray, dictionary: np.ndarray, nonzeros: int) -> sparse.csr_array:
    """Greedily minimise ‖m − αD‖² with at most `nonzeros` coefficients (Eqs. 11 and 13).

    Atoms must have unit length. Shapes are as in `nonnegative_lasso`.

    Examples
    --------
    >>> orthogonal_matching_pursuit(np.array([[1.0, -3.0, 2.0]]), np.eye(3), 2).toarray()
    array([[ 0., -3.,  2.]])
    """
    nonzeros = min(int(nonzeros), *dictionary.shape)
    return _code(samples, dictionary, pursuit_block, nonzeros)


def _code(
    samples: np.ndarray, dictionary: np.ndarray, solve: Callable[..., int], capacity: int, *options: float
) -> sparse.csr_array:
    if samples.ndim != 2 or dictionary.ndim != 2 or samples.shape[1] != dictionary.shape[1]:
        raise ValueError(f"samples {samples.shape} and atoms {dictionary.shape} must be rows of one length")
    if not len(dictionary):
        raise ValueError("a dictionary needs an atom")
    atoms = np.asfortranarray(dictionary, np.result_type(samples, np.float32))
    with alone():  # once woken, BLAS's own threads spin for longer than the coding takes
        gram = np.matmul(atoms, atoms.T, dtype=np.float64)
    if not np.isfinite(gram.trace()):
        raise ValueError("atoms must be finite")
    rough = padded_zeros(len(atoms), len(atoms), atoms.dtype)
    rough[:, : len(atoms)] = gram

    def code_block(start: int) -> Rows:
        correlations = samples[start : start + BLOCK] @ atoms.T
        count = len(correlations)
        rows = Rows(np.empty(count * capacity, atoms.dtype), np.empty(count * capacity, np.int32), np.empty(count, int))
        filled = solve(workspace(gram, rough, capacity), correlations, rows, *options)
        return Rows(rows.values[:filled].copy(), rows.columns[:filled].copy(), rows.counts)

    blocks = thread_map(code_block, range(0, max(len(samples), 1), BLOCK))
    values, columns, counts = map(np.concatenate, zip(*blocks, strict=True))
    return sparse.csr_array((values, columns, np.r_[0, counts].cumsum(dtype=np.int32)), (len(samples), len(atoms)))
