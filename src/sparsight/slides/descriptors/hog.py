"""Histograms of oriented gradients: 8 px cells, 2 x 2 blocks and 16 bins, which makes 1,024 values."""

import numba
import numpy as np

from sparsight.slides.descriptors.base import Batches, by_crop
from sparsight.slides.tissue import Tissue

CELL, BINS = 8, 16
_EDGE_SLOPES = np.tan(np.arange(1, BINS // 2) * np.pi / BINS).round(12).astype(np.float32)


def describe(tissue: Tissue, xy: np.ndarray) -> Batches:
    return by_crop(tissue, xy, hog)


def hog(crops: np.ndarray) -> np.ndarray:
    """A row for each of (n, rows, columns) grey crops, as scikit-image's ``hog`` gives with L2-Hys blocks."""
    return _hog(np.ascontiguousarray(crops, np.float32), _EDGE_SLOPES)


@numba.njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def _hog(crops: np.ndarray, slopes: np.ndarray) -> np.ndarray:
    count, rows, columns = crops.shape
    down, across = rows // CELL, columns // CELL
    blocks = np.empty((count, down - 1, across - 1, 4 * BINS), np.float32)
    cells = np.empty((down, across, BINS), np.float32)
    dy, dx = np.zeros(rows * columns, np.float32), np.zeros(rows * columns, np.float32)
    lengths, bins = np.empty(rows * columns, np.float32), np.empty(rows * columns, np.uint8)
    for index in range(count):
        _gradients(crops[index].ravel(), columns, dy, dx)
        _orientations(dy, dx, slopes, lengths, bins)
        cells[:] = 0
        for row in range(down * CELL):
            for column in range(across * CELL):
                cells[row // CELL, column // CELL, bins[row * columns + column]] += lengths[row * columns + column]
        for row in range(down - 1):
            for column in range(across - 1):
                block = blocks[index, row, column]
                for part in range(4):
                    for each in range(BINS):
                        block[part * BINS + each] = cells[row + part // 2, column + part % 2, each] / CELL**2
                _normalise(block, np.float32(0.2))
                _normalise(block, np.float32(1))
    return blocks.reshape(count, (down - 1) * (across - 1) * 4 * BINS)


@numba.njit(nogil=True, cache=True, fastmath=True)
def _gradients(flat: np.ndarray, columns: int, dy: np.ndarray, dx: np.ndarray) -> None:
    """Central differences, and 0 along the crop's edges."""
    inner, below = dy[columns:], flat[2 * columns :]
    for pixel in range(len(below)):
        inner[pixel] = below[pixel] - flat[pixel]
    inner, right = dx[1:], flat[2:]
    for pixel in range(len(right)):
        inner[pixel] = right[pixel] - flat[pixel]
    dx[::columns], dx[columns - 1 :: columns] = 0, 0


@numba.njit(nogil=True, cache=True, fastmath=True)
def _orientations(dy: np.ndarray, dx: np.ndarray, slopes: np.ndarray, lengths: np.ndarray, bins: np.ndarray) -> None:
    """Counting the bin edges that a gradient is steeper than vectorises, where an arctangent does not."""
    for pixel in range(len(dy)):
        rise, run = abs(dy[pixel]), abs(dx[pixel])
        falling = (dy[pixel] * dx[pixel] < 0) | ((run == 0) & (rise > 0))
        steeper, reached = np.uint8(0), np.uint8(0)
        for edge in range(BINS // 2 - 1):
            steeper += rise > slopes[edge] * run
            reached += rise >= slopes[edge] * run
        bins[pixel] = BINS - 1 - steeper if falling else reached
        lengths[pixel] = np.sqrt(rise * rise + run * run)


@numba.njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def _normalise(block: np.ndarray, ceiling: np.float32) -> None:
    total = np.float32(1e-10)
    for each in range(len(block)):
        total += block[each] * block[each]
    gain = np.float32(1) / np.sqrt(total)
    for each in range(len(block)):
        block[each] = min(block[each] * gain, ceiling)
