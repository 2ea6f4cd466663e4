"""NIfTI. Its frame is RAS; ours is LPS."""

import json
import math
from dataclasses import replace
from pathlib import Path
from typing import Any

import nibabel as nib
import numpy as np

from sparsight.ct.grid import Grid
from sparsight.errors import InputError
from sparsight.io.limits import MOST_DEFLATE_RATIO, check_voxel_count

_RAS_TO_LPS = np.diag([-1.0, -1.0, 1.0, 1.0])
_UNITS_MM = {"meter": 1000.0, "mm": 1.0, "micron": 0.001, "unknown": 1.0}
_NOTE_PREFIX = b"sparsight:"


def read_nifti(path: Path) -> tuple[np.ndarray, Grid, dict[str, Any]]:
    """(1, ...) voxels in the file's own order, their grid, and the note that `write_nifti` left, if any."""
    image: Any = nib.load(path, mmap=False)
    if len(image.shape) < 2 or np.prod(image.shape[3:]) > 1 or image.get_data_dtype().kind not in "uif":
        raise InputError(f"holds {image.get_data_dtype()} of shape {image.shape}, not one grey volume")
    check_voxel_count(image.shape)
    if math.prod(image.shape) * image.get_data_dtype().itemsize > MOST_DEFLATE_RATIO * path.stat().st_size:
        raise InputError(f"is cut short: it is far too small for its shape {image.shape}")
    with nib.openers.ImageOpener(str(path)) as file:  # loading turns a voxel size of 0 into 1
        stated = image.header_class.from_fileobj(file, check=False)
    if not stated["sform_code"] and not stated["pixdim"][1 : 1 + min(len(image.shape), 3)].all():
        raise InputError("the voxel size is missing or zero")
    voxels = _stored_voxels(path, image.dataobj)
    if (image.dataobj.slope, image.dataobj.inter) != (1, 0):  # nibabel would go through float64
        voxels = np.multiply(voxels, image.dataobj.slope, dtype=np.float32)
        voxels += np.float32(image.dataobj.inter)
    voxels = voxels.reshape((*image.shape, 1)[:3], order="F")
    affine = _RAS_TO_LPS @ image.affine
    affine[:3] *= _UNITS_MM[image.header.get_xyzt_units()[0]]
    contents = [each.content for each in image.header.extensions]
    notes = [json.loads(each.removeprefix(_NOTE_PREFIX)) for each in contents if each.startswith(_NOTE_PREFIX)]
    note = notes[0] if notes else {}
    grid = Grid.from_affine(voxels.shape, affine, image.header, bool(stated["sform_code"] or stated["qform_code"]))
    return voxels[None], grid if len(image.shape) > 2 else replace(grid, thickness_mm=np.nan), note


def _stored_voxels(path: Path, layout: Any) -> np.ndarray:
    """Read in parts. At one go, nibabel holds them twice over, and blocks the window's thread as it copies them."""
    voxels = np.empty(math.prod(layout.shape), layout.dtype)
    with nib.openers.ImageOpener(str(path)) as file:
        file.seek(layout.offset)
        for part in np.array_split(voxels.view(np.uint8), voxels.nbytes // 2**20 + 1):
            if file.readinto(part.data) != len(part):
                raise InputError(f"is cut short: it is too small for its shape {layout.shape}")
    return voxels.reshape(layout.shape, order="F")


def write_nifti(path: Path, voxels: np.ndarray, affine: np.ndarray, like: Any, note: dict[str, Any]) -> None:
    """Write voxels with an affine to LPS mm or, if there is one, with the geometry of the header `like`."""
    image = nib.Nifti1Image(voxels, None)
    header = image.header
    if like is None:
        header.set_qform(_RAS_TO_LPS @ affine, "scanner")
        header.set_sform(_RAS_TO_LPS @ affine, "scanner")
        header.set_xyzt_units("mm")
    else:
        # Programs differ in which of the two transforms they trust, so both are kept as they were.
        for field in (
            *("qform_code", "quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
            *("sform_code", "srow_x", "srow_y", "srow_z", "pixdim", "xyzt_units"),
        ):
            header[field] = like[field]
    if note:
        header.extensions.append(nib.nifti1.Nifti1Extension("comment", _NOTE_PREFIX + json.dumps(note).encode()))
    nib.save(image, path)
