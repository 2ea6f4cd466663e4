"""SIFT, for the baselines that describe the whole image by its keypoints and know nothing of cells."""

import numpy as np
from scipy.spatial import KDTree
from skimage.color import rgb2gray
from skimage.feature import SIFT

from sparsight.grouping import groups
from sparsight.slides.descriptors.base import Batches
from sparsight.slides.tissue import MAP_UM, Tissue, square_counts
from sparsight.threads import thread_map, thread_stream

PIXEL_UM = 0.7
TILE, MARGIN = 512, 32


def keypoints(tissue: Tissue) -> np.ndarray:
    """(n, 2) full-resolution (x, y) of the scale-invariant keypoints on all tiles with tissue."""
    tiles = np.argwhere(square_counts(tissue.map, TILE * PIXEL_UM / MAP_UM))
    found = thread_map(lambda tile: _sift(tissue, tile)[0], tiles)
    return np.unique(np.vstack([np.zeros((0, 2)), *found]), axis=0)


def describe(tissue: Tissue, xy: np.ndarray) -> Batches:
    """The descriptor of the keypoint nearest to each position."""
    tiles = (xy[:, ::-1] * tissue.mpp / PIXEL_UM // TILE).astype(int)

    def describe_tile(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        places, rows = _sift(tissue, tiles[points[0]])
        return points, rows[KDTree(places).query(xy[points])[1]] if len(rows) else np.zeros(
            (len(points), 128), np.float32
        )

    return thread_stream(describe_tile, groups(tiles))


def _sift(tissue: Tissue, tile: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    scale, corner = PIXEL_UM / tissue.mpp, tile * TILE
    size = np.minimum(TILE, tissue.slide.shape_at(scale) - corner)
    (top, left), (height, width) = corner - MARGIN, size + 2 * MARGIN
    rgb = tissue.slide.region(top, left, height, width, scale)
    sift = SIFT(upsampling=1)
    try:
        sift.detect_and_extract(rgb2gray(rgb).astype(np.float32))
    except RuntimeError:  # scikit-image's way to say that it found none
        return np.zeros((0, 2)), np.zeros((0, 128), np.float32)
    places = sift.keypoints - MARGIN
    own = ((places >= 0) & (places < size)).all(axis=1)
    return (places[own] + corner + 0.5)[:, ::-1] * scale, sift.descriptors[own].astype(np.float32) / 512
