"""Classifying a slide by the histogram of its cells' codes (section 2.2), as a scikit-learn classifier."""

from typing import Self

import numpy as np
from scipy import special
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import StratifiedKFold
from sklearn.preprocessing import normalize
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from sparsight.learners import fit_logistic

FREEDOMS = (0.1, 1.0, 10.0, 100.0, 1000.0)


class HistogramClassifier(ClassifierMixin, BaseEstimator):
    """L2-regularised logistic regression on rows of counts, each scaled to unit length.

    Parameters
    ----------
    cv : int
        The folds that choose C, or as many as the rarest class has slides.

    Attributes
    ----------
    coef_ : (classes, bins) array
    intercept_ : (classes,) array
    """

    def __init__(self, cv: int = 5) -> None:
        self.cv = cv

    def fit(self, X: np.ndarray, y: np.ndarray) -> Self:
        X, y = validate_data(self, X, y)
        check_classification_targets(y)
        self.classes_, classes = np.unique(y, return_inverse=True)
        rows, folds = normalize(X), min(self.cv, np.bincount(classes).min())

        def held_out_loss(freedom: float) -> float:
            loss = 0.0
            for train, test in StratifiedKFold(folds).split(rows, classes):
                weights, bias = fit_logistic(rows[train], classes[train], freedom, balanced=True)
                loss -= special.log_softmax(rows[test] @ weights + bias, axis=1)[range(len(test)), classes[test]].sum()
            return loss

        self.C_ = min(FREEDOMS, key=held_out_loss) if folds > 1 and len(self.classes_) > 1 else 10.0
        weights, self.intercept_ = fit_logistic(rows, classes, self.C_, balanced=True)
        self.coef_ = weights.T
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        check_is_fitted(self)
        return special.softmax(normalize(validate_data(self, X, reset=False)) @ self.coef_.T + self.intercept_, axis=1)

    def predict(self, X: np.ndarray) -> np.ndarray:
        most_likely = self.predict_proba(X).argmax(axis=1)
        return self.classes_[most_likely]
