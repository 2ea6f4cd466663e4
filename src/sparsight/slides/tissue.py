"""Where a slide has tissue, and how strongly that is stained."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage as ndi

from sparsight.filters import smooth
from sparsight.slides.marks import find_marks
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
    return _DENSITY.take(np.moveaxis(rgb, -1, 0), mode="clip")


def haematoxylin(density: np.ndarray) -> np.ndarray:
    """Haematoxylin absorbs red light. Eosin absorbs a little of it, and much green."""
    return density[0] - 0.2 * density[1]


def square_counts(mask: np.ndarray, side: float) -> np.ndarray:
    """How many pixels of a map are true in each square of `side` pixels."""
    rows, columns = ((each // side).astype(int) for each in np.nonzero(mask))
    down, across = (int(size // side) + 1 for size in mask.shape)
    return np.bincount(rows * across + columns, minlength=down * across).reshape(down, across)


@dataclass(frozen=True, eq=False)
class Tissue:
    """A slide at a known or assumed pixel size, and what is measured on it once for all its tiles."""

    slide: Slide
    mpp: float

    @cached_property
    def overview(self) -> np.ndarray:
        """The whole slide as RGB at `MAP_UM`."""
        scale = min(MAP_UM / self.mpp, self.slide.width, self.slide.height)
        rows, columns = self.slide.shape_at(scale)
        side = max(8, int(2048 * self.slide.level_for(scale).downsample / scale))

        def band(top: int) -> np.ndarray:
            sizes = [(left, min(side, rows - top), min(side, columns - left)) for left in range(0, columns, side)]
            return np.hstack([self.slide.region(top, left, height, width, scale) for left, height, width in sizes])

        return np.vstack(thread_map(band, range(0, rows, side)))

    @cached_property
    def _stained(self) -> np.ndarray:
        """Glass is pale, and dust and shadows are grey."""
        red, green, blue = np.moveaxis(self.overview, -1, 0)
        least, most = np.minimum(np.minimum(red, green), blue), np.maximum(np.maximum(red, green), blue)
        return (least < 232) & (most - least >= 8)

    @cached_property
    def map(self) -> np.ndarray:
        """True on and around tissue, at `MAP_UM`."""
        return ndi.binary_dilation(self._stained, np.ones((3, 3)), iterations=MARGIN)

    @cached_property
    def marks(self) -> np.ndarray:
        """Pen marks and folds, at `MAP_UM`."""
        return find_marks(self.overview, optical_density(self.overview), self._stained)

    def covers(self, y: np.ndarray, x: np.ndarray, pixel_um: float) -> np.ndarray:
        """Whether there is tissue at rows and columns of the slide at `pixel_um`."""
        return self.look_up(self.map, y, x, pixel_um)

    @staticmethod
    def look_up(values: np.ndarray, y: np.ndarray, x: np.ndarray, pixel_um: float) -> np.ndarray:
        """A map at `MAP_UM`, at rows and columns of the slide at `pixel_um`."""
        rows, columns = ((each * pixel_um / MAP_UM).astype(int) for each in (y, x))
        return values[rows.clip(0, len(values) - 1), columns.clip(0, values.shape[1] - 1)]

    def patches(self, pixel_um: float, size: int, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
        """Up to `count` patches spread over the unmarked tissue, as optical density and where they have tissue."""
        scale = pixel_um / self.mpp
        rows, columns = self.slide.shape_at(scale)
        clean = self.map & (self.marks == 0)
        amounts = square_counts(clean, size * pixel_um / MAP_UM)
        corners = np.argwhere(amounts >= max(1, 0.5 * amounts.max())) * size
        patches = []
        for top, left in corners[np.linspace(0, len(corners) - 1, min(count, len(corners))).astype(int)].tolist():
            y, x = np.ogrid[top : min(top + size, rows), left : min(left + size, columns)]
            rgb = self.slide.region(top, left, y.size, x.size, scale)
            patches.append((optical_density(rgb), self.look_up(clean, y, x, pixel_um)))
        return patches

    @cached_property
    def densities(self) -> np.ndarray:
        """(3, n) lightly smoothed optical densities from all over the tissue: the slide's staining."""
        patches = self.patches(SURVEY_UM, PATCH, MOST_PATCHES)
        sampled = [smooth(density, 0.7)[:, ::2, ::2][:, inside[::2, ::2]] for density, inside in patches]
        return np.hstack([np.zeros((3, 0), np.float32), *sampled])
