"""From a segmenter's probabilities to labels on the scan's own grid."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage as ndi

from sparsight.ct.filters import smooth_within
from sparsight.ct.head import Head
from sparsight.ct.resize import resize
from sparsight.ct.scan import LabelMap, Scan
from sparsight.ct.segmenters import Segmenter
from sparsight.progress import Progress, silent, stage
from sparsight.threads import thread_map

SMOOTHING_MM = 1.0
SATELLITE_SHARE = 1 / 10
"""A part with less evidence than this share of the strongest is a speck too."""


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Labels, and the probabilities that they came from: (level, class, row, column) at the working size."""

    labels: LabelMap
    head: Head
    levels: list[int]
    probabilities: np.ndarray


def segment(
    segmenter: Segmenter, scan: Scan, region: np.ndarray, only_slice: int | None = None, progress: Progress = silent
) -> Segmentation:
    """Give each voxel of the region a class, but for air. With `only_slice`, the other slices stay 0."""
    settings, classes = segmenter.settings, segmenter.classes
    head = Head(scan, region, settings.pixel_mm)
    slices, levels = (head.slices, head.levels) if only_slice is None else ([only_slice], [only_slice])
    # Neighbouring slices share their work, so each thread starts from its own end of the head.
    order = sorted(levels, key=lambda z: min(z - levels[0], levels[-1] - z))
    maps = thread_map(segmenter.classify(head), order, stage(progress, 0, 0.9), "Classifying")
    probabilities = np.array(maps)[np.argsort(order)]
    if settings.smallest_ml:
        for index in np.flatnonzero(np.isin(list(classes), settings.collections(classes))):
            _clean(probabilities, index, head, levels, settings.smallest_ml)

    values = np.zeros(scan.hu.shape, np.uint8)
    class_values = np.array(list(classes), np.uint8)

    def label_slice(z: int) -> None:
        winners = np.array([resize(each, head.box_shape) for each in at_slice(probabilities, head, levels, z)])
        values[z][head.box] = class_values[winners.argmax(axis=0)] * (head.region[z][head.box] & ~_air(head, z))

    thread_map(label_slice, slices, stage(progress, 0.9, 1), "Labelling")
    return Segmentation(LabelMap(values, scan.grid, classes), head, levels, probabilities)


def _clean(probabilities: np.ndarray, index: int, head: Head, levels: list[int], smallest_ml: float) -> None:
    """Smooth one class's probability and remove its specks, in place."""
    inside = probabilities.sum(axis=1)
    own = smooth_within(probabilities[:, index], inside, SMOOTHING_MM / head.pixel_mm) * inside
    parts, count = ndi.label(own > 0.5)
    # A slice on its own may show only the tip of a collection.
    thickness = np.gradient(head.heights_mm[levels]) if len(levels) > 1 else np.array([10.0])
    evidence = np.square(np.square(own)) * (thickness * head.pixel_mm**2 / 1000)[:, None, None]
    sure_ml = np.bincount(parts[parts > 0], evidence[parts > 0], count + 1)
    kept = (sure_ml >= max(smallest_ml, SATELLITE_SHARE * sure_ml.max()))[parts]
    own *= ndi.binary_dilation(kept, np.ones((1, 3, 3)))
    probabilities[:, index] = 0
    probabilities += 1e-9 * inside[:, None] * (np.arange(probabilities.shape[1]) != index)[:, None, None]
    probabilities *= ((inside - own) / probabilities.sum(axis=1).clip(1e-12))[:, None]
    probabilities[:, index] = own


def at_slice(probabilities: np.ndarray, head: Head, levels: list[int], z: int) -> np.ndarray:
    """The probabilities on any slice, interpolated between levels and carried out to the region's edge."""
    below, blend = divmod(float(np.interp(head.heights_mm[z], head.heights_mm[levels], range(len(levels)))), 1)
    maps = probabilities[int(below)]
    if blend:
        maps = (1 - blend) * maps + blend * probabilities[int(below) + 1]
    total = maps.sum(axis=0)
    maps = maps / total.clip(1e-6)
    return np.where(
        total > 0.01,
        maps,
        smooth_within(maps, total, 2 / head.pixel_mm) + 1e-4 * smooth_within(maps, total, 8 / head.pixel_mm),
    )


def _air(head: Head, z: int) -> np.ndarray | np.bool_:
    """Air in the region. Single dark pixels are noise."""
    dark = (head.scan.hu[z][head.box] < head.scan.tissue_hu[0]) & head.region[z][head.box]
    if not head.shows_air or np.count_nonzero(dark) < 9:
        return np.False_
    return dark & (resize(resize(dark, head.shape), head.box_shape) > 0.6)
