"""File > Open Sample."""

from sparsight.io.cells import read_cells
from sparsight.plugin.ct_layers import LayerData
from sparsight.plugin.derived import CELLS, role_for
from sparsight.plugin.readers import scan_layer_data, slide_layer_data
from sparsight.plugin.slide_layers import SLIDE, cell_layers, microns, slide_layer
from sparsight.slides.phantom import MPP, TISSUES, make_tile
from sparsight.slides.slide import Slide
from sparsight.workflows.samples import CT_SAMPLE, CT_SAMPLE_LABELS, SLIDE_SAMPLE, SLIDE_SAMPLE_CELLS, sample_path


def infant_ct() -> list[LayerData]:
    """A simulated scan, and its true labels hidden."""
    scan, truth = (scan_layer_data(sample_path(name))[0] for name in (CT_SAMPLE, CT_SAMPLE_LABELS))
    truth[1]["visible"] = False
    return [scan, truth]


def glands() -> list[LayerData]:
    """A drawn tile of glands, with its true nuclei."""
    image = slide_layer_data(sample_path(SLIDE_SAMPLE))
    slide = image[1]["metadata"][SLIDE]
    (points,) = cell_layers(
        read_cells(sample_path(SLIDE_SAMPLE_CELLS), slide), "glands cells", microns(slide.mpp), slide
    ).values()
    points[1]["metadata"] |= role_for(image[1]["metadata"], CELLS)
    return [image, points]


def tile_cohort() -> list[LayerData]:
    """Drawn tiles of two tissues side by side, each named for what it shows."""
    layers = []
    for number in range(12):
        tissue = TISSUES[number % 2]
        layer = slide_layer(Slide.from_array(make_tile(tissue, number, 384)[0], MPP), f"{tissue} {number // 2 + 1}")
        layer[1]["translate"] = 200 * (number % 2), 200 * (number // 2)
        layers.append(layer)
    return layers
