"""A first labelling from intensity alone, for the user to correct."""

import numpy as np
from scipy import ndimage as ndi

from sparsight.ct.classes import DEFAULT_CLASSES
from sparsight.ct.head import Head
from sparsight.ct.labelling import labels_from
from sparsight.ct.scan import LabelMap, Scan
from sparsight.filters import smooth_within
from sparsight.progress import Progress, silent, stage
from sparsight.threads import thread_map

CSF_HU = 7
BLOOD_ABOVE_BRAIN_HU = 18
SMALLEST_BLEED_MM2 = 40


def draft_labels(scan: Scan, region: np.ndarray, progress: Progress = silent) -> LabelMap:
    """Call what is dark CSF, what is bright and against the skull subdural, and the rest brain.

    A collection as dark as CSF or brain is left for the user to paint.
    """
    head = Head(scan, region, pixel_mm=1.0)

    def draft_slice(z: int) -> np.ndarray:
        plane = head.plane(z)
        hu = smooth_within(plane.hu, plane.tissue * plane.depth_mm.clip(0.1, 3) ** 2, 1.0)
        bright = (hu > head.brain_hu + BLOOD_ABOVE_BRAIN_HU) & plane.inside
        parts, count = ndi.label(bright & (plane.depth_mm > 2))
        large = np.bincount(parts[parts > 0], minlength=count + 1) >= SMALLEST_BLEED_MM2
        against_skull = np.isin(parts, parts[plane.depth_mm < 4])
        blood = ndi.binary_dilation(large[parts] & against_skull, iterations=2, mask=bright)
        fluid = hu < (head.brain_hu + CSF_HU) / 2
        return np.array([~fluid & ~blood, fluid, blood], np.float32) * plane.inside

    maps = np.array(thread_map(draft_slice, head.levels, stage(progress, 0, 0.6), "Drafting"))
    return labels_from(maps, DEFAULT_CLASSES, head, head.levels, head.slices, stage(progress, 0.6, 1))
