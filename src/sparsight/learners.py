"""Logistic regression as plain arrays, which a model file can hold."""

from typing import Any

import numpy as np
from scipy import optimize


def fit_logistic(
    rows: Any, classes: np.ndarray, freedom: float, rounds: int = 200, balanced: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Weights (features, classes) and biases whose softmax gives probabilities, for dense or sparse rows.

    This is scikit-learn's problem with C = `freedom`, in the rows' own precision and without its slow import.
    """
    sizes, count = np.bincount(classes), len(classes)
    shares = (1 / (len(sizes) * sizes[classes]) if balanced else np.full(count, 1 / count)).astype(rows.dtype)
    targets = (classes == np.arange(len(sizes))[:, None]) * shares
    # scikit-learn gives two classes one column, which is twice either of ours.
    decay = (2 if len(sizes) == 2 else 1) / (freedom * count)

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        weights, bias = np.split(flat.reshape(-1, len(sizes)), [-1])
        scores = np.add((rows @ weights.astype(rows.dtype)).T, bias.T.astype(rows.dtype), order="C")
        scores -= scores.max(axis=0)
        odds = np.exp(scores)
        total = odds.sum(axis=0)
        errors = odds * (shares / total) - targets
        loss = np.sum(shares * np.log(total), dtype=float) - np.sum(targets * scores, dtype=float)
        gradient = np.vstack([rows.T @ errors.T + decay * weights, errors.sum(axis=1)])
        return float(loss + decay / 2 * np.sum(weights**2)), gradient.ravel()

    start, options = np.zeros((rows.shape[1] + 1) * len(sizes)), {"maxiter": rounds, "gtol": 1e-4}
    found = optimize.minimize(loss_and_gradient, start, jac=True, method="L-BFGS-B", options=options).x
    return found.reshape(-1, len(sizes))[:-1], found[-len(sizes) :]
