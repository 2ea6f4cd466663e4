"""The candidate region: everything inside the skull.

A pixel is enclosed when most straight lines from it meet bone before they leave the head. Unlike a
flood fill, that does not leak through sutures or burr holes. The enclosed parts of each slice are
then carried up and down from the widest slice, which leaves out the orbits and the neck.
"""

from dataclasses import dataclass

import numba
import numpy as np
from scipy import ndimage as ndi

from sparsight.ct.resize import bounds, resize, shape_at
from sparsight.ct.scan import Scan
from sparsight.errors import InputError
from sparsight.progress import Progress, silent, stage
from sparsight.settings import Settings, setting
from sparsight.threads import thread_map

PIXEL_MM = 1.0
"""The skull is searched at this pixel size, so lengths below are in pixels and in mm alike."""

RAYS = np.array([(r, c) for r in range(-2, 3) for c in range(-2, 3) if np.gcd(r, c) == 1])  # 16 directions
REGION_CLASSES = {1: "candidate region"}

FLANK_MM = 10
SMALLEST_SKULL_MM2 = 500
FORAMEN_MAGNUM_MM2 = 800
LONGEST_SKULL_MM = 270


@dataclass(frozen=True)
class RegionSettings(Settings):
    """Parameters of `candidate_region`."""

    bone_hu: float = setting(
        100.0, "Anything brighter is bone. Lower it for a very thin skull.", unit="HU", limits=(40, 1000)
    )
    enclosure: float = setting(
        0.6, "Share of the lines from a pixel that must meet bone. Raise it if scalp gets in.", limits=(0.3, 1)
    )
    passage_mm: float = setting(6.0, "Passages narrower than this are cut.", unit="mm", limits=(2, 30))


@dataclass(frozen=True)
class _Section:
    """One slice at `PIXEL_MM`."""

    hu: np.ndarray
    bone: np.ndarray
    dark: np.ndarray
    enclosed: np.ndarray
    cores: np.ndarray
    """The enclosed pixels, shrunk by half of `passage_mm` and numbered by connected part."""


def candidate_region(scan: Scan, settings: RegionSettings | None = None, progress: Progress = silent) -> np.ndarray:
    """Find the inside of the skull, with any blood, air or shunt in it.

    Returns
    -------
    region : (slices, rows, columns) bool array

    Raises
    ------
    InputError
        If the scan holds no skull, or is not in Hounsfield units.
    """
    settings = settings or RegionSettings()
    dark_hu = scan.tissue_hu[0]
    bone_hu = min(settings.bone_hu, scan.brightest_hu) - 0.5
    shape = shape_at(scan.hu.shape[1:], scan.grid.pixel_mm, PIXEL_MM)
    if not 30 <= max(shape) <= 1000:
        raise InputError(f"a slice is {max(shape)} mm wide, which fits no head: check the voxel size and its unit")
    sections = thread_map(
        lambda hu: _section(hu, shape, dark_hu, bone_hu, settings),
        scan.hu,
        stage(progress, 0, 0.6),
        "Finding the skull",
    )
    insides = _carry(sections, scan.grid.heights_mm, settings.passage_mm / 2)
    scan.require_hounsfield(np.concatenate([each.hu[inside] for each, inside in zip(sections, insides, strict=True)]))
    if (length := max(each.stop - each.start for each in bounds(np.any(insides, axis=0)))) > LONGEST_SKULL_MM:
        raise InputError(f"the skull is {length} mm long, which fits no head: check the voxel size and its unit")
    walls = [each.hu[each.bone & _grown(inside, 6)] for each, inside in zip(sections, insides, strict=True)]
    edge_hu = np.percentile(np.concatenate(walls), 95) / 2
    refined = thread_map(
        lambda z: _reach_bone(sections[z], insides[z], edge_hu, scan.hu.shape[1:]),
        range(len(sections)),
        stage(progress, 0.6, 1),
        "Following the bone",
    )
    return np.stack(refined)


def _section(
    hu: np.ndarray, shape: tuple[int, int], dark_hu: float, bone_hu: float, settings: RegionSettings
) -> _Section:
    coarse, bone = resize(hu, shape), resize(hu > bone_hu, shape) > 0.5
    dark = coarse < dark_hu
    # Air inside the skull is dark too, but is not joined to the air around the head.
    parts = ndi.label(np.pad(dark, 1, constant_values=True))[0]
    outside = parts[1:-1, 1:-1] == parts[0, 0]
    enclosed = (_rays_meeting_bone(bone, outside, RAYS) >= settings.enclosure * len(RAYS)) & ~bone & ~outside
    cores = ndi.label(_shrunk(enclosed, settings.passage_mm / 2))[0]
    return _Section(coarse, bone, dark, enclosed, cores)


