"""The ways to learn a projection A from kernel values.

`labelled` is K̄ₗᵀ, a row for each labelled cell, and `classes` are their class indices.
"""

import numpy as np
from scipy import linalg

FULL_RANK = 1e-4
"""λ: with two classes S has rank 1, and without this the rounds of SSKDH have nothing to set the other bits by."""


def similarity_product(rows: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """rowsᵀ S rows, without forming S (Eq. 2), which is 2TTᵀ − 11ᵀ for one-hot classes T."""
    sums = np.eye(classes.max() + 1)[classes].T @ rows
    total = sums.sum(axis=0)
    return 2 * sums.T @ sums - np.outer(total, total)


def top_eigenvectors(matrix: np.ndarray, count: int, metric: np.ndarray | None = None) -> np.ndarray:
    """As rows, largest eigenvalue first, each with its largest entry positive."""
    vectors = linalg.eigh(matrix, metric, subset_by_index=[len(matrix) - count, len(matrix) - 1])[1].T[::-1]
    return vectors * np.sign(np.take_along_axis(vectors, np.abs(vectors).argmax(axis=1)[:, None], axis=1))


def _sign(values: np.ndarray) -> np.ndarray:
    return np.where(values > 0, 1.0, -1.0)


def discrete_projection(
    labelled: np.ndarray, objective: np.ndarray, bits: int, ridge: float, rounds: int
) -> tuple[np.ndarray, np.ndarray]:
    """Solve Eq. 8 for the matrix W given as `objective`, by alternating between H and Y.

    Returns
    -------
    projection : (bits, anchors) array
        A = YPᵀ.
    relaxed : (bits, labelled) array
        Y, whose rows are orthogonal, have the squared length n, and sum to 0.
    """
    count, anchors = labelled.shape
    solver = linalg.solve(labelled.T @ labelled + ridge * np.eye(anchors), labelled.T, assume_a="pos")  # P
    codes = _sign(top_eigenvectors(objective, bits) @ labelled.T)
    for _ in range(rounds):
        target = codes @ solver.T @ objective @ solver + FULL_RANK * codes  # H(M + λI), without forming M
        relaxed = np.sqrt(count) * _nearest_balanced_frame(target)
        previous, codes = codes, _sign(relaxed)
        if np.array_equal(previous, codes):
            break
    return relaxed @ solver.T, relaxed


def _nearest_balanced_frame(target: np.ndarray) -> np.ndarray:
    """Orthonormal rows that sum to 0, as close to `target` as they can be, even where it lacks rank."""
    left, _, right = np.linalg.svd(target - target.mean(axis=1, keepdims=True), full_matrices=False)
    basis, triangle = np.linalg.qr(np.vstack([np.ones(target.shape[1]), right]).T)
    return left @ (basis[:, 1:] * _sign(np.diag(triangle)[1:])).T


def greedy_projection(labelled: np.ndarray, classes: np.ndarray, bits: int, ridge: float, steps: int) -> np.ndarray:
    """KSH: each bit in turn fits what the earlier ones left of R = rS."""
    metric = labelled.T @ labelled + ridge * np.eye(labelled.shape[1])
    # R is kept as factors · diag(weights) · factorsᵀ.
    factors = np.column_stack([np.eye(classes.max() + 1)[classes], np.ones(len(classes))])
    weights = bits * np.r_[np.full(classes.max() + 1, 2.0), -1]
    projection = []
    for _ in range(bits):
        projected = labelled.T @ factors
        start = top_eigenvectors(projected * weights @ projected.T, 1, metric)[0] * np.sqrt(len(labelled))
        candidates = start, _smooth_ascent(labelled, factors, weights, start, steps)
        gains = [weights @ np.square(_sign(labelled @ each) @ factors) for each in candidates]
        projection.append(candidates[int(np.argmax(gains))])
        factors, weights = np.column_stack([factors, _sign(labelled @ projection[-1])]), np.r_[weights, -1]
    return np.array(projection)


def _smooth_ascent(
    labelled: np.ndarray, factors: np.ndarray, weights: np.ndarray, start: np.ndarray, steps: int
) -> np.ndarray:
    """Raise uᵀRu, with u = tanh(K̄ᵀa / 2), by Nesterov's accelerated gradient with backtracking."""

    def gain(direction: np.ndarray) -> float:
        return float(weights @ np.square(np.tanh(labelled @ direction / 2) @ factors))

    current, previous, rate = start, start, 1.0
    for step in range(steps):
        ahead = current + step / (step + 3) * (current - previous)
        soft = np.tanh(labelled @ ahead / 2)
        gradient = (factors @ (weights * (soft @ factors)) * (1 - np.square(soft))) @ labelled
        here = gain(ahead)
        while gain(ahead + rate * gradient) < here + rate / 2 * gradient @ gradient and rate > 1e-20:
            rate /= 2
        previous, current = current, ahead + rate * gradient
    return current


def regression_projection(
    labelled: np.ndarray, classes: np.ndarray, bits: int, ridge: float, rng: np.random.Generator
) -> np.ndarray:
    """SDH: minimise ‖T − BW‖² + ‖W‖² + ν‖B − ΦP‖², by ridge regressions and bit-by-bit updates of B."""
    targets, closeness = np.eye(classes.max() + 1)[classes], 1e-5
    solver = linalg.solve(labelled.T @ labelled + ridge * np.eye(labelled.shape[1]), labelled.T, assume_a="pos")
    codes = _sign(rng.standard_normal((len(labelled), bits)))
    for _ in range(5):
        weights = np.linalg.solve(codes.T @ codes + np.eye(bits), codes.T @ targets)
        wanted = targets @ weights.T + closeness * labelled @ (solver @ codes)
        for bit in list(range(bits)) * 10:
            others = np.arange(bits) != bit
            codes[:, bit] = _sign(wanted[:, bit] - codes[:, others] @ (weights[others] @ weights[bit]))
    return (solver @ codes).T
