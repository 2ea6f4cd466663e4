"""Scans and labels as layers, and back. No Qt.

Layers get a scale, a translation and units only: on a tilted layer napari's brush paints another slice
than the one on show. The true geometry stays beside the data, in ``layer.metadata``.
"""

import weakref
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import pint
from napari.components import ViewerModel
from napari.layers import Image, Labels, Layer
from napari.utils.colormaps import CyclicLabelColormap

from sparsight.ct.classes import DEFAULT_CLASSES, colour_of
from sparsight.ct.grid import Grid, Source
from sparsight.ct.scan import BRAIN_WINDOW_HU, LabelMap, Scan
from sparsight.errors import InputError, naming

LayerData = tuple[Any, dict[str, Any], str]

GRID = "sparsight.grid"
CLASSES = "sparsight.classes"
PROVENANCE = "sparsight.provenance"
_TRANSFORM = ("scale", "translate", "rotate", "shear", "affine")

_open_grids: "weakref.WeakSet[Grid]" = weakref.WeakSet()
"""Lets a writer, which sees no viewer, find the scan under a layer made with the New Labels button."""


def placement(grid: Grid) -> dict[str, Any]:
    """The layer arguments that show a grid upright, in mm."""
    directions = grid.normal, grid.row_step / grid.pixel_mm[0], grid.column_step / grid.pixel_mm[1]
    return {
        "scale": (grid.mean_gap_mm, *grid.pixel_mm),
        "translate": tuple(float(grid.origins[0] @ direction) for direction in directions),
        "units": ("mm",) * 3,
    }


def placement_of(layer: Layer) -> dict[str, Any]:
    """The layer arguments that put another layer exactly on this one."""
    return {name: getattr(layer, name) for name in (*_TRANSFORM, "units")}


def scan_layer(scan: Scan, name: str) -> LayerData:
    """A scan in a brain window."""
    _open_grids.add(scan.grid)
    options = {"name": name, "contrast_limits": BRAIN_WINDOW_HU, "metadata": {GRID: scan.grid}, "rgb": False}
    return scan.hu, options | placement(scan.grid), "image"


def labels_layer(labels: LabelMap, name: str) -> LayerData:
    """Labels on their own grid. Without names, they are shown as the default classes."""
    options = labels_style(labels.classes or DEFAULT_CLASSES)
    options["metadata"] = {GRID: labels.grid, CLASSES: dict(labels.classes)}
    return labels.values, options | {"name": name} | placement(labels.grid), "labels"


def onto_open_scan(labels: LabelMap) -> LabelMap:
    """Labels on the grid of the one open scan whose slices they share, if there is one.

    Slicer crops its labels. Beside a tilted scan, which is shown upright, they would seem to lie elsewhere.
    """

    def holds(grid: Grid) -> bool:
        alike = np.allclose(
            [grid.row_step, grid.column_step], [labels.grid.row_step, labels.grid.column_step], atol=1e-3
        )
        heights = labels.grid.heights_mm[labels.values.any(axis=(1, 2))]
        return alike and bool(len(heights)) and all(np.abs(grid.heights_mm - each).min() < 0.1 for each in heights)

    under = [grid for grid in list(_open_grids) if holds(grid)]
    exact = [grid for grid in under if grid.coincides(labels.grid)]
    if len(exact or under) == 1:
        with suppress(InputError):
            moved = labels.on((exact or under)[0])
            if np.count_nonzero(moved.values) == np.count_nonzero(labels.values):
                return moved
    return labels


def labels_style(classes: Mapping[int, str]) -> dict[str, Any]:
    """The layer arguments that name and colour classes: brain green, CSF red and subdural blue."""
    return {
        "colormap": label_colours([colour_of(value, classes) for value in range(1, 256)]),
        "features": {"index": [0, *classes], "class": ["unlabelled", *classes.values()]},
        "opacity": 0.4,
        "metadata": {CLASSES: dict(classes)},
    }


def label_colours(colours: Sequence[Sequence[int]]) -> CyclicLabelColormap:
    """For the labels from 1 on, in RGB up to 255. A direct colormap would have napari compile for a second."""
    return CyclicLabelColormap(colors=np.array([(0, 0, 0, 0), *((*each, 255) for each in colours)]) / 255)


def grid_of(data: Any, options: Mapping[str, Any]) -> Grid:
    """The true geometry of labels, from their data and arguments as napari hands them to a writer."""
    placed = Labels(
        np.zeros((1,) * len(data.shape), np.uint8),
        **{name: options[name] for name in (*_TRANSFORM, "units", "metadata")},
    )
    return _grid_at(placed, data)


def _grid_at(layer: Layer, data: Any) -> Grid:
    """The geometry of `data` in a layer's place."""
    shape = tuple(data.shape)
    if isinstance(data, Sequence) or len(shape) != layer.ndim or len(shape) not in (2, 3):  # multiscale, or RGB
        raise InputError("is not a single grey stack or slice")
    to_world = _to_world(layer)

    def shows(grid: Grid) -> bool:
        return grid.shape == shape and np.allclose(np.diag(placement(grid)["scale"]), to_world[:3, :3])

    if (own := layer.metadata.get(GRID)) and shows(own):
        return own
    under = [each for each in _open_grids if shows(each) and np.allclose(placement(each)["translate"], to_world[:3, 3])]
    if any(not each.coincides(under[0]) for each in under):
        raise InputError("fits several open scans that differ in tilt or gaps: close the others")
    return under[0] if under else _foreign_grid(shape, to_world, layer.units)


