"""A scan, and labels on a scan."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from PIL import Image

from sparsight.ct.grid import Grid
from sparsight.ct.regrid import regrid
from sparsight.errors import InputError

BRAIN_WINDOW_HU = (-10, 90)
TISSUE_HU = (-20.0, 100.0)
"""Brain, CSF and blood lie between these. Fat and air are darker, and bone is brighter."""

CONTENTS_HU = (-5, 70)
"""Where the median of the inside of a skull lies."""


@dataclass(frozen=True, eq=False)
class Scan:
    """A head CT: Hounsfield units as a (slice, row, column) array, and where they lie."""

    hu: np.ndarray
    grid: Grid

    @cached_property
    def _sample(self) -> np.ndarray:
        return np.ascontiguousarray(self.hu[:, ::4, ::4])

    @cached_property
    def tissue_hu(self) -> tuple[float, float]:
        """Values strictly between these are soft tissue: `TISSUE_HU`, or less if the scan is clipped."""
        return max(TISSUE_HU[0], float(self._sample.min())) + 0.5, min(TISSUE_HU[1], self.brightest_hu) - 0.5

    @cached_property
    def brightest_hu(self) -> float:
        """About the greatest value, which tells where a display window has cut it off."""
        return float(self._sample.max())

    @cached_property
    def is_clipped(self) -> bool:
        """Whether a display window has cut bone down to about the value of blood."""
        return self.brightest_hu < 1.5 * TISSUE_HU[1]

    def require_hounsfield(self, inside_skull: np.ndarray) -> None:
        """Refuse values that cannot be Hounsfield units, given some from inside the skull."""
        sample, median = self._sample, float(np.median(inside_skull))
        if not CONTENTS_HU[0] <= median <= CONTENTS_HU[1]:
            raise InputError(
                f"the inside of the skull has a median of {median:.0f}, so this is not CT in Hounsfield units"
            )
        # On MRI the fat of the scalp can pass for bone. CT has dark air, unless a window has cut it off.
        floor, top = float(sample.min()), self.brightest_hu
        bone, at_floor = np.count_nonzero(sample >= min(top, TISSUE_HU[1])), np.count_nonzero(sample == floor)
        has_ceiling = np.count_nonzero(sample == top) > 0.1 * bone
        has_floor = at_floor > 0.1 * sample.size and top > 12 * median and 2 * bone < sample.size - at_floor
        if not (floor < -100 or has_ceiling or has_floor):
            raise InputError(
                "has neither air nor bone as CT shows them, so it is not CT in Hounsfield units: is it MRI?"
            )

    @cached_property
    def checksum(self) -> int:
        """Tells one scan from another, whatever file it came in."""
        return zlib.crc32(self.hu[:, ::8, ::8].round().astype("<i2").tobytes())


@dataclass(frozen=True, eq=False)
class LabelMap:
    """A uint8 (slice, row, column) array in which 0 is unlabelled, and the names of its classes."""

    values: np.ndarray
    grid: Grid
    classes: Mapping[int, str] = field(default_factory=dict)
    provenance: Mapping[str, Any] = field(default_factory=dict)
    """On a model's result, how it was made. Label files keep it."""

    @property
    def checksum(self) -> int:
        """Changes if the labels are edited."""
        return zlib.crc32(np.ascontiguousarray(self.values).data)

    @property
    def counts(self) -> np.ndarray:
        """(slices, 256) numbers of voxels with each label."""
        return np.array([Image.fromarray(np.ascontiguousarray(plane)).histogram() for plane in self.values])

    def on(self, grid: Grid) -> "LabelMap":
        """The same labels on another grid, matched by position."""
        moved = regrid(self.values, self.grid, grid)
        if moved is not self.values:
            before, after = _labelled_ml(self.values, self.grid), _labelled_ml(moved, grid)
            if after < 0.5 * before or (self.values.any() and not moved.any()):
                raise InputError("the labels do not lie on the scan: their position or voxel size differs")
        return LabelMap(moved, grid, self.classes, self.provenance)


def slice_areas(stack: np.ndarray) -> np.ndarray:
    """The number of non-zero pixels on each slice."""
    return np.array([np.count_nonzero(plane) for plane in stack])  # with an axis, it would copy the stack


def _labelled_ml(values: np.ndarray, grid: Grid) -> float:
    return float(slice_areas(values) @ grid.voxel_ml)


def as_grey(values: np.ndarray, window: tuple[float, float] = BRAIN_WINDOW_HU) -> np.ndarray:
    """A uint8 picture that runs from black to white across a window."""
    return np.interp(values, window, (0, 255)).astype(np.uint8)


def as_labels(values: np.ndarray) -> np.ndarray:
    """Any array of whole numbers from 0 to 255 as contiguous uint8."""
    values = values.round(2) if values.dtype.kind == "f" else values  # a scaled file holds 2.9999 for 3
    with np.errstate(invalid="ignore"):
        labels = np.ascontiguousarray(values, dtype=np.uint8)
    planes = zip(np.atleast_2d(labels), np.atleast_2d(values), strict=True)
    if values.dtype not in (np.uint8, bool) and not all(np.array_equal(*pair) for pair in planes):
        raise InputError("labels must be whole numbers from 0 to 255; is this the scan itself?")
    return labels
