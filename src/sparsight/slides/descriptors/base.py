"""The interface of a descriptor, and the tiling that they share."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sparsight.grouping import groups
from sparsight.slides.tissue import Tissue
from sparsight.threads import thread_stream

Batches = Iterator[tuple[np.ndarray, np.ndarray]]
"""The indices of some cells with a float32 row for each, until every cell has had its turn."""

Descriptor = Callable[[Tissue, np.ndarray], Batches]
"""Describes the cells at (n, 2) full-resolution (x, y) positions."""

TILE = 384
CROP = 40
CROP_UM = 0.5
"""HOG and GIST see a square of `CROP` pixels of this size around each cell."""


def stacked(batches: Batches) -> np.ndarray:
    """All the rows, in the order of their cells."""
    cells, rows = zip(*batches, strict=True)
    return np.vstack(rows)[np.argsort(np.concatenate(cells))]


def by_tile(
    tissue: Tissue,
    xy: np.ndarray,
    pixel_um: float,
    margin: int,
    describe_tile: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> Batches:
    """Call ``describe_tile(rgb, rows_and_columns)`` around each group of cells.

    A tile reaches `margin` beyond its cells, and starts and ends at multiples of 8 pixels.
    """
    scale = tissue.slide.exact_scale(pixel_um / tissue.mpp)
    pixels = (xy[:, ::-1] / scale).astype(int).clip(0, np.subtract(tissue.slide.shape_at(scale), 1))

    def describe(cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        corner = (pixels[cells].min(axis=0) - margin) // 8 * 8
        height, width = (pixels[cells].max(axis=0) + margin - corner) // 8 * 8 + 8
        rgb = tissue.slide.region(corner[0], corner[1], height, width, scale)
        return cells, describe_tile(rgb, pixels[cells] - corner).astype(np.float32, copy=False)

    return thread_stream(describe, groups(pixels // TILE))


def by_crop(tissue: Tissue, xy: np.ndarray, describe_crops: Callable[[np.ndarray], np.ndarray]) -> Batches:
    """Call ``describe_crops`` on (n, CROP, CROP) stacks of grey values from 0 to 255."""

    def describe_tile(rgb: np.ndarray, pixels: np.ndarray) -> np.ndarray:
        grey = rgb @ np.array([0.299, 0.587, 0.114], np.float32)
        return describe_crops(sliding_window_view(grey, (CROP, CROP))[tuple((pixels - CROP // 2).T)])

    return by_tile(tissue, xy, CROP_UM, CROP // 2, describe_tile)
