"""A result's doubt as a layer. No Qt."""

from collections.abc import Mapping

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image

from sparsight.plugin.ct_layers import as_in_layer, fill, layer_grid, placement_of
from sparsight.plugin.derived import DOUBT, add_quietly, derived

_AREAS = "sparsight.areas"


def show_doubt(
    viewer: ViewerModel, image: Image, per_cent: np.ndarray, areas_mm2: Mapping[int, float], only_slice: int | None
) -> None:
    """Put a (slice, row, column) doubt into the image's doubt layer, which is hidden at first."""
    grid, layer = layer_grid(image), derived(viewer, image, DOUBT)
    if layer is None:
        style = {
            "colormap": "yellow",
            "blending": "additive",
            "contrast_limits": (30, 100),
            "visible": False,
            "rgb": False,
        }
        data = as_in_layer(per_cent, grid, image.data.shape)
        layer = Image(data, name=f"{image.name} doubt (%)", metadata={_AREAS: {}}, **style, **placement_of(image))
        add_quietly(viewer, layer, image, DOUBT)
    else:
        fill(layer, per_cent, grid, only_slice)
        layer.refresh()
    layer.metadata[_AREAS] = ({} if only_slice is None else layer.metadata[_AREAS]) | dict(areas_mm2)


def doubtful_slices(layer: Image) -> list[int]:
    """The scan's segmented slices, from the one with the largest doubtful area down."""
    return sorted(layer.metadata[_AREAS], key=lambda z: -layer.metadata[_AREAS][z])
