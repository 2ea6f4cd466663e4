"""Change the pixel size of a slice."""

import numpy as np
from PIL import Image


def resize(plane: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The same field of view as a float32 array of `shape`: averaged if shrunk, interpolated if grown."""
    shrinking = shape[0] * shape[1] < plane.size
    image = Image.fromarray(np.ascontiguousarray(plane, dtype=np.float32))
    kernel = Image.Resampling.HAMMING if shrinking else Image.Resampling.BILINEAR
    return np.array(image.resize((shape[1], shape[0]), kernel))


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
