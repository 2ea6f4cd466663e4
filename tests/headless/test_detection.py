from dataclasses import replace

import numpy as np
import pytest
import shapely
from PIL import Image
from scipy.spatial import KDTree

from sparsight.slides.detection import detect_cells
from sparsight.slides.phantom import MPP, TISSUES, make_tile
from sparsight.slides.scale import assumed_mpp, estimate_mpp
from sparsight.slides.slide import Slide
from sparsight.slides.tissue import Tissue


def tissue_of(rgb, mpp=MPP):
    return Tissue(Slide.from_array(rgb), mpp)


def enlarged(rgb, factor):
    return np.asarray(Image.fromarray(rgb).resize([factor * side for side in rgb.shape[:2]], Image.Resampling.BICUBIC))


def areas(cells):
    return np.array([shapely.Polygon(cells.outlines[cell]).area for cell in range(len(cells))])


@pytest.mark.parametrize("factor", [1, 2])
@pytest.mark.parametrize("kind", TISSUES)
def test_nuclei_are_found_and_outlined_where_they_are(kind, factor):
    rgb, truth = make_tile(kind, size=384)
    found = detect_cells(tissue_of(enlarged(rgb, factor), MPP / factor)).moved(1 / factor, (0, 0))
    distances, nearest = KDTree(found.xy).query(truth.xy)
    hit = distances < 4
    assert 2 * hit.sum() / (len(truth) + len(found)) > 0.93
    assert np.abs((found.xy[nearest] - truth.xy)[hit].mean(axis=0)).max() < 0.3
    assert np.median(areas(found)[nearest] / areas(truth)) == pytest.approx(1, abs=0.2)


@pytest.mark.parametrize("tile", [64, 150])
def test_no_cell_is_lost_or_doubled_at_a_tiles_edge(tile):
    tissue = tissue_of(make_tile("solid", size=431)[0])
    np.testing.assert_allclose(detect_cells(tissue, tile=tile).xy, detect_cells(tissue).xy)


def test_a_region_has_the_cells_that_the_whole_slide_has_there():
    tissue, area = tissue_of(make_tile("solid")[0]), shapely.Point(200, 300).buffer(90)
    np.testing.assert_array_equal(detect_cells(tissue, area=area, tile=64).xy, detect_cells(tissue).within(area).xy)


@pytest.mark.parametrize("colour", [(245, 244, 246), (0, 0, 0), (120, 120, 120), (230, 150, 200)])
def test_an_empty_slide_has_no_cells(colour):
    rgb = (colour + np.random.default_rng(0).normal(0, 2, (300, 300, 3))).clip(0, 255).astype(np.uint8)
    assert len(detect_cells(tissue_of(rgb))) == 0


def test_glass_is_not_read_at_full_resolution():
    rgb, read = np.full((4096, 4096, 3), 245, np.uint8), []
    rgb[1000:1256, 2000:2256], truth = make_tile("solid", size=256)
    fine, coarse = Slide.from_array(rgb).levels[0], Slide.from_array(rgb[::16, ::16]).levels[0]
    counted = replace(fine, read=lambda *box: read.append(box[2] * box[3]) or fine.read(*box))
    found = detect_cells(Tissue(Slide((counted, replace(coarse, downsample=16))), MPP))
    assert len(found) == pytest.approx(len(truth), rel=0.15)
    assert sum(read) < 4096**2 / 3


def test_the_pixel_size_is_estimated_from_the_nuclei():
    rgb = make_tile("solid", size=256)[0]
    usual, fine = (estimate_mpp(Slide.from_array(enlarged(rgb, factor))) for factor in (1, 3))
    assert (usual, fine) == pytest.approx((MPP, MPP / 3), rel=0.35)
    assert assumed_mpp(usual, 0.5) == 0.5
    assert assumed_mpp(fine, 0.5) < 0.25
