"""The inside of the skull at a model's own pixel size, which is what all features are taken from."""

import copy
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
from scipy import ndimage as ndi

from sparsight.ct.distance import distance_to_zero
from sparsight.ct.resize import bounds, resize, shape_at
from sparsight.ct.scan import Scan, slice_areas
from sparsight.ct.volumes import is_partial
from sparsight.errors import InputError
from sparsight.filters import smooth, smooth_within

SLAB_MM = 1.95
"""Thin slices are averaged within this distance, and worked on no closer together than this."""

BRAIN_HU = (20, 55)


@dataclass(frozen=True, eq=False)
class Plane:
    """One slice of a `Head`.

    Attributes
    ----------
    hu : float32 array
        Soft tissue only: bone, air and the outside hold the values of nearby tissue.
    inside : bool array
        The region, without the bone and air at its edge.
    tissue : float32 array
        The share of each pixel that is soft tissue in the region.
    depth_mm : float32 array
        The distance to the edge of `inside`.
    derived : dict
        For features to keep what they have computed from this plane.
    """

    hu: np.ndarray
    inside: np.ndarray
    tissue: np.ndarray
    depth_mm: np.ndarray
    derived: dict[object, object] = field(default_factory=dict, init=False)


@dataclass(frozen=True, eq=False)
class Pose:
    """The head's centre as a working row and column, its turn in radians, and the height of its widest part."""

    centre: np.ndarray
    turn: float
    widest_mm: float


def head_turn(covariance: np.ndarray) -> float:
    """The turn of a head's long axis in radians, from the covariance of its rows and columns."""
    (long, skew), (_, broad) = covariance
    # A round head has no long axis to go by, so the turn fades out.
    return float(np.arctan2(2 * skew, max(long - broad, 0.1 * long)) / 2)


