"""Guessing the classes of unlabelled slides, without assuming that they are balanced."""

import numpy as np
from scipy import special

from sparsight.slides.classifiers.base import UNLABELLED

ROUNDS = 10
LABELLED_WEIGHT = 4.0
"""A labelled slide counts as this many unlabelled ones."""

FIRST_RIDGE, RIDGE = 0.2, 0.005
"""For each feature. The first fit has the labelled slides only, and must stay simple."""


def balanced_ridge(rows: np.ndarray, shares: np.ndarray, ridge: float) -> tuple[np.ndarray, np.ndarray]:
    """Weights and biases that regress the classes on the rows, each class weighing the same in all.

    `shares` is (rows, classes): how much each row counts as each class.
    """
    return _ridge_and_leverage(rows, shares, ridge)[:2]


def held_out_scores(rows: np.ndarray, shares: np.ndarray, ridge: float) -> np.ndarray:
    """Each row's scores from `balanced_ridge` on the others, so that a wrong guess cannot confirm itself."""
    weights, bias, leverage = _ridge_and_leverage(rows, shares, ridge)
    targets = shares / shares.sum(axis=0)
    targets = targets / targets.sum(axis=1, keepdims=True) - 1 / shares.shape[1]
    return (rows @ weights + bias - leverage * targets) / (1 - leverage)


def _ridge_and_leverage(
    rows: np.ndarray, shares: np.ndarray, ridge: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    shares = shares / shares.sum(axis=0) / shares.shape[1]
    weight = shares.sum(axis=1)
    middle = weight @ rows
    centred, root = rows - middle, np.sqrt(weight)[:, None].clip(1e-12)
    left, singular, right = np.linalg.svd(root * centred, full_matrices=False)
    gains = singular / (singular**2 + ridge * rows.shape[1])
    weights = right.T * gains @ (left.T @ (shares / root))
    return weights, -middle @ weights, (left**2 @ (gains * singular))[:, None]


def discriminant(scores: np.ndarray, shares: np.ndarray, floor: float = 1e-3) -> tuple[np.ndarray, np.ndarray]:
    """Weights and biases from scores to log odds at equal priors, for classes that are equally spread."""
    means = shares.T @ scores / shares.sum(axis=0)[:, None]
    within = np.sum(shares * np.square(scores[:, None] - means).sum(axis=2)) / shares.sum() / (len(means) - 1)
    variance = max(within, floor * np.square(means - means.mean(axis=0)).sum(axis=1).mean(), 1e-12)
    return means.T / variance, -np.square(means).sum(axis=1) / (2 * variance)


def class_shares(rows: np.ndarray, labels: np.ndarray, rounds: int = ROUNDS) -> np.ndarray:
    """How much each slide counts as each class, by expectation maximisation on its (standardised) row.

    The classes' proportions among the unlabelled slides are estimated along with the rest.
    """
    known = labels != UNLABELLED
    given = LABELLED_WEIGHT * np.eye(labels.max() + 1)[labels] * known[:, None]
    if known.all() or not rounds:
        return given
    weights, bias = balanced_ridge(rows[known], given[known], FIRST_RIDGE)
    scores = rows @ weights + bias
    beliefs = special.softmax(1.25 * scores / scores.std().clip(1e-12), axis=1)
    for _ in range(rounds):
        shares = np.where(known[:, None], given, beliefs)
        scores = held_out_scores(rows, shares, RIDGE)
        gain, offset = discriminant(scores, shares)
        proportions = beliefs[~known].mean(axis=0).clip(0.2 / len(bias))
        beliefs = special.softmax(scores @ gain + offset + np.log(proportions), axis=1)
    return np.where(known[:, None], given, beliefs)
