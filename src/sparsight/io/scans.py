"""Scans and labels in any of the formats that we know."""

from pathlib import Path
from typing import Any

import numpy as np

from sparsight.ct.grid import Grid
from sparsight.ct.regrid import enclosing_box, regrid
from sparsight.ct.scan import LabelMap, Scan, as_labels
from sparsight.errors import InputError
from sparsight.io.files import PathLike, extension, reading, writing
from sparsight.io.nifti import read_nifti, write_nifti
from sparsight.io.nrrd import read_nrrd, write_nrrd

NIFTI = (".nii", ".nii.gz")
NRRD = (".nrrd", ".nhdr", ".seg.nrrd")


def read_image(path: PathLike, series: str | None = None) -> Scan | LabelMap:
    """Read a file as labels if it names its classes, and as a scan if not."""
    if extension(path) not in NIFTI + NRRD or Path(path).is_dir():
        from sparsight.io.dicom import read_dicom  # pydicom is slow to import

        return read_dicom(path, series)
    is_nifti = extension(path) in NIFTI
    with reading(path, "NIfTI" if is_nifti else "NRRD"):
        voxels, grid, note = (read_nifti if is_nifti else read_nrrd)(Path(path))
        assert grid.source is not None
        voxels = grid.source.to_held(voxels)
        if "classes" in note:
            classes = {int(value): str(name) for value, name in note["classes"].items()}
            return _on_noted_grid(LabelMap(as_labels(voxels), grid, classes, str(note.get("seal", ""))), note)
        if np.can_cast(voxels.dtype, np.int16):
            return Scan(np.ascontiguousarray(voxels, np.int16), grid)
        hu = np.ascontiguousarray(voxels, np.float32)
        return Scan(hu if np.isfinite(hu.sum()) else np.nan_to_num(hu, nan=-1024, neginf=-1024, posinf=3071), grid)


def read_scan(path: PathLike, series: str | None = None) -> Scan:
    """Read NIfTI, NRRD, a DICOM file or a folder of them. `series` is a DICOM series' number or UID."""
    image = read_image(path, series)
    if isinstance(image, LabelMap):
        raise InputError(f"{path}: holds labels, not a scan")
    return image


def read_labels(path: PathLike, on: Grid | None = None) -> LabelMap:
    """Read labels from any format that holds a scan, and match them by position to the grid `on`."""
    image = read_image(path)
    with reading(path, "labels"):
        labels = image if isinstance(image, LabelMap) else LabelMap(as_labels(image.hu), image.grid)
        return labels if on is None else labels.on(on)


def write_scan(path: PathLike, scan: Scan) -> None:
    """Write a scan as NIfTI or NRRD."""
    _write(path, scan.hu, scan.grid, {})


def write_labels(path: PathLike, labels: LabelMap) -> None:
    """Write labels as NIfTI or NRRD, so that they lie on their scan in other programs.

    Labels of a NIfTI scan get that file's own grid. Otherwise tilted or unevenly spaced slices, which
    many programs misplace, go onto an even box around them, and `read_labels` undoes that.
    """
    _write(path, labels.values, labels.grid, {"classes": dict(labels.classes), "seal": labels.seal})


def _write(path: PathLike, voxels: np.ndarray, grid: Grid, note: dict[str, Any]) -> None:
    if extension(path) not in (*NIFTI, ".nrrd"):
        raise InputError(f"{path}: the name must end in .nii.gz, .nii or .nrrd")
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
            write_nrrd(temporary, voxels, affine, note)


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
    return LabelMap(values, grid, labels.classes, labels.seal) if unchanged else labels
