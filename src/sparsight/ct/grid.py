"""Where the voxels of a stack lie in the patient.

The frame is DICOM's: mm towards the patient's left, back and top (LPS). Arrays are always held as
(slice, row, column), running to the top, the back and the left, whatever order their file had.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from nibabel import orientations

from sparsight.errors import InputError

SAME_PLACE_MM = 0.02
"""Positions this close are equal: headers round them."""

_HELD_AXES = orientations.axcodes2ornt("SAR")  # in an LPS affine, nibabel's A and R are our P and L


@dataclass(frozen=True, eq=False)
class Source:
    """How a file or a layer ordered the voxels, so that results can go back in the same order.

    Attributes
    ----------
    affine : (4, 4) array
        From the source's own indices to LPS mm.
    header : optional
        The NIfTI header, if there was one.
    is_layer : bool
        Whether the source is a napari layer that keeps its own order.
    is_oriented : bool
        Whether the source says which way is left.
    """

    affine: np.ndarray
    header: Any = None
    is_layer: bool = False
    is_oriented: bool = True

    @cached_property
    def orientation(self) -> np.ndarray:
        """nibabel's description of the flips and swaps from the source's axes to ours."""
        return orientations.ornt_transform(orientations.io_orientation(self.affine), _HELD_AXES)

    def to_held(self, voxels: np.ndarray) -> np.ndarray:
        """View an array in the source's order as (slice, row, column)."""
        return orientations.apply_orientation(voxels, self.orientation)

    def from_held(self, voxels: np.ndarray) -> np.ndarray:
        """View a (slice, row, column) array in the source's order."""
        back = orientations.ornt_transform(_HELD_AXES, orientations.io_orientation(self.affine))
        return orientations.apply_orientation(voxels, back)


@dataclass(frozen=True, eq=False)
class Grid:
    """Parallel slices, each at its own position, so that tilt and uneven gaps are exact.

    Attributes
    ----------
    shape : (slices, rows, columns)
    origins : (slices, 3) array
        The centre of each slice's first pixel, in LPS mm.
    row_step, column_step : (3,) array
        The way to the next row and to the next column, in LPS mm.
    thickness_mm : float
        Used only for a single slice, which has no gap to measure. NaN if unknown.
    source : Source, optional
    series : optional
        The DICOM series that the slices came from, which a DICOM SEG has to refer to.
    """

    shape: tuple[int, int, int]
    origins: np.ndarray
    row_step: np.ndarray
    column_step: np.ndarray
    thickness_mm: float = np.nan
    source: Source | None = None
    series: Any = None

    @classmethod
    def from_affine(
        cls, shape: tuple[int, ...], affine: np.ndarray, header: Any = None, is_oriented: bool = True
    ) -> Self:
        """The grid of an array of any orientation, from the affine that takes its indices to LPS mm."""
        if not np.isfinite(affine).all() or abs(np.linalg.det(affine[:3, :3])) < 1e-12:
            raise InputError("the voxel size is missing or zero")
        source = Source(affine, header, is_oriented=is_oriented)
        held = affine @ orientations.inv_ornt_aff(source.orientation, shape)
        slices, rows, columns = source.to_held(np.broadcast_to(0, shape)).shape
        slice_step, row_step, column_step, origin = held[:3].T
        normal = np.cross(column_step, row_step)
        thickness = abs(slice_step @ normal) / np.linalg.norm(normal)
        origins = origin + np.outer(np.arange(slices), slice_step)
        return cls((slices, rows, columns), origins, row_step, column_step, float(thickness), source)

    @classmethod
    def regular(cls, shape: tuple[int, ...], spacing: tuple[float, float, float]) -> Self:
        """An upright grid for a (slice, row, column) array, with `spacing` in mm in that order."""
        steps = np.diag(spacing)[::-1].astype(float)
        origins = np.outer(np.arange(shape[0]), steps[:, 0])
        return cls((shape[0], shape[1], shape[2]), origins, steps[:, 1], steps[:, 2], spacing[0])

    @cached_property
    def normal(self) -> np.ndarray:
        """The unit vector across the slices, towards the top of the head."""
        normal = np.cross(self.column_step, self.row_step)
        return normal / np.linalg.norm(normal)

    @property
    def pixel_mm(self) -> tuple[float, float]:
        """The distance between rows and between columns."""
        return float(np.linalg.norm(self.row_step)), float(np.linalg.norm(self.column_step))

    @cached_property
    def heights_mm(self) -> np.ndarray:
        """Each slice's position along the normal, ascending."""
        return self.origins @ self.normal

    @cached_property
    def faces_mm(self) -> np.ndarray:
        """The slices + 1 heights that bound the slices: half way between, and half a gap beyond the ends."""
        gaps = np.diff(self.heights_mm) if self.shape[0] > 1 else np.array([self.thickness_mm])
        below = self.heights_mm - np.r_[gaps[0], gaps][: self.shape[0]] / 2
        return np.r_[below, self.heights_mm[-1] + gaps[-1] / 2]

    @property
    def voxel_ml(self) -> np.ndarray:
        """The volume that one voxel of each slice stands for."""
        return np.linalg.norm(np.cross(self.column_step, self.row_step)) * np.diff(self.faces_mm) / 1000

    @property
    def mean_gap_mm(self) -> float:
        """The mean distance between slices along their normal; 1 for a single slice of unknown thickness."""
        gaps = np.diff(self.heights_mm)
        return float(gaps.mean() if gaps.size else np.nan_to_num(self.thickness_mm, nan=1.0))

    @property
    def tilt_degrees(self) -> float:
        """The angle between the slices' normal and the line through their origins."""
        run = self.origins[-1] - self.origins[0]
        return float(np.degrees(np.arctan2(np.linalg.norm(np.cross(run, self.normal)), run @ self.normal)))

    @property
    def affine(self) -> np.ndarray:
        """From (slice, row, column) to LPS mm. Exact only for evenly spaced slices."""
        run = self.origins[-1] - self.origins[0]
        slice_step = run / (self.shape[0] - 1) if self.shape[0] > 1 else self.normal * self.mean_gap_mm
        columns = np.column_stack([slice_step, self.row_step, self.column_step, self.origins[0]])
        return np.vstack([columns, [0, 0, 0, 1]])

    @property
    def is_box(self) -> bool:
        """Whether the slices are evenly spaced and not tilted, as every program can read them."""
        even = self.origins[0] + np.outer(np.arange(self.shape[0]) * self.mean_gap_mm, self.normal)
        return bool(np.abs(self.origins - even).max() < SAME_PLACE_MM)

    def coincides(self, other: "Grid") -> bool:
        """Whether both grids have their voxels in the same places."""
        if self.shape != other.shape:
            return False
        drift = (self.row_step - other.row_step, self.column_step - other.column_step)
        offsets = np.vstack([self.origins - other.origins, np.multiply(drift, max(self.shape[1:]))])
        return bool(np.abs(offsets).max() < SAME_PLACE_MM)
