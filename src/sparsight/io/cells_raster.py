"""Label images, in which each cell has its own number."""

from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from skimage import measure

from sparsight.errors import InputError
from sparsight.io.limits import MOST_PIXELS
from sparsight.slides.cells import Cells, Outlines


def read_label_image(path: Path) -> Cells:
    """A cell for each number. In a mask with one value, a cell for each connected part."""
    labels = np.squeeze(_pixels(path))
    if labels.ndim != 2 or labels.min() < 0 or (labels % 1).any():
        raise InputError("is no label image: that has one channel of whole numbers")
    numbers, dense = np.unique(labels, return_inverse=True)
    dense = dense.reshape(labels.shape) + (numbers[0] != 0)
    if dense.max() == 1:
        dense = measure.label(dense)
    elif np.mean(labels[1:] != labels[:-1]) > 0.5:
        raise InputError("is no label image: its values change from pixel to pixel, as a photograph's do")
    cells = measure.regionprops(dense)
    xy = np.array([cell.centroid[::-1] for cell in cells]).reshape(-1, 2) + 0.5
    outlines = [max(measure.find_contours(np.pad(cell.image, 1), 0.5), key=len)[:-1] + cell.bbox[:2] for cell in cells]
    features = {"label": [int(labels[tuple(cell.coords[0])]) for cell in cells], "area_px": [c.area for c in cells]}
    return Cells(xy, pd.DataFrame(features), Outlines.of([outline[:, ::-1] - 0.5 for outline in outlines]))


def _pixels(path: Path) -> np.ndarray:
    if path.suffix.lower() == ".png":
        with Image.open(path) as image:
            return np.asarray(image)
    import tifffile

    with tifffile.TiffFile(path) as file:
        if file.series[0].size > MOST_PIXELS:
            raise InputError("is too large for a label image: export its cells as GeoJSON or a table")
        return file.asarray()