@numba.njit(nogil=True, cache=True)
def _rays_meeting_bone(bone: np.ndarray, outside: np.ndarray, rays: np.ndarray) -> np.ndarray:
    """For each pixel, count the rays that meet bone first. One sweep a direction, against the ray."""
    rows, columns = bone.shape
    counts, meets = np.zeros(bone.shape, np.uint8), np.zeros(bone.shape, np.uint8)
    for down, right in rays:
        for i in range(rows):
            row = rows - 1 - i if down > 0 else i
            for j in range(columns):
                column = columns - 1 - j if right > 0 else j
                if bone[row, column]:
                    meets[row, column] = 1
                elif outside[row, column] or not (0 <= row + down < rows and 0 <= column + right < columns):
                    meets[row, column] = 0
                else:
                    # A long step must not jump over thin bone.
                    between = bone[row + int(down / 2), column + int(right / 2)]
                    meets[row, column] = between or meets[row + down, column + right]
                counts[row, column] += meets[row, column]
    return counts


def _grown(mask: np.ndarray, radius: float) -> np.ndarray:
    """Dilate by an octagon, which is close to a disc and much faster."""
    grown = np.pad(mask, 1)
    for step in range(round(radius)):
        tall = grown[:-2] | grown[1:-1] | grown[2:]
        sides = tall if step % 2 else grown[1:-1]
        grown[1:-1, 1:-1] = tall[:, 1:-1] | sides[:, :-2] | sides[:, 2:]
    return grown[1:-1, 1:-1]


def _shrunk(mask: np.ndarray, radius: float) -> np.ndarray:
    return ~_grown(~mask, radius)


def _carry(sections: list[_Section], heights_mm: np.ndarray, radius: float) -> list[np.ndarray]:
    """Choose the intracranial parts of each slice, moving away from the widest one."""
    sizes = [np.bincount(each.cores[~each.dark], minlength=2)[1:] for each in sections]
    widest = int(np.argmax([each.max() for each in sizes]))
    if sizes[widest].max() < SMALLEST_SKULL_MM2:
        raise InputError("no skull was found: this must be a head CT in Hounsfield units")
    insides = [np.zeros_like(each.bone) for each in sections]
    insides[widest] = _regrown(sections[widest].cores == 1 + sizes[widest].argmax(), sections[widest], radius)
    for step, stop in ((1, len(sections)), (-1, -1)):
        for z in range(widest + step, stop, step):
            previous = insides[z - step]
            if previous.sum() < (FORAMEN_MAGNUM_MM2 if step < 0 else 1):
                break
            gap = abs(heights_mm[z] - heights_mm[z - step])
            insides[z] = _continuation(sections[z], previous, gap, radius)
    return insides


def _continuation(section: _Section, previous: np.ndarray, gap_mm: float, radius: float) -> np.ndarray:
    """The parts of a slice that lie over the previous slice's region and are walled by bone."""
    inside = np.zeros_like(previous)
    reach = _grown(previous, 2 + 1.5 * gap_mm)
    wall = _grown(section.bone, 1)
    for number in np.unique(section.cores[previous & (section.cores > 0)]):
        core = section.cores == number
        part = _regrown(core & reach, section, radius)
        rim = _grown(part, 1) & ~part
        if previous[core].mean() > 0.5 and wall[rim].mean() > 0.5 and section.dark[part].mean() < 0.2:
            inside |= part
    return inside


def _regrown(core: np.ndarray, section: _Section, radius: float) -> np.ndarray:
    """Undo the shrinking without crossing bone, and take in what the part surrounds."""
    part = core
    for _ in range(round(radius) + 3):
        part = _grown(part, 1) & section.enclosed
    gaps = ndi.label(np.pad(~_shrunk(_grown(part, 2), 2), 1, constant_values=True))[0]
    return part | (gaps != gaps[0, 0])[1:-1, 1:-1]


def _reach_bone(section: _Section, inside: np.ndarray, edge_hu: float, shape: tuple[int, ...]) -> np.ndarray:
    """Bring a slice's region to full size, with its edge half way up the bone's flank.

    Where a thick slice cuts the skull at a slant, that flank is several mm wide.
    """
    if not inside.any():
        return np.zeros(shape, bool)
    box = bounds(inside, FLANK_MM + 4)
    hu, part = section.hu[box], inside[box]
    flank = section.bone[box] & (hu < np.minimum(edge_hu, 0.95 * ndi.maximum_filter(hu, 9)))
    for _ in range(FLANK_MM):
        step = _grown(part, 1) & flank & ~part
        part = part | (step & (hu > ndi.minimum_filter(np.where(part, hu, np.inf), 3)))
    smooth = np.zeros(inside.shape, np.float32)
    smooth[box] = ndi.gaussian_filter(part.astype(np.float32), 1.2)
    return resize(smooth, shape) > 0.48
