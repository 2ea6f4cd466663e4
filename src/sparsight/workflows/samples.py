"""Generated data: the samples that ship with the plugin, and cohorts of any size."""

from importlib import resources
from pathlib import Path

import pandas as pd

from sparsight.ct.phantom import make_phantom
from sparsight.ct.region import REGION_CLASSES
from sparsight.ct.scan import LabelMap
from sparsight.io.files import PathLike
from sparsight.io.scans import write_labels, write_scan
from sparsight.io.slides import write_slide
from sparsight.io.tables import write_table
from sparsight.progress import Progress, silent
from sparsight.slides.phantom import MPP, TISSUES, make_tile
from sparsight.threads import thread_map

CT_SAMPLE = "infant_ct.nii.gz"
CT_SAMPLE_LABELS = "infant_ct_truth.nii.gz"
SLIDE_SAMPLE = "glands.ome.tif"
SLIDE_SAMPLE_CELLS = "glands_cells.geojson"
DEMO_TILES = 24


def sample_path(name: str) -> Path:
    """A file of ``sample_data/``, wherever the plugin is installed."""
    return Path(str(resources.files("sparsight_manifest") / "sample_data" / name))


def write_phantoms(
    out: PathLike, patients: int, seed: int = 0, *, size: int = 512, progress: Progress = silent
) -> Path:
    """Write scans with their true labels and true candidate regions, and return their cohort table."""
    rows = []
    for patient in range(patients):
        progress(patient / patients, "Simulating scans")
        phantom, name = make_phantom(seed, patient, size=size), f"phantom{patient:03d}"
        files = {"image": f"{name}.nii.gz", "labels": f"{name}_truth.nii.gz", "inside": f"{name}_inside.nii.gz"}
        inside = LabelMap(phantom.intracranial.view("uint8"), phantom.scan.grid, REGION_CLASSES)
        write_scan(Path(out, files["image"]), phantom.scan)
        write_labels(Path(out, files["labels"]), phantom.labels)
        write_labels(Path(out, files["inside"]), inside)
        rows.append(files | {"patient": name})
    write_table(Path(out, "cohort.csv"), pd.DataFrame(rows))
    return Path(out, "cohort.csv")


def write_tiles(out: PathLike, slides: int, seed: int = 0, *, size: int = 384, progress: Progress = silent) -> Path:
    """Write tiles of two tissues, and return a cohort table that labels five of each and has the ``truth`` of all."""

    def write_tile(number: int) -> dict[str, str]:
        tissue, name = TISSUES[number % 2], f"tile{number:03d}.ome.tif"
        write_slide(Path(out, name), make_tile(tissue, seed * 100_000 + number, size)[0], MPP)
        return {"image": name, "label": tissue if number < 10 else "", "truth": tissue}

    write_table(Path(out, "cohort.csv"), pd.DataFrame(thread_map(write_tile, range(slides), progress, "Drawing tiles")))
    return Path(out, "cohort.csv")
