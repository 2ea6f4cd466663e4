"""Generate the files in this folder: ``uv run python sample_data/make_samples.py``."""

from pathlib import Path

from sparsight.ct.phantom import make_phantom
from sparsight.io.cells import write_cells
from sparsight.io.scans import write_labels, write_scan
from sparsight.io.slides import write_slide
from sparsight.slides.phantom import MPP, make_tile
from sparsight.workflows.samples import CT_SAMPLE, CT_SAMPLE_LABELS, SLIDE_SAMPLE, SLIDE_SAMPLE_CELLS

HERE = Path(__file__).parent

if __name__ == "__main__":
    phantom = make_phantom(seed=0, patient=0, slices=22, size=192, slice_mm=6)
    write_scan(HERE / CT_SAMPLE, phantom.scan)
    write_labels(HERE / CT_SAMPLE_LABELS, phantom.labels)
    rgb, cells = make_tile("glandular", seed=999, size=768)
    write_slide(HERE / SLIDE_SAMPLE, rgb, MPP)
    write_cells(HERE / SLIDE_SAMPLE_CELLS, cells)
