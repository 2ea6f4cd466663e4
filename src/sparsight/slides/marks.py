"""Pen marks and folds, which show in a slide's overview."""

import numpy as np
from scipy import ndimage as ndi

PEN, FOLD, BLUR = 1, 2, 3
ARTEFACTS = {PEN: "pen", FOLD: "fold", BLUR: "blur"}

FOLD_DENSITY = 1.45
"""Two layers of tissue are at least this much denser than the upper quartile of one."""

SHORTEST_FOLD = 16
"""In pixels of the overview."""

_SQUARE = np.ones((3, 3), bool)


def find_marks(rgb: np.ndarray, density: np.ndarray, stained: np.ndarray) -> np.ndarray:
    """`PEN` or `FOLD` for each pixel of an overview, which is also given as (3, rows, columns) optical density."""
    marks, pen = np.zeros(stained.shape, np.uint8), _pen(rgb, stained)
    if (clean := stained & ~pen).any():
        marks[_folds(density, clean)] = FOLD
    marks[pen] = PEN
    return marks


def _pen(rgb: np.ndarray, stained: np.ndarray) -> np.ndarray:
    """Green, blue and black ink. Neither haematoxylin nor eosin passes more green than red."""
    red, green, blue = np.moveaxis(rgb, -1, 0).astype(np.int16)
    # A hue that the whole slide has comes from the stain or the scanner.
    greener, bluer = (
        each - np.percentile(each[stained], 25).clip(0) if stained.any() else each for each in (green - red, blue - red)
    )
    is_green = (greener > np.where(blue < green + 45, 8, 25)) & (blue < 225)  # pale blue is mucin
    coloured = is_green | ((bluer > 90) & (greener >= 0))
    black = (np.maximum(np.maximum(red, green), blue) < 70) & (np.abs(blue - green) < 25)
    return ndi.binary_dilation(ndi.binary_opening(coloured | black, _SQUARE), _SQUARE)


def _folds(density: np.ndarray, clean: np.ndarray) -> np.ndarray:
    """Long bands of the tissue's own hue that are too dense. Crowded nuclei are dense too, but bluer and rounder."""
    red, green = ndi.uniform_filter(density[:2], (1, 3, 3))
    usual, hue = np.percentile(green[clean], 75), red / green.clip(0.05)
    dense = (
        clean & (green > max(FOLD_DENSITY * usual, 0.8)) & (np.abs(hue / np.median(hue[clean]).clip(0.01) - 1) < 0.15)
    )
    parts, count = ndi.label(dense, _SQUARE)
    is_fold = np.zeros(count + 1, bool)
    for number, (rows, columns) in enumerate(ndi.find_objects(parts), start=1):
        length = np.hypot(rows.stop - rows.start, columns.stop - columns.start)
        if length >= SHORTEST_FOLD:
            is_fold[number] = 2 < np.count_nonzero(parts[rows, columns] == number) / length < length / 5
    return ndi.binary_dilation(is_fold[parts], _SQUARE)
