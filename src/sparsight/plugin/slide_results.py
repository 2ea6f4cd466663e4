"""Cells, regions and outlines as layers on their slide. No Qt."""

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Layer, Vectors

from sparsight.plugin.ct_layers import placement_of
from sparsight.plugin.derived import CELLS, OUTLINES, REGIONS, add_quietly, assign, derived
from sparsight.plugin.slide_layers import PATH, cell_layers, cells_of, outline_segments, regions_of, slide_of
from sparsight.slides.cells import Cells
from sparsight.workflows.slide_cases import SlideCase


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
        add_quietly(
            viewer, Vectors(segments, name=f"{image.name} outlines", **style, **placement_of(image)), image, OUTLINES
        )


def slide_case_of(viewer: ViewerModel, image: Image) -> SlideCase:
    """An open slide, with its cells and regions as they are now."""
    slide, points, shapes = slide_of(image), derived(viewer, image, CELLS), derived(viewer, image, REGIONS)
    cells = None if points is None else cells_of(points, image)
    regions = () if shapes is None else regions_of(shapes, image)
    return SlideCase(
        image.name,
        lambda: slide,
        cells=None if cells is None else lambda _: cells,
        regions=(lambda _: regions) if regions else None,
        path=image.metadata.get(PATH),
    )
