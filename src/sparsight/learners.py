"""scikit-learn's classifiers as plain arrays, which a model file can hold.

Import this module only to train: scikit-learn is slow to load.
"""

import warnings
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier

# Stopping early is deliberate, and `catch_warnings` is not safe in threads.
warnings.filterwarnings("ignore", category=ConvergenceWarning, module=r"sklearn\.(linear_model|neural_network)")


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


def fit_network(
    rows: np.ndarray, classes: np.ndarray, units: int, batch: int, steps: int, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The weights and biases of a hidden ReLU layer and of a softmax output, after about `steps` batches."""
    batch = min(batch, len(rows))
    epochs = int(np.clip(steps * batch / len(rows), 1, 60))
    fitted = MLPClassifier(
        (units,), alpha=0.05, batch_size=batch, max_iter=epochs, learning_rate_init=0.005, random_state=seed
    ).fit(rows, classes)
    (hidden, output), (hidden_bias, output_bias) = fitted.coefs_, fitted.intercepts_
    return hidden, hidden_bias, _a_column_a_class(output), _a_column_a_class(output_bias)
