"""Layers that are computed from a scan. Computing one again keeps whatever the user painted in it."""

import uuid
from collections.abc import Mapping
from typing import Any

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer

from sparsight.ct.region import REGION_CLASSES
from sparsight.plugin.ct_layers import CLASSES, GRID, as_in_layer, labels_of, labels_style, layer_grid, placement_of

REGION, DISTANCE, DRAFT, RESULT = "region", "distance", "draft", "labels"

_IDENTITY = "sparsight.identity"
_ROLE = "sparsight.role"
_COMPUTED = "sparsight.computed"
_PAINTED = "sparsight.painted"


def _role(image: Layer, role: str) -> tuple[str, str]:
    """Names change and layers are copied, so a layer points to its source by a token."""
    return image.metadata.setdefault(_IDENTITY, uuid.uuid4().hex), role


def derived(viewer: ViewerModel, image: Layer | None, role: str) -> Any:
    """The layer that plays `role` for `image`, or None."""
    if image is None:
        return None
    return next((layer for layer in viewer.layers if layer.metadata.get(_ROLE) == _role(image, role)), None)


def is_derived(layer: Layer, *roles: str) -> bool:
    """Whether a layer plays one of `roles` for any image."""
    return layer.metadata.get(_ROLE, (None, None))[1] in roles


def assign(viewer: ViewerModel, layer: Layer, image: Layer, role: str) -> None:
    """Let `layer` play `role` for `image`, in place of any other layer."""
    while earlier := derived(viewer, image, role):
        del earlier.metadata[_ROLE]
    layer.metadata[_ROLE] = _role(image, role)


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
