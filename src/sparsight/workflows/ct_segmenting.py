"""Masks, labels and volumes for scans in files."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from sparsight.ct.labelling import segment
from sparsight.ct.model import CtModel
from sparsight.ct.region import REGION_CLASSES, RegionSettings, candidate_region
from sparsight.ct.scan import LabelMap, Scan
from sparsight.ct.volumes import class_volumes, is_partial
from sparsight.errors import InputError, naming
from sparsight.io.files import PathLike, extension, refuse_to_replace
from sparsight.io.models import model_hash
from sparsight.io.scans import read_labels, read_scan, write_labels
from sparsight.io.tables import TABLES, read_cohort, write_table
from sparsight.names import class_key
from sparsight.progress import Progress, silent
from sparsight.workflows.batch import Input, Outcome, gather_inputs, run_each
from sparsight.workflows.ct_training import CT_COLUMNS, labelled_inputs, load_scan_and_region


def write_mask(
    image: PathLike, out: PathLike, settings: RegionSettings | None = None, series: str | None = None
) -> None:
    """Find a scan's candidate region and write it as labels."""
    refuse_to_replace(out, [image])
    scan = read_scan(image, series)
    with naming(image):
        region = candidate_region(scan, settings)
    write_labels(out, LabelMap(region.view("uint8"), scan.grid, REGION_CLASSES))


def volume_columns(labels: LabelMap) -> dict[str, Any]:
    """A class's volume as ``<class>_ml``, and ``partial`` if the head is not all there."""
    volumes = {f"{class_key(name).replace(' ', '_')}_ml": round(ml, 3) for name, ml in class_volumes(labels).items()}
    return volumes | {"partial": is_partial(labels.values, labels.grid)}


def segment_files(
    images: Iterable[PathLike],
    model: CtModel,
    out: PathLike,
    *,
    series: str | None = None,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Outcome:
    """Write ``NAME_labels.nii.gz`` for each scan, and ``volumes.csv``, into the folder `out`.

    Labels that were edited, or that belong to another scan, are replaced only with `overwrite`.
    """
    name_of_model = model_hash(model)

    def segment_one(each: Input, name: str) -> dict[str, Any]:
        scan, region = load_scan_and_region(each, series)
        path = Path(out, f"{name}_labels.nii.gz")
        if path.exists() and not overwrite and not _is_untouched_result(path, scan):
            raise InputError(f"{path} was edited or is another scan's: choose another folder, or --overwrite")
        labels = segment(model.segmenter, scan, region)
        write_labels(path, replace(labels, seal=labels.seal_for(scan)))
        return volume_columns(labels) | {"model": name_of_model, "result": f"./{path.name}"}

    outcome = run_each(segment_one, gather_inputs(images, CT_COLUMNS), progress)
    if not outcome.table.empty:
        _add_to_volumes(Path(out, "volumes.csv"), outcome.table)
    return outcome


def _is_untouched_result(path: Path, scan: Scan) -> bool:
    labels = read_labels(path)
    return labels.seal == labels.seal_for(scan)


def _add_to_volumes(path: Path, table: pd.DataFrame) -> None:
    """Keep the rows of earlier runs whose labels are still in the folder."""
    if path.exists():
        earlier = read_cohort(path, ["image"], ["result"])
        kept = [name not in set(table["result"]) and (path.parent / name).is_file() for name in earlier["result"]]
        table = pd.concat([earlier[kept], table]) if any(kept) else table
    write_table(path, table)


def measure_files(labels: Iterable[PathLike], out: PathLike, progress: Progress = silent) -> Outcome:
    """Write the volumes of label files, or of the ``labels`` of cohort tables, to the table `out`."""
    labels = list(labels)
    refuse_to_replace(out, labels)
    inputs: list[Input] = []
    for path in labels:
        inputs += labelled_inputs(path) if extension(path) in TABLES else [Input(str(path), Path(path))]
    outcome = run_each(lambda each, _: volume_columns(read_labels(each.file("labels") or each.path)), inputs, progress)
    if not outcome.table.empty:
        write_table(out, outcome.table)
    return outcome
