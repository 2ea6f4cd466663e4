"""A dictionary with its classifier: what FLIS keeps for a partition, and DDLS for a location."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from sparsight.learners import fit_logistic
from sparsight.sparse import nonnegative_lasso

IMPOSSIBLE = -30.0
"""The score of a class that a classifier never saw."""


@dataclass(frozen=True, eq=False)
class Coder:
    """Codes pixels over `dictionary` (Eq. 18), and scores the classes linearly in the code (Eq. 19).

    Attributes
    ----------
    dictionary : (atoms, features) array
    classifier : (atoms, classes) array
    bias : (classes,) array
    atom_classes : (atoms,) array
        The index of the class that each atom was learned for.
    """

    dictionary: np.ndarray
    classifier: np.ndarray
    bias: np.ndarray
    atom_classes: np.ndarray

    def codes(self, features: np.ndarray, penalty: float) -> sparse.csr_array:
        return nonnegative_lasso(features, self.dictionary, penalty)

    def scores(self, features: np.ndarray, penalty: float) -> np.ndarray:
        return self.codes(features, penalty) @ self.classifier + self.bias

    def refitted(self, features: np.ndarray, classes: np.ndarray, penalty: float) -> "Coder":
        """With its classifier replaced by a logistic regression on the codes that test pixels get."""
        weights, bias = logistic_regression(self.codes(features, penalty), classes, len(self.bias), 1.0, 60)
        return Coder(self.dictionary, weights, bias, self.atom_classes)


def probabilities(scores: np.ndarray, are_log_odds: bool) -> np.ndarray:
    """Rows of scores as rows that sum to 1, with the same greatest class."""
    # The papers' scores estimate one-hot labels, so they differ by 1 at the most.
    return special.softmax(scores if are_log_odds else 5 * scores, axis=1)


def logistic_regression(
    rows: np.ndarray | sparse.csr_array, classes: np.ndarray, count: int, freedom: float, rounds: int
) -> tuple[np.ndarray, np.ndarray]:
    """Weights (features, count) and biases (count,) whose softmax gives each class's probability."""
    weights, bias = np.zeros((rows.shape[1], count), np.float32), np.full(count, IMPOSSIBLE, np.float32)
    seen, targets = np.unique(classes, return_inverse=True)
    weights[:, seen], bias[seen] = fit_logistic(rows, targets, freedom, rounds) if len(seen) > 1 else (0, 0)
    return weights, bias
