"""Cells in JSON: GeoJSON from QuPath and CellViT, and HoVer-Net's and CellViT's own lists."""

import gzip
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import shapely

from sparsight.errors import InputError
from sparsight.io.files import PathLike, writing
from sparsight.slides.cells import Cells, Outlines, Region

_CELL_KINDS = ("cell", "detection", "PathCellObject", "PathDetectionObject")
_SKIPPED_KINDS = ("tile", "PathTileObject", "root")
LARGEST_CELL_PX = 200
"""An outline of no stated kind is a region if it is wider than this."""
FEWEST_PARTS = 10
"""A MultiPolygon annotation of so many small parts is CellViT's way to hold a class of cells."""


def read_json_cells(path: Path) -> Cells:
    """Read whichever of the JSON formats the file has."""
    document = json.loads(gzip.decompress(path.read_bytes()) if path.suffix.lower() == ".gz" else path.read_bytes())
    match document:
        case {"nuc": dict(nuclei)}:
            return _listed(list(nuclei.values()), {})
        case {"cells": list(cells)}:
            return _listed(cells, document.get("type_map", {}))
        case {"features": list(features)} | list(features):
            return _geojson(features)
        case {"type": str()}:
            return _geojson([document])
        case dict() if document and all(isinstance(each, dict) and "centroid" in each for each in document.values()):
            return _listed(list(document.values()), {})
    raise InputError("is JSON, but not GeoJSON nor the cells of HoVer-Net or CellViT")


def _listed(cells: list[dict[str, Any]], type_names: dict[str, str]) -> Cells:
    xy = np.array([cell["centroid"] for cell in cells], float).reshape(len(cells), 2)
    outlines = [np.array(cell.get("contour") or [cell["centroid"]], np.float32) for cell in cells]
    kinds = [
        type_names.get(str(cell.get("type")), "" if cell.get("type") is None else str(cell["type"])) for cell in cells
    ]
    features = pd.DataFrame({"class": kinds, "type_prob": np.array([cell.get("type_prob") for cell in cells], float)})
    # These programs count from the middle of the first pixel.
    return Cells(xy, features, Outlines.of(outlines)).moved(1, (0.5, 0.5))


def _geojson(features: list[dict[str, Any]]) -> Cells:
    outlines: list[np.ndarray] = []
    rows, regions, from_qupath = [], [], False
    for feature in _flattened(features):
        geometry, properties = feature.get("geometry", feature), feature.get("properties") or {}
        kind = properties.get("objectType") or properties.get("object_type") or feature.get("id")
        if not geometry or kind in _SKIPPED_KINDS:
            continue
        is_cell = kind in _CELL_KINDS
        parts = _parts(feature.get("nucleusGeometry") or geometry)
        name = _class_name(properties)
        if is_cell and geometry["type"] != "MultiPoint":
            parts = sorted(parts, key=len)[-1:]
            from_qupath = True
        elif not _are_cells(geometry["type"], parts, is_annotation="annotation" in str(kind).lower()):
            if "Polygon" in geometry["type"]:
                name = name or properties.get("name", "")
                regions.append(Region(name, shapely.geometry.shape(geometry), excluded=name == "Ignore*"))
            continue
        outlines += parts
        rows += [{"class": name, **_measurements(properties)}] * len(parts)
    polygons = Outlines.of(outlines)
    if not np.isfinite(polygons.vertices).all():
        raise InputError("has a position that is not a number")
    from_bounds = from_qupath or not outlines
    return Cells(polygons.centres(), pd.DataFrame(rows), polygons, tuple(regions), from_bounds=from_bounds)


def _flattened(features: list[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    for feature in features:
        yield feature
        yield from _flattened((feature.get("properties") or {}).get("childObjects", []))


def _parts(geometry: dict[str, Any]) -> list[np.ndarray]:
    """The outer ring of each polygon, without its repeated last vertex, or each point on its own."""
    coordinates = geometry.get("coordinates", [])
    match geometry["type"] if coordinates else None:
        case "Point":
            parts = [[coordinates]]
        case "MultiPoint":
            parts = [[point] for point in coordinates]
        case "Polygon":
            parts = coordinates[:1]
        case "MultiPolygon":
            parts = [polygon[0] for polygon in coordinates]
        case "GeometryCollection":
            return [part for each in geometry["geometries"] for part in _parts(each)]
        case _:
            parts = []
    return [np.array(p[:-1] if len(p) > 1 and p[0] == p[-1] else p, np.float32)[:, :2] for p in parts]


def _are_cells(shape: str, parts: list[np.ndarray], is_annotation: bool) -> bool:
    if not parts or np.median([np.ptp(part, axis=0).max() for part in parts[:100]]) > LARGEST_CELL_PX:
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
        file.write('{"type": "FeatureCollection", "features": [')
        for index, (kind, geometry, name, measurements) in enumerate(_objects(cells)):
            properties = {"objectType": kind, "measurements": measurements}
            properties |= {"classification": {"name": name}} if name else {}
            feature = {"type": "Feature", "geometry": geometry, "properties": properties}
            file.write(("," if index else "") + "\n" + json.dumps(feature, allow_nan=False))
        file.write("\n]}\n")


def _objects(cells: Cells) -> Iterator[tuple[str, Any, str, dict[str, float]]]:
    for region in cells.regions:
        yield "annotation", shapely.geometry.mapping(region.area), "Ignore*" if region.excluded else region.name, {}
    numeric = cells.features.select_dtypes("number")
    values = numeric.to_numpy(float).reshape(len(cells), numeric.shape[1])
    names = cells.features["class"].fillna("").astype(str) if "class" in cells.features else [""] * len(cells)
    for index, name in enumerate(names):
        ring = cells.outlines[index].astype(float).round(2).tolist() if cells.outlines else []
        point = {"type": "Point", "coordinates": cells.xy[index].astype(float).round(2).tolist()}
        geometry = {"type": "Polygon", "coordinates": [[*ring, ring[0]]]} if len(ring) > 2 else point
        measured = zip(numeric.columns, values[index].tolist(), strict=True)
        yield "detection", geometry, name, {str(key): value for key, value in measured if np.isfinite(value)}
