"""Dictionaries that reconstruct their samples."""

import numpy as np
from scipy import sparse

from sparsight.sparse.coding import lasso


def unit_rows(rows: np.ndarray) -> np.ndarray:
    """Scale each row to unit length, leaving rows of zeros as they are."""
    return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)


def moments(samples: np.ndarray, codes: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
    """The mean products of codes with samples and with themselves: the terms of E and F in Eq. 16."""
    return codes.T @ samples / len(samples), (codes.T @ codes).toarray() / len(samples)


def update_dictionary(dictionary: np.ndarray, cross: np.ndarray, gram: np.ndarray, sweeps: int = 2) -> np.ndarray:
    """Lower −2·tr(EᵀD) + tr(DᵀFD) over unit atoms, one atom at a time (Eq. 16).

    `cross` is E and `gram` is F. An indefinite F is shifted by its least eigenvalue, which changes the
    cost by a constant for unit atoms. That takes the place of Eq. 17, which one unused atom breaks.
    """
    dictionary = dictionary.copy()
    gram = gram - min(np.linalg.eigvalsh(gram)[0], 0) * np.eye(len(gram), dtype=gram.dtype)
    for _ in range(sweeps):
        for k in range(len(dictionary)):
            atom = cross[k] - gram[k] @ dictionary + gram[k, k] * dictionary[k]
            length = np.sqrt(atom @ atom)
            if length > 1e-7:  # an unused atom stays as it is
                dictionary[k] = atom / length
    return dictionary


def learn_dictionary(
    samples: np.ndarray,
    atoms: int,
    penalty: float,
    *,
    batches: int = 8,
    batch_size: int = 256,
    random_state: int | np.random.Generator = 0,
) -> np.ndarray:
    """Online dictionary learning (Eq. 9), started from randomly chosen samples.

    Returns
    -------
    dictionary : (atoms, features) array
        Unit atoms, and no more of them than there are samples.
    """
    rng = np.random.default_rng(random_state)
    dictionary = unit_rows(samples[rng.permutation(len(samples))[:atoms]])
    cross, gram = np.zeros_like(dictionary), np.zeros((len(dictionary),) * 2, dictionary.dtype)
    for done in range(batches):
        batch = samples[rng.permutation(len(samples))[:batch_size]]
        batch_cross, batch_gram = moments(batch, lasso(batch, dictionary, penalty))
        memory = done / (done + 1)  # early batches were coded with a poor dictionary
        cross, gram = memory * cross + batch_cross, memory * gram + batch_gram
        dictionary = update_dictionary(dictionary, cross, gram, sweeps=1)
    return dictionary
