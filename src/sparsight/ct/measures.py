"""What a surgeon reads beside the volumes: a collection's side and thickness, and the ventricles.

All are taken from labels alone, so they hold for corrected labels too.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage as ndi
from scipy import optimize
from skimage.segmentation import watershed

from sparsight.ct.classes import collections_among
from sparsight.ct.distance import distance_to_zero
from sparsight.ct.head import head_turn
from sparsight.ct.regrid import nearest
from sparsight.ct.resize import bounds
from sparsight.ct.scan import LabelMap
from sparsight.ct.volumes import classes_and_volumes
from sparsight.names import class_key

PIXEL_MM = 1.0
FLUID_NAMES = ("csf", "fluid", "cerebrospinal fluid")
SMALLEST_HEAD_MM2 = 1500
"""Labels that cover less than this on every slice are no head."""

VENTRICLE_DEPTH = 0.42
"""Ventricles reach deeper than this share of the head's greatest depth. Sulci and the fissure do not."""


@dataclass(frozen=True, eq=False)
class _Box:
    """Labels without their tilt, cropped to the head, at `PIXEL_MM`. Places are (height, row, column) in mm."""

    values: np.ndarray
    heights_mm: np.ndarray
    corners_mm: np.ndarray
    """Where the first pixel of each of the scan's slices lies."""

    @classmethod
    def of(cls, labels: LabelMap) -> "_Box":
        grid, pixel_mm = labels.grid, np.array(labels.grid.pixel_mm)
        corners = grid.origins @ np.column_stack([grid.row_step, grid.column_step]) / pixel_mm
        extent = (
            np.array([(each.start, each.stop) for each in bounds(np.asarray(labels.values.any(axis=0)))]).T * pixel_mm
        )
        low, high = corners.min(axis=0) + extent[0] - 5, corners.max(axis=0) + extent[1] + 5
        chosen = np.unique(grid.heights_mm // (2 * PIXEL_MM), return_index=True)[1]
        values = np.zeros((len(chosen), *((high - low) / PIXEL_MM).astype(int)), np.uint8)
        for plane, z in zip(values, chosen, strict=True):
            rows, columns = (
                (low[axis] - corners[z, axis] + PIXEL_MM * np.arange(size)) / pixel_mm[axis]
                for axis, size in enumerate(plane.shape)
            )
            plane[:] = nearest(labels.values[z], rows, columns)
        return cls(values, grid.heights_mm[chosen], np.column_stack([grid.heights_mm, corners - low]))

    @property
    def gap_mm(self) -> float:
        return float(np.diff(self.heights_mm).mean()) if len(self.heights_mm) > 1 else PIXEL_MM


def measures(labels: LabelMap) -> dict[str, float]:
    """For each collection its ``left_ml``, ``right_ml`` and ``thickness_mm``, and CSF in two parts.

    Sides and ventricles need the rest of the head to be labelled too, and are NaN if it is not.
    So are the sides of a scan whose file does not say which way is left.
    """
    classes, volumes = classes_and_volumes(labels)
    collections = collections_among(classes)
    box = _Box.of(labels) if labels.values.any() else None
    others = 0 if box is None else np.count_nonzero(_any_of(box.values, {*classes} - {*collections}), axis=(1, 2)).max()
    head = box if others * PIXEL_MM**2 >= SMALLEST_HEAD_MM2 else None
    found, is_oriented = dict[str, float](), labels.grid.source is None or labels.grid.source.is_oriented
    for value in collections:
        is_there = box is not None and volumes[value] != 0
        left = _left_ml(labels, value, head) if is_there and head and is_oriented else np.nan if is_there else 0.0
        thickness = _thickness_mm(box.values == value, box) if box and is_there else 0.0
        parts = {"left_ml": left, "right_ml": volumes[value] - left, "thickness_mm": thickness}
        found |= {f"{column_name(classes[value])}_{key}": float(each) for key, each in parts.items()}
    for value in [value for value, name in classes.items() if class_key(name) in FLUID_NAMES][:1]:
        share = _ventricle_share(head, value, collections) if head else np.nan
        found |= {"ventricles_ml": float(share * volumes[value]), "other_csf_ml": float((1 - share) * volumes[value])}
    return found


def column_name(name: str) -> str:
    """A class's name as the start of a column's."""
    return class_key(name).replace(" ", "_")


def _any_of(values: np.ndarray, wanted: set[int]) -> np.ndarray:
    return sum((values == value for value in wanted), np.zeros(values.shape, bool))


def _left_ml(labels: LabelMap, value: int, box: _Box) -> float:
    normal, offset = _midplane(box)
    rows, columns = (
        step * np.arange(size) for step, size in zip(labels.grid.pixel_mm, labels.values.shape[1:], strict=True)
    )
    across = np.add.outer(rows * normal[1], columns * normal[2])
    counts = [
        np.count_nonzero(across[plane == value] > offset - corner @ normal)
        for plane, corner in zip(labels.values, box.corners_mm, strict=True)
    ]
    return float(counts @ labels.grid.voxel_ml)


def _midplane(box: _Box) -> tuple[np.ndarray, float]:
    """The plane about which the head is most symmetric, as its normal to the left and its offset along that."""
    step_mm = 3 * PIXEL_MM
    heights = np.arange(box.heights_mm[0], box.heights_mm[-1] + 1, step_mm)
    between = np.interp(heights, box.heights_mm, range(len(box.heights_mm))).round().astype(int)
    head = ndi.gaussian_filter((box.values[between, ::3, ::3] > 0).astype(np.float32), 1.5, mode="nearest")
    inside, edge = np.argwhere(head > 0.5) * step_mm, np.argwhere((head > 0.2) & (head < 0.8))
    edge = edge[:: len(edge) // 1500 + 1]
    points, origin = edge * step_mm, np.array([heights[0], 0, 0])
    centre, turn = inside.mean(axis=0), head_turn(np.cov(inside[:, 1:].T))

    def plane(angles: np.ndarray) -> tuple[np.ndarray, float]:
        roll, yaw, shift = angles
        normal = np.array([np.sin(roll), -np.cos(roll) * np.sin(yaw), np.cos(roll) * np.cos(yaw)])
        return normal, float(centre @ normal + 50 * shift)

    def asymmetry(angles: np.ndarray) -> np.ndarray:
        normal, offset = plane(angles)
        mirrored = points - 2 * np.outer(points @ normal - offset, normal)
        apart = ndi.map_coordinates(head, mirrored.T / step_mm, float, order=1, mode="nearest") - head[tuple(edge.T)]
        # A round head is symmetric about any plane, and is then taken to lie straight.
        return np.r_[apart / len(edge) ** 0.5, 0.02 * (angles - [0, turn, 0])]

    # The search's first step is as long as its start, so it starts from 1.
    normal, offset = plane(
        optimize.least_squares(lambda x: asymmetry(x - 1), [1, 1 + turn, 1], ftol=1e-4, max_nfev=20).x - 1
    )
    return normal, offset + float(origin @ normal)


def _thickness_mm(mask: np.ndarray, box: _Box) -> float:
    """The width of the largest ball that fits inside. Outlines are interpolated between slices."""
    held = np.flatnonzero(mask.any(axis=(1, 2)))
    if not len(held):
        return 0.0
    levels = slice(max(held[0] - 1, 0), held[-1] + 2)
    mask, heights = mask[levels, *bounds(np.asarray(mask.any(axis=0)), 1)], box.heights_mm[levels]
    reach, in_plane = 2 * box.gap_mm, (1e3, PIXEL_MM, PIXEL_MM)
    signed = np.where(
        mask, distance_to_zero(mask, in_plane) - PIXEL_MM / 2, PIXEL_MM / 2 - distance_to_zero(~mask, in_plane)
    )
    signed = signed.clip(-reach, reach)
    places = np.interp(np.arange(heights[0], heights[-1] + PIXEL_MM / 2, PIXEL_MM), heights, range(len(heights)))
    solid = np.array(
        [
            (1 - blend) * signed[int(z)] + blend * signed[int(z) + (blend > 0)] > 0
            for z, blend in (divmod(float(p), 1) for p in places)
        ]
    )
    return max(PIXEL_MM, 2 * float(distance_to_zero(solid, (PIXEL_MM,) * 3).max()) - PIXEL_MM / 2)


def _ventricle_share(box: _Box, value: int, collections: list[int]) -> float:
    """CSF is flooded from the wide pools deep in the head and from the brain's surface, which meet at its necks."""
    fluid, head = box.values == value, box.values > 0
    if not fluid.any():
        return 0.0
    width = distance_to_zero(fluid, (1e3, PIXEL_MM, PIXEL_MM))
    coarse = np.array([ndi.binary_fill_holes(plane) for plane in head[:, ::3, ::3]])  # a shunt is no edge
    depth = distance_to_zero(coarse, (box.gap_mm, 3 * PIXEL_MM, 3 * PIXEL_MM))
    z, row, column = np.nonzero(fluid)
    own_depth = depth[z, row // 3, column // 3]
    beside = _any_of(box.values, {*collections})
    pressed = np.any(
        [beside[z, row + down, column + right] for down, right in ((2, 0), (-2, 0), (0, 2), (0, -2))], axis=0
    )
    deep = (own_depth > VENTRICLE_DEPTH * depth.max()) & (width[fluid] >= 2)
    markers = np.zeros(fluid.shape, np.int8)
    markers[fluid] = np.where(pressed | (own_depth < 4), 2, deep)
    parts = watershed(-width, markers, mask=fluid)[fluid]
    weights = (np.gradient(box.heights_mm) if len(box.heights_mm) > 1 else np.ones(1))[z]
    return float(weights[parts == 1].sum() / weights.sum())
