"""Showing how each cell bore on a slide's class. No Qt."""

from dataclasses import replace

import numpy as np
import pandas as pd
from napari.layers import Points
from napari.utils.colormaps import Colormap, label_colormap

from sparsight.slides.cells import Cells
from sparsight.slides.model import Verdict

BY_CODE, BY_WEIGHT = "hash code", "weight in the decision"
_AGAINST_AND_FOR = Colormap(["#0050ff", "#ffffff", "#ff1e00"])


def with_evidence(cells: Cells, verdict: Verdict) -> Cells:
    """The cells with the features ``code`` and ``weight``."""
    features = pd.DataFrame(cells.features, index=range(len(cells)))
    return replace(
        cells, features=features.assign(code=verdict.codes, weight=verdict.code_weights[verdict.codes]), regions=()
    )


def code_colours(verdict: Verdict, by: str) -> np.ndarray:
    """An RGBA row for each code: its own colour, or from blue to red by its cells' weight."""
    count = len(verdict.histogram)
    if by == BY_CODE:
        return label_colormap(min(count, 64)).map(np.arange(1, count + 1))
    weights = verdict.code_weights
    return _AGAINST_AND_FOR.map(0.5 + weights / (2 * np.abs(weights).max() + 1e-30))


def colour_cells(points: Points, colours: np.ndarray) -> None:
    points.face_color = colours[points.features["code"].to_numpy(int)]
