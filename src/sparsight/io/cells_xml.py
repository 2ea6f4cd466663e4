"""Aperio ImageScope and ASAP annotations, which draw cells and regions in the same way."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np
import pandas as pd
import shapely
from defusedxml import ElementTree

from sparsight.errors import InputError
from sparsight.io.geojson import LARGEST_CELL_PX
from sparsight.io.limits import MOST_XML_BYTES, MOST_XML_DEPTH, check_byte_count
from sparsight.slides.cells import Cells, Outlines, Region

Drawing = tuple[str, np.ndarray, bool]
"""A name, its (x, y) vertices, and whether it is cut out of the others."""

_APERIO_ELLIPSE, _APERIO_ARROW, _APERIO_RULER = "2", "3", "4"


def read_xml_cells(path: Path) -> Cells:
    """A layer whose outlines are mostly small holds cells. Any other holds regions, however small a few are."""
    check_byte_count(path.stat().st_size, MOST_XML_BYTES)
    depth, events = 0, ElementTree.iterparse(path, ("start", "end"))
    for event, _ in events:
        depth += 1 if event == "start" else -1
        if depth > MOST_XML_DEPTH:
            raise InputError(f"is nested more than {MOST_XML_DEPTH} deep, which no annotation file is")
    root = events.root
    if root.tag not in ("Annotations", "ASAP_Annotations"):
        raise InputError("is XML, but not from Aperio ImageScope or ASAP")
    cells: list[Drawing] = []
    regions = []
    for layer in (_asap if root.tag == "ASAP_Annotations" else _aperio)(root):
        sizes = np.array([np.ptp(vertices, axis=0).max() for _, vertices, _ in layer])
        holds_cells = len(layer) and np.mean(sizes <= LARGEST_CELL_PX) >= 0.9
        for drawing, size in zip(layer, sizes, strict=True):
            name, vertices, excluded = drawing
            if len(vertices) == 1 or (holds_cells and size <= 2 * LARGEST_CELL_PX and not excluded):
                cells.append(drawing)
            elif len(vertices) > 2:
                regions.append(Region(name, shapely.Polygon(vertices), excluded))
    outlines = Outlines.of([vertices for _, vertices, _ in cells])
    return Cells(outlines.centres(), pd.DataFrame({"class": [name for name, _, _ in cells]}), outlines, tuple(regions))


def _vertices(points: Iterator[Element]) -> np.ndarray:
    # ASAP writes the decimal comma of its locale.
    vertices = np.array([[float(point.attrib[axis].replace(",", ".")) for axis in "XY"] for point in points])
    if not np.isfinite(vertices).all():
        raise InputError("has a position that is not a number")
    return vertices


def _aperio(root: Element) -> Iterator[list[Drawing]]:
    for annotation in root.iter("Annotation"):
        layer = []
        for region in annotation.iter("Region"):
            vertices = _vertices(region.iter("Vertex"))
            if region.get("Type") == _APERIO_ELLIPSE and len(vertices) == 2:
                turns = np.linspace(0, 2 * np.pi, 32, endpoint=False)
                vertices = vertices.mean(axis=0) + np.c_[np.cos(turns), np.sin(turns)] * np.ptp(vertices, axis=0) / 2
            if len(vertices) and region.get("Type") not in (_APERIO_ARROW, _APERIO_RULER):
                name = region.get("Text") or annotation.get("Name", "")
                layer.append((name, vertices, region.get("NegativeROA") == "1"))
        yield layer


def _asap(root: Element) -> Iterator[list[Drawing]]:
    groups: dict[str, list[Drawing]] = {}
    for annotation in root.iter("Annotation"):
        name, vertices = annotation.get("PartOfGroup", "None"), _vertices(annotation.iter("Coordinate"))
        if len(vertices) and annotation.get("Type") != "Measurement":
            parts = list(vertices[:, None]) if annotation.get("Type") == "PointSet" else [vertices]
            groups.setdefault(name, []).extend(("" if name == "None" else name, part, False) for part in parts)
    yield from groups.values()
