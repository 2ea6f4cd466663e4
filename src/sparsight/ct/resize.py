"""Change the pixel size of a slice."""

import functools

import numba
import numpy as np
from PIL import Image


def resize(plane: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The same field of view as a float32 array of `shape`: averaged if shrunk, interpolated if grown."""
    shrinking, plane = shape[0] * shape[1] < plane.size, np.ascontiguousarray(plane, np.float32)
    down, across = (_weights(old, new, shrinking) for old, new in zip(plane.shape, shape, strict=True))
    # Mixing whole rows is the fast way, so the columns are mixed as rows too, while the slice is small.
    if shrinking:
        return _mix_rows(_mix_rows(plane, *down).T.copy(), *across).T.copy()
    return _mix_rows(_mix_rows(plane.T.copy(), *across).T.copy(), *down)


@functools.lru_cache(maxsize=256)
def _weights(old: int, new: int, shrinking: bool) -> tuple[np.ndarray, np.ndarray]:
    """The old rows that each new one is mixed from, and their weights, as Pillow has them."""
    kernel = Image.Resampling.HAMMING if shrinking else Image.Resampling.BILINEAR
    matrix = np.asarray(Image.fromarray(np.eye(old, dtype=np.float32)).resize((old, new), kernel))
    pairs = (np.count_nonzero(matrix, axis=1).max() + 1) // 2
    sources = (matrix != 0).argmax(axis=1)[:, None] + np.arange(2 * pairs)
    return sources.clip(max=old - 1), np.take_along_axis(np.pad(matrix, ((0, 0), (0, 2 * pairs))), sources, axis=1)


@numba.njit(nogil=True, cache=True, fastmath=True)
def _mix_rows(plane: np.ndarray, sources: np.ndarray, weights: np.ndarray) -> np.ndarray:
    mixed = np.zeros((len(sources), plane.shape[1]), np.float32)
    for row in range(len(sources)):
        out = mixed[row]
        for k in range(0, sources.shape[1], 2):
            first, second, one, other = (
                plane[sources[row, k]],
                plane[sources[row, k + 1]],
                weights[row, k],
                weights[row, k + 1],
            )
            for column in range(len(out)):
                out[column] += one * first[column] + other * second[column]
    return mixed


def shape_at(shape: tuple[int, ...], spacing: tuple[float, float], pixel_mm: float) -> tuple[int, int]:
    """The shape that a slice takes when its pixels become `pixel_mm` wide."""
    rows, columns = (max(1, round(size * step / pixel_mm)) for size, step in zip(shape, spacing, strict=True))
    return rows, columns


def bounds(mask: np.ndarray, margin: int = 0) -> tuple[slice, slice]:
    """The rows and columns around the true pixels of a non-empty slice."""
    rows, columns = (np.flatnonzero(mask.any(axis=axis)) for axis in (1, 0))
    return (
        slice(max(rows[0] - margin, 0), min(rows[-1] + 1 + margin, mask.shape[0])),
        slice(max(columns[0] - margin, 0), min(columns[-1] + 1 + margin, mask.shape[1])),
    )