def _to_world(layer: Layer) -> np.ndarray:
    """The 4 x 4 affine from a layer's indices to the viewer. A single slice gets a first axis."""
    origin, *ends = (np.array(layer.data_to_world(p)) for p in np.vstack([np.zeros(layer.ndim), np.eye(layer.ndim)]))
    affine = np.eye(4)
    affine[3 - layer.ndim : 3, 3 - layer.ndim :] = np.column_stack([*(end - origin for end in ends), origin])
    return affine


def _foreign_grid(shape: tuple[int, ...], to_world: np.ndarray, units: Any) -> Grid:
    """The grid of a layer from another reader, whose axes are taken to run up, back and left in mm."""
    unit = pint.get_application_registry().Quantity(1, units[-1])
    has_unit = unit.check("[length]")
    if not has_unit and np.allclose(np.abs(to_world[:3, :3]), np.eye(3)):
        raise InputError("has no voxel size: open it with the Sparsight reader, or set the layer's scale in mm")
    steps = np.linalg.norm(to_world[:3, :3], axis=1)
    # Some readers put the slices last, which their wider gaps give away.
    slices_last = len(shape) == 3 and steps[2] > 1.5 * steps[:2].max()
    to_lps = to_world[[0, 1, 2, 3] if slices_last else [2, 1, 0, 3]]
    to_lps[:3] *= unit.m_as("mm") if has_unit else 1
    grid = Grid.from_affine((1, *shape)[-3:], to_lps)
    thickness = grid.thickness_mm if len(shape) == 3 else np.nan
    return replace(grid, thickness_mm=thickness, source=Source(to_lps, is_layer=True, is_oriented=False))


def layer_grid(layer: Layer) -> Grid:
    """The true geometry of a layer."""
    with naming(layer.name):
        return _grid_at(layer, layer.data)


def as_stack(data: Any) -> np.ndarray:
    """A view of a layer's array in which a single slice has a first axis too."""
    return np.asarray(data).reshape((1, *data.shape)[-3:])


def held(data: Any, grid: Grid) -> np.ndarray:
    """A view of a layer's array as (slice, row, column)."""
    stack = as_stack(data)
    return grid.source.to_held(stack) if grid.source and grid.source.is_layer else stack


def as_in_layer(values: np.ndarray, grid: Grid, shape: tuple[int, ...]) -> np.ndarray:
    """A (slice, row, column) array in the order and shape of the layer that `grid` came from."""
    stack = grid.source.from_held(values) if grid.source and grid.source.is_layer else values
    return np.ascontiguousarray(stack).reshape(shape)


def fill(layer: Layer, values: np.ndarray, grid: Grid, only_slice: int | None) -> None:
    """Copy a (slice, row, column) array, or one slice of it, into a layer's own."""
    chosen = slice(None) if only_slice is None else only_slice
    held(layer.data, grid)[chosen] = values[chosen]


def scan_of(image: Image) -> Scan:
    """The scan that an image layer shows."""
    grid = layer_grid(image)
    return Scan(held(image.data, grid), grid)


def lies_on(layer: Layer, image: Image) -> bool:
    """Whether two layers have their voxels in the same places in the viewer."""
    same_shape = layer.ndim == image.ndim <= 3 and layer.data.shape == image.data.shape
    return same_shape and np.allclose(_to_world(layer), _to_world(image), atol=1e-3)


def voxel_at(image: Image, point: Any) -> tuple[int, int, int]:
    """The (slice, row, column) of its scan that an image shows nearest to the world position `point`."""
    index = np.round(image.world_to_data(point)).astype(int).clip(0, np.subtract(image.data.shape, 1))
    z, row, column = (int(each[(0, *index)[-3:]]) for each in _held_indices(layer_grid(image)))
    return z, row, column


def shown_slice(image: Image, point: Any) -> int:
    return voxel_at(image, point)[0]


def go_to_slice(viewer: ViewerModel, image: Image, z: int) -> None:
    """Move the viewer's sliders to a slice of the image's scan."""
    slices = _held_indices(layer_grid(image))[0]
    if len(np.unique(line := slices[tuple(slice(None) if step else 0 for step in slices.strides)])) > 1:
        index = np.array(image.world_to_data(viewer.dims.point))
        index[np.flatnonzero(slices.strides)[-1]] = np.flatnonzero(line == z)[0]
        viewer.dims.set_point(range(viewer.dims.ndim - 3, viewer.dims.ndim), image.data_to_world(index))


def _held_indices(grid: Grid) -> list[np.ndarray]:
    """For each voxel in a layer's own order, its slice, its row and its column. These take no memory."""
    indices = [np.broadcast_to(each, grid.shape) for each in np.indices(grid.shape, sparse=True)]
    return [grid.source.from_held(each) for each in indices] if grid.source and grid.source.is_layer else indices
