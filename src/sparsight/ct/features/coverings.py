"""What lies outside the region at each angle: the bone, and the scalp over it."""

import numpy as np

from sparsight.ct.features.unrolled import ANGLES
from sparsight.ct.head import Head
from sparsight.filters import gaussian_matrix

REACH_MM = 25
LONGEST_RAY_MM = 160
SCALP_HU = 20


def rays_of(head: Head) -> np.ndarray:
    """For each angle, the flat index into a slice of the scan at each mm from the head's centre."""
    turns = (np.arange(ANGLES) + 0.5) * 2 * np.pi / ANGLES - head.pose.turn
    rays_mm = np.array([np.sin(turns), np.cos(turns)])[..., None] * np.arange(LONGEST_RAY_MM)
    centre = [each.start for each in head.box] + (head.pose.centre + 0.5) * head.box_shape / head.shape
    places = (centre[:, None, None] + rays_mm / np.reshape(head.scan.grid.pixel_mm, (2, 1, 1))).astype(int)
    return np.asarray(np.ravel_multi_index(tuple(places), head.region.shape[1:], mode="clip"))


def coverings(head: Head, z: int, rays: np.ndarray) -> list[np.ndarray]:
    """Columns of one value an angle: the width of the bone, and how much thicker than usual the scalp is.

    Wide bone is cut at a slant, and brightens what lies beside it. A blow or an operation swells the scalp.
    """
    edge = LONGEST_RAY_MM - head.region[z].take(rays)[:, ::-1].argmax(axis=1)
    beyond = (edge[:, None] + np.arange(REACH_MM)).clip(max=LONGEST_RAY_MM - 1)
    hu = head.scan.hu[z].take(np.take_along_axis(rays, beyond, axis=1))
    is_bone = hu > head.scan.tissue_hu[1]
    bone = gaussian_matrix(ANGLES, 1.5, circular=True) @ is_bone.sum(axis=1)
    scalp = gaussian_matrix(ANGLES, 4, circular=True) @ (~is_bone & (hu > SCALP_HU)).sum(axis=1)
    columns = (np.log1p(bone), np.log1p(bone) - np.log1p(np.median(bone)), np.tanh((scalp - np.median(scalp)) / 5))
    return [each[:, None] for each in columns]
