"""File > Save."""

from typing import Any

from sparsight.ct.scan import LabelMap, as_labels
from sparsight.errors import naming
from sparsight.io.cells import write_cells
from sparsight.io.scans import write_labels
from sparsight.plugin.ct_layers import CLASSES, grid_of, held
from sparsight.plugin.slide_layers import BOUNDS, cells_from


def write_labels_layer(path: str, data: Any, options: dict[str, Any]) -> list[str]:
    """Save a labels layer on its scan's grid."""
    with naming(options["name"]):
        grid = grid_of(data, options)
        labels = LabelMap(as_labels(held(data, grid)), grid, options["metadata"].get(CLASSES, {}))
    write_labels(path, labels)
    return [path]


def write_cells_layer(path: str, data: Any, options: dict[str, Any]) -> list[str]:
    """Save a Points layer as cells, in the pixels of the slide that it lies on."""
    write_cells(
        path, cells_from(data, options["features"], options["metadata"]), options["metadata"].get(BOUNDS, (0, 0))
    )
    return [path]
