"""Volumes in mL."""

import numpy as np

from sparsight.ct.classes import named_classes
from sparsight.ct.grid import Grid
from sparsight.ct.scan import LabelMap

SHORTEST_HEAD_MM = 50.0


def class_volumes(labels: LabelMap) -> dict[str, float]:
    """The volume in mL of each class, by name, from the true positions of the slices.

    It is NaN for a single slice of unknown thickness.

    Examples
    --------
    >>> cube = LabelMap(np.ones((2, 10, 10), np.uint8), Grid.regular((2, 10, 10), (5, 1, 1)))
    >>> class_volumes(cube)
    {'brain': 1.0, 'csf': 0.0, 'subdural': 0.0}
    """
    volumes = labels.grid.voxel_ml @ labels.counts
    return {name: float(volumes[value]) for value, name in named_classes(labels).items()}


def is_partial(inside: np.ndarray, grid: Grid) -> bool:
    """Whether the non-zero voxels are a short slab, or are cut off by the first or last slice."""
    areas = np.array([np.count_nonzero(plane) for plane in inside])
    covered_mm = np.diff(grid.faces_mm)[areas > 0].sum()
    return bool(not covered_mm >= SHORTEST_HEAD_MM or max(areas[0], areas[-1]) > 0.5 * areas.max())
