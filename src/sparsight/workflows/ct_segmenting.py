"""Masks, labels and volumes for scans in files."""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sparsight.ct.checks import reasons_to_check
from sparsight.ct.labelling import segment_with_doubt
from sparsight.ct.measures import column_name, measures
from sparsight.ct.model import CtModel
from sparsight.ct.region import REGION_CLASSES, RegionSettings, candidate_region
from sparsight.ct.scan import LabelMap, Scan, slice_areas
from sparsight.ct.volumes import class_volumes, is_partial
from sparsight.errors import InputError, naming
from sparsight.io.files import PathLike, extension, refuse_to_replace
from sparsight.io.models import model_hash
from sparsight.io.scans import read_labels, read_scan, write_labels
from sparsight.io.tables import TABLES, read_cohort, write_table
from sparsight.progress import Progress, silent
from sparsight.workflows.batch import Input, Outcome, gather_inputs, run_each
from sparsight.workflows.ct_training import CT_COLUMNS, given_region, labelled_inputs

FORMATS = {"nii.gz": ".nii.gz", "seg.nrrd": ".seg.nrrd", "dicom-seg": ".dcm"}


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
    """A class's volume as ``<class>_ml``, the other `measures`, and ``partial`` if the head is not all there."""
    columns = {f"{column_name(name)}_ml": ml for name, ml in class_volumes(labels).items()}
    if "brain_ml" in columns and "csf_ml" in columns:
        columns["brain_to_csf"] = columns["brain_ml"] / (columns["csf_ml"] or np.nan)
    columns = columns | measures(labels) | columns  # a class that is named ventricles stands
    rounded = {name: round(value, 1 if name.endswith("_mm") else 3) for name, value in columns.items()}
    return rounded | {"partial": is_partial(slice_areas(labels.values), labels.grid)}


def segment_files(images: Iterable[PathLike], model: CtModel, out: PathLike, **options: Any) -> Outcome:
    """As `segment_inputs`, for scans, DICOM folders and cohort tables."""
    images = list(images)
    refuse_to_replace(Path(out, "volumes.csv"), images)
    return segment_inputs(gather_inputs(images, CT_COLUMNS), model, out, **options)


def segment_inputs(
    inputs: Sequence[Input],
    model: CtModel,
    out: PathLike,
    *,
    series: str | None = None,
    file_format: str = "nii.gz",
    report: bool = False,
    overwrite: bool = False,
    progress: Progress = silent,
) -> Outcome:
    """Write ``NAME_labels`` for each scan, ``volumes.csv`` and perhaps ``report.html`` into the folder `out`.

    Labels that this model has made already are not made again. Those that were corrected, or that belong
    to another scan, are replaced only with `overwrite`.
    """
    if file_format not in FORMATS:
        raise InputError(f"there is no format {file_format!r}; choose from {', '.join(FORMATS)}")
    name_of_model, folder = model_hash(model), Path(out).absolute()

    def segment_one(each: Input, name: str) -> dict[str, Any]:
        scan, path = (
            read_scan(each.path, each.row.get("series") or series),
            folder / f"{name}_labels{FORMATS[file_format]}",
        )
        if file_format == "dicom-seg":
            from sparsight.io.dicom_seg import require_series  # pydicom is slow to import

            require_series(scan.grid)
        region = given_region(each, scan)
        recipe = [name_of_model, version("napari-sparsight"), None if region is None else zlib.crc32(region.tobytes())]
        labels = None if overwrite else _earlier_labels(path, scan, recipe)
        if labels is None:
            labels = _new_labels(model, scan, region, recipe)
            write_labels(path, labels)
        made, row = labels.provenance, volume_columns(labels)
        reasons = made.get("check") or ["the labels cover only part of the head"] * row["partial"]
        row |= {"check": "; ".join(reasons), "corrected": made.get("labels") != labels.checksum}
        row |= {"model": made.get("recipe", [""])[0], "result": f"./{path.name}"}
        if report:
            from sparsight.reports.ct import overlay

            row["overlay"] = overlay(scan, labels)
        return row

    outcome = run_each(segment_one, inputs, progress)
    if not outcome.table.empty:
        overlays = outcome.table.pop("overlay") if report else []
        _add_to_volumes(folder / "volumes.csv", outcome.table)
        if report:
            from sparsight.reports.ct import write_ct_report

            write_ct_report(folder / "report.html", outcome.table, list(overlays), outcome.errors, model)
    return outcome


def _new_labels(model: CtModel, scan: Scan, region: np.ndarray | None, recipe: list[Any]) -> LabelMap:
    labels, doubt = segment_with_doubt(model.segmenter, scan, candidate_region(scan) if region is None else region)
    made = {"scan": scan.checksum, "labels": labels.checksum, "recipe": recipe}
    return replace(labels, provenance=made | {"check": reasons_to_check(doubt, model.experience)})


def _earlier_labels(path: Path, scan: Scan, recipe: list[Any]) -> LabelMap | None:
    """The labels at `path` if they are to be kept: because they were corrected, or would come out the same."""
    if not path.exists():
        return None
    labels = read_labels(path)
    if labels.provenance.get("scan") != scan.checksum:
        raise InputError(f"{path} was edited or is another scan's: choose another folder, or --overwrite")
    if labels.provenance.get("labels") != labels.checksum:
        return labels.on(scan.grid)
    return labels if labels.provenance.get("recipe") == recipe and labels.grid.coincides(scan.grid) else None


def _add_to_volumes(path: Path, table: pd.DataFrame) -> None:
    """Keep the rows of earlier runs whose labels are still in the folder."""
    if path.exists():
        earlier = read_cohort(path, ["image"], ["result"])
        redone = earlier["result"].isin(table["result"])
        kept = ~redone & earlier["result"].map(lambda name: (path.parent / name).is_file())
        table = pd.concat([earlier[kept], table]) if kept.any() else table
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
