"""A bright-field slide that is read a piece at a time.

Positions are (x, y) in pixels of the full resolution, from the outer corner of the first pixel.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from PIL import Image

PLAUSIBLE_MPP = (0.03, 12.0)
"""Beyond these, a pixel size is a printer's dots per inch and not a microscope's."""


def plausible_mpp(mpp: float | None) -> float | None:
    """The pixel size in µm, or None if it is missing or absurd."""
    return float(mpp) if mpp is not None and PLAUSIBLE_MPP[0] <= mpp <= PLAUSIBLE_MPP[1] else None


@dataclass(frozen=True, eq=False)
class Level:
    """One resolution. ``read(top, left, height, width)`` gives uint8 RGB for a box within it."""

    height: int
    width: int
    downsample: float
    read: Callable[[int, int, int, int], np.ndarray]


@dataclass(frozen=True, eq=False)
class Slide:
    """Levels from the finest to the coarsest.

    Attributes
    ----------
    mpp : float or None
        µm a pixel at full resolution.
    bounds_origin : (x, y)
        The corner of the scanned area, from which QuPath counts.
    reopen : callable, optional
        Opens the slide's file again at a pixel size, which is how it travels to another process.
    """

    levels: tuple[Level, ...]
    mpp: float | None = None
    bounds_origin: tuple[int, int] = (0, 0)
    reopen: Callable[[float | None], "Slide"] | None = None

    def __reduce__(self) -> tuple[Callable[..., "Slide"], tuple[object, ...]]:
        return (self.reopen, (self.mpp,)) if self.reopen else (Slide, (self.levels, self.mpp, self.bounds_origin))

    @classmethod
    def from_array(cls, rgb: np.ndarray, mpp: float | None = None) -> "Slide":
        """A slide of one (rows, columns, 3) uint8 array."""

        def read(top: int, left: int, height: int, width: int) -> np.ndarray:
            return np.asarray(rgb[top : top + height, left : left + width])

        return cls((Level(rgb.shape[0], rgb.shape[1], 1.0, read),), mpp)

    @property
    def width(self) -> int:
        return self.levels[0].width

    @property
    def height(self) -> int:
        return self.levels[0].height

    def shape_at(self, scale: float) -> tuple[int, int]:
        """The rows and columns of the slide when a pixel is `scale` full-resolution pixels wide."""
        return max(1, int(self.height / scale)), max(1, int(self.width / scale))

    def level_for(self, scale: float) -> Level:
        """The coarsest level that is fine enough for `scale`."""
        return [each for each in self.levels if each.downsample <= max(scale, 1) * 1.01][-1]

    def exact_scale(self, scale: float) -> float:
        """The nearest scale at which a pixel has exactly the same value whichever box it is read in."""
        downsample = self.level_for(scale).downsample
        return max(round(256 * scale / downsample), 1) / 256 * downsample

    def region(self, top: int, left: int, height: int, width: int, scale: float) -> np.ndarray:
        """A box of the slide at `scale`, in pixels of that scale. Beyond its edges the slide is mirrored."""
        rows, columns = self.shape_at(scale)
        y0, y1, x0, x1 = max(top, 0), min(top + height, rows), max(left, 0), min(left + width, columns)
        level = self.level_for(scale)
        step = round(scale / level.downsample, 10)
        reach = 0 if step == 1 else int(2 * max(step, 1)) + 1
        first_row, first_column = max(int(y0 * step) - reach, 0), max(int(x0 * step) - reach, 0)
        last_row, last_column = min(int(y1 * step) + reach, level.height), min(int(x1 * step) + reach, level.width)
        rgb = level.read(first_row, first_column, last_row - first_row, last_column - first_column)
        if step != 1:
            right, bottom = min(x1 * step, last_column) - first_column, min(y1 * step, last_row) - first_row
            # Pillow would order its two passes by the box's shape, and so round one pixel in two ways.
            bicubic, across = Image.Resampling.BICUBIC, (x0 * step - first_column, 0, right, len(rgb))
            narrow = Image.fromarray(rgb).resize((x1 - x0, len(rgb)), bicubic, across)
            rgb = np.asarray(narrow.resize((x1 - x0, y1 - y0), bicubic, (0, y0 * step - first_row, x1 - x0, bottom)))
        return np.pad(rgb, ((y0 - top, top + height - y1), (x0 - left, left + width - x1), (0, 0)), mode="symmetric")
