"""Cells, regions and outlines as layers on their slide. No Qt."""

from collections.abc import Collection, Mapping
from functools import cache

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Layer, Vectors

from sparsight.plugin.crowds import follow_crowds
from sparsight.plugin.ct_layers import placement_of
from sparsight.plugin.derived import CELLS, OUTLINES, REGIONS, STAND_INS, add_quietly, assign, derived, remove_layers
from sparsight.plugin.slide_layers import PATH, cell_layers, cells_now, outline_segments, regions_of, slide_of
from sparsight.slides.cells import Cells
from sparsight.slides.slide import Slide
from sparsight.workflows.slide_cases import SlideCase


def new_cell_layers(cells: Cells, name: str, slide: Slide, role: str = CELLS) -> dict[str, Layer]:
    """Layers for `show_cells`, by role. They can be made in any thread."""
    return {own: Layer.create(*each) for own, each in cell_layers(cells, name, {}, slide, role).items()}


def make_way(viewer: ViewerModel, image: Image, roles: Collection[str]) -> None:
    """Get ready for new layers in these roles. Earlier ones, which the user may have edited, are hidden."""
    follow_crowds(viewer)
    stand_ins = (derived(viewer, image, STAND_INS[role]) for role in roles if role in STAND_INS)
    remove_layers(viewer, [layer for layer in stand_ins if layer is not None])
    for role in roles:
        if (earlier := derived(viewer, image, role)) is not None:
            earlier.visible = False


def show_cells(viewer: ViewerModel, image: Image, layers: Mapping[str, Layer]) -> None:
    """Put new layers on their slide."""
    make_way(viewer, image, layers)
    for role, layer in layers.items():
        for name, value in placement_of(image).items():
            setattr(layer, name, value)
        assign(viewer, layer, image, role)
        viewer.add_layer(layer)


def show_outlines(viewer: ViewerModel, image: Image, cells: Cells | None) -> None:
    """Draw the outlines of these cells, in place of those drawn before."""
    segments = np.zeros((0, 2, 2)) if cells is None else outline_segments(cells)
    if (layer := derived(viewer, image, OUTLINES)) is not None:
        layer.data = segments
    elif len(segments):
        style = {"edge_color": "#39ff14", "edge_width": 0.7, "vector_style": "line", "opacity": 1}
        add_quietly(
            viewer, Vectors(segments, name=f"{image.name} outlines", **style, **placement_of(image)), image, OUTLINES
        )


def slide_case_of(viewer: ViewerModel, image: Image) -> SlideCase:
    """An open slide, with its cells and regions as they are now."""
    slide, points, shapes = slide_of(image), derived(viewer, image, CELLS), derived(viewer, image, REGIONS)
    cells = None if points is None else cache(cells_now(points, image))
    regions = () if shapes is None else regions_of(shapes, image)
    return SlideCase(
        image.name,
        lambda: slide,
        cells=None if cells is None else lambda _: cells(),
        regions=(lambda _: regions) if regions else None,
        path=image.metadata.get(PATH),
    )
