"""Reasons to look at a result before its volumes are used."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from sparsight.ct.doubt import Doubt
from sparsight.ct.grid import Grid
from sparsight.ct.head import Head

PIXEL_MM = 1.0
"""Noise depends on the pixel size, so it is always measured at this one."""

BRAIN_MARGIN_HU = 6
NOISE_MARGIN = 1.7
MUCH_DOUBT = 0.05
"""As a share of the head."""


@dataclass(frozen=True)
class Experience:
    """The range of some scans' intensities. `noise_hu` is that of the noisiest."""

    darkest_brain_hu: float
    brightest_brain_hu: float
    noise_hu: float
    clipped: bool

    @classmethod
    def of(cls, head: Head) -> Self:
        head = head if head.pixel_mm == PIXEL_MM else Head(head.scan, head.region, PIXEL_MM)
        z = head.levels[len(head.levels) // 2]
        grain = head.grain(z)[head.plane(z).inside]
        noise = 1.5 * float(np.median(np.abs(grain))) if grain.size else 0.0
        return cls(round(head.brain_hu, 1), round(head.brain_hu, 1), round(noise, 2), head.scan.is_clipped)

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        darkest, brightest, noise, clipped = zip(*(vars(part).values() for part in parts), strict=True)
        return cls(min(darkest), max(brightest), max(noise), any(clipped))


def reasons_to_check(doubt: Doubt, experience: Experience) -> list[str]:
    """What is amiss with a segmented scan, in words, for a model with this `experience`."""
    own, low, high = Experience.of(doubt.head), experience.darkest_brain_hu, experience.brightest_brain_hu
    unlike = "intensities unlike the training scans"
    reasons = {
        "head cut off": is_cut_off(doubt.head),
        "missing slices": has_missing_slices(doubt.head.scan.grid, doubt.head.slices),
        f"{unlike} (brain at {own.darkest_brain_hu:.0f} HU, not {low:.0f} to {high:.0f})": (
            not low - BRAIN_MARGIN_HU <= own.darkest_brain_hu <= high + BRAIN_MARGIN_HU
        ),
        f"{unlike} (noisier)": own.noise_hu > NOISE_MARGIN * experience.noise_hu + 0.1,
        f"{unlike} (clipped to a window)": own.clipped and not experience.clipped,
        f"much doubt ({doubt.share:.0%} of the head)": doubt.share > MUCH_DOUBT,
    }
    return [reason for reason, holds in reasons.items() if holds]


def is_cut_off(head: Head) -> bool:
    """Whether the region runs into an end of the stack or a side of the image."""
    region, areas = head.region, head.areas
    at_side = region[:, [0, -1]].any() or region[:, :, [0, -1]].any()
    return bool(head.is_partial or at_side or max(areas[0], areas[-1]) > 0.2 * areas.max())


def has_missing_slices(grid: Grid, slices: list[int]) -> bool:
    """Whether a gap within the head is about twice, or more times, as wide as the gaps both above and below it.

    A series that changes its gap part of the way up has none.
    """
    gaps = np.diff(grid.heights_mm[max(slices[0] - 2, 0) : slices[-1] + 3])
    nearby = [(gaps[max(i - 2, 0) : i], gaps[i + 1 : i + 3]) for i in range(len(gaps))]
    narrowest = [max((side.min() for side in sides if side.size), default=np.inf) for sides in nearby]
    return bool((gaps > 1.8 * np.array(narrowest)).any())
