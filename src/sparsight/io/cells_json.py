"""Cells in JSON: GeoJSON, and HoVer-Net's and CellViT's own lists."""

import gzip
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sparsight.errors import InputError
from sparsight.io.geojson import GeoJsonCells
from sparsight.io.limits import MOST_GZIP_RATIO, MOST_JSON_BYTES, check_byte_count
from sparsight.slides.cells import Cells, Outlines


def read_json_cells(path: Path) -> Cells:
    """Read whichever of the JSON formats the file has."""
    features = GeoJsonCells()

    def compacted(found: dict[str, Any]) -> dict[str, Any] | None:
        """A million cells would not fit in memory as lists, so each is put away as soon as it is parsed."""
        if "geometry" in found:
            features.add(found)
            return None
        if "centroid" in found:
            contour = np.array(found.get("contour") or [found["centroid"]], np.float32)
            return {key: found.get(key) for key in ("centroid", "type", "type_prob")} | {"contour": contour}
        return found

    document = json.loads(_content(path), object_hook=compacted)
    match document:
        case {"nuc": dict(nuclei)}:
            return _listed(list(nuclei.values()), {})
        case {"cells": list(cells)}:
            return _listed(cells, document.get("type_map", {}))
        case {"features": list(others)} | list(others):
            return features.cells(others)
        case {"type": str()} | None:
            return features.cells([document])
        case dict() if document and all(isinstance(each, dict) and "centroid" in each for each in document.values()):
            return _listed(list(document.values()), {})
    raise InputError("is JSON, but not GeoJSON nor the cells of HoVer-Net or CellViT")


def _content(path: Path) -> bytes | bytearray:
    check_byte_count(path.stat().st_size, MOST_JSON_BYTES)
    if path.suffix.lower() != ".gz":
        return path.read_bytes()
    content, most = bytearray(), min(MOST_JSON_BYTES, MOST_GZIP_RATIO * path.stat().st_size + 2**20)
    with gzip.open(path) as file:
        while piece := file.read(2**24):
            content += piece
            check_byte_count(len(content), most)
    return content


def _listed(cells: list[dict[str, Any]], type_names: dict[str, str]) -> Cells:
    xy = np.array([cell["centroid"] for cell in cells], float).reshape(len(cells), 2)
    outlines = [cell["contour"] for cell in cells]
    if not np.isfinite(xy).all():
        raise InputError("has a position that is not a number")
    kinds = [
        type_names.get(str(cell.get("type")), "" if cell.get("type") is None else str(cell["type"])) for cell in cells
    ]
    features = pd.DataFrame({"class": kinds, "type_prob": np.array([cell.get("type_prob") for cell in cells], float)})
    # These programs count from the middle of the first pixel.
    return Cells(xy, features, Outlines.of(outlines)).moved(1, (0.5, 0.5))
