"""Showing how each cell bore on a slide's class, and what was left out. No Qt."""

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Points
from napari.utils.colormaps import label_colormap

from sparsight.plugin.ct_layers import label_colours, placement_of
from sparsight.plugin.derived import LEFT_OUT, assign
from sparsight.slides.evidence import weight_colours
from sparsight.slides.marks import ARTEFACTS, BLUR, FOLD, PEN
from sparsight.slides.model import Verdict
from sparsight.slides.tissue import MAP_UM

BY_CODE, BY_WEIGHT = "hash code", "weight in the decision"
_ARTEFACT_COLOURS = {PEN: (255, 255, 0), FOLD: (255, 165, 0), BLUR: (0, 255, 255)}


def code_colours(verdict: Verdict, by: str) -> np.ndarray:
    """An RGBA row for each code: its own colour, or from blue to red by its cells' weight."""
    count, weights = len(verdict.histogram), verdict.code_weights
    if by == BY_CODE:
        return label_colormap(min(count, 64)).map(np.arange(1, count + 1))
    return np.column_stack([weight_colours(weights, np.abs(weights).max()), np.ones(count)])


def colour_cells(points: Points, colours: np.ndarray) -> None:
    points.face_color = points.border_color = colours[points.features["code"].to_numpy(int)]


def show_left_out(viewer: ViewerModel, image: Image, artefacts: np.ndarray, mpp: float) -> None:
    """Shade the pen marks, folds and blur on a slide whose pixels are taken to be `mpp` wide."""
    step = MAP_UM / mpp
    placement = placement_of(image) | {
        "scale": image.scale * step,
        "translate": image.translate + image.scale * (step - 1) / 2,
    }
    layer = Labels(
        artefacts,
        name=f"{image.name} left out",
        colormap=label_colours([_ARTEFACT_COLOURS[kind] for kind in sorted(ARTEFACTS)]),
        features={"index": [0, *ARTEFACTS], "reason": ["used", *ARTEFACTS.values()]},
        opacity=0.5,
        **placement,
    )
    assign(viewer, layer, image, LEFT_OUT)
    viewer.add_layer(layer)
