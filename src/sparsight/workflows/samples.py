"""Generated data: the samples that ship with the plugin, and cohorts of any size."""

from importlib import resources
from pathlib import Path

import pandas as pd

from sparsight.ct.phantom import make_phantom
from sparsight.ct.region import REGION_CLASSES
from sparsight.ct.scan import LabelMap
from sparsight.io.files import PathLike
from sparsight.io.scans import write_labels, write_scan
from sparsight.io.tables import write_table
from sparsight.progress import Progress, silent

CT_SAMPLE = "infant_ct.nii.gz"
CT_SAMPLE_LABELS = "infant_ct_truth.nii.gz"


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
