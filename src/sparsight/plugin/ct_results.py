"""Labels that are computed from a scan. Computing them again keeps whatever the user painted. No Qt."""

from collections.abc import Mapping

import numpy as np
from napari.components import ViewerModel
from napari.layers import Image, Labels

from sparsight.ct.region import REGION_CLASSES, candidate_region
from sparsight.ct.scan import LabelMap, Scan
from sparsight.names import class_key
from sparsight.plugin.ct_layers import (
    CLASSES,
    GRID,
    as_in_layer,
    as_stack,
    fill,
    labels_style,
    layer_grid,
    placement_of,
)
from sparsight.plugin.derived import PREVIEW, REGION, STROKES, add_quietly, assign, derived
from sparsight.plugin.snapshots import BASELINE, Baseline, Frozen, Snapshot, baseline_of
from sparsight.progress import Progress, silent

BRUSH_MM = 3


def region_now(viewer: ViewerModel, image: Image) -> Snapshot | None:
    """The image's candidate region as it is painted now, if it has one."""
    layer = derived(viewer, image, REGION)
    return None if layer is None else Snapshot.of(layer, image)


def region_in(painted: Snapshot | None, scan: Scan, progress: Progress = silent) -> np.ndarray:
    """The region that `region_now` gave, or else one that is found now."""
    return candidate_region(scan, None, progress) if painted is None else painted.labels().values > 0


def show_region(viewer: ViewerModel, image: Image, region: np.ndarray, painted: np.ndarray | None = None) -> Labels:
    """Show a computed candidate region as an outline."""
    return show_labels(viewer, image, REGION, region.view(np.uint8), REGION_CLASSES, contour=2, painted=painted)


def show_labels(
    viewer: ViewerModel,
    image: Image,
    role: str,
    values: np.ndarray,
    classes: Mapping[int, str],
    *,
    only_slice: int | None = None,
    contour: int = 0,
    painted: np.ndarray | None = None,
) -> Labels:
    """Put computed (slice, row, column) labels into the layer for `role`, around the user's painting.

    A new layer takes `values` itself. `painted` marks what the user painted in them before they were saved.
    """
    grid, layer = layer_grid(image), derived(viewer, image, role)
    baseline = baseline_of(layer) if layer is not None and layer.data.shape == image.data.shape else None
    if baseline is None or not _agree(layer.metadata[CLASSES], classes):
        layer = _layer_on(image, role, as_in_layer(values, grid, image.data.shape), classes)
        planes = () if painted is None else as_stack(as_in_layer(painted, grid, image.data.shape))
        layer.metadata[BASELINE] = Baseline(
            Frozen.of(layer.data), {i: each for i, each in enumerate(planes) if each.any()}
        )
        layer.contour, layer.opacity = contour, 1.0 if contour else layer.opacity
        assign(viewer, layer, image, role)
        return viewer.add_layer(layer)

    if not classes.keys() <= layer.metadata[CLASSES].keys():
        style = labels_style(layer.metadata[CLASSES] | dict(classes))
        layer.colormap, layer.features, layer.metadata[CLASSES] = (
            style["colormap"],
            style["features"],
            style["metadata"][CLASSES],
        )
    before = Frozen.of(layer.data)
    marks = baseline.marks_in(before)
    fill(layer, values, grid, only_slice)
    for index, own in marks.items():
        np.copyto(as_stack(layer.data)[index], before.plane(index), where=own)
    layer.metadata[BASELINE] = Baseline(Frozen.of(layer.data), marks)
    layer.refresh()
    return layer


def _agree(first: Mapping[int, str], second: Mapping[int, str]) -> bool:
    """Whether no label has two names and no name two labels, so that both can share a layer."""
    named = {(value, class_key(name)) for classes in (first, second) for value, name in classes.items()}
    return len(named) == len(dict(named)) == len({name for _, name in named})


def show_strokes(viewer: ViewerModel, image: Image, values: np.ndarray, classes: Mapping[int, str]) -> Labels:
    """Add a layer for the user's own labels, with a thin brush."""
    layer = _layer_on(image, STROKES, as_in_layer(values, layer_grid(image), image.data.shape), classes)
    layer.opacity = 0.9
    assign(viewer, layer, image, STROKES)
    return viewer.add_layer(layer)


def show_preview(viewer: ViewerModel, image: Image, labels: LabelMap) -> None:
    """Show a passing prediction just above the scan. It cannot be painted, since the next one replaces it."""
    values, layer = as_in_layer(labels.values, labels.grid, image.data.shape), derived(viewer, image, PREVIEW)
    if layer is None:
        layer = _layer_on(image, PREVIEW, values, labels.classes)
        add_quietly(viewer, layer, image, PREVIEW, viewer.layers.index(image) + 1)
    else:
        layer.data, layer.colormap = values, labels_style(labels.classes)["colormap"]
    layer.opacity, layer.visible, layer.editable = 0.25, True, False


def _layer_on(image: Image, role: str, values: np.ndarray, classes: Mapping[int, str]) -> Labels:
    options = labels_style(classes) | placement_of(image)
    if GRID in image.metadata:
        options["metadata"][GRID] = image.metadata[GRID]
    layer = Labels(values, name=f"{image.name} {role}", **options)
    layer.brush_size = max(1, round(BRUSH_MM / min(layer_grid(image).pixel_mm)))
    return layer
