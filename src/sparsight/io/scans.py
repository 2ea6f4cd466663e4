"""Scans and labels in any of the formats that we know."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from sparsight.ct.classes import named_classes
from sparsight.ct.grid import Grid
from sparsight.ct.regrid import enclosing_box, regrid
from sparsight.ct.scan import LabelMap, Scan, as_labels
from sparsight.errors import InputError, InputWarning
from sparsight.io.files import PathLike, extension, reading, writing
from sparsight.io.nifti import read_nifti, write_nifti
from sparsight.io.nrrd import read_nrrd, write_nrrd
from sparsight.io.segments import flattened

NIFTI = (".nii", ".nii.gz")
NRRD = (".nrrd", ".nhdr", ".seg.nrrd")


def read_images(path: PathLike, series: str | None = None) -> list[Scan] | list[LabelMap]:
    """Read a file as a scan or, if it names its classes, as labels: one layer, or more where segments overlap."""
    if extension(path) not in NIFTI + NRRD or Path(path).is_dir():
        from sparsight.io import dicom, dicom_seg  # pydicom is slow to import

        return dicom_seg.read_dicom_seg(path) if dicom_seg.is_dicom_seg(path) else [dicom.read_dicom(path, series)]
    is_nifti = extension(path) in NIFTI
    with reading(path, "NIfTI" if is_nifti else "NRRD"):
        stored, grid, note = (read_nifti if is_nifti else read_nrrd)(Path(path))
        assert grid.source is not None
        source, layers = grid.source, [grid.source.to_held(each) for each in stored]
        if "classes" in note:
            classes = {int(value): str(name) for value, name in note["classes"].items()}
            if note.get("unknown_thickness"):
                grid = replace(grid, thickness_mm=np.nan)
            if note.get("unknown_sides"):
                grid = replace(grid, source=replace(source, is_oriented=False))
            provenance = dict(note.get("provenance", {}))
            return [_on_noted_grid(LabelMap(as_labels(each), grid, classes, provenance), note) for each in layers]
        if np.can_cast(stored.dtype, np.int16):
            return [Scan(np.ascontiguousarray(layers[0], np.int16), grid)]
        hu = np.ascontiguousarray(layers[0], np.float32)
        return [Scan(hu if np.isfinite(hu.sum()) else np.nan_to_num(hu, nan=-1024, neginf=-1024, posinf=3071), grid)]


def read_scan(path: PathLike, series: str | None = None) -> Scan:
    """Read NIfTI, NRRD, a DICOM file or a folder of them. `series` is a DICOM series' number or UID."""
    image = read_images(path, series)[0]
    if isinstance(image, LabelMap):
        raise InputError(f"{path}: holds labels, not a scan")
    return image


def read_label_layers(path: PathLike) -> list[LabelMap]:
    """Read labels from any format that holds a scan, or from DICOM SEG."""
    images = read_images(path)
    with reading(path, "labels"):
        return [each if isinstance(each, LabelMap) else LabelMap(as_labels(each.hu), each.grid) for each in images]


def read_labels(path: PathLike, on: Grid | None = None, overlaps: bool = False) -> LabelMap:
    """Read one label a voxel, and match them by position to the grid `on`.

    Segments that overlap are refused. With `overlaps`, the smaller one gets the voxels, with a warning.
    """
    layers = read_label_layers(path)
    with reading(path, "labels"):
        labels, shared = flattened(layers)
        if shared and not overlaps:
            raise InputError(f"{shared}, and a voxel has one class: subtract one from the other")
        labels = labels if on is None else labels.on(on)
    if shared:
        warnings.warn(f"{path}: {shared}; the smaller segment is taken there", InputWarning, stacklevel=2)
    return labels


def write_scan(path: PathLike, scan: Scan) -> None:
    """Write a scan as NIfTI or NRRD."""
    _write(path, scan.hu, scan.grid, {})


def write_labels(path: PathLike, labels: LabelMap) -> None:
    """Write labels as NIfTI, NRRD, Slicer's ``.seg.nrrd`` or DICOM SEG, so that they lie on their scan.

    Labels of a NIfTI scan get that file's own grid. Otherwise tilted or unevenly spaced slices, which
    many programs misplace, go onto an even box around them, and `read_labels` undoes that.
    """
    if extension(path) in (".dcm", ".seg.nrrd"):  # these drop a value that has no name
        labels = replace(labels, classes=named_classes(labels.classes, labels.counts))
    if extension(path) == ".dcm":
        from sparsight.io.dicom_seg import write_dicom_seg

        write_dicom_seg(path, labels)
    else:
        note: dict[str, Any] = {"classes": dict(labels.classes), "provenance": dict(labels.provenance)}
        # These formats need a thickness and a frame, and ours would be taken for facts.
        note["unknown_thickness"] = bool(np.isnan(labels.grid.voxel_ml).any())
        note["unknown_sides"] = bool(labels.grid.source and not labels.grid.source.is_oriented)
        _write(path, labels.values, labels.grid, note)


def _write(path: PathLike, voxels: np.ndarray, grid: Grid, note: dict[str, Any]) -> None:
    if extension(path) not in (*NIFTI, ".nrrd", *([".seg.nrrd"] if note else [])):
        raise InputError(f"{path}: the name must end in .nii.gz, .nii or .nrrd, or for labels .seg.nrrd or .dcm")
    header = grid.source.header if grid.source and extension(path) in NIFTI else None
    if header is None and not grid.is_box:
        vectors = [each.tolist() for each in (grid.origins, grid.row_step, grid.column_step)]
        note = note | {"shape": grid.shape, "grid": vectors}
        box = enclosing_box(grid)
        voxels, grid = regrid(voxels, grid, box), box
    if grid.source:
        voxels, affine = grid.source.from_held(voxels), grid.source.affine
    else:
        voxels, affine = voxels.T, grid.affine[:, [2, 1, 0, 3]]
    with writing(path) as temporary:
        if extension(path) in NIFTI:
            write_nifti(temporary, voxels, affine, header, note)
        else:
            write_nrrd(temporary, voxels, affine, note, extension(path) == ".seg.nrrd")


def _on_noted_grid(labels: LabelMap, note: dict[str, Any]) -> LabelMap:
    """Go back to the scan's own slices, unless an edit in another program would be lost by it."""
    if "grid" not in note:
        return labels
    origins, row_step, column_step = map(np.array, note["grid"])
    grid = Grid(tuple(note["shape"]), origins, row_step, column_step)
    if np.prod(grid.shape) > labels.values.size:
        return labels
    values = regrid(labels.values, labels.grid, grid)
    unchanged = np.array_equal(regrid(values, grid, enclosing_box(grid)), labels.values)
    return replace(labels, values=values, grid=grid) if unchanged else labels
