"""Simulated CT of infants after hydrocephalus surgery, with exact labels."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage as ndi

from sparsight.ct.anatomy import Anatomy
from sparsight.ct.classes import DEFAULT_CLASSES
from sparsight.ct.grid import Grid
from sparsight.ct.scan import LabelMap, Scan
from sparsight.threads import thread_map

SLICES_MM = (3.0, 4.0, 5.0, 5.0, 5.0, 6.0, 7.0, 8.0, 10.0)
PLANE_GAP_MM = 1.5
"""A slice is the mean of planes about this far apart, which gives partial volume."""


@dataclass(frozen=True, eq=False)
class Phantom:
    """A simulated scan with its true labels. Air and the shunt are intracranial, but have no class."""

    scan: Scan
    labels: LabelMap
    intracranial: np.ndarray


def make_phantom(
    seed: int = 0, patient: int = 0, *, slices: int = 28, size: int = 512, slice_mm: float | None = None
) -> Phantom:
    """Simulate one patient of the cohort that `seed` stands for.

    Parameters
    ----------
    slices, size : int
        The stack is slices × size × size. A patient's anatomy is the same at every size.
    slice_mm : float, optional
        Drawn from 3 to 10 mm if not given.
    """
    rng = np.random.default_rng([seed, patient])
    anatomy = Anatomy(rng)
    drawn_mm, noise_hu, streak_hu = rng.choice(SLICES_MM), rng.uniform(2.5, 5.5), rng.uniform(1, 4)
    slice_mm = slice_mm or float(drawn_mm)
    grid = Grid.regular((slices, size, size), (slice_mm, anatomy.field_mm / size, anatomy.field_mm / size))
    planes = 2 * round(slice_mm / PLANE_GAP_MM / 2 - 0.25) + 1
    offsets = ((np.arange(planes) + 0.5) / planes - 0.5) * slice_mm

    def image(job: tuple[int, np.random.Generator]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        z, slice_rng = job
        height = anatomy.middle_mm + (z - (slices - 1) / 2) * slice_mm
        sections = [anatomy.section(height + offset, size) for offset in offsets]
        hu, labels, inside = (np.array(part) for part in zip(*sections, strict=True))
        intracranial = inside.mean(axis=0) > 0.5
        votes = np.array([(labels == value).sum(axis=0) for value in DEFAULT_CLASSES])
        classed = intracranial & (2 * votes.sum(axis=0) > inside.sum(axis=0))
        scanned = _scanned(hu.mean(axis=0), grid.pixel_mm[0], noise_hu * (5 / slice_mm) ** 0.5, slice_rng)
        scanned += streak_hu * _streaks(scanned, anatomy.field_mm, slice_rng)
        return (scanned.round().astype(np.int16), ((1 + votes.argmax(axis=0)) * classed).astype(np.uint8), intracranial)

    images = thread_map(image, enumerate(rng.spawn(slices)))
    hu, labels, intracranial = (np.array(part) for part in zip(*images, strict=True))
    return Phantom(Scan(hu, grid), LabelMap(labels, grid, DEFAULT_CLASSES), intracranial)


def _scanned(hu: np.ndarray, pixel_mm: float, noise_hu: float, rng: np.random.Generator) -> np.ndarray:
    """Add the scanner's blur, the glow that beam hardening leaves beside bone, and grainy noise."""
    blurred = ndi.gaussian_filter(hu, 0.4 / pixel_mm)
    glow = ndi.uniform_filter(
        ndi.uniform_filter(hu.clip(100, None) - 100, int(7 / pixel_mm) | 1), int(5 / pixel_mm) | 1
    )
    grain = ndi.gaussian_filter(rng.standard_normal(hu.shape, np.float32), 0.35 / pixel_mm)
    return blurred + 0.025 * glow + noise_hu * grain / grain.std()


def _streaks(hu: np.ndarray, field_mm: float, rng: np.random.Generator) -> np.ndarray:
    """Bright and dark lines through the densest points of the slice."""
    streaks = np.zeros_like(hu)
    dense = np.argwhere(hu > max(300, 0.8 * hu.max())).astype(np.float32)
    rows, columns = (index.astype(np.float32) for index in np.ogrid[: len(hu), : len(hu)])
    for row, column in rng.choice(dense, 6) if len(dense) else ():
        angle, width_mm, strength = rng.uniform(0, np.pi), rng.uniform(0.7, 3), rng.normal()
        across = (rows - row) * np.float32(np.cos(angle)) + (columns - column) * np.float32(np.sin(angle))
        streaks += strength / (1 + np.square(np.square(across * (field_mm / len(hu) / width_mm))))
    return streaks
