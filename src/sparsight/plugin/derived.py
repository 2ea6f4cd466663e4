"""Layers that are computed from a scan or a slide. Computing one again keeps whatever the user painted in it."""

import uuid
from collections.abc import Mapping
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer, Vectors

from sparsight.ct.region import REGION_CLASSES
from sparsight.plugin.ct_layers import CLASSES, GRID, as_in_layer, labels_of, labels_style, layer_grid, placement_of
from sparsight.plugin.slide_layers import cell_layers, outline_segments, slide_of
from sparsight.slides.cells import Cells

REGION, DISTANCE, DRAFT, RESULT = "region", "distance", "draft", "labels"
CELLS, REGIONS, OUTLINES, EVIDENCE = "cells", "regions", "outlines", "evidence"

_IDENTITY = "sparsight.identity"
_SOURCE = "sparsight.source"
_ROLE = "sparsight.role"
_COMPUTED = "sparsight.computed"
_PAINTED = "sparsight.painted"


def role_for(image_metadata: dict[str, Any], role: str) -> dict[str, str]:
    """The metadata that ties a layer to an image. Names change, so it points to the image by a token."""
    return {_SOURCE: image_metadata.setdefault(_IDENTITY, uuid.uuid4().hex), _ROLE: role}


def derived(viewer: ViewerModel, image: Layer | None, role: str) -> Any:
    """The layer that plays `role` for `image`, or None."""
    if image is None:
        return None
    return next((layer for layer in viewer.layers if is_derived(layer, role) and derived_from(layer, image)), None)


def is_derived(layer: Layer, *roles: str) -> bool:
    """Whether a layer plays one of `roles` for any image."""
    return layer.metadata.get(_ROLE) in roles


def claim(viewer: ViewerModel, image: Layer, role: str) -> dict[str, str]:
    """Take `role` from whichever layer has it for `image`, and give the metadata for the next one."""
    while (earlier := derived(viewer, image, role)) is not None:
        del earlier.metadata[_ROLE]
    return role_for(image.metadata, role)


def assign(viewer: ViewerModel, layer: Layer, image: Layer, role: str) -> None:
    """Let `layer` play `role` for `image`, in place of any other layer."""
    layer.metadata.update(claim(viewer, image, role))


def region_of(viewer: ViewerModel, image: Image) -> np.ndarray | None:
    """A copy of the image's candidate region as it is painted now, if it has one."""
    layer = derived(viewer, image, REGION)
    return None if layer is None else labels_of(layer, image).values > 0


def show_region(viewer: ViewerModel, image: Image, region: np.ndarray) -> Labels:
    """Show a computed candidate region as an outline."""
    return show_labels(viewer, image, REGION, region.view(np.uint8), REGION_CLASSES, contour=2)


def show_labels(
    viewer: ViewerModel,
    image: Image,
    role: str,
    values: np.ndarray,
    classes: Mapping[int, str],
    *,
    only_slice: int | None = None,
    contour: int = 0,
) -> Labels:
    """Put computed (slice, row, column) labels into the layer for `role`, around the user's painting."""
    grid, shape = layer_grid(image), image.data.shape
    values = as_in_layer(values, grid, shape)
    layer = derived(viewer, image, role)
    if (
        layer is None
        or _COMPUTED not in layer.metadata
        or layer.metadata[CLASSES] != classes
        or layer.data.shape != shape
    ):
        options = labels_style(classes) | placement_of(image)
        options["metadata"] |= {_COMPUTED: values.copy(), _PAINTED: np.zeros(shape, bool)}
        if GRID in image.metadata:
            options["metadata"][GRID] = image.metadata[GRID]
        layer = Labels(values.copy(), name=f"{image.name} {role}", **options)
        layer.contour, layer.opacity = contour, 1.0 if contour else layer.opacity
        assign(viewer, layer, image, role)
        return viewer.add_layer(layer)

    computed, painted = layer.metadata[_COMPUTED], layer.metadata[_PAINTED]
    painted |= layer.data != computed
    replaced = ~painted
    if only_slice is not None:
        in_slice = np.zeros(grid.shape, bool)
        in_slice[only_slice] = True
        replaced &= as_in_layer(in_slice, grid, shape)
    np.copyto(computed, values, where=replaced)
    np.copyto(layer.data, values, where=replaced)
    layer.refresh()
    return layer


def derived_from(layer: Layer, image: Layer) -> bool:
    """Whether a layer was made for `image`, even if another has since taken its role."""
    return _IDENTITY in image.metadata and layer.metadata.get(_SOURCE) == image.metadata[_IDENTITY]


def show_cells(viewer: ViewerModel, image: Image, cells: Cells, name: str, role: str = CELLS) -> None:
    """Add cells and their regions as new layers. Earlier ones, which the user may have edited, are hidden."""
    for layer_data in cell_layers(cells, name, placement_of(image), slide_of(image)):
        layer, own_role = Layer.create(*layer_data), role if layer_data[2] == "points" else REGIONS
        if (earlier := derived(viewer, image, own_role)) is not None:
            earlier.visible = False
        assign(viewer, layer, image, own_role)
        viewer.add_layer(layer)


def show_outlines(viewer: ViewerModel, image: Image, cells: Cells | None) -> None:
    """Draw the outlines of these cells, in place of those drawn before."""
    segments = np.zeros((0, 2, 2)) if cells is None else outline_segments(cells)
    if (layer := derived(viewer, image, OUTLINES)) is not None:
        layer.data = segments
    elif len(segments):
        style = {"edge_color": "#39ff14", "edge_width": 0.7, "vector_style": "line", "opacity": 1}
        layer, chosen = (
            Vectors(segments, name=f"{image.name} outlines", **style, **placement_of(image)),
            viewer.layers.selection.active,
        )
        assign(viewer, layer, image, OUTLINES)
        viewer.add_layer(layer)
        viewer.layers.selection.active = chosen
