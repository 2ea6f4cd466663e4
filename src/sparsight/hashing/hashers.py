"""The hashers, as scikit-learn transformers. A label of -1 marks an unlabelled row."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.cluster import KMeans
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from sparsight.hashing import projections
from sparsight.hashing.functions import AnchorKernel, HashFunctions

UNLABELLED = -1
_FLOATS = [np.float64, np.float32]


class KernelHasher(TransformerMixin, BaseEstimator):
    """Bits from a linear projection of kernel values at k-means anchors of the labelled rows.

    Parameters
    ----------
    bits, anchors : int
        r and m. There are fewer anchors if there are too few labelled rows.
    eta : float
        η, the weight of the variance over all rows, labelled or not. SSKDH and SSH use it.
    ridge : float
        ε, which steadies the inverse of the labelled rows' scatter.
    sharpness : float
        Narrows the kernel from the paper's width.
    max_iter : int
        The most rounds, or gradient steps for each bit.

    Attributes
    ----------
    functions_ : HashFunctions
    """

    def __init__(
        self,
        bits: int = 4,
        anchors: int = 500,
        eta: float = 1e-4,
        ridge: float = 1e-4,
        sharpness: float = 1.0,
        max_iter: int = 50,
        random_state: int | None = 0,
    ) -> None:
        self.bits, self.anchors, self.eta, self.ridge = bits, anchors, eta, ridge
        self.sharpness, self.max_iter, self.random_state = sharpness, max_iter, random_state

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        """Learn from (n, features) rows and their classes."""
        X, y = validate_data(self, X, y, dtype=_FLOATS, ensure_min_samples=2)
        known = y != UNLABELLED
        self.classes_, classes = np.unique(y[known], return_inverse=True)
        if len(self.classes_) < 2 or min(known.sum() - 1, self.anchors) < self.bits:
            raise ValueError(f"{self.bits} bits need two classes, as many anchors, and more labelled rows than that")
        labelled, seed = X[known], check_random_state(self.random_state).randint(2**31 - 1)
        clusters = KMeans(min(self.anchors, len(labelled)), init="random", n_init=1, max_iter=5, random_state=seed)
        kernel = AnchorKernel.centred_on(labelled, clusters.fit(labelled).cluster_centers_, self.sharpness)
        projection = self._project(kernel, X, kernel(labelled).astype(float), classes)
        self.functions_, self.n_iter_ = HashFunctions(kernel, projection.astype(X.dtype)), self.max_iter
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        """(n, bits) values in {0, 1}."""
        check_is_fitted(self)
        return (self.functions_.margins(validate_data(self, X, dtype=_FLOATS, reset=False)) > 0).astype(np.uint8)

    def _project(self, kernel: AnchorKernel, rows: np.ndarray, labelled: np.ndarray, classes: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def _objective(
        self, kernel: AnchorKernel, rows: np.ndarray, labelled: np.ndarray, classes: np.ndarray
    ) -> np.ndarray:
        """W = K̄ₗSK̄ₗᵀ + ηK̄K̄ᵀ."""
        return projections.similarity_product(labelled, classes) + self.eta * kernel.scatter(rows)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required, tags.transformer_tags.preserves_dtype = True, []
        return tags


class SSKDH(KernelHasher):
    """Semi-supervised kernel discrete hashing (Eq. 8). ``relaxed_codes_`` is its Y."""

    def _project(self, kernel: AnchorKernel, rows: np.ndarray, labelled: np.ndarray, classes: np.ndarray) -> np.ndarray:
        objective = self._objective(kernel, rows, labelled, classes)
        projection, self.relaxed_codes_ = projections.discrete_projection(
            labelled, objective, self.bits, self.ridge, self.max_iter
        )
        return projection


class KSDH(SSKDH):
    """Kernel supervised discrete hashing: SSKDH with η = 0."""

    def _objective(
        self, kernel: AnchorKernel, rows: np.ndarray, labelled: np.ndarray, classes: np.ndarray
    ) -> np.ndarray:
        return projections.similarity_product(labelled, classes)


class SSH(KernelHasher):
    """Semi-supervised hashing: the top eigenvectors of W."""

    def _project(self, kernel: AnchorKernel, rows: np.ndarray, labelled: np.ndarray, classes: np.ndarray) -> np.ndarray:
        projection = projections.top_eigenvectors(self._objective(kernel, rows, labelled, classes), self.bits)
        return projection / (labelled @ projection.T).std(axis=0).clip(1e-12)[:, None]


class KSH(KernelHasher):
    """Kernel supervised hashing: one bit after another."""

    def _project(self, kernel: AnchorKernel, rows: np.ndarray, labelled: np.ndarray, classes: np.ndarray) -> np.ndarray:
        return projections.greedy_projection(labelled, classes, self.bits, self.ridge, self.max_iter)


class SDH(KernelHasher):
    """Supervised discrete hashing: codes from which a linear classifier gets the classes."""

    def _project(self, kernel: AnchorKernel, rows: np.ndarray, labelled: np.ndarray, classes: np.ndarray) -> np.ndarray:
        rng = np.random.default_rng(self.random_state)
        return projections.regression_projection(labelled, classes, self.bits, self.ridge, rng)


HASHERS: dict[str, type[KernelHasher]] = {"sskdh": SSKDH, "ksdh": KSDH, "ssh": SSH, "ksh": KSH, "sdh": SDH}
