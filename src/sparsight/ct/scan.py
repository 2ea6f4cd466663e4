"""A scan, and labels on a scan."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from sparsight.ct.grid import Grid
from sparsight.ct.regrid import regrid
from sparsight.errors import InputError

TISSUE_HU = (-20.0, 100.0)
"""Brain, CSF and blood lie between these. Fat and air are darker, and bone is brighter."""


@dataclass(frozen=True, eq=False)
class Scan:
    """A head CT: Hounsfield units as a (slice, row, column) array, and where they lie."""

    hu: np.ndarray
    grid: Grid

    @cached_property
    def tissue_hu(self) -> tuple[float, float]:
        """Values strictly between these are soft tissue: `TISSUE_HU`, or less if the scan is clipped."""
        sample = self.hu[:, ::4, ::4]
        return max(TISSUE_HU[0], float(sample.min())) + 0.5, min(TISSUE_HU[1], float(sample.max())) - 0.5

    @cached_property
    def is_clipped(self) -> bool:
        """Whether a display window has cut bone down to about the value of blood."""
        return bool(self.hu[:, ::4, ::4].max() < 1.5 * TISSUE_HU[1])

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
    seal: str = ""
    """On a model's result, its `seal_for` the scan when it was written."""

    def seal_for(self, scan: Scan) -> str:
        """Changes if the labels are edited, or if they belong to another scan."""
        return f"{scan.checksum:08x}{zlib.crc32(np.ascontiguousarray(self.values).data):08x}"

    def on(self, grid: Grid) -> "LabelMap":
        """The same labels on another grid, matched by position."""
        moved = regrid(self.values, self.grid, grid)
        if moved is not self.values:
            before, after = _labelled_ml(self.values, self.grid), _labelled_ml(moved, grid)
            if after < 0.5 * before or (self.values.any() and not moved.any()):
                raise InputError("the labels do not lie on the scan: their position or voxel size differs")
        return LabelMap(moved, grid, self.classes)


def _labelled_ml(values: np.ndarray, grid: Grid) -> float:
    return float(np.count_nonzero(values, axis=(1, 2)) @ grid.voxel_ml)


def as_labels(values: np.ndarray) -> np.ndarray:
    """Any array of whole numbers from 0 to 255 as contiguous uint8."""
    with np.errstate(invalid="ignore"):
        labels = np.ascontiguousarray(values, dtype=np.uint8)
    if values.dtype not in (np.uint8, bool) and not np.allclose(labels, values, rtol=0, atol=0.01):
        raise InputError("labels must be whole numbers from 0 to 255; is this the scan itself?")
    return labels
