"""Layers that belong to a scan or a slide, each in a role. No Qt."""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from napari.components import ViewerModel
from napari.layers import Layer

from sparsight.workflows import study

REGION, DRAFT, STROKES, RESULT = study.ROLES
DISTANCE, PREVIEW, DOUBT = "distance", "preview", "doubt"
CELLS, REGIONS, OUTLINES, EVIDENCE, LEFT_OUT = "cells", "regions", "outlines", "evidence", "left out"
STAND_INS = {CELLS: "cells in view", EVIDENCE: "evidence in view"}
"""For each role of points, that of the layer which is drawn in its place if they are a crowd."""

_IDENTITY = "sparsight.identity"
_SOURCE = "sparsight.source"
_ROLE = "sparsight.role"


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


def has_role(layer: Layer) -> bool:
    return _ROLE in layer.metadata


@contextmanager
def keeping_selection(viewer: ViewerModel) -> Iterator[None]:
    """A new layer would take the user's next stroke."""
    chosen = viewer.layers.selection.active
    yield
    if chosen is not None:
        viewer.layers.selection.active = chosen


def add_quietly(viewer: ViewerModel, layer: Layer, image: Layer, role: str, place: int | None = None) -> None:
    """Add a layer for `role` without choosing it."""
    assign(viewer, layer, image, role)
    with keeping_selection(viewer):
        viewer.layers.insert(len(viewer.layers) if place is None else place, layer)


def remove_layers(viewer: ViewerModel, layers: Iterable[Layer]) -> None:
    """In one batch, since napari collects garbage after each, which takes a quarter of a second."""
    if layers := list(layers):
        with viewer.layers.batched_update():
            for layer in layers:
                viewer.layers.remove(layer)


def claim(viewer: ViewerModel, image: Layer, role: str) -> dict[str, str]:
    """Take `role` from whichever layer has it for `image`, and give the metadata for the next one."""
    while (earlier := derived(viewer, image, role)) is not None:
        del earlier.metadata[_ROLE]
    return role_for(image.metadata, role)


def assign(viewer: ViewerModel, layer: Layer, image: Layer, role: str) -> None:
    """Let `layer` play `role` for `image`, in place of any other layer."""
    layer.metadata.update(claim(viewer, image, role))


def derived_from(layer: Layer, image: Layer) -> bool:
    """Whether a layer was made for `image`, even if another has since taken its role."""
    return _IDENTITY in image.metadata and layer.metadata.get(_SOURCE) == image.metadata[_IDENTITY]
