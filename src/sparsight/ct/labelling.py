"""From a segmenter's probabilities to labels on the scan's own grid."""

from collections.abc import Mapping

import numpy as np
from scipy import ndimage as ndi

from sparsight.ct.doubt import Doubt
from sparsight.ct.head import Head
from sparsight.ct.resize import resize
from sparsight.ct.scan import LabelMap, Scan
from sparsight.ct.segmenters import Segmenter
from sparsight.ct.segmenters.base import SliceProbabilities
from sparsight.filters import gaussian_matrix, smooth_within
from sparsight.progress import Progress, silent, stage
from sparsight.threads import thread_count, thread_map

SMOOTHING_MM = 1.0
LASTING_MM = 3.5
CUTS = (0.2, 0.55)
"""The probability at which a collection ends: where the scan shows hardly any, and where it has `SURE_ML`."""

SATELLITE_SHARE, SURE_ML = 0.4, 3.0
"""A part with less evidence than this share of the strongest is a speck too, unless it has `SURE_ML` of its own."""


def segment(
    segmenter: Segmenter, scan: Scan, region: np.ndarray, only_slice: int | None = None, progress: Progress = silent
) -> LabelMap:
    """Give each voxel of the region a class, but for air and bone. With `only_slice`, the other slices stay 0."""
    return segment_with_doubt(segmenter, scan, region, only_slice, progress)[0]


def segment_with_doubt(
    segmenter: Segmenter, scan: Scan, region: np.ndarray, only_slice: int | None = None, progress: Progress = silent
) -> tuple[LabelMap, Doubt]:
    """As `segment`, and where the segmenter was unsure."""
    settings, classes = segmenter.settings, segmenter.classes
    head = Head(scan, region, settings.pixel_mm)
    slices, levels = (head.slices, head.levels) if only_slice is None else ([only_slice], [only_slice])
    probabilities = _classified(segmenter.classify(head), levels, stage(progress, 0, 0.9))
    doubt = Doubt.of(probabilities, head, levels, slices)  # before cleaning, so that a dropped speck shows
    if settings.smallest_ml:
        for index in np.flatnonzero(np.isin(list(classes), settings.collections(classes))):
            _clean(probabilities, int(index), head, levels, settings.smallest_ml)
    return labels_from(probabilities, classes, head, levels, slices, stage(progress, 0.9, 1)), doubt


def _classified(classify: SliceProbabilities, levels: list[int], progress: Progress) -> np.ndarray:
    if len(levels) == 1:  # outside the pool, its own steps can use the threads
        return classify(levels[0])[None]
    # Neighbouring slices share their work, so the threads take slices that are far apart.
    order = np.argsort(np.arange(len(levels)) % -(-len(levels) // thread_count()), kind="stable")
    return np.array(thread_map(classify, np.take(levels, order).tolist(), progress, "Classifying"))[np.argsort(order)]


def labels_from(
    probabilities: np.ndarray,
    classes: Mapping[int, str],
    head: Head,
    levels: list[int],
    slices: list[int],
    progress: Progress,
) -> LabelMap:
    """Label `slices` at full size, from (level, class, row, column) probabilities at the working size."""
    values = np.zeros(head.region.shape, np.uint8)

    def label_slice(z: int) -> None:
        labels, best = values[z][head.box], np.full(head.box_shape, -1, np.float32)
        for value, small in zip(classes, at_slice(probabilities, head, levels, z), strict=True):
            probability = resize(small, head.box_shape)
            np.copyto(labels, value, where=probability > best)
            np.maximum(best, probability, out=best)
        labels *= head.region[z][head.box] & ~_air(head, z) & ~_clipped_bone(head, z)

    thread_map(label_slice, slices, progress, "Labelling")
    return LabelMap(values, head.scan.grid, classes)


def _clean(probabilities: np.ndarray, index: int, head: Head, levels: list[int], smallest_ml: float) -> None:
    """Smooth one class's probability and remove its specks, in place."""
    inside = probabilities.sum(axis=1)
    own = smooth_within(probabilities[:, index], inside, SMOOTHING_MM / head.pixel_mm) * inside
    # A slice on its own may show only the tip of a collection.
    thickness = np.gradient(head.heights_mm[levels]) if len(levels) > 1 else np.array([10.0])
    voxel_ml = (thickness * head.pixel_mm**2 / 1000).astype(np.float32)[:, None, None]
    # A collection goes on from slice to slice, where the glow of bone comes and goes.
    lasting = np.tensordot(gaussian_matrix(len(levels), LASTING_MM / float(thickness.mean())), own, 1)
    evidence = np.square(np.square(lasting)) * voxel_ml
    # A faint one is unsure throughout, and an even cut would leave only its core.
    cut = float(np.interp(np.sum(np.square(np.square(own)) * voxel_ml), (0, SURE_ML), CUTS))
    own = own * (1 - cut) / (own * (1 - cut) + (1 - own) * cut)
    parts, count = ndi.label(own > 0.5)
    sure_ml = np.bincount(parts[parts > 0], evidence[parts > 0], count + 1)
    kept = (sure_ml >= max(smallest_ml, min(SATELLITE_SHARE * sure_ml.max(), SURE_ML)))[parts]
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
    near, far = (smooth_within(maps, total, mm / head.pixel_mm) for mm in (2, 8))
    return np.where(total > 0.01, maps, near + 1e-4 * far)


def _air(head: Head, z: int) -> np.ndarray | np.bool_:
    """Air in the region. Single dark pixels are noise."""
    dark = (head.scan.hu[z][head.box] < head.scan.tissue_hu[0]) & head.region[z][head.box]
    if not head.shows_air or np.count_nonzero(dark) < 9:
        return np.False_
    return dark & (resize(resize(dark, head.shape), head.box_shape) > 0.6)


def _clipped_bone(head: Head, z: int) -> np.ndarray | np.bool_:
    """Where the region's edge overlaps bone, in a scan whose window hides how much of a pixel is bone."""
    if not head.scan.is_clipped:
        return np.False_
    at_edge = resize(head.plane(z).depth_mm, head.box_shape) < 1.5
    return at_edge & (head.scan.hu[z][head.box] > head.scan.tissue_hu[1])
