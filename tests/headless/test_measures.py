"""Sides, thickness and ventricles, on solids whose true values follow from their equations."""

import numpy as np
import pytest
from scipy import ndimage as ndi
from scipy.spatial.transform import Rotation

from sparsight.ct.checks import has_missing_slices
from sparsight.ct.distance import distance_to_zero
from sparsight.ct.grid import Grid
from sparsight.ct.measures import measures
from sparsight.ct.scan import LabelMap
from sparsight.ct.volumes import class_volumes

EVEN, UNEVEN, THIN = np.arange(-75, 76, 5), np.r_[-75:-15:3, -15:80:7], np.arange(-75, 76, 1.5)
RADII = np.array([60, 80, 62])


def places(table_mm, tilt=0, pose=(0, 0, 0)):
    """A grid, and its voxels in the frame of a head that is turned by `pose` degrees."""
    row, column = 0.8 * np.array([0, np.cos(np.radians(tilt)), -np.sin(np.radians(tilt))]), np.array([0.8, 0, 0])
    origins = np.outer(table_mm, [0, 0, 1]) - 120 * (row + column) + [6, -4, 0]
    rows, columns = np.indices((240, 240))[..., None]
    lps = origins[:, None, None] + rows * row + columns * column
    turned = lps @ Rotation.from_euler("xyz", pose, degrees=True).as_matrix()
    return Grid((len(origins), 240, 240), origins, row, column), np.moveaxis(turned, -1, 0)


def ellipsoid(xyz, radii, centre=(0, 0, 0)):
    return sum(np.square((axis - middle) / radius) for axis, middle, radius in zip(xyz, centre, radii, strict=True)) < 1


@pytest.mark.parametrize(
    ("table_mm", "tilt", "pose"), [(EVEN, 0, (0, 0, 0)), (UNEVEN, 18, (8, 14, -25)), (THIN, 0, (0, -15, 20))]
)
def test_each_side_of_a_turned_head_gets_its_own_collection(table_mm, tilt, pose):
    grid, xyz = places(table_mm, tilt, pose)
    head = ellipsoid(xyz, RADII) & (xyz[2] > -35)
    # Both lie close beside the midline at the top, where a wrong midline would cut them.
    left, right = ellipsoid(xyz, (9, 30, 9), (11, 0, 42)), ellipsoid(xyz, (6, 25, 9), (-8, 0, 42))
    found = measures(LabelMap(np.where(left | right, 3, head).astype(np.uint8), grid))
    for side, solid in (("left", left), ("right", right)):
        assert found[f"subdural_{side}_ml"] == pytest.approx(solid.sum(axis=(1, 2)) @ grid.voxel_ml, rel=0.03)


@pytest.mark.parametrize("thickness_mm", [5, 12, 25])
@pytest.mark.parametrize(
    ("table_mm", "tilt", "towards"), [(EVEN, 0, (1, 0, 0)), (UNEVEN, 18, (-0.8, 0, 0.6)), (THIN, 0, (0, 0, 1))]
)
def test_a_shell_has_its_thickness_even_where_slices_cut_it_at_a_slant(table_mm, tilt, towards, thickness_mm):
    grid, xyz = places(table_mm, tilt)
    radius = np.linalg.norm(xyz, axis=0)
    shell = (radius < 65) & (radius > 65 - thickness_mm) & (np.tensordot(towards, xyz, 1) > 0.6 * radius)
    found = measures(LabelMap(np.where(shell, 3, radius < 65).astype(np.uint8), grid))
    assert found["subdural_thickness_mm"] == pytest.approx(thickness_mm, abs=1.5)


@pytest.mark.parametrize("radii", [(8, 30, 10), (24, 55, 32)])
def test_ventricles_are_told_from_the_csf_that_they_touch(radii):
    grid, xyz = places(EVEN, pose=(5, 5, 10))
    head = ellipsoid(xyz, RADII)
    ventricles = np.any([ellipsoid(xyz, radii, (side * (radii[0] + 1), 0, 0)) for side in (-1, 1)], axis=0)
    fissure, outlet = (np.abs(xyz[0]) < 1.5) & (xyz[2] > 35), (np.hypot(xyz[0] - radii[0], xyz[1]) < 2) & (xyz[2] < 0)
    fluid = head & (ventricles | fissure | outlet | ~ellipsoid(xyz, RADII - 3))
    labels = LabelMap((head.astype(np.uint8) + fluid), grid)
    found = measures(labels)
    assert found["ventricles_ml"] == pytest.approx(2 * 4 / 3 * np.pi * np.prod(radii) / 1000, rel=0.06)
    assert found["ventricles_ml"] + found["other_csf_ml"] == pytest.approx(class_volumes(labels)["csf"])
    assert (found["subdural_left_ml"], found["subdural_thickness_mm"]) == (0, 0)


def test_a_collection_without_its_head_has_no_side():
    grid, xyz = places(EVEN)
    found = measures(LabelMap(3 * ellipsoid(xyz, (5, 30, 30), (40, 0, 0)).astype(np.uint8), grid))
    assert np.isnan([found["subdural_left_ml"], found["subdural_right_ml"]]).all()
    assert found["subdural_thickness_mm"] == pytest.approx(10, abs=1.5)


@pytest.mark.parametrize(("lost", "expected"), [([], False), ([8], True), ([25, 26], True)])
def test_a_lost_slice_is_told_from_a_change_of_gap(lost, expected):
    grid = places(np.delete(UNEVEN, lost))[0]
    assert has_missing_slices(grid, list(range(grid.shape[0]))) == expected


@pytest.mark.parametrize("seed", range(6))
def test_distances_are_scipys(seed):
    rng = np.random.default_rng(seed)
    shape = rng.integers(1, 30, 2 + seed % 2)
    mask, spacing = rng.random(shape) > rng.choice([0.02, 0.3]), rng.uniform(0.3, 6, len(shape))
    mask.flat[0] = False
    np.testing.assert_allclose(distance_to_zero(mask, spacing), ndi.distance_transform_edt(mask, spacing), rtol=1e-5)
