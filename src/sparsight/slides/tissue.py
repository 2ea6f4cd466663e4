"""Where a slide has tissue, and how strongly that is stained."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage as ndi

from sparsight.filters import smooth
from sparsight.slides.slide import Slide
from sparsight.threads import thread_map

MAP_UM = 16.0
"""The pixel size of the tissue map."""

SURVEY_UM = 1.0
PATCH = 256
MOST_PATCHES = 16
MARGIN = 2

_DENSITY = -np.log((np.arange(256, dtype=np.float32) + 8) / 263)


def optical_density(rgb: np.ndarray) -> np.ndarray:
    """(3, rows, columns) densities, which add up as stains do. Black is held to a finite value."""
    return _DENSITY[np.moveaxis(rgb, -1, 0)]


def haematoxylin(density: np.ndarray) -> np.ndarray:
    """Haematoxylin absorbs red light. Eosin absorbs a little of it, and much green."""
    return density[0] - 0.2 * density[1]


@dataclass(frozen=True, eq=False)
class Tissue:
    """A slide at a known or assumed pixel size, and what is measured on it once for all its tiles."""

    slide: Slide
    mpp: float

    @cached_property
    def map(self) -> np.ndarray:
        """True on and around tissue, at `MAP_UM`. Glass is pale, and dust and shadows are grey."""
        scale = min(MAP_UM / self.mpp, self.slide.width, self.slide.height)
        rows, columns = self.slide.shape_at(scale)
        side = max(8, int(2048 * self.slide.level_for(scale).downsample / scale))

        def band(top: int) -> np.ndarray:
            sizes = [(left, min(side, rows - top), min(side, columns - left)) for left in range(0, columns, side)]
            return np.hstack([self.slide.region(top, left, height, width, scale) for left, height, width in sizes])

        rgb = np.vstack(thread_map(band, range(0, rows, side)))
        stained = (rgb.min(axis=-1) < 232) & (np.ptp(rgb, axis=-1) >= 8)
        return ndi.binary_dilation(stained, np.ones((3, 3)), iterations=MARGIN)

    def covers(self, y: np.ndarray, x: np.ndarray, pixel_um: float) -> np.ndarray:
        """Whether there is tissue at rows and columns of the slide at `pixel_um`."""
        rows, columns = ((each * pixel_um / MAP_UM).astype(int) for each in (y, x))
        return self.map[rows.clip(0, len(self.map) - 1), columns.clip(0, self.map.shape[1] - 1)]

    def patches(self, pixel_um: float, size: int, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """Up to `count` patches spread over the tissue, as optical density and where they have tissue."""
        scale = pixel_um / self.mpp
        rows, columns = self.slide.shape_at(scale)
        corners, amounts = np.unique(np.argwhere(self.map) * MAP_UM // pixel_um // size, axis=0, return_counts=True)
        corners = corners[amounts >= 0.5 * amounts.max(initial=0)].astype(int) * size
        patches = []
        for top, left in corners[np.linspace(0, len(corners) - 1, min(count, len(corners))).astype(int)].tolist():
            y, x = np.ogrid[top : min(top + size, rows), left : min(left + size, columns)]
            rgb = self.slide.region(top, left, y.size, x.size, scale)
            patches.append((optical_density(rgb), self.covers(y, x, pixel_um)))
        return patches

    @cached_property
    def densities(self) -> np.ndarray:
        """(3, n) lightly smoothed optical densities from all over the tissue: the slide's staining."""
        patches = self.patches(SURVEY_UM, PATCH, MOST_PATCHES)
        sampled = [smooth(density, 0.7)[:, ::2, ::2][:, inside[::2, ::2]] for density, inside in patches]
        return np.hstack([np.zeros((3, 0), np.float32), *sampled])
