"""The papers' features: square patches of intensity and of distance."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sparsight.ct.distance import distance_transform
from sparsight.ct.head import Head
from sparsight.ct.resize import resize


class Patches:
    """Patches `patch_mm` wide: intensities, and then distances if `with_distance`."""

    def __init__(self, head: Head, patch_mm: float, with_distance: bool) -> None:
        self.head, self.with_distance = head, with_distance
        self.radius = max(0, round((patch_mm / head.pixel_mm - 1) / 2))

    def maps(self, z: int) -> list[np.ndarray]:
        """The images that the patches are cut from, which are 0 outside the candidate region."""
        head = self.head
        region = resize(head.region[z][head.box], head.shape) > 0.5
        distance = [distance_transform(region, (head.pixel_mm, head.pixel_mm))] if self.with_distance else []
        return [head.plane(z).hu * region, *distance]

    def at(self, z: int, pixels: np.ndarray) -> np.ndarray:
        rows, columns = np.unravel_index(pixels, self.head.shape)
        width = 2 * self.radius + 1
        windows = (sliding_window_view(np.pad(each, self.radius), (width, width)) for each in self.maps(z))
        return np.hstack([each[rows, columns].reshape(len(pixels), width**2) for each in windows])
