"""Dictionaries learned together with a linear classifier: FLIS's Algorithm 1, and DDLS as its special case."""

import numpy as np

from sparsight.sparse.coding import lasso, orthogonal_matching_pursuit
from sparsight.sparse.dictionary import learn_dictionary, moments, unit_rows, update_dictionary

CLASSIFIER_RIDGE = 1e-3
"""λ₁ of Eq. 12, for each sample."""


def learn_discriminative_dictionary(
    samples: np.ndarray,
    targets: np.ndarray,
    rivals: np.ndarray | None = None,
    *,
    atoms: int,
    penalty: float,
    label_weight: float,
    rival_weight: float = 0.0,
    rounds: int = 10,
    random_state: int | np.random.Generator = 0,
) -> tuple[np.ndarray, np.ndarray]:
    """Learn atoms that represent `samples` and their `targets` well, and `rivals` poorly (Eq. 8).

    Without rivals this is the label-consistent problem of DDLS (Eq. 4).

    Parameters
    ----------
    samples : (n, features) array
        Y.
    targets : (n, classes) array
        H, one-hot. With rivals, all rows name one class, which is the rivals' target too.
    rivals : (m, features) array, optional
        Ŷ, samples of the other classes.
    atoms : int
        K.
    penalty : float
        λ/2 of Eq. 9. It sets the first dictionary and, by Eq. 10, the sparsity L.
    label_weight, rival_weight : float
        β and ρ.
    rounds : int
        The most rounds of coding and updating.

    Returns
    -------
    dictionary : (atoms, features) array
        D, with unit atoms that point the way in which the samples use them.
    classifier : (atoms, classes) array
        W, so that ``codes @ classifier`` scores the classes (Eq. 19).
    """
    count, features = samples.shape
    dictionary = learn_dictionary(samples, atoms, penalty, random_state=random_state)
    probe = samples[:: max(1, count // 500)]
    nonzeros = max(1, round(lasso(probe, dictionary, penalty).nnz / len(probe)))  # Eq. 10
    if rivals is not None:
        samples = np.vstack([samples, rivals])
        targets = np.vstack([targets, np.repeat(targets[:1], len(rivals), axis=0)])
    targets = targets.astype(samples.dtype)

    cross, gram = moments(targets, orthogonal_matching_pursuit(samples, dictionary, nonzeros))  # Eq. 11
    classifier = np.linalg.solve(gram + CLASSIFIER_RIDGE * np.eye(len(gram), dtype=gram.dtype), cross)  # Eq. 12

    root = label_weight**0.5
    stacked = np.hstack([samples, root * targets])
    joint = unit_rows(np.hstack([dictionary, root * classifier]))
    for _ in range(rounds):
        codes = orthogonal_matching_pursuit(stacked, joint, nonzeros)  # Eq. 13
        cross, gram = moments(stacked[:count], codes[:count])
        if len(stacked) > count:
            rival_cross, rival_gram = moments(stacked[count:], codes[count:])
            cross, gram = cross - rival_weight * rival_cross, gram - rival_weight * rival_gram
        previous, joint = joint, update_dictionary(joint, cross, gram)  # Eq. 16
        if np.abs(joint - previous).max() < 1e-4:
            break

    # Training codes have signs and test codes do not, so an atom's direction matters.
    signs = np.where(codes[:count].sum(axis=0) < 0, -1, 1).astype(joint.dtype)
    joint *= (signs / np.maximum(np.linalg.norm(joint[:, :features], axis=1), 1e-6))[:, None]
    return joint[:, :features], joint[:, features:] / root
