"""Stain and texture statistics around a cell, at three scales.

Each channel's optical density is divided by its mean over the slide's tissue, so a paler, darker or
differently tinted stain gives the same values. Nothing depends on how the slide is turned.
"""

import numpy as np

from sparsight.filters import smooth
from sparsight.slides.descriptors.base import Batches, by_tile
from sparsight.slides.tissue import Tissue, optical_density

FEATURES = 45
PIXEL_UM = 1.0
NUCLEUS, NEIGHBOURS, FIELD = 1.5, 4.0, 12.0
"""The widths of the windows, in pixels."""

BANDS = (0.7, 1.4, 2.8, 5.6)
LEVELS = np.array([0.2, 0.5, 0.8, 1.1, 1.5, 2.0], np.float32)
BLOCK = 4
MARGIN = 80
_RING = [(0, 4), (3, 3), (4, 0), (3, -3), (0, -4), (-3, -3), (-4, 0), (-3, 3)]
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

    def around(maps: np.ndarray, width: float = FIELD) -> np.ndarray:
        return smooth(_block_means(maps), width / BLOCK)[:, rows // BLOCK, columns // BLOCK]

    features = [smooth(channels, NUCLEUS)[:, rows, columns]]
    for width in (NEIGHBOURS, FIELD):
        mean, square = np.split(around(np.vstack([channels, channels**2]), width), 2)
        features += [mean, 0.5 * np.log((square - mean**2).clip(0) + 2e-3)]

    blurred = np.array([channels[:2], *(smooth(channels[:2], sigma) for sigma in BANDS)])
    dark_bands, hue_bands = np.moveaxis(-np.diff(blurred, axis=0), 1, 0) / spread[:2, None, None, None]
    sizes = np.abs(dark_bands)
    features.append(np.log(around(np.vstack([sizes, np.abs(hue_bands[1:])])) + 0.01))
    features.append(around(dark_bands * sizes) / (around(sizes**2) + 1e-4))  # dark spots, or pale gaps
    features.append(dark_bands[1:, rows, columns])
    features.append(np.sqrt(around(np.exp(-np.square((blurred[1, 0] - LEVELS[:, None, None]) / 0.2).clip(max=30)))))
    features.append(np.sqrt(around(_ring_patterns(blurred[2, 0]))))
    return np.vstack(features)


def _block_means(maps: np.ndarray) -> np.ndarray:
    count, rows, columns = maps.shape
    row_sums = maps.reshape(count, rows // BLOCK, BLOCK, columns).sum(axis=2, dtype=np.float32)
    return row_sums.reshape(count, rows // BLOCK, columns // BLOCK, BLOCK) @ np.full(BLOCK, BLOCK**-2, np.float32)


def _ring_patterns(image: np.ndarray) -> np.ndarray:
    """A map for each rotation-invariant local binary pattern: spots, edges, corners, and all the rest."""
    darker = np.array([np.roll(image, shift, axis=(0, 1)) > image + 1e-4 for shift in _RING])
    changes = (darker != np.roll(darker, 1, axis=0)).sum(axis=0, dtype=np.uint8)
    pattern = np.where(changes <= 2, darker.sum(axis=0, dtype=np.uint8), np.uint8(len(_RING) + 1))
    return pattern == np.arange(len(_RING) + 2, dtype=np.uint8)[:, None, None]
