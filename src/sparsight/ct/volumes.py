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
    classes, volumes = classes_and_volumes(labels)
    return {name: float(volumes[value]) for value, name in classes.items()}


def classes_and_volumes(labels: LabelMap) -> tuple[dict[int, str], np.ndarray]:
    """The name of each class, and the mL of each value from 0 to 255."""
    counts = labels.counts
    return named_classes(labels.classes, counts), labels.grid.voxel_ml @ counts


def is_partial(areas: np.ndarray, grid: Grid) -> bool:
    """Whether voxels with these `slice_areas` are a short slab, or are cut off by the first or last slice."""
    covered_mm = np.diff(grid.faces_mm)[areas > 0].sum()
    return bool(not covered_mm >= SHORTEST_HEAD_MM or max(areas[0], areas[-1]) > 0.5 * areas.max())
