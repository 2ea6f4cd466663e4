"""Stain and texture statistics around a cell, at three scales.

Each channel's optical density is divided by its mean over the slide's tissue, so a paler, darker or
differently tinted stain gives the same values. Nothing depends on how the slide is turned.
"""

import itertools

import numpy as np

from sparsight.filters import smooth
from sparsight.slides.descriptors.base import Batches, by_tile
from sparsight.slides.descriptors.texture import BLOCK, alignment, block_means, joint_shares, ring_pattern_shares
from sparsight.slides.tissue import Tissue, optical_density

PIXEL_UM = 1.0
NUCLEUS, NEIGHBOURS, FIELD = 1.5, 4.0, 12.0
"""The widths of the windows, in pixels."""

BANDS = (0.7, 1.4, 2.8, 5.6)
LEVELS = np.array([0.2, 0.5, 0.8, 1.1, 1.5, 2.0], np.float32)
MARGIN = 80
_OPPONENTS = np.array([[1 / 3, 1 / 3, 1 / 3], [1, -1, 0], [-0.5, -0.5, 1]], np.float32)
"""Darkness, haematoxylin against eosin, and the yellow of blood."""


def describe(tissue: Tissue, xy: np.ndarray) -> Batches:
    densities = tissue.densities if tissue.densities.size else np.ones((3, 1), np.float32)
    mixing = _OPPONENTS / densities.mean(axis=1).clip(0.02)
    spread = (mixing @ densities).std(axis=1).clip(0.03)

    def describe_tile(rgb: np.ndarray, pixels: np.ndarray) -> np.ndarray:
        return _statistics(np.tensordot(mixing, optical_density(rgb), 1), spread, pixels).T

    return by_tile(tissue, xy, PIXEL_UM, MARGIN, describe_tile)


def _statistics(channels: np.ndarray, spread: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """(features, cells) values from the three opponent channels."""
    rows, columns = pixels.T

    def around(blocks: np.ndarray, width: float = FIELD) -> np.ndarray:
        return smooth(blocks, width / BLOCK)[:, rows // BLOCK, columns // BLOCK]

    features = [smooth(channels, NUCLEUS)[:, rows, columns]]
    moments = block_means(channels), block_means(channels**2)
    for width in (NEIGHBOURS, FIELD):
        mean, square = (around(each, width) for each in moments)
        features += [mean, 0.5 * np.log((square - mean**2).clip(0) + 2e-3)]
    standard = (channels[:2] - np.array([1, 0], np.float32)[:, None, None]) / spread[:2, None, None]
    blurred = [standard, *(smooth(standard, sigma) for sigma in BANDS)]
    for scale, (finer, coarser) in enumerate(itertools.pairwise(blurred)):
        bands = finer - coarser
        sizes = np.abs(bands)
        features.append(np.log(around(block_means(sizes[: 1 + (scale > 0)])) + 0.01))
        signed, square = around(block_means(np.array([bands[0], sizes[0]]) * sizes[0]))
        features.append(signed / (square + 1e-4))  # dark spots, or pale gaps
        features += [bands[0, rows, columns]] * (scale > 0)
    features += [around(alignment(each)) for each in blurred[1:4]]
    # These windows are wide, so every second pixel is enough.
    darkness = blurred[1][0, ::2, ::2] * spread[0] + 1
    near_levels = np.exp(-np.square((darkness - LEVELS[:, None, None]) / 0.2).clip(max=30))
    shares = [block_means(near_levels, BLOCK // 2), joint_shares(blurred[2])]
    for image, radius, margin in (
        (blurred[2][0], 4, 1e-3),
        (blurred[2][0], 4, 0.3),
        (-blurred[2][0], 4, 0.3),
        (blurred[3][0], 8, 1e-3),
    ):
        shares.append(ring_pattern_shares(image, radius, margin))
    return np.vstack([*features, np.sqrt(around(np.vstack(shares)))])
