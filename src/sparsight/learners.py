"""scikit-learn's logistic regression as plain arrays, which a model file can hold.

Import this module only to train: scikit-learn is slow to load.
"""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

# Stopping early is deliberate, and `catch_warnings` is not safe in threads.
warnings.filterwarnings("ignore", category=ConvergenceWarning, module=r"sklearn\.linear_model")


def _a_column_a_class(weights: np.ndarray) -> np.ndarray:
    """For two classes scikit-learn keeps one column, of log odds."""
    return weights * np.array([-0.5, 0.5], weights.dtype) if weights.shape[-1] == 1 else weights


def fit_logistic(
    rows: Any, classes: np.ndarray, freedom: float, rounds: int = 200, balanced: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Weights (features, classes) and biases whose softmax gives probabilities. `freedom` is C."""
    fitted = LogisticRegression(C=freedom, max_iter=rounds, class_weight="balanced" if balanced else None).fit(
        rows, classes
    )
    return _a_column_a_class(fitted.coef_.T), _a_column_a_class(fitted.intercept_)
