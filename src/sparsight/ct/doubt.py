"""Where a segmenter was unsure."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sparsight.ct.head import Head
from sparsight.ct.resize import resize
from sparsight.filters import smooth

FADE_MM = 1.5
"""Every edge between two classes is a thin line of doubt, which this much smoothing fades."""


@dataclass(frozen=True, eq=False)
class Doubt:
    """One minus the lead of the likeliest class over the next, as a map for each of the head's `levels`."""

    maps: np.ndarray
    head: Head
    levels: list[int]
    slices: list[int]

    @classmethod
    def of(cls, probabilities: np.ndarray, head: Head, levels: list[int], slices: list[int]) -> Self:
        """From (level, class, row, column) probabilities, which are 0 outside the region."""
        best, second = probabilities[:, 0], np.zeros_like(probabilities[:, 0])
        for each in probabilities.swapaxes(0, 1)[1:]:
            best, second = np.maximum(best, each), np.maximum(second, np.minimum(best, each))
        return cls(smooth(probabilities.sum(axis=1) - best + second, FADE_MM / head.pixel_mm), head, levels, slices)

    @property
    def areas_mm2(self) -> dict[int, float]:
        """The area of each level over which the doubt is above one half."""
        areas = np.count_nonzero(self.maps > 0.5, axis=(1, 2)) * self.head.pixel_mm**2
        return dict(zip(self.levels, areas.tolist(), strict=True))

    @property
    def share(self) -> float:
        """That area as a share of the region's."""
        inside = sum(np.count_nonzero(self.head.plane(z).inside) for z in self.levels) * self.head.pixel_mm**2
        return sum(self.areas_mm2.values()) / max(inside, 1)

    def per_cent(self) -> np.ndarray:
        """As a uint8 (slice, row, column) array on the scan's grid."""
        stack = np.zeros(self.head.region.shape, np.uint8)
        for z in self.slices:
            nearest = np.abs(np.subtract(self.levels, z)).argmin()
            stack[z][self.head.box] = resize(100 * self.maps[nearest].clip(0, 1), self.head.box_shape)
        return stack
