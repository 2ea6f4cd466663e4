"""Kernel hash functions (Eq. 1), and codes as numbers (Eq. 9)."""

from dataclasses import dataclass

import numpy as np

BLOCK = 4096
"""Rows to a matrix product, which keeps memory linear in their number."""


def squared_distances(rows: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """From each row to each anchor."""
    distances = rows @ (-2 * anchors.T)
    distances += np.einsum("ij,ij->i", rows, rows)[:, None]
    distances += np.einsum("ij,ij->i", anchors, anchors)
    return distances


@dataclass(frozen=True, eq=False)
class AnchorKernel:
    """κ̄(x) = exp(−‖x − anchor‖² / 2s) − mean, for each anchor. `width` is s."""

    anchors: np.ndarray
    width: float
    mean: np.ndarray

    @classmethod
    def centred_on(cls, labelled: np.ndarray, anchors: np.ndarray, sharpness: float = 1.0) -> "AnchorKernel":
        """s is the mean squared distance from the labelled rows to the anchors, over `sharpness`."""
        distances = squared_distances(labelled, anchors)
        width = max(float(distances.mean(dtype=float)), 1e-12) / sharpness
        return cls(anchors, width, np.exp(distances / (-2 * width)).mean(axis=0, dtype=float).astype(anchors.dtype))

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        values = squared_distances(rows, self.anchors)
        values *= -0.5 / self.width
        np.exp(values, out=values)
        values -= self.mean
        return values

    def scatter(self, rows: np.ndarray) -> np.ndarray:
        """K̄K̄ᵀ over all rows, summed in blocks."""
        total = np.zeros((len(self.anchors),) * 2)
        for start in range(0, len(rows), BLOCK):
            block = self(rows[start : start + BLOCK])
            total += block.T @ block
        return total


@dataclass(frozen=True, eq=False)
class HashFunctions:
    """A bit for each row of `projection` (A): the sign of its product with the kernel values."""

    kernel: AnchorKernel
    projection: np.ndarray

    def margins(self, rows: np.ndarray) -> np.ndarray:
        """Aκ̄(x): (rows, bits) real values whose signs are the bits."""
        starts = range(0, max(len(rows), 1), BLOCK)
        return np.vstack([self.kernel(rows[start : start + BLOCK]) @ self.projection.T for start in starts])


def code_numbers(bits: np.ndarray) -> np.ndarray:
    """Bits in {0, 1} along the last axis as a number from 0, the first bit being the lowest.

    >>> code_numbers(np.array([[1, 0, 0], [0, 1, 1]]))
    array([1, 6])
    """
    return bits @ (1 << np.arange(bits.shape[-1]))
