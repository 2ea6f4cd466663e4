"""A pixel's sparse code, and pictures of the atoms that it is made of."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsight.ct.features.patches import Patches
from sparsight.ct.head import Head
from sparsight.ct.scan import Scan, as_grey
from sparsight.errors import InputError

EXAMPLE_MM = 32


@dataclass(frozen=True, eq=False)
class PixelCode:
    """One weight an atom, each atom's class as a label, and a grey picture of each atom.

    An atom of context features is no image. Its picture is the place on the slice that uses it most.
    """

    weights: np.ndarray
    atom_labels: np.ndarray
    pictures: list[np.ndarray]
    pictures_are_atoms: bool

    def shares(self, classes: dict[int, str]) -> dict[str, float]:
        """How much of the code lies on each class's atoms."""
        totals = np.bincount(self.atom_labels, self.weights, max(classes) + 1) / max(self.weights.sum(), 1e-12)
        return {name: float(totals[value]) for value, name in classes.items()}


def has_sparse_codes(segmenter: object) -> bool:
    return hasattr(segmenter, "sparse_codes")


def pixel_code(segmenter: Any, scan: Scan, region: np.ndarray, voxel: tuple[int, int, int]) -> PixelCode:
    """The code of the pixel at a (slice, row, column) of the scan."""
    if not region[voxel]:
        raise InputError("that pixel lies outside the candidate region")
    settings, z = segmenter.settings, voxel[0]
    head = Head(scan, region, settings.pixel_mm)
    corner, gain = np.array([each.start for each in head.box]), np.divide(head.shape, head.box_shape)
    clicked = np.ravel_multi_index(tuple(((voxel[1:] - corner + 0.5) * gain).astype(int)), head.shape)
    pixels = np.r_[clicked, np.flatnonzero(head.plane(z).inside)[::3]]
    codes, coder = segmenter.sparse_codes(head, z, pixels)
    are_patches = getattr(settings, "features", "patch") == "patch"
    if are_patches:
        width = 2 * Patches(head, settings.patch_mm, with_distance=False).radius + 1
        patches = coder.dictionary[:, : width**2].reshape(-1, width, width)
        pictures = [as_grey(patch, (patches.min(), patches.max())) for patch in patches]
    else:
        reach = round(EXAMPLE_MM / 2 / min(scan.grid.pixel_mm))
        places = (
            (np.transpose(np.unravel_index(pixels[codes.argmax(axis=0)], head.shape)) + 0.5) / gain + corner
        ).astype(int)
        padded = as_grey(np.pad(scan.hu[z], reach, mode="edge"))
        pictures = [
            padded[row : row + 2 * reach, column : column + 2 * reach] * is_used
            for (row, column), is_used in zip(places, codes.any(axis=0), strict=True)
        ]
    return PixelCode(codes[0], np.array(list(segmenter.classes))[coder.atom_classes], pictures, are_patches)
