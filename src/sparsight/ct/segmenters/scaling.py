"""Putting features on the scale at which they are coded."""

from dataclasses import dataclass

import numba
import numpy as np

from sparsight.ct.segmenters.coder import logistic_regression

LEAST_SPREAD = 0.15
"""Context features range over about 1. One that a few strokes hardly vary must not be blown up."""


@dataclass(frozen=True, eq=False)
class Scaling:
    """``features * gain + offset``, then a few more columns from `emphasis` if it has any."""

    gain: np.ndarray
    offset: np.ndarray
    emphasis: np.ndarray

    @classmethod
    def for_patches(cls, features: np.ndarray, parts: int) -> "Scaling":
        """Give the intensity and the distance part of a patch a mean length of 1 each."""
        lengths = [np.linalg.norm(part, axis=1).mean() for part in np.split(features, parts, axis=1)]
        gain = np.repeat(1 / np.maximum(lengths, 1e-6), features.shape[1] // parts).astype(np.float32)
        return cls(gain, np.zeros_like(gain), np.zeros((len(gain), 0), np.float32))

    @classmethod
    def for_context(cls, features: np.ndarray, classes: np.ndarray) -> "Scaling":
        """Standardise, and give the directions that separate the classes as much weight as all the rest.

        Coding picks atoms by distance, which would otherwise be spent on what makes no difference.
        """
        some = slice(None, None, max(1, len(features) // 30_000))
        features, classes = features[some], classes[some]
        spread = features.std(axis=0, dtype=float)
        gain = (1 / spread.clip(LEAST_SPREAD)).astype(np.float32)
        offset = (-features.mean(axis=0, dtype=float) * gain).astype(np.float32)
        standard = features * gain + offset
        emphasis = logistic_regression(standard, classes, classes.max() + 1, 0.01, 30)[0]
        emphasis /= np.sqrt((standard @ emphasis).var(axis=0).sum()) + 1e-6
        shrink = np.float32(2 * len(gain)) ** -0.5
        return cls(gain * shrink, offset * shrink, emphasis * np.float32(len(gain) ** 0.5))

    def __call__(self, features: np.ndarray) -> np.ndarray:
        if not self.emphasis.size:
            return features * self.gain + self.offset
        return _on_sphere(np.ascontiguousarray(features), self.gain, self.offset, np.ascontiguousarray(self.emphasis.T))


@numba.njit(nogil=True, cache=True, fastmath=True)
def _on_sphere(features: np.ndarray, gain: np.ndarray, offset: np.ndarray, emphasis: np.ndarray) -> np.ndarray:
    """A constant column puts the samples on a cap of the sphere, where non-negative codes are local."""
    count, width = features.shape
    rows = np.ones((count, width + len(emphasis) + 1), np.float32)
    for row in range(count):
        for k in range(width):
            rows[row, k] = features[row, k] * gain[k] + offset[k]
        for extra in range(len(emphasis)):
            total = np.float32(0)
            for k in range(width):
                total += rows[row, k] * emphasis[extra, k]
            rows[row, width + extra] = total
        length = np.float32(0)
        for k in range(rows.shape[1]):
            length += rows[row, k] * rows[row, k]
        shrink = np.float32(1) / np.sqrt(length)
        for k in range(rows.shape[1]):
            rows[row, k] *= shrink
    return rows
