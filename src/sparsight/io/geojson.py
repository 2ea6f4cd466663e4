"""Cells and regions as GeoJSON features, from QuPath and CellViT and for QuPath."""

import json
import math
import statistics
from array import array
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import shapely

from sparsight.errors import InputError
from sparsight.io.files import PathLike, writing
from sparsight.slides.cells import Cells, Outlines, Region

Ring = list[list[float]]

_CELL_KINDS = ("cell", "detection", "PathCellObject", "PathDetectionObject")
_SKIPPED_KINDS = ("tile", "PathTileObject", "root")
LARGEST_CELL_PX = 200
"""An outline of no stated kind is a region if it is wider than this."""
FEWEST_PARTS = 10
"""A MultiPolygon annotation of so many small parts is CellViT's way to hold a class of cells."""


class GeoJsonCells:
    """Gathers features one at a time into arrays."""

    def __init__(self) -> None:
        self._x, self._y, self._starts = array("f"), array("f"), array("q", [0])
        self._classes, self._class_numbers = dict[str, int](), array("i")
        self._measured = defaultdict[tuple[str, ...], Any](lambda: (array("i"), array("d")))
        self._regions, self._from_qupath = list[Region](), False

    def add(self, feature: dict[str, Any]) -> None:
        """Take in a feature, or a bare geometry."""
        geometry, properties = feature.get("geometry", feature), feature.get("properties") or {}
        kind = properties.get("objectType") or properties.get("object_type") or feature.get("id")
        if not geometry or kind in _SKIPPED_KINDS:
            return
        parts, name = _parts(feature.get("nucleusGeometry") or geometry), _class_name(properties)
        if kind in _CELL_KINDS and geometry["type"] != "MultiPoint":
            parts, self._from_qupath = sorted(parts, key=len)[-1:], True
        elif not _are_cells(geometry["type"], parts, is_annotation="annotation" in str(kind).lower()):
            if parts and "Polygon" in geometry["type"]:
                name = name or str(properties.get("name", ""))
                self._regions.append(Region(name, shapely.geometry.shape(geometry), excluded=name == "Ignore*"))
            return
        measurements = _measurements(properties)
        rows, values = self._measured[tuple(measurements)]
        for ring in parts:
            x, y, *_ = zip(*ring, strict=True)
            rows.append(len(self._class_numbers))
            values.extend(measurements.values())
            self._x.extend(x)
            self._y.extend(y)
            self._starts.append(len(self._x))
            self._class_numbers.append(self._classes.setdefault(name, len(self._classes)))

    def cells(self, others: list[dict[str, Any] | None]) -> Cells:
        """All that has been added, and any `others`."""
        for each in filter(None, others):
            self.add(each)
        outlines = Outlines(np.column_stack([self._x, self._y]), np.array(self._starts))
        if not np.isfinite(outlines.vertices).all():
            raise InputError("has a position that is not a number")
        count = len(self._class_numbers)
        columns = defaultdict[str, Any](lambda: np.full(count, np.nan))
        columns["class"] = np.array(list(self._classes), object)[np.asarray(self._class_numbers)]
        for names, (rows, values) in self._measured.items():
            for name, column in zip(names, np.reshape(values, (len(rows), len(names))).T, strict=True):
                columns["class number" if name == "class" else name][np.asarray(rows)] = column
        from_bounds = self._from_qupath or not count
        return Cells(outlines.centres(), pd.DataFrame(columns), outlines, tuple(self._regions), from_bounds=from_bounds)


def _parts(geometry: dict[str, Any]) -> list[Ring]:
    """The outer ring of each polygon, without its repeated last vertex, or each point on its own."""
    coordinates: Any = geometry.get("coordinates")
    match geometry["type"] if coordinates else None:
        case "Point":
            return [[coordinates]]
        case "MultiPoint":
            return [[point] for point in coordinates]
        case "Polygon" | "MultiPolygon":
            rings = [polygon[0] for polygon in ([coordinates] if geometry["type"] == "Polygon" else coordinates)]
            return [ring[:-1] if len(ring) > 1 and ring[0] == ring[-1] else ring for ring in rings]
    return [part for each in geometry.get("geometries", []) for part in _parts(each)]


def _are_cells(shape: str, parts: list[Ring], is_annotation: bool) -> bool:
    widths = [max(max(axis) - min(axis) for axis in zip(*ring, strict=True)) for ring in parts[:100]]
    if not parts or statistics.median(widths) > LARGEST_CELL_PX:
        return False
    return not is_annotation or shape == "MultiPoint" or len(parts) >= FEWEST_PARTS


def _class_name(properties: dict[str, Any]) -> str:
    classification = properties.get("classification") or properties.get("class") or ""
    if isinstance(classification, dict):
        return str(classification.get("name") or ": ".join(classification.get("names", [])))
    return str(classification)


def _measurements(properties: dict[str, Any]) -> dict[str, float]:
    measurements = properties.get("measurements") or {}
    pairs = measurements.items() if isinstance(measurements, dict) else ((m["name"], m["value"]) for m in measurements)
    return {name: np.nan if value is None else float(value) for name, value in pairs}


def write_geojson(path: PathLike, cells: Cells) -> None:
    """Write cells as QuPath's detections, with their class and measurements, and regions as annotations."""
    with writing(path) as temporary, temporary.open("w", encoding="utf-8") as file:
        file.write('{"type":"FeatureCollection","features":[')
        for index, (kind, geometry, name, measurements) in enumerate(_objects(cells)):
            named = f',"classification":{{"name":{json.dumps(name)}}}' if name else ""
            properties = f'{{"objectType":"{kind}","measurements":{{{measurements}}}{named}}}'
            file.write(f'{"," if index else ""}\n{{"type":"Feature","geometry":{geometry},"properties":{properties}}}')
        file.write("\n]}\n")


def _objects(cells: Cells) -> Iterator[tuple[str, str, str, str]]:
    """The kind, geometry, class and measurements of each. Templates are several times faster than `json`."""
    for region in cells.regions:
        geometry = shapely.to_geojson(shapely.reverse(shapely.normalize(region.area)))  # outer rings anticlockwise
        yield "annotation", geometry, "Ignore*" if region.excluded else region.name, ""
    numeric = cells.features.select_dtypes("number")
    keys, values = (
        [json.dumps(str(key)) for key in numeric],
        numeric.to_numpy(float).reshape(len(cells), numeric.shape[1]),
    )
    names = cells.features["class"].fillna("").astype(str) if "class" in cells.features else [""] * len(cells)
    for index, name in enumerate(names):
        ring = cells.outlines[index].ravel().tolist() if cells.outlines else []
        if len(ring) > 4:
            template = '{"type":"Polygon","coordinates":[[' + "[%.2f,%.2f]," * (len(ring) // 2) + "[%.2f,%.2f]]]}"
            geometry = template % (*ring, *ring[:2])
        else:
            geometry = '{{"type":"Point","coordinates":[{:.2f},{:.2f}]}}'.format(*cells.xy[index])
        measured = zip(keys, values[index].tolist(), strict=True)
        yield "detection", geometry, name, ",".join(f"{key}:{value}" for key, value in measured if math.isfinite(value))
