"""Distance from the edge of the candidate region."""

from collections.abc import Sequence

import numba
import numpy as np

from sparsight.ct.resize import bounds
from sparsight.threads import thread_map

FAR_MM = 1e4


def distance_transform(region: np.ndarray, spacing: tuple[float, float]) -> np.ndarray:
    """Each pixel's distance in mm to the nearest pixel of its slice outside `region` (the paper's DT).

    Parameters
    ----------
    region : (slices, rows, columns) or (rows, columns) array
        Non-zero inside. Whatever lies beyond the image is outside.
    spacing : (float, float)
        The distance between rows and between columns, in mm.

    Examples
    --------
    >>> distance_transform(np.ones((5, 5)), (0.5, 0.5))[2]
    array([0.5, 1. , 1.5, 1. , 0.5], dtype=float32)
    """
    if region.ndim == 3:
        return np.stack(thread_map(lambda plane: distance_transform(plane, spacing), region))
    distance = np.zeros(region.shape, np.float32)
    if region.any():
        box = bounds(region)
        distance[box] = distance_to_zero(np.pad(region[box], 1), spacing)[1:-1, 1:-1]
    return distance


def distance_to_zero(mask: np.ndarray, spacing: Sequence[float]) -> np.ndarray:
    """SciPy's ``distance_transform_edt`` in float32, several times faster. With no zero, distances are `FAR_MM`."""
    squared = np.multiply(mask != 0, np.float32(FAR_MM**2), order="C")
    for axis, step in enumerate(spacing):
        _lower_envelopes(squared.reshape(int(np.prod(mask.shape[:axis])), mask.shape[axis], -1), float(step) ** 2)
    return np.sqrt(squared, out=squared)


@numba.njit(nogil=True, cache=True, error_model="numpy")
def _lower_envelopes(squared: np.ndarray, squared_step: float) -> None:
    """Felzenszwalb and Huttenlocher's pass along the middle axis, in place, on each run of non-zero values."""
    size = squared.shape[1]
    roots, heights, starts = np.empty(size), np.empty(size), np.empty(size + 1)
    for before in range(squared.shape[0]):
        for after in range(squared.shape[2]):
            line, first = squared[before, :, after], 0
            while first < size:
                last = first
                while last < size and line[last] > 0:
                    last += 1
                if last > first:
                    top = -1
                    for place in range(max(first - 1, 0), min(last + 1, size)):
                        height, start = line[place] / squared_step + place * place, -np.inf
                        while top >= 0:
                            start = (height - heights[top]) / (2 * (place - roots[top]))
                            if start > starts[top]:
                                break
                            top -= 1
                        top += 1
                        roots[top], heights[top], starts[top] = place, height, start
                    starts[top + 1], top = np.inf, 0
                    for place in range(first, last):
                        while starts[top + 1] < place:
                            top += 1
                        line[place] = (heights[top] + place * (place - 2 * roots[top])) * squared_step
                first = last + 1
