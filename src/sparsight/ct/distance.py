"""Distance from the edge of the candidate region."""

import numpy as np
from scipy import ndimage as ndi

from sparsight.ct.resize import bounds
from sparsight.threads import thread_map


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
        distance[box] = ndi.distance_transform_edt(np.pad(region[box], 1), sampling=spacing)[1:-1, 1:-1]
    return distance
