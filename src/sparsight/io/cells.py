"""Cell files of any kind that we know."""

from pathlib import Path

from sparsight.errors import InputError, naming
from sparsight.io.cells_json import read_json_cells
from sparsight.io.cells_raster import read_label_image
from sparsight.io.cells_table import read_cell_table, write_cell_table
from sparsight.io.cells_xml import read_xml_cells
from sparsight.io.files import PathLike, extension, reading
from sparsight.io.geojson import write_geojson
from sparsight.io.tables import TABLES
from sparsight.slides.cells import Cells
from sparsight.slides.slide import Slide

JSON = (".geojson", ".json", ".geojson.gz", ".json.gz")
_READERS = {
    **dict.fromkeys(JSON, read_json_cells),
    **dict.fromkeys(TABLES, read_cell_table),
    **dict.fromkeys((".png", ".tif", ".tiff", ".ome.tif", ".ome.tiff"), read_label_image),
    ".xml": read_xml_cells,
}
CELL_FILES = tuple(_READERS)


def read_cells(path: PathLike, on: Slide | None = None) -> Cells:
    """Read cells and regions, and place them on the slide `on`."""
    with reading(path, "cells"):
        if extension(path) not in _READERS:
            raise InputError(f"cells are read from {', '.join(CELL_FILES)}")
        cells = _READERS[extension(path)](Path(path))
    with naming(path):
        return cells if on is None else cells.on(on)


def write_cells(path: PathLike, cells: Cells, bounds_origin: tuple[int, int] = (0, 0)) -> None:
    """Write a CSV table, or GeoJSON that QuPath imports, which counts from the slide's `bounds_origin`."""
    if extension(path) == ".csv":
        write_cell_table(path, cells)
    elif extension(path) == ".geojson":
        write_geojson(path, cells.moved(1, [-each for each in bounds_origin]))
    else:
        raise InputError(f"{path}: the name must end in .csv or .geojson")
