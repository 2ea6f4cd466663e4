"""NRRD, and 3D Slicer's segmentations in it."""

import json
import re
from pathlib import Path
from typing import Any

import nrrd
import numpy as np

from sparsight.ct.grid import Grid
from sparsight.errors import InputError

_SIGNS_TO_LPS = {"ras": (-1, -1, 1), "las": (1, -1, 1)}
_UNITS_MM = {"m": 1000.0, "cm": 10.0, "mm": 1.0, "": 1.0, "um": 0.001, "micron": 0.001, "microns": 0.001}


def read_nrrd(path: Path) -> tuple[np.ndarray, Grid, dict[str, Any]]:
    """The voxels in the file's own order, their grid, and a note with any class names."""
    voxels, header = nrrd.read(str(path))
    note = json.loads(header.get("sparsight", "{}"))
    if "Segment0_Name" in header:
        voxels, note["classes"] = _merged_segments(voxels, header)
    if voxels.ndim != 3:
        raise InputError(f"has the shape {voxels.shape}, not that of one grey volume")
    return voxels, Grid.from_affine(voxels.shape, _affine(header)), note


def _affine(header: dict[str, Any]) -> np.ndarray:
    affine = np.eye(4)
    if "space directions" in header:
        affine[:3, :3] = np.asarray(header["space directions"][-3:], float).T
    else:
        affine[:3, :3] = np.diag(header.get("spacings", [np.nan] * 3))
    affine[:3, 3] = header.get("space origin", 0)
    space = header.get("space", "").lower()
    initials = "".join(word[0] for word in space.split("-")) if "-" in space else space
    units = header.get("space units") or header.get("units") or ["mm"] * 3
    affine[:3] *= np.multiply(_SIGNS_TO_LPS.get(initials, 1), [_UNITS_MM[unit] for unit in units])[:, None]
    return affine


def _merged_segments(voxels: np.ndarray, header: dict[str, Any]) -> tuple[np.ndarray, dict[int, str]]:
    """Slicer's segments, which may sit in several layers, as one array numbered from 1."""
    layers = voxels if voxels.ndim == 4 else voxels[None]
    merged, names = np.zeros(layers.shape[1:], np.uint8), {}
    numbers = sorted(int(found[1]) for key in header if (found := re.fullmatch(r"Segment(\d+)_Name", key)))
    for value, number in enumerate(numbers, start=1):
        names[value] = header[f"Segment{number}_Name"]
        layer = int(header.get(f"Segment{number}_Layer", min(number, len(layers) - 1)))
        segment = layers[layer] == int(header.get(f"Segment{number}_LabelValue", 1))
        if taken := merged[segment].max(initial=0):
            raise InputError(f"the segments {names[taken]!r} and {names[value]!r} overlap, and a voxel has one class")
        merged[segment] = value
    return merged, names


def write_nrrd(path: Path, voxels: np.ndarray, affine: np.ndarray, note: dict[str, Any]) -> None:
    """Write voxels with an affine from their indices to LPS mm."""
    header = {
        "space": "left-posterior-superior",
        "space directions": affine[:3, :3].T,
        "space origin": affine[:3, 3],
        "kinds": ["domain"] * 3,
        "sparsight": json.dumps(note),
    }
    nrrd.write(str(path), voxels, header, compression_level=1)
