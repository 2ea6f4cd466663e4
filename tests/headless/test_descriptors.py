import numpy as np
import pytest
from scipy import fft
from skimage import feature

from sparsight.slides.descriptors import descriptor_named
from sparsight.slides.descriptors.base import stacked
from sparsight.slides.descriptors.gist import gabor_filters, gist, whitened
from sparsight.slides.descriptors.hog import hog
from sparsight.slides.phantom import MPP, make_tile
from sparsight.slides.slide import Slide
from sparsight.slides.tissue import Tissue

RGB, CELLS = make_tile("glandular", size=256)
CROPS = RGB[:200, :40, 1].reshape(5, 40, 40).astype(np.float32)


def described(name, rgb, xy):
    return stacked(descriptor_named(name)(Tissue(Slide.from_array(rgb), MPP), xy))


@pytest.mark.parametrize("jitter", [0, 1])
def test_hog_agrees_with_scikit_image(jitter):
    crops = CROPS + jitter * np.random.default_rng(0).random(CROPS.shape, np.float32)
    expected = [feature.hog(crop.astype(float), 16, (8, 8), (2, 2)) for crop in crops]
    np.testing.assert_allclose(hog(crops), expected, atol=1e-4)


def test_gist_agrees_with_one_transform_a_filter():
    responses = np.abs(fft.ifft2(fft.fft2(whitened(CROPS))[:, None, None] * gabor_filters(40)))
    expected = responses.reshape(5, 64, 4, 10, 4, 10).mean(axis=(3, 5)).reshape(5, 1024)
    assert np.linalg.norm(gist(CROPS) - expected) < 0.01 * np.linalg.norm(expected)


def test_gist_answers_stripes_at_their_scale_and_orientation():
    stripes = np.tile(128 + 60 * np.sin(2 * np.pi * 0.15 * np.arange(40)), (1, 40, 1))
    for crop, orientation in ((stripes, 0), (stripes.transpose(0, 2, 1), 8)):
        assert np.unravel_index(gist(crop).reshape(64, 16).mean(axis=1).argmax(), (4, 16)) == (1, orientation)


@pytest.mark.parametrize(("name", "size"), [("stain", 96), ("hog", 1024), ("gist", 1024)])
def test_a_cell_is_described_alike_alone_and_among_others(name, size):
    together = described(name, RGB, CELLS.xy)
    assert together.shape == (len(CELLS), size)
    for cell in (0, 20, len(CELLS) - 1):
        np.testing.assert_allclose(described(name, RGB, CELLS.xy[[cell]])[0], together[cell], atol=2e-3)


def test_stain_statistics_hold_when_the_stain_changes():
    restained = (263 * ((RGB + 8.0) / 263) ** [0.7, 1.2, 0.9] - 8).round().clip(0, 255).astype(np.uint8)
    before, after = described("stain", RGB, CELLS.xy), described("stain", restained, CELLS.xy)
    assert np.abs(after - before).mean(axis=0).max() < 0.1
