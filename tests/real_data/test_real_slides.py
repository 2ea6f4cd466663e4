import numpy as np
import pandas as pd
import pytest
from PIL import Image

from sparsight.errors import InputError
from sparsight.io.cells import read_cells
from sparsight.io.slides import read_slide
from sparsight.slides.artefacts import artefact_map
from sparsight.slides.detection import detect_cells
from sparsight.slides.tissue import Tissue
from sparsight.workflows.info import describe


def test_every_cell_file_gives_its_count(data):
    counts = pd.read_csv(data / "slides/cell-layers/counts.csv")
    assert [describe(data / "slides/cell-layers" / name)["count"] for name in counts.file] == counts.cells.tolist()


@pytest.mark.filterwarnings("ignore:The .* length")
@pytest.mark.parametrize(
    ("name", "width", "mpp"),
    [
        ("CMU-1-Small-Region.svs", 2220, 0.499),
        ("TCGA-CR-7395-01A-01-TS1.svs", 4443, None),
        ("OS-1-detail.ome.tif", 1101, 0.2271),
        ("boxes.tiff", 300, None),
        ("dicom-highdicom", 50, 0.499),
        ("dicom-no-imagetype/small_dicom.dcm", 3236, None),
    ],
)
def test_every_bright_field_format_opens(data, name, width, mpp):
    slide = read_slide(data / "slides/formats" / name)
    assert (slide.width, slide.mpp) == (width, pytest.approx(mpp, abs=1e-4))
    assert slide.region(0, 0, *slide.shape_at(8), 8).mean() > 100


def test_fluorescence_is_refused(data):
    with pytest.raises(InputError, match="no bright-field slide"):
        read_slide(data / "slides/formats/small_vectra.qptiff")


def test_aperio_cells_lie_on_the_nuclei_of_their_tile(data):
    name = "TCGA-B0-5710-01Z-00-DX1"
    cells = read_cells(data / f"slides/cell-layers/aperio/{name}.xml", read_slide(data / f"slides/monuseg/{name}.jpg"))
    columns, rows = cells.xy.astype(int).clip(0, 999).T
    assert np.mean(np.asarray(Image.open(data / f"slides/monuseg/{name}_truth.png"))[rows, columns] > 0) > 0.97


def test_a_real_slide_has_the_same_cells_at_any_tile_size(data):
    tissue = Tissue(read_slide(data / "slides/formats/CMU-1-Small-Region.svs"), 0.499)
    small, large = (set(map(tuple, detect_cells(tissue, tile=tile).xy)) for tile in (200, 1024))
    assert len(large) > 1500
    assert len(small ^ large) <= 0.001 * len(large)


def test_dense_epidermis_is_no_fold(data):
    slide = read_slide(data / "slides/formats/CMU-1-Small-Region.svs")
    assert not artefact_map(Tissue(slide, slide.mpp)).any()
