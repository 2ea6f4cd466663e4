"""Pen marks, folds and blur, whose cells would mislead a classifier."""

import numpy as np
from scipy import ndimage as ndi

from sparsight.cluster import task_stream
from sparsight.slides.marks import BLUR
from sparsight.slides.tissue import MAP_UM, Tissue, square_counts

PIXEL_UM = 1.0
CELL = round(MAP_UM / PIXEL_UM)
TILE = 48
"""In pixels of the tissue map."""

BLURRED = 0.5
"""Tissue with less than this share of the slide's usual sharpness is out of focus."""


def artefact_map(tissue: Tissue) -> np.ndarray:
    """The tissue's `marks`, with `BLUR` where it is much less sharp than elsewhere on the slide."""
    if tissue.mpp > 2 * PIXEL_UM:
        return tissue.marks
    fine, coarse = (ndi.uniform_filter(each * tissue.map, 5) for each in _curvatures(tissue))
    judged = tissue.map & (coarse > 4) & (tissue.marks == 0)  # a blank area has nothing to be sharp
    if not judged.any():
        return tissue.marks
    sharpness = fine / coarse.clip(1)
    blurred = judged & (sharpness < BLURRED * np.percentile(sharpness[judged], 75))
    blurred = ndi.binary_dilation(ndi.binary_opening(blurred, np.ones((3, 3))), np.ones((3, 3)))
    return np.where(blurred & (tissue.marks == 0), np.uint8(BLUR), tissue.marks)


def _curvatures(tissue: Tissue) -> np.ndarray:
    """Mean second differences over 1 and over 4 µm, on the tissue map. Blur takes the first and leaves the second."""
    scale, curvatures = PIXEL_UM / tissue.mpp, np.zeros((2, *tissue.map.shape), np.float32)
    corners = (np.argwhere(square_counts(tissue.map, TILE)) * TILE).tolist()

    def measure(corner: list[int]) -> np.ndarray:
        (top, left), (rows, columns) = corner, np.minimum(TILE, np.subtract(tissue.map.shape, corner))
        rgb = tissue.slide.region(top * CELL - 4, left * CELL - 4, rows * CELL + 8, columns * CELL + 8, scale)
        green, found = rgb[..., 1].astype(np.int16), []
        for step in (1, 4):
            before, own, after = (slice(4 + shift, -4 + shift or None) for shift in (-step, 0, step))
            around = green[before, own] + green[after, own] + green[own, before] + green[own, after]
            bands = np.abs(around - 4 * green[own, own]).reshape(rows, CELL, -1).sum(axis=1, dtype=np.int16)
            found.append(bands.reshape(rows, columns, CELL).mean(axis=2) / (4 * CELL))
        return np.array(found)

    for (top, left), found in zip(corners, task_stream(measure, corners), strict=True):
        curvatures[:, top : top + TILE, left : left + TILE] = found
    return curvatures
