"""Slides, cells and regions as layers, and back. No Qt.

napari puts a pixel's centre at whole (row, column) numbers, and our (x, y) count from its corner.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import pandas as pd
import pint
import shapely
from napari.components import ViewerModel
from napari.layers import Image, Layer, Points, Shapes

from sparsight.plugin import derived
from sparsight.plugin.ct_layers import LayerData
from sparsight.slides.cells import Cells, Outlines, Region
from sparsight.slides.slide import Level, Slide, plausible_mpp

SLIDE = "sparsight.slide"
PATH = "sparsight.path"
CELLS = "sparsight.cells"
BOUNDS = "sparsight.bounds"
ROW = "sparsight_row"
"""The feature that ties a point to its outline, however many points are deleted."""

CROWD = 100_000
"""More cells than this are drawn through a stand-in: see `crowds`."""

CELL_COLOUR = "#ffe119"
CHUNK = 1024
LARGEST_OVERVIEW = 2048


class _LazyLevel:
    """A `Level` as the array that dask expects."""

    ndim, dtype = 3, np.dtype(np.uint8)

    def __init__(self, level: Level) -> None:
        self.level, self.shape = level, (level.height, level.width, 3)

    def __getitem__(self, key: tuple[slice, slice, slice]) -> np.ndarray:
        (top, bottom, _), (left, right, _) = key[0].indices(self.shape[0]), key[1].indices(self.shape[1])
        return self.level.read(top, left, bottom - top, right - left)


def _shown_levels(slide: Slide) -> list[tuple[Level, int]]:
    """The slide's levels with their chunk sizes, and coarser ones until the last fits a screen."""
    levels = [(level, CHUNK) for level in slide.levels]
    while max(levels[-1][0].height, levels[-1][0].width) > LARGEST_OVERVIEW:
        scale = 4 * levels[-1][0].downsample
        coarser = Level(*slide.shape_at(scale), scale, partial(slide.region, scale=scale))
        levels.append((coarser, max(64, levels[-1][1] // 2)))
    return levels


def microns(mpp: float | None) -> dict[str, Any]:
    """The layer arguments for a pixel size."""
    return {"scale": (mpp, mpp), "units": ("um", "um")} if mpp else {"scale": (1, 1), "units": ("pixel", "pixel")}


def slide_layer(slide: Slide, name: str, path: Path | None = None) -> LayerData:
    """A multiscale layer that reads only what is looked at."""
    arrays = [
        da.from_array(
            _LazyLevel(level), (chunk, chunk, 3), name=False, meta=np.zeros((0, 0, 0), np.uint8), getitem=_chunk
        )
        for level, chunk in _shown_levels(slide)
    ]
    options = {"name": name, "rgb": True, "multiscale": len(arrays) > 1, "contrast_limits": (0, 255)}
    options |= microns(slide.mpp) | {"metadata": {SLIDE: slide, PATH: path}}
    return arrays if len(arrays) > 1 else arrays[0], options, "image"


def _chunk(level: _LazyLevel, key: tuple[slice, slice, slice]) -> np.ndarray:
    return level[key]


def is_slide(layer: Layer) -> bool:
    return isinstance(layer, Image) and layer.rgb and layer.ndim == 2 and layer.dtype == np.uint8


def mpp_of(layer: Layer) -> float | None:
    """A layer's pixel size in µm. Without a unit of length, a scale other than 1 is taken to be in µm."""
    step = pint.get_application_registry().Quantity(abs(layer.scale[-1]), layer.units[-1])
    return plausible_mpp(step.m_as("um") if step.check("[length]") else None if step.m == 1 else step.m)


def slide_of(image: Image) -> Slide:
    """The slide that an RGB layer shows, at the layer's present pixel size."""
    if SLIDE in image.metadata:
        return replace(image.metadata[SLIDE], mpp=mpp_of(image))
    arrays = list(image.data) if image.multiscale else [image.data]
    levels = [Slide.from_array(array[..., :3]).levels[0] for array in arrays]
    return Slide(tuple(replace(each, downsample=levels[0].width / each.width) for each in levels), mpp_of(image))


def to_rows_and_columns(xy: np.ndarray) -> np.ndarray:
    return xy[..., ::-1] - 0.5


def to_xy(rows_and_columns: np.ndarray) -> np.ndarray:
    return np.asarray(rows_and_columns, float)[..., ::-1] + 0.5


def cell_layers(
    cells: Cells, name: str, placement: Mapping[str, Any], slide: Slide | None = None, role: str = derived.CELLS
) -> dict[str, LayerData]:
    """By role: Points for the cells and Shapes for the regions, each if there are any."""
    layers: dict[str, LayerData] = {}
    if len(cells) or not cells.regions:
        features = pd.DataFrame(cells.features, index=range(len(cells))).assign(**{ROW: np.arange(len(cells))})
        # From afar, napari gives each point a border however thin it is set, and that is all that shows.
        style = {"face_color": CELL_COLOUR, "border_color": CELL_COLOUR, "border_width": 0, **placement}
        style |= {"size": 3 / slide.mpp if slide and slide.mpp else 6, "antialiasing": 0.4}
        if is_crowd := slide is not None and len(cells) > CROWD:
            layers[derived.STAND_INS[role]] = np.zeros((0, 2)), style | {"name": f"{name} in view"}, "points"
        options = {"name": name, "features": features, "visible": not is_crowd}
        options["metadata"] = {CELLS: cells, BOUNDS: slide.bounds_origin if slide else (0, 0)}
        layers[role] = to_rows_and_columns(cells.xy), options | style, "points"
    if cells.regions:
        rings, rows = [], []
        for region in cells.regions:
            for polygon in shapely.get_parts(region.area):
                # A hole is shown as a shape of its own that is cut out.
                for ring, is_hole in ((polygon.exterior, False), *((hole, True) for hole in polygon.interiors)):
                    rings.append(to_rows_and_columns(shapely.get_coordinates(ring)[:-1]))
                    rows.append({"name": region.name, "excluded": region.excluded or is_hole})
        colours = ["red" if row["excluded"] else "#00c8ff" for row in rows]
        width = max(2.0, float(np.median([np.ptp(ring, axis=0).max() for ring in rings])) / 100)
        options = {"name": f"{name} regions", "shape_type": "polygon", "features": pd.DataFrame(rows)}
        options |= {"face_color": "transparent", "edge_color": colours, "edge_width": width}
        layers[derived.REGIONS] = rings, options | dict(placement), "shapes"
    return layers


def cells_from(points: np.ndarray, features: pd.DataFrame, metadata: Mapping[str, Any]) -> Cells:
    """The cells of a Points layer as they are now. Outlines follow their points, if each point has its own."""
    xy, original = to_xy(points).reshape(-1, 2), metadata.get(CELLS)
    cells = Cells(xy, features.drop(columns=ROW, errors="ignore").reset_index(drop=True))
    if original is None or original.outlines is None or ROW not in features:
        return cells
    rows = features[ROW].fillna(-1).to_numpy(int)
    # A new point copies the features of another, and so its row too, but it lies elsewhere.
    kept = (rows >= 0) & (np.abs(original.xy[rows] - xy).max(axis=1, initial=0) < 0.01) if len(original) else rows < -1
    if kept.all():
        untouched = np.array_equal(rows, np.arange(len(original)))
        return replace(cells, outlines=original.outlines if untouched else original.outlines.take(rows))
    polygons = [
        original.outlines[row] if own else centre[None] for row, own, centre in zip(rows, kept, xy, strict=True)
    ]
    return replace(cells, outlines=Outlines.of(polygons))


def _into(layer: Layer, image: Image, rows_and_columns: np.ndarray) -> np.ndarray:
    """Positions in a layer as positions in the image, through the viewer's world."""
    origin, down, right = (np.array(image.world_to_data(layer.data_to_world(p))) for p in ((0, 0), (1, 0), (0, 1)))
    return origin + np.reshape(rows_and_columns, (-1, 2)) @ [down - origin, right - origin]


def cells_now(points: Points, image: Image) -> Callable[[], Cells]:
    """A Points layer as it is now, to be made into cells on the image's slide in any thread."""
    return partial(cells_from, _into(points, image, points.data), points.features.copy(), points.metadata)


def regions_of(shapes: Shapes, image: Image) -> tuple[Region, ...]:
    """The closed shapes of a layer as regions on the image's slide."""
    regions = []
    for vertices, kind, row in zip(shapes.data, shapes.shape_type, shapes.features.index, strict=True):
        xy, facts = to_xy(_into(shapes, image, vertices)), shapes.features.loc[row]
        if kind == "ellipse":
            turns = np.linspace(0, 2 * np.pi, 64, endpoint=False)
            xy = xy.mean(axis=0) + np.c_[np.cos(turns), np.sin(turns)] @ [xy[1] - xy[0], xy[3] - xy[0]] / 2
        if kind not in ("line", "path"):
            excluded = facts.get("excluded", False)
            regions.append(
                Region(str(facts.get("name", "")), shapely.Polygon(xy), pd.notna(excluded) and bool(excluded))
            )
    return tuple(regions)


def visible_area(viewer: ViewerModel, image: Image) -> shapely.Geometry:
    """The part of the slide that is on the screen, in its full-resolution pixels."""
    camera = viewer.scene.camera
    half = np.divide(viewer.canvas.size, 2 * camera.zoom)
    corners = [image.world_to_data(np.add(camera.center[-2:], sign * half)) for sign in (-1, 1)]
    return shapely.MultiPoint(to_xy(np.array(corners))).envelope


def rows_within(points: Points, box: shapely.Geometry) -> np.ndarray:
    """The indices of the points in a box on their slide."""
    (left, top, right, bottom), (rows, columns) = box.bounds, points.data.T
    return np.flatnonzero((rows >= top) & (rows <= bottom) & (columns >= left) & (columns <= right))


def outline_segments(cells: Cells) -> np.ndarray:
    """Outlines as the data of a Vectors layer, which draws thousands far faster than Shapes."""
    if cells.outlines is None or not len(cells):
        return np.zeros((0, 2, 2))
    starts = to_rows_and_columns(cells.outlines.vertices)
    return np.stack([starts, starts[cells.outlines.following] - starts], axis=1)
