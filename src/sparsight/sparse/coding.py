"""Sparse codes of samples over a fixed dictionary."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from sparsight.sparse._kernels import Rows, lasso_block, pursuit_block
from sparsight.threads import thread_map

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
    return _code(samples, dictionary, lasso_block, float(penalty), capacity)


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


def _code(samples: np.ndarray, dictionary: np.ndarray, solve: Callable[..., Rows], *options: float) -> sparse.csr_array:
    if samples.ndim != 2 or dictionary.ndim != 2 or samples.shape[1] != dictionary.shape[1]:
        raise ValueError(f"samples {samples.shape} and atoms {dictionary.shape} must be rows of one length")
    if not len(dictionary):
        raise ValueError("a dictionary needs an atom")
    atoms = dictionary.astype(np.result_type(samples, np.float32))
    gram = np.matmul(atoms, atoms.T, dtype=np.float64)
    rough, transposed = gram.astype(atoms.dtype), np.ascontiguousarray(atoms.T)

    def code_block(start: int) -> Rows:
        correlations = samples[start : start + BLOCK] @ transposed
        if not np.isfinite(correlations[:, 0].sum() + correlations[:1].sum()):
            raise ValueError("samples and atoms must be finite")
        return solve(gram, rough, np.empty(len(atoms), f"i{rough.itemsize}"), correlations, *options)

    values, columns, starts = zip(*thread_map(code_block, range(0, max(len(samples), 1), BLOCK)), strict=True)
    row_starts = np.concatenate([[0], *map(np.diff, starts)]).cumsum(dtype=np.int32)
    rows = np.concatenate(values, dtype=atoms.dtype), np.concatenate(columns), row_starts
    return sparse.csr_array(rows, shape=(len(samples), len(atoms)))
