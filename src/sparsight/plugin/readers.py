"""File > Open, and the same for scripts.

Folders, ``.tif`` and ``.csv`` are not claimed: a second reader for them would make a bare ``viewer.open``
raise for everyone. The widgets and the functions here open those.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import napari
from napari.components import ViewerModel
from napari.layers import Image, Layer

from sparsight.ct.scan import LabelMap, Scan, as_labels
from sparsight.io.cells import read_cells
from sparsight.io.files import PathLike, extension, stem
from sparsight.io.scans import read_images
from sparsight.io.slides import dicom_slide_file, read_slide
from sparsight.plugin.ct_layers import LayerData, labels_layer, onto_open_scan, placement_of, scan_layer
from sparsight.plugin.derived import claim
from sparsight.plugin.slide_layers import cell_layers, is_slide, slide_layer, slide_of
from sparsight.plugin.slide_results import make_way, new_cell_layers, show_cells

MOST_CLASSES = 20
"""A stack with no value above this and none below 0 is labels: a scan has bone."""

_SERIES = "sparsight.series"


def scan_layer_data(path: PathLike, series: str | None = None) -> list[LayerData]:
    """A scan or its labels, from a file or a DICOM folder. Segments that overlap get a layer each."""
    return [_stack_layer(image, stem(path)) for image in read_images(path, series)]


def _stack_layer(image: Scan | LabelMap, name: str) -> LayerData:
    if isinstance(image, Scan) and image.hu.min() >= 0 and image.hu.max() <= MOST_CLASSES and not (image.hu % 1).any():
        image = LabelMap(as_labels(image.hu), image.grid)
    return scan_layer(image, name) if isinstance(image, Scan) else labels_layer(onto_open_scan(image), name)


def open_scan(viewer: ViewerModel, path: PathLike, series: str | None = None) -> Layer:
    """Add a scan or its labels to the viewer. `series` is a DICOM series' number or UID."""
    return add_layers(viewer, new_scan_layers(path, series))


def new_scan_layers(path: PathLike, series: str | None = None) -> list[Layer]:
    """Layers for `add_layers`. They can be made in any thread."""
    return [Layer.create(*each) for each in scan_layer_data(path, series)]


def add_layers(viewer: ViewerModel, layers: list[Layer]) -> Layer:
    """Add them all, and return the first."""
    viewer.layers.extend(layers)
    return layers[0]


def add_layer_data(viewer: ViewerModel, layer_data: LayerData) -> Layer:
    return viewer.add_layer(Layer.create(*layer_data))


def get_scan_reader(path: str | list[str]) -> Callable[[str | list[str]], list[Any]]:
    """napari's entry point for NIfTI, NRRD and DICOM."""
    return _read_scans


def _read_scans(path: str | list[str]) -> list[Any]:
    paths = _listed(path)
    layers = [layer for each in paths if extension(each) != ".dcm" for layer in scan_layer_data(each)]
    viewer = napari.current_viewer()
    shown = {layer.metadata.get(_SERIES) for layer in viewer.layers} if viewer else set()
    for each in paths:
        if extension(each) == ".dcm":
            layers += _series_of(Path(each), shown)
    return layers or [(None,)]


def _series_of(file: Path, shown: set[Any]) -> list[LayerData]:
    """The series that a file belongs to, only once however many of its files are dropped."""
    from sparsight.io.dicom import find_series

    if dicom_slide_file(file):
        return [slide_layer_data(file)]
    if not (found := find_series(file)):
        return scan_layer_data(file)  # a DICOM SEG, or else the reason
    own = found[0]
    path = file if len(own.frames) > 1 or not own.uid else file.parent
    if (path, own.uid) in shown:
        return []
    shown.add((path, own.uid))
    (layer,) = scan_layer_data(path, own.uid or None)
    layer[1]["metadata"][_SERIES] = path, own.uid
    return [layer]


def slide_layer_data(path: PathLike, mpp: float | None = None) -> LayerData:
    """A slide or a tile, as a lazy layer."""
    return slide_layer(read_slide(path, mpp), stem(path), Path(path))


def open_slide(viewer: ViewerModel, path: PathLike, mpp: float | None = None) -> Layer:
    """Add a slide or a tile to the viewer. `mpp` replaces the file's pixel size."""
    return add_layer_data(viewer, slide_layer_data(path, mpp))


def open_cells(viewer: ViewerModel, path: PathLike, image: Image) -> None:
    """Add a file's cells and regions to the viewer, on the slide in `image`."""
    slide = slide_of(image)
    show_cells(viewer, image, new_cell_layers(read_cells(path, slide), stem(path), slide))


def get_slide_reader(path: str | list[str]) -> Callable[[str | list[str]], list[LayerData]]:
    """napari's entry point for slides."""
    return lambda path: [slide_layer_data(each) for each in _listed(path)]


def get_cells_reader(path: str | list[str]) -> Callable[[str | list[str]], list[LayerData]]:
    """napari's entry point for cell files, which go on the chosen slide, or else the topmost."""
    return _read_cells


def _read_cells(path: str | list[str]) -> list[LayerData]:
    viewer = napari.current_viewer()
    candidates = [*viewer.layers, *viewer.layers.selection] if viewer else []
    image = next(filter(is_slide, reversed(candidates)), None)
    slide, placement = (None, {}) if image is None else (slide_of(image), placement_of(image))
    files = [cell_layers(read_cells(each, slide), stem(each), placement, slide) for each in _listed(path)]
    if viewer is not None and image is not None:
        make_way(viewer, image, {role for layers in files for role in layers})
        for role, (_, options, _) in (each for layers in files for each in layers.items()):
            options["metadata"] = options.get("metadata", {}) | claim(viewer, image, role)
    return [layer for layers in files for layer in layers.values()]


def _listed(path: str | list[str]) -> list[str]:
    return [path] if isinstance(path, str) else path