def _usual_brain_hu(contents: np.ndarray) -> float:
    brain = np.sort(contents[(contents > BRAIN_HU[0]) & (contents < BRAIN_HU[1])])
    middle = brain[len(brain) // 4 : len(brain) - len(brain) // 4]
    return float(middle.mean()) if len(middle) else float(np.mean(BRAIN_HU))


class Head:
    """A scan cropped to its candidate region. Slices are resampled when they are first asked for.

    Attributes
    ----------
    areas : int array
        The region's pixels on each of the scan's slices.
    slices : list of int
        The scan's slices that the region touches.
    levels : list of int
        Those of them that are classified. Thin slices between these are interpolated.
    brain_hu : float
        The usual value of brain in this scan, however much of the head is CSF.
    """

    def __init__(self, scan: Scan, region: np.ndarray, pixel_mm: float) -> None:
        if region.shape != scan.hu.shape:
            raise InputError(f"the candidate region has the shape {region.shape}, and the scan {scan.hu.shape}")
        self.scan, self.region, self.pixel_mm = scan, region.astype(bool, copy=False), pixel_mm
        self.areas = slice_areas(self.region)
        self.slices = np.flatnonzero(self.areas).tolist()
        if not self.slices:
            raise InputError("the candidate region is empty")
        self.box = bounds(np.asarray(self.region.any(axis=0)), margin=round(4 / min(scan.grid.pixel_mm)))
        self.box_shape = self.region[0][self.box].shape
        self.shape = shape_at(self.box_shape, scan.grid.pixel_mm, pixel_mm)
        self.heights_mm = scan.grid.heights_mm
        self.levels = self.slices[:1]
        for z in self.slices:
            if self.heights_mm[z] - self.heights_mm[self.levels[-1]] >= SLAB_MM:
                self.levels.append(z)
        self.planes: dict[int, Plane] = {}
        step = max(1, round(2 / min(scan.grid.pixel_mm)))
        contents = np.concatenate([scan.hu[z, ::step, ::step][self.region[z, ::step, ::step]] for z in self.levels])
        if contents.size:  # the region may be another program's
            scan.require_hounsfield(contents)
        self.brain_hu = _usual_brain_hu(contents)

    def repainted(self, hu: Mapping[int, np.ndarray]) -> Self:
        """A copy with other intensities on some slices. It shares the other planes."""
        painted = copy.copy(self)
        painted.planes = self.planes | {z: replace(self.plane(z), hu=each.astype(np.float32)) for z, each in hu.items()}
        return painted

    def plane(self, z: int) -> Plane:
        """The slice with the index `z` in the scan."""
        if z not in self.planes:
            self.planes[z] = self._resampled(z)
        return self.planes[z]

    def _resampled(self, z: int) -> Plane:
        slab = np.flatnonzero(np.abs(self.heights_mm - self.heights_mm[z]) < SLAB_MM)
        hu = self.scan.hu[slab[0] : slab[-1] + 1, *self.box].mean(axis=0, dtype=np.float32)
        low, high = self.scan.tissue_hu
        soft = self.region[z][self.box] & (hu < high) & (hu > (low if self.shows_air else -np.inf))
        tissue = resize(soft, self.shape).clip(0, 1)
        values = resize(hu * soft, self.shape) / tissue.clip(1e-3)
        values = np.where(tissue > 0.3, values, smooth_within(values, tissue, 3 / self.pixel_mm))
        rounded = smooth(tissue, 1.5 / self.pixel_mm)  # a suture is no bay
        gaps = ndi.label(np.pad(rounded < 0.5, 1, constant_values=True))[0]
        inside = gaps != gaps[0, 0]  # bubbles, calcium and a shunt are no edge
        depth = distance_to_zero(inside, (self.pixel_mm, self.pixel_mm))[1:-1, 1:-1]
        return Plane(values, inside[1:-1, 1:-1], tissue, depth)

    @property
    def shows_air(self) -> bool:
        """Whether air can be told from CSF, which a narrow display window prevents."""
        return self.scan.tissue_hu[0] < -10

    def grain(self, z: int) -> np.ndarray:
        """What smoothing takes from a slice, which is mostly its noise."""
        plane = self.plane(z)
        return plane.hu - smooth_within(plane.hu, plane.tissue, 1.5 / self.pixel_mm)

    @cached_property
    def is_partial(self) -> bool:
        """Whether the scan shows too little of the head to tell a slice's height in it."""
        return is_partial(self.areas, self.scan.grid)

    def height(self, z: int) -> float:
        """How far a slice is from the bottom of the head (0) to its top (1). NaN if that is unknown."""
        if self.is_partial:
            return np.nan
        bottom, top = self.scan.grid.faces_mm[[self.slices[0], self.slices[-1] + 1]]
        return float((self.heights_mm[z] - bottom) / (top - bottom))

    @cached_property
    def pose(self) -> Pose:
        """Where the head lies, judged by its widest slices."""
        areas = self.areas[self.levels]
        weights = (areas / areas.max() - 0.8).clip(0)
        wide = [(weight, z) for weight, z in zip(weights, self.levels, strict=True) if weight]
        outline = np.sum([weight * resize(self.region[z][self.box], self.shape) for weight, z in wide], axis=0)
        pixels = np.indices(self.shape).reshape(2, -1)
        turn = head_turn(np.cov(pixels, aweights=outline.ravel().clip(0)))
        centre = np.average(pixels, axis=1, weights=outline.ravel())
        return Pose(centre, turn, float(np.average(self.heights_mm[self.levels], weights=weights)))

    @cached_property
    def back_and_left_mm(self) -> np.ndarray:
        """Each pixel's place along and across the head's long axis, from its centre."""
        cos, sin = np.cos(self.pose.turn), np.sin(self.pose.turn)
        from_centre = (np.indices(self.shape) - self.pose.centre[:, None, None]) * self.pixel_mm
        return np.tensordot([[cos, sin], [-sin, cos]], from_centre, 1).astype(np.float32)

    def neighbour(self, z: int, offset_mm: float) -> int:
        """The level nearest to `offset_mm` above slice `z`, or `z` itself if none lies that way."""
        beyond = [level for level in self.levels if (level - z) * offset_mm > 0] or [z]
        return min(beyond, key=lambda level: abs(self.heights_mm[level] - self.heights_mm[z] - offset_mm))

    def shrink_labels(self, labels: np.ndarray) -> np.ndarray:
        """A slice of labels at the working size. A stroke thinner than a working pixel is kept."""
        values = [value for value in range(1, int(labels.max()) + 1) if (labels == value).any()]
        if not values:
            return np.zeros(self.shape, np.uint8)
        shares = np.array([resize(labels[self.box] == value, self.shape) for value in values])
        return np.where(shares.max(axis=0) > 0.15, np.array(values, np.uint8)[shares.argmax(axis=0)], np.uint8(0))
