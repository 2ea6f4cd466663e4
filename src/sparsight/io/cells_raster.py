"""Label images, in which each cell has its own number."""

from pathlib import Path
from typing import Any

import contourpy
import numpy as np
import pandas as pd
from PIL import Image
from scipy import ndimage as ndi
from skimage import measure

from sparsight.errors import InputError
from sparsight.io.limits import MOST_PIXELS
from sparsight.slides.cells import Cells, Outlines


def read_label_image(path: Path) -> Cells:
    """A cell for each number. In a mask with one value, a cell for each connected part."""
    labels = np.squeeze(_pixels(path))
    if labels.ndim != 2 or labels.min() < 0 or (labels.dtype.kind == "f" and (labels % 1).any()):
        raise InputError("is no label image: that has one channel of whole numbers")
    inside = labels != 0
    places, numbers = pd.factorize(labels[inside], sort=True)
    if len(numbers) == 1:
        dense = measure.label(inside)
    elif np.mean(labels[1:] != labels[:-1]) > 0.5:
        raise InputError("is no label image: its values change from pixel to pixel, as a photograph's do")
    else:
        dense = np.zeros(labels.shape, np.int32)
        dense[inside] = places + 1
    cell = dense[inside] - 1
    areas = np.bincount(cell).astype(float)
    xy = np.column_stack([np.bincount(cell, axis) / areas for axis in np.nonzero(inside)[::-1]]) + 0.5
    outlines = [_outline(dense[box] == number, box) for number, box in enumerate(ndi.find_objects(dense), start=1)]
    features = {"label": np.broadcast_to(numbers.astype(int), len(areas)), "area_px": areas}
    return Cells(xy, pd.DataFrame(features), Outlines.of(outlines))


def _outline(mask: np.ndarray, box: tuple[slice, slice]) -> np.ndarray:
    """The longest line around a mask, as (x, y) in the image that its `box` was cut from."""
    framed = np.zeros((mask.shape[0] + 2, mask.shape[1] + 2))
    framed[1:-1, 1:-1] = mask
    lines: Any = contourpy.contour_generator(z=framed, line_type="Separate").lines(0.5)
    return np.add(max(lines, key=len)[:-1], (box[1].start - 0.5, box[0].start - 0.5))


def _pixels(path: Path) -> np.ndarray:
    if path.suffix.lower() == ".png":
        with Image.open(path) as image:
            return np.asarray(image)
    import tifffile

    with tifffile.TiffFile(path) as file:
        if file.series[0].size > MOST_PIXELS:
            raise InputError("is too large for a label image: export its cells as GeoJSON or a table")
        return file.asarray()
